"""Starts followed exports, and reads exports back."""

import io
import json
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader

from support import replay
from support.terminal import TRAINWATCH
from trainwatch.core.exports.following import FollowedExport
from trainwatch.core.exports.stream import JsonStream


def scalars(folder):
    """Returns the points by tag, as TensorBoard itself reads them."""
    reader = EventAccumulator(str(folder), {"scalars": 0}).Reload()
    return {tag: reader.Scalars(tag) for tag in reader.Tags()["scalars"]}


def written_steps(folder):
    """Returns the step of every loss in the files, including any that TensorBoard would drop."""
    events = (
        e
        for f in sorted(Path(folder).glob("events*"))
        for e in LegacyEventFileLoader(str(f)).Load()
    )
    return [
        event.step for event in events for value in event.summary.value if value.tag == "train/loss"
    ]


@contextmanager
def followed_export(*arguments, **options):
    """Runs `trainwatch export --follow` until the block ends."""
    with subprocess.Popen(
        [TRAINWATCH, "export", "--follow", *map(str, arguments)], **options
    ) as process:
        try:
            yield process
        finally:
            process.kill()


class Stream:
    """A followed JSON Lines export that is polled by hand, on a clock of its own."""

    def __init__(self, source):
        self.watcher, self._out = replay.Watcher(source), io.StringIO()
        self._export = FollowedExport(JsonStream(self._out, several=Path(source).is_dir()))

    def new_rows(self, after=0):
        self.watcher.clock.now += after
        start = self._out.tell()
        self._export.update(self.watcher.poll())
        return [json.loads(line) for line in self._out.getvalue()[start:].splitlines()]

    def new_steps(self, after=0):
        rows = self.new_rows(after)
        return [f"discard {r['step']}" if "discard_from" in r else r["step"] for r in rows]

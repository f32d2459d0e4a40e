"""Writes a job's files again in pieces, follows them, and reads the exports back."""

import csv
import json
import random
import shutil
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

from tensorboardX.proto.event_pb2 import SessionLog

from support.following import Clock
from support.logs import append
from trainwatch.core.config.options import ReadOptions
from trainwatch.core.discovery.file_kinds import could_be_log
from trainwatch.core.ingest.follower import ReadMode, follower_for
from trainwatch.core.live.snapshot_builder import SnapshotBuilder
from trainwatch.core.live.watchlist import Watchlist
from trainwatch.parsers.structured.event_stream import EventStream

#: Some cuts fall within a file's first bytes, where its reading is least sure.
_YOUNG_BYTES = 1500
_LONG_AFTER_SECONDS = 3600


def pieces(data, rng, count):
    """Cuts the data at `count` random bytes, which mostly fall within a line or a record."""
    early = [rng.randint(0, min(len(data), _YOUNG_BYTES)) for _ in range(max(1, count // 3))]
    cuts = sorted([*early, *(rng.randint(0, len(data)) for _ in range(count - len(early)))])
    return [data[start:stop] for start, stop in pairwise([0, *cuts, len(data)])]


def whole_lines(path):
    """Returns the file's bytes with a final newline, since a followed export waits for one."""
    data = path.read_bytes()
    is_binary = b"\0" in data[:4096] or path.suffix in (".gz", ".wandb")
    return data if is_binary or data[-1:] in b"\r\n" else data + b"\n"


class Watcher:
    """Does the monitor's work without its threads, so that each poll's result is certain."""

    def __init__(self, source):
        self.clock = Clock()
        self._watchlist = Watchlist([str(source)])
        self._followers = {}

    def poll(self):
        files = {}
        for target in self._watchlist.search().targets:
            key = (target.key, target.location)
            if key not in self._followers:
                manner = ReadMode(live=True, clock=self.clock)
                self._followers[key] = follower_for(target, ReadOptions(), manner)
            while self._followers[key].advance():
                pass
            files |= {run.key: run for run in self._followers[key].runs(settled_only=True)}
        jobs = self._watchlist.group(list(files.values())).jobs
        return [SnapshotBuilder().snapshot(job, files) for job in jobs]

    def close(self):
        for follower in self._followers.values():
            follower.close()


def replayed(original, copy, seed, cuts):
    """Copies a file or folder in pieces. Yields the runs after each piece, and once long after."""
    rng, growing = random.Random(seed), {}
    paths = sorted(original.rglob("*")) if original.is_dir() else [original]
    for path in filter(Path.is_file, paths):
        target = copy / path.relative_to(original)
        target.parent.mkdir(parents=True, exist_ok=True)
        if path == original or could_be_log(path.name) or "metrics" in path.parts:
            growing[target] = pieces(whole_lines(path), rng, cuts)
        else:
            shutil.copyfile(path, target)
    watcher = Watcher(copy)
    for number in range(cuts + 1):
        for target, parts in growing.items():
            append(target, parts[number])
        yield watcher.poll()
    watcher.clock.now += _LONG_AFTER_SECONDS
    yield watcher.poll()
    watcher.close()


def points_in_csv(text):
    """Returns the values by run, series and step."""
    return {
        (row.get("run"), name, row["step"]): value
        for row in csv.DictReader(text.splitlines())
        for name, value in row.items()
        if value and name not in ("run", "step")
    }


def points_in_stream(text):
    """Returns the values by run, series and step, applying `discard_from` as the manual says."""
    rows = defaultdict(dict)
    for row in map(json.loads, text.splitlines()):
        run, step = row.pop("run", None), row.pop("step")
        if "discard_from" in row:
            rows = defaultdict(dict, {k: v for k, v in rows.items() if k[0] != run or k[1] < step})
        else:
            rows[run, step] |= row
    return {(run, name, step): v for (run, step), row in rows.items() for name, v in row.items()}


def curves_in_events(folder, *, heeds_restarts):
    """Each sub-folder's points by tag. The names of the sub-folders are left out.

    TensorBoard's Python loader heeds a restart's mark. Its fast one, which is the default, drops a
    tag's later points when that tag comes again at an earlier step.
    """
    runs = defaultdict(lambda: defaultdict(list))
    for path in sorted(filter(Path.is_file, folder.rglob("*tfevents*"))):
        for _, event in EventStream().events(path.read_bytes()):
            tags = runs[path.parent]
            if heeds_restarts and event.session_log.status == SessionLog.START:
                for points in tags.values():
                    _drop_from(event.step, points)
            for value in event.summary.value:
                if not heeds_restarts:
                    _drop_from(event.step, tags[value.tag])
                tags[value.tag].append((event.step, repr(value.simple_value)))
    return sorted(sorted(tags.items()) for tags in runs.values())


def _drop_from(step, points):
    while points and points[-1][0] >= step:
        points.pop()

"""Keeps the event files in one folder equal to one run's points.

The files themselves record what has been written: each export reads them back and writes only the
difference. So an export that is killed at any moment neither loses nor doubles a point.

Points that turn out to be wrong are withdrawn with TensorBoard's restart marker where that works in
both of its loaders. Otherwise the files are emptied and everything is written again.
"""

from __future__ import annotations

import math
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from tensorboardX.proto.event_pb2 import Event, SessionLog
from tensorboardX.record_writer import RecordWriter

from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.exports.tensorboard_tags import Scalars, active_time, scalars_of
from trainwatch.parsers.format import FormatError
from trainwatch.parsers.structured.event_stream import EventStream

_EVENT_FILE_PATTERN = "events.out.tfevents.[0-9]*.trainwatch"
_READ_BYTES = 1 << 20
_NO_POINTS = Scalars(np.empty(0, np.int64), np.empty(0, np.float32), np.empty(0))


class EventFiles:
    """Writes one run. `continues` says that the folder's existing files are of this same run."""

    def __init__(self, folder: Path, *, continues: bool) -> None:
        self._folder = folder
        self._writer: Any = None
        self._start_time: float | None = None
        self._own_files: set[Path] = set()
        #: A tag whose points have all been withdrawn stays in here, because TensorBoard still lists
        #: it.
        self._written = self._read_back()
        self._from_earlier_exports = dict(self._written) if continues else {}

    def update(self, run: Snapshot) -> None:
        if self._start_time is None:
            elapsed = float(active_time(run, np.array([math.inf]))[0])
            self._start_time = (
                run.timeline.started or (run.reading.modified or time.time()) - elapsed
            )
        scalars = self._with_rotated_points(
            scalars_of(run, run.timeline.started or self._start_time)
        )
        self._withdraw_wrong_points(scalars)
        for event in self._new_events(scalars):
            self._write(event)
        if self._writer:
            self._writer.flush()

    def remove(self) -> None:
        """Deletes the event files. It is used when the run has been merged into another."""
        self._empty_files()
        for path in self._paths():
            path.unlink()
        with suppress(OSError):  # it stays if there is anything else in it
            self._folder.rmdir()

    def close(self) -> None:
        if self._writer:
            self._writer.close()
            self._writer = None

    def _with_rotated_points(self, scalars: dict[str, Scalars]) -> dict[str, Scalars]:
        """Adds the points that an earlier export wrote before the log's present first step.

        A log that was rotated between two exports no longer holds them, and they must not be
        withdrawn.
        """
        first = min((points.steps[0] for points in scalars.values()), default=math.inf)
        earlier = ((tag, p.where(p.steps < first)) for tag, p in self._from_earlier_exports.items())
        self._from_earlier_exports = {tag: points for tag, points in earlier if len(points.steps)}
        return scalars | {
            tag: points.followed_by(scalars.get(tag, _NO_POINTS))
            for tag, points in self._from_earlier_exports.items()
        }

    def _withdraw_wrong_points(self, scalars: Mapping[str, Scalars]) -> None:
        pairs = [(points, scalars.get(tag, _NO_POINTS)) for tag, points in self._written.items()]
        conflicts = [step for pair in pairs if (step := _first_conflict(*pair)) is not None]
        step = min(conflicts, default=None)
        has_removed_tags = not self._written.keys() <= scalars.keys()
        if has_removed_tags or (
            step is not None and not all(_is_replaced_from(*p, step) for p in pairs)
        ):
            self._empty_files()
        elif step is not None:
            # This is how TensorBoard is told that a restart has abandoned these steps.
            self._write(Event(step=step, session_log=SessionLog(status=SessionLog.START)))
            self._written = {tag: p.where(p.steps < step) for tag, p in self._written.items()}

    def _empty_files(self) -> None:
        """Truncates the event files. A running TensorBoard would stop for good at a deleted one.

        A file from an earlier export may hold the only copy of a log that is gone. So its content
        is kept, under a name that TensorBoard ignores.
        """
        self.close()
        for path in self._paths():
            if path not in self._own_files and path.stat().st_size:
                path.rename(path.with_name(f"replaced-{_stamp_of(path)}.trainwatch"))
            path.write_bytes(b"")
        self._written = {}

    def _new_events(self, scalars: Mapping[str, Scalars]) -> Iterator[Any]:
        """Yields an event for each step that has unwritten points, and records them as written."""
        events: dict[tuple[int, float], list[tuple[str, float]]] = defaultdict(list)
        for tag, points in scalars.items():
            count = len(self._written.get(tag, _NO_POINTS).steps)
            new = (column[count:].tolist() for column in points)
            for step, value, wall_time in zip(*new, strict=True):
                events[step, wall_time].append((tag, value))
            self._written[tag] = points
        for (step, wall_time), values in sorted(events.items()):
            event = Event(step=step, wall_time=wall_time)
            for tag, value in values:
                event.summary.value.add(tag=tag, simple_value=value)
            yield event

    def _write(self, event: Any) -> None:
        if self._writer is None:
            self._open_new_file()
        self._writer.write(event.SerializeToString())

    def _open_new_file(self) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        earlier = self._paths()
        # TensorBoard reads files in order of name.
        stamp = max([int(time.time()), *(_stamp_of(path) + 1 for path in earlier)])
        path = self._folder / f"events.out.tfevents.{stamp}.trainwatch"
        self._own_files.add(path)
        self._writer = RecordWriter(str(path.absolute()))
        self._write(Event(wall_time=self._start_time, file_version="brain.Event:2"))
        if not any(path.stat().st_size for path in earlier):
            # Some readers take the first START marker for the launch itself, so one must come
            # first. A running TensorBoard takes it for a restart at step 0, and so forgets what the
            # emptied files held.
            start = SessionLog(status=SessionLog.START)
            self._write(Event(wall_time=self._start_time, session_log=start))

    def _paths(self) -> list[Path]:
        paths = self._folder.glob(_EVENT_FILE_PATTERN)
        return sorted(path for path in paths if path.name.split(".")[3].isdecimal())

    def _read_back(self) -> dict[str, Scalars]:
        """Returns the points in the existing files, without those that a marker withdrew."""
        points: dict[str, list[tuple[int, float, float]]] = defaultdict(list)
        for event in (event for path in self._paths() for event in _events_in(path)):
            if self._start_time is None:
                self._start_time = event.wall_time
            if event.HasField("session_log"):
                for rows in points.values():
                    while rows and rows[-1][0] >= event.step:
                        rows.pop()
            for value in event.summary.value:
                points[value.tag].append((event.step, value.simple_value, event.wall_time))
        return {tag: _scalars(rows) for tag, rows in points.items()}


def _scalars(rows: list[tuple[int, float, float]]) -> Scalars:
    if not rows:
        return _NO_POINTS
    steps, values, times = zip(*rows, strict=True)
    return Scalars(np.array(steps), np.array(values, np.float32), np.array(times))


def _stamp_of(path: Path) -> int:
    """Returns the Unix time in a name such as `events.out.tfevents.1700000000.trainwatch`."""
    return int(path.name.split(".")[3])


def _events_in(path: Path) -> Iterator[Any]:
    stream = EventStream()
    # TensorBoard also stops reading where a file is damaged, so the rest counts as unwritten.
    with path.open("rb") as file, suppress(FormatError):
        while data := file.read(_READ_BYTES):
            yield from (event for _, event in stream.events(data))


def _first_conflict(written: Scalars, wanted: Scalars) -> int | None:
    """Returns the first step at which a written point is wrong, or None if there is none."""
    count = min(len(written.steps), len(wanted.steps))
    old, new = written.values[:count], wanted.values[:count]
    same = (written.steps[:count] == wanted.steps[:count]) & (
        (old == new) | (np.isnan(old) & np.isnan(new))
    )
    if not same.all():
        return int(min(written.steps[same.argmin()], wanted.steps[same.argmin()]))
    return int(written.steps[count]) if count < len(written.steps) else None


def _is_replaced_from(written: Scalars, wanted: Scalars, from_step: int) -> bool:
    """Says whether writing a tag again from a step on replaces all its old points from there.

    TensorBoard's default loader ignores the restart marker. It drops old points only when their tag
    comes again at the same step or an earlier one.
    """
    old, new = (
        points.steps[points.steps.searchsorted(from_step) :] for points in (written, wanted)
    )
    return not len(old) or (len(new) > 0 and bool(new[0] <= old[0]))

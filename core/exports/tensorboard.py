"""Keeps a folder of TensorBoard events in step with runs.

The event files are their own record of what has been written: each start reads them back and
writes only the difference. So a bridge that is killed at any moment loses and doubles nothing.
"""

from __future__ import annotations

import fcntl
import json
import math
import os
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from tensorboardX.proto.event_pb2 import Event, SessionLog
from tensorboardX.record_writer import RecordWriter

from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.discovery.naming import run_names
from trainwatch.core.errors import TrainwatchError
from trainwatch.core.exports.destination import cannot_write, file_name, replacing
from trainwatch.core.exports.tensorboard_tags import Scalars, active_time, scalars_of
from trainwatch.parsers.format import FormatError
from trainwatch.parsers.structured.tensorboard import EventStream

INDEX_NAME = "trainwatch-export.json"
_INDEX_VERSION = 1
_EVENT_FILES = "events.out.tfevents.*.trainwatch"


class _RunFolder:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._writer: Any = None
        self._origin: float | None = None
        self._written: dict[str, Scalars] = {}
        self._read_back()

    def update(self, run: Snapshot) -> None:
        if not run.series:
            return
        if self._origin is None:
            elapsed = float(active_time(run, np.array([math.inf]))[0])
            self._origin = run.timeline.started or (run.reading.modified or time.time()) - elapsed
        scalars = scalars_of(run, run.timeline.started or self._origin)
        conflicts = (
            _first_conflict(self._written[t], scalars[t]) for t in scalars if t in self._written
        )
        purge_from = min((step for step in conflicts if step is not None), default=None)
        if purge_from is not None:
            # This is how TensorBoard is told that a restart has abandoned these steps.
            self._write(Event(step=purge_from, session_log=SessionLog(status=SessionLog.START)))
            self._purge(purge_from)
        for event in self._new_events(scalars):
            self._write(event)
        if self._writer:
            self._writer.flush()

    def close(self) -> None:
        if self._writer:
            self._writer.close()

    def _new_events(self, scalars: dict[str, Scalars]) -> Iterator[Any]:
        events: dict[tuple[int, float], list[tuple[str, float]]] = defaultdict(list)
        for tag, points in scalars.items():
            count = len(self._written[tag].steps) if tag in self._written else 0
            for step, value, wall_time in zip(
                *(column[count:].tolist() for column in points), strict=True
            ):
                events[step, wall_time].append((tag, value))
            if len(points.steps) > count:
                self._written[tag] = points
        for (step, wall_time), values in sorted(events.items()):
            event = Event(step=step, wall_time=wall_time)
            for tag, value in values:
                event.summary.value.add(tag=tag, simple_value=value)
            yield event

    def _purge(self, from_step: int) -> None:
        for tag, points in self._written.items():
            self._written[tag] = points.where(points.steps < from_step)

    def _write(self, event: Any) -> None:
        if self._writer is None:
            self._path.mkdir(parents=True, exist_ok=True)
            earlier = sorted(self._path.glob(_EVENT_FILES))
            # TensorBoard reads files in order of name.
            stamp = max(
                int(time.time()), *(int(file.name.split(".")[3]) + 1 for file in earlier), 0
            )
            self._writer = RecordWriter(
                str(self._path.absolute() / _EVENT_FILES.replace("*", str(stamp)))
            )
            self._write(Event(wall_time=self._origin, file_version="brain.Event:2"))
            if not self._written:  # some readers take the first START for the launch itself
                self._write(
                    Event(wall_time=self._origin, session_log=SessionLog(status=SessionLog.START))
                )
        self._writer.write(event.SerializeToString())

    def _read_back(self) -> None:
        points: dict[str, list[tuple[int, float, float]]] = defaultdict(list)
        for event in _events_in(self._path):
            if self._origin is None:
                self._origin = event.wall_time
            if event.HasField("session_log"):
                for rows in points.values():
                    rows[:] = [row for row in rows if row[0] < event.step]
            for value in event.summary.value:
                points[value.tag].append((event.step, value.simple_value, event.wall_time))
        for tag, rows in points.items():
            if rows:
                steps, values, times = zip(*rows, strict=True)
                self._written[tag] = Scalars(
                    np.array(steps), np.array(values, np.float32), np.array(times)
                )


def _events_in(folder: Path) -> Iterator[Any]:
    for path in sorted(folder.glob(_EVENT_FILES)):
        stream = EventStream()
        with path.open("rb") as file:
            try:
                while data := file.read(1 << 20):
                    yield from (event for _, event in stream.events(data))
            except FormatError:
                continue  # TensorBoard stops at the same place, so the rest counts as unwritten


def _first_conflict(written: Scalars, wanted: Scalars) -> int | None:
    count = min(len(written.steps), len(wanted.steps))
    old, new = written.values[:count], wanted.values[:count]
    same = (written.steps[:count] == wanted.steps[:count]) & (
        (old == new) | (np.isnan(old) & np.isnan(new))
    )
    if same.all():
        return None
    return int(min(written.steps[same.argmin()], wanted.steps[same.argmin()]))


class TensorBoardFolder:
    """With `several`, each run gets a sub-folder, and keeps it whatever it is called later."""

    def __init__(self, path: str, *, several: bool) -> None:
        self._path = Path(path)
        self._several = several
        self._runs: dict[str, _RunFolder] = {}
        try:
            self._path.mkdir(parents=True, exist_ok=True)
            self._lock = os.open(path, os.O_RDONLY)
        except OSError as error:
            raise cannot_write(error, path) from None
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise TrainwatchError(
                f"{path}: another trainwatch is exporting here. Stop it first."
            ) from None
        except OSError:
            pass  # some network file systems have no locks
        self._folders = self._read_index()

    def update(self, runs: Sequence[Snapshot]) -> None:
        try:
            parts = [part for run in runs for part in self._as_it_was_begun(run)]
            for run in parts:
                if run.key not in self._runs and run.series:
                    self._runs[run.key] = _RunFolder(self._path / self._folder_for(run, len(parts)))
                if run.key in self._runs:
                    self._runs[run.key].update(run)
        except OSError as error:
            raise cannot_write(error, str(self._path)) from None

    def close(self) -> None:
        for folder in self._runs.values():
            folder.close()
        os.close(self._lock)

    def _as_it_was_begun(self, run: Snapshot) -> list[Snapshot]:
        """The run, under the key of whichever of its files the export has a folder for.

        An export may have been begun with a folder for each of the run's files. It then goes on
        so, since to merge them now would double the points of all but one.
        """
        own = [file for file in run.files if not file.consulted and file.record.has_metrics]
        begun = [file for file in own if file.key in self._folders]
        if len(begun) < 2:
            return [
                replace(run, key=begun[0].key) if begun and run.key not in self._folders else run
            ]
        formats = {file.reading.format.name for file in begun}
        names = run_names([file.address for file in own])
        return [
            Snapshot(file.key, name, file.reading, file.record)
            for file, name in zip(own, names, strict=True)
            if file.reading.format.name in formats
        ]

    def _folder_for(self, run: Snapshot, count: int) -> str:
        if run.key not in self._folders:
            name = "" if count == 1 and not self._several else file_name(run.name)
            while name and name in self._folders.values():
                name += "+"
            self._folders = {key: f for key, f in self._folders.items() if f != name} | {
                run.key: name
            }
            with replacing(str(self._path / INDEX_NAME)) as file:
                json.dump({"version": _INDEX_VERSION, "folders": self._folders}, file, indent=2)
        return self._folders[run.key]

    def _read_index(self) -> dict[str, str]:
        path = self._path / INDEX_NAME
        try:
            index = json.loads(path.read_bytes())
            if index["version"] > _INDEX_VERSION:
                raise TrainwatchError(
                    f"{path}: written by a newer trainwatch. Upgrade, or choose another -o."
                )
            return {key: folder and file_name(folder) for key, folder in index["folders"].items()}
        except FileNotFoundError:
            return {}
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            raise TrainwatchError(f"{path}: damaged. Delete it, or choose another -o.") from None

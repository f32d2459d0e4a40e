"""Reads MLflow's and trackio's runs, from the lines that `core.sources.trackers` makes of them.

Parsers do no I/O, so they cannot query a database. Its rows are turned into these lines instead.
The first line names the tracker. Each further line is a JSON list of a verb, a run's key and the
verb's arguments. Times are in seconds.

    ["name", RUN, NAME]
    ["id", RUN, ID]
    ["settings", RUN, {NAME: VALUE}]
    ["points", RUN, [[LABEL, VALUE, STEP, TIME], ...]]    each label counts its own steps
    ["records", RUN, [[JSON, STEP, TIME], ...]]           JSON is an object of values, as text
    ["status", RUN, STATUS]                               one of MLflow's
    ["skipped", "", WHAT, COUNT]
"""

from __future__ import annotations

import copy
import json
from collections import Counter
from collections.abc import Mapping
from itertools import starmap
from typing import Any

from trainwatch.parsers.batch import MAX_SERIES, Batch
from trainwatch.parsers.format import Format, FormatError
from trainwatch.parsers.lines.text import printable
from trainwatch.parsers.notes import Ending, LocatedNote, Note, RunName, Setting, TrackerId
from trainwatch.parsers.structured.documents import flat_settings, load_json, numbers_in
from trainwatch.parsers.structured.history_steps import HistorySteps
from trainwatch.parsers.structured.tracked_run import DAMAGED, TrackedRun

_OPENING = "#trainwatch-tracker "
_LONGEST_LINE = 256 << 20
#: These are vague, so that a failure in the job's log wins. MLflow marks a run as finished even
#: when Python exits on an exception, unless the run is in a `with` block.
_ENDINGS = {
    "FINISHED": Ending("finished", text="MLflow marks the run as finished", vague=True),
    "FAILED": Ending("failed", "exception", "MLflow marks the run as failed", vague=True),
    "KILLED": Ending("stopped", "cancelled", "MLflow marks the run as killed", vague=True),
}
_MALFORMED = (ValueError, TypeError, AttributeError, OverflowError, FormatError)


def first_line(tracker: str) -> bytes:
    return f"{_OPENING}{tracker}\n".encode()


def line(verb: str, run: str, *content: object) -> bytes:
    return json.dumps([verb, run, *content], separators=(",", ":")).encode() + b"\n"


class _Run:
    """One run's state while it is read.

    MLflow stores step 0 for a point that was logged without a step. So a label that repeats step 0
    is numbered 0, 1, 2 and so on.
    """

    def __init__(self, key: str, skipped: Counter[str]) -> None:
        self.tracked = TrackedRun(key, skipped)
        self.history = HistorySteps(self.tracked)
        #: How many points each label has had at step 0; None once it has had another step.
        self._zeros: dict[str, int | None] = {}
        #: The value, time and previous step of each label whose latest point went back to step 0.
        #: Such a point is a restart if more follow, and otherwise a closing value without a step.
        self.held: dict[str, tuple[float, float, float]] = {}
        self._last_steps: dict[str, float] = {}

    def add(self, offset: int, label: str, value: float, step: float, time: float) -> None:
        if self.held and label in self.held:
            first, then, _ = self.held.pop(label)
            self.tracked.add(offset, label, first, 0, then, label)
            self._zeros[label] = 1
        zeros = self._zeros.get(label, 0)
        if step:
            self.tracked.add(offset, label, value, step, time, label)
        elif zeros is None:
            self.held[label] = (value, time, self._last_steps[label])
        else:
            self.tracked.add(offset, label, value, zeros, time, label, stated=False)
        if label in self._zeros or len(self._zeros) < MAX_SERIES:
            self._zeros[label] = None if step or zeros is None else zeros + 1
            self._last_steps[label] = step

    def add_point_row(self, offset: int, row: Any) -> None:
        label, value, step, time = row
        if not label.startswith("system/"):  # These are the machine's load, not the training's.
            self.add(offset, label, float(value), float(step), float(time))

    def add_record_row(self, offset: int, row: Any) -> None:
        text, step, time = row
        values = numbers_in(load_json(text, parse_int=float))
        self.history.add(offset, values, float(step), float(time))

    def release(self, offset: int, batch: Batch) -> None:
        """Take the held points for closing values, as if the run ended here."""
        for label, (value, time, step) in self.held.items():
            self.tracked.add_closing(offset, label, value, step, time)
        self.held.clear()
        self.tracked.drain_into(batch)


class _LinesReader:
    def __init__(self) -> None:
        self._pending = bytearray()
        self._offset = 0
        self._skipped: Counter[str] = Counter()
        self._runs: dict[str, _Run] = {}

    @property
    def skipped(self) -> Mapping[str, int]:
        return self._skipped

    def feed(self, data: bytes) -> Batch:
        self._pending += data
        if len(self._pending) > _LONGEST_LINE:
            raise FormatError("it has a line too long to have come from a tracker.")
        batch = Batch()
        if b"\n" not in data:
            return batch
        *lines, self._pending = self._pending.split(b"\n")
        run_keys = []
        for text in lines:
            if not self._offset and not text.startswith(_OPENING.encode()):
                raise FormatError("this is no tracker's database, and no meta.yaml of a run.")
            if self._offset and text:
                run_keys.append(self._read_line(bytes(text), batch))
            self._offset += len(text) + 1
        for key in dict.fromkeys(run_keys):
            if key in self._runs:
                self._runs[key].tracked.drain_into(batch)
        return batch

    def preview(self) -> Batch:
        batch = Batch()
        for run in self._runs.values():
            if run.held:
                copy.deepcopy(run).release(self._offset, batch)
        return batch

    def finish(self) -> Batch:
        batch = Batch()
        for run in self._runs.values():
            run.release(self._offset, batch)
        if self._pending:
            self._skipped[DAMAGED] += 1
            self._pending.clear()
        return batch

    def _read_line(self, text: bytes, batch: Batch) -> str | None:
        """Returns the key of the line's run, or None if the line is damaged."""
        try:
            verb, key, *arguments = load_json(text)
            notes = self._apply(verb, key := printable(key), *arguments)
        except _MALFORMED:
            self._skipped[DAMAGED] += 1
            return None
        batch.notes += [LocatedNote(self._offset, 0, note, key) for note in notes]
        return key

    def _apply(self, verb: str, key: str, content: Any, count: int = 1) -> list[Note]:
        if verb == "name":
            return [RunName(printable(content))]
        if verb == "id":
            return [TrackerId(printable(content))]
        if verb == "settings":
            return list(starmap(Setting, flat_settings(content).items()))
        if verb == "status":
            return [_ENDINGS[content]] if content in _ENDINGS else []
        if verb == "skipped":
            self._skipped[printable(content)] += int(count)
        else:
            self._add_rows(verb, key, content)
        return []

    def _add_rows(self, verb: str, key: str, rows: Any) -> None:
        if key not in self._runs:
            self._runs[key] = _Run(key, self._skipped)
        run = self._runs[key]
        add = run.add_point_row if verb == "points" else run.add_record_row
        # A line has more bytes than rows, so each row can have an offset of its own.
        for offset, row in enumerate(rows, self._offset):
            try:
                add(offset, row)
            except _MALFORMED:
                self._skipped[DAMAGED] += 1


def _tracker_format(tracker: str, *, announces_finish: bool) -> Format:
    return Format(
        name=tracker,
        matches_head=lambda head: head.startswith(first_line(tracker)),
        reader=_LinesReader,
        binary=True,
        tracker=True,
        # When runs are deleted, the source starts again with those that are left.
        rewritten=True,
        announces_finish=announces_finish,
        samples=(first_line(tracker).decode(),),
    )


MLFLOW = _tracker_format("mlflow", announces_finish=True)
TRACKIO = _tracker_format("trackio", announces_finish=False)

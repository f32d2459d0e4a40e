"""MLflow's and trackio's runs, in the lines that their sources make of rows and folders.

The first line names the tracker. Each further line is a JSON list of a verb, a run's key and
what the verb needs. Times are in seconds.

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
from trainwatch.parsers.notes import Ending, Note, Noted, RunName, Setting, TrackerId
from trainwatch.parsers.structured.documents import flat_settings, load_json, numbers_in
from trainwatch.parsers.structured.history_steps import HistorySteps
from trainwatch.parsers.structured.tracked_run import DAMAGED, TrackedRun

_OPENING = "#trainwatch-tracker "
_LONGEST_LINE = 256 << 20
#: MLflow also marks a run as finished when Python exits on an exception outside a `with` block.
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
    """MLflow stores step 0 where none was given, so repeats of that step are counted on."""

    def __init__(self, key: str, skipped: Counter[str]) -> None:
        self.tracked = TrackedRun(key, skipped)
        self.history = HistorySteps(self.tracked)
        #: How many points each label has had at step 0; None once it has had another step.
        self._zeros: dict[str, int | None] = {}
        #: The value, time and last step before it, of a point that went back to step 0. It is a
        #: restart if more follow, and otherwise a closing value that was logged without a step.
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

    def release(self, offset: int, batch: Batch) -> None:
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
        batch, touched = Batch(), dict[str, None]()
        if b"\n" not in data:
            return batch
        *lines, self._pending = self._pending.split(b"\n")
        for text in lines:
            if not self._offset and not text.startswith(_OPENING.encode()):
                raise FormatError("this is no tracker's database, and no meta.yaml of a run.")
            try:
                if self._offset and text:
                    verb, key, *content = load_json(bytes(text))
                    notes = self._take(verb, key := printable(key), *content)
                    batch.notes += [Noted(self._offset, 0, note, key) for note in notes]
                    touched[key] = None
            except _MALFORMED:
                self._skipped[DAMAGED] += 1
            self._offset += len(text) + 1
        for key in touched:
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

    def _take(self, verb: str, key: str, content: Any, count: int = 1) -> list[Note]:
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
            return []
        if key not in self._runs:
            self._runs[key] = _Run(key, self._skipped)
        take = self._point if verb == "points" else self._record
        # A line has more bytes than rows, so each row can have an offset of its own.
        for offset, row in enumerate(content, self._offset):
            try:
                take(self._runs[key], offset, *row)
            except _MALFORMED:
                self._skipped[DAMAGED] += 1
        return []

    @staticmethod
    def _point(run: _Run, offset: int, *row: Any) -> None:
        label, value, step, time = row
        if not label.startswith("system/"):  # the machine's load, sampled by the clock
            run.add(offset, label, float(value), float(step), float(time))

    @staticmethod
    def _record(run: _Run, offset: int, *row: Any) -> None:
        text, step, time = row
        values = numbers_in(load_json(text, parse_int=float))
        run.history.add(offset, values, float(step), float(time))


def _format(tracker: str, *, announces_finish: bool) -> Format:
    return Format(
        name=tracker,
        opens=lambda head: head.startswith(first_line(tracker)),
        reader=_LinesReader,
        binary=True,
        tracker=True,
        # When runs are deleted, the source starts again with those that are left.
        rewritten=True,
        announces_finish=announces_finish,
        samples=(first_line(tracker).decode(),),
    )


MLFLOW = _format("mlflow", announces_finish=True)
TRACKIO = _format("trackio", announces_finish=False)

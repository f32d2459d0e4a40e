"""Tells a restart from a rank that only lags behind the others.

A step that goes back usually means that the job was restarted. But several ranks may print to one
log without saying which they are, and the line of a slow rank then comes after later steps.
"""

from __future__ import annotations

import copy
from dataclasses import dataclass

import numpy as np

from trainwatch.parsers.batch import STEP, TIME, WRITER, Kind, Rows
from trainwatch.parsers.columns import Floats, Ints

#: A rank whose lines do not name it may lag behind the others by this many reports.
_MAX_LAG = 4


@dataclass(frozen=True)
class StepRows:
    """The rows that advance the run's step, from all kinds of line, in file order."""

    offsets: Ints
    lines: Ints
    steps: Floats
    times: Floats
    #: The rank that wrote each row, or -1 if the line does not say.
    writers: Floats
    #: An index into `kinds` for each row.
    which: Ints
    kinds: tuple[Kind, ...]

    @classmethod
    def of(cls, parts: list[Rows]) -> StepRows:
        columns = [
            (
                rows.offsets,
                rows.lines,
                rows.get(STEP),
                rows.get(TIME),
                np.fmax(rows.get(WRITER), -1),
                np.full(len(rows), index),
            )
            for index, rows in enumerate(parts)
        ]
        kinds = tuple(rows.kind for rows in parts)
        if len(parts) == 1:
            return cls(*columns[0], kinds)
        joined = [np.concatenate(column) for column in zip(*columns, strict=True)]
        order = np.argsort(joined[0], kind="stable")
        offsets, lines, steps, times, writers, which = (column[order] for column in joined)
        return cls(offsets, lines, steps, times, writers, which, kinds)


class RestartDetector:
    """Follows each rank on each kind of line separately, as only its own step can go back."""

    def __init__(self) -> None:
        self._counters: dict[tuple[Kind, float], _StepCounter] = {}

    def copy(self) -> RestartDetector:
        copied = RestartDetector()
        copied._counters = {key: copy.copy(counter) for key, counter in self._counters.items()}
        return copied

    def find_restarts(self, step_rows: StepRows) -> list[int]:
        """Takes the next rows, and returns the indices of those at which the step went back."""
        if self._accept_if_rising(step_rows):
            return []
        found = []
        rows = zip(
            step_rows.which.tolist(),
            step_rows.writers.tolist(),
            step_rows.steps.tolist(),
            strict=True,
        )
        for index, (which, writer, step) in enumerate(rows):
            key = (step_rows.kinds[which], writer)
            counter = self._counters.get(key)
            if counter is None or counter.goes_back_to(step, labelled=writer >= 0):
                if counter is not None:
                    found.append(index)
                    self._counters.clear()
                self._counters[key] = _StepCounter(step)
        return found

    def _accept_if_rising(self, step_rows: StepRows) -> bool:
        """Takes the rows and returns True if one rank wrote them and no step goes back.

        This is the usual case, and numpy decides it without a Python loop over every row.
        """
        if (step_rows.writers != step_rows.writers[0]).any():
            return False
        updates = {}
        for which, kind in enumerate(step_rows.kinds):
            key = (kind, float(step_rows.writers[0]))
            steps = step_rows.steps
            if len(step_rows.kinds) > 1:
                steps = steps[step_rows.which == which]
            known = self._counters.get(key)
            rises = np.diff(steps, prepend=known.step) if known else np.diff(steps)
            if (rises < 0).any():
                return False
            strides = rises[rises > 0]
            counter = updates[key] = copy.copy(known) if known else _StepCounter(float(steps[0]))
            counter.step = float(steps[-1])
            counter.stride = float(strides[-1]) if len(strides) else counter.stride
            counter.rises += len(strides)
            counter.repeats += len(rises) - len(strides)
        self._counters.update(updates)
        return True


class _StepCounter:
    """The steps of one rank on one kind of line, since the last restart."""

    def __init__(self, step: float) -> None:
        self.first = self.step = step
        self.stride = 0.0
        self.rises = self.repeats = 0

    def goes_back_to(self, step: float, *, labelled: bool) -> bool:
        """Takes the next step, and returns whether it shows a restart."""
        if step > self.step:
            self.stride, self.step = step - self.step, step
            self.rises += 1
            return False
        if step < self.step and (labelled or not self._could_be_lagging(step)):
            return True
        self.repeats += 1
        return False

    def _could_be_lagging(self, step: float) -> bool:
        """Whether a lower step may be the line of a slow rank.

        Several ranks must be writing, which shows in steps that come more than once. The step must
        also be at most a few reports behind, and not back at the very start.
        """
        has_several_ranks = self.repeats > 0 and 2 * self.repeats >= self.rises - _MAX_LAG
        starts_over = step <= self.first and self.rises > 1
        return has_several_ranks and not starts_over and self.step - step <= _MAX_LAG * self.stride

"""Cuts a batch into spans, and follows the step through each."""

from __future__ import annotations

from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from trainwatch.core.runs.restart_detector import StepRows
from trainwatch.parsers import notes
from trainwatch.parsers.batch import LARGEST_STEP, STEP, Rows
from trainwatch.parsers.columns import Floats, Ints, present


def with_usable_steps(rows: Rows) -> Rows:
    """Drops the rows whose step is not finite or is too large. Only training rows need a step."""
    steps = rows.get(STEP)
    usable = np.abs(steps) < LARGEST_STEP
    if not rows.kind.counts:
        usable |= ~present(steps)
    return rows if usable.all() else rows.take(usable)


def count_too_large_steps(rows: Rows) -> int:
    return int(np.count_nonzero(np.abs(rows.get(STEP)) >= LARGEST_STEP))


class Span(NamedTuple):
    """The rows and notes between two offsets of a batch."""

    rows: list[Rows]
    notes: list[notes.LocatedNote]

    def between(self, start: float, stop: float) -> Span:
        first, last = (bisect_left(self.notes, at, key=lambda n: n.offset) for at in (start, stop))
        parts = (rows.between(start, stop) for rows in self.rows)
        return Span([part for part in parts if len(part)], self.notes[first:last])

    def step_rows(self) -> StepRows | None:
        counting = [rows for rows in self.rows if rows.kind.counts]
        return StepRows.of(counting) if counting else None


class Progress:
    """The highest step that the launch has reached after each step row of a span."""

    def __init__(self, step_rows: StepRows | None, before: float | None) -> None:
        self.step_rows = step_rows
        self._offsets: Ints = step_rows.offsets if step_rows else np.empty(0, np.int64)
        start = np.nan if before is None else before
        self._reached = np.fmax.accumulate(
            np.concatenate(([start], step_rows.steps if step_rows else []))
        )
        self.steps: Floats = self._reached[1:]
        #: Whether each row reaches a new highest step.
        self.advances = ~(self.steps <= self._reached[:-1])

    def count_until(self, offset: int) -> int:
        """Returns how many step rows stand at or before an offset."""
        return int(self._offsets.searchsorted(offset, side="right"))

    def step_at(self, offsets: Ints) -> Floats:
        """Returns the step that had been reached at each offset, or NaN before the first step."""
        return self._reached[self._offsets.searchsorted(offsets, side="right")]

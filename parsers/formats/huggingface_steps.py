"""Finds the step of each Hugging Face record, which the record itself does not state.

Records go to stdout and the progress bar to stderr. When stdout is redirected it is buffered, so
records reach the log in bursts, long after their step. But to print a record, tqdm erases the bar
with spaces (a *blank*) and draws it again at once. A bar that follows a blank is called a *mark*,
and shows the true step of one record. Marks and records are paired in order.

    bar 10, blank, record, bar 10             not buffered: the step is on the next bar
    blank, bar 10, blank, bar 20, record...   buffered: the records are of steps 10 and 20
"""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from trainwatch.parsers.batch import STEP, TOTAL, Rows
from trainwatch.parsers.columns import Flags, Floats, Ints

#: The column that is 1 for a training record, and 0 for an evaluation or the closing record.
IS_TRAINING = "is training"
_BAR, _BLANK, _RECORD = range(3)
#: A regular stretch of more lines than this is handled with numpy and not line by line. That halves
#: the time to read a log of 100,000 steps.
_SHORTEST_BULK_STRETCH = 6
#: The bar counts as frozen only if more than this many records are waiting for a step.
_MAX_RECORDS_AHEAD = 2


class NoBarError(Exception):
    """A training record came before any bar, so the log has no bar to take steps from."""


class LineSequence(NamedTuple):
    """Bars, blanks and records in file order."""

    #: `_BAR`, `_BLANK` or `_RECORD`.
    roles: Ints
    #: For a bar, its step. For a record, its `IS_TRAINING`.
    steps: Floats
    totals: Floats

    @classmethod
    def of(cls, *by_role: Rows | None) -> LineSequence:
        parts = [(role, rows) for role, rows in enumerate(by_role) if rows]
        order = np.argsort(
            np.concatenate([rows.offsets * 3 + role for role, rows in parts]), kind="stable"
        )
        columns = (
            (np.full(len(rows), role), rows.get(IS_TRAINING if role else STEP), rows.get(TOTAL))
            for role, rows in parts
        )
        return cls(*(np.concatenate(column)[order] for column in zip(*columns, strict=True)))

    def regular_stretches(self) -> tuple[Ints, Flags]:
        """Return where each line's regular stretch ends, and which lines are bars after a record.

        In a regular stretch one bar is drawn again and again. Between two of its drawings there is
        nothing, or one blank and one record.
        """
        roles = self.roles
        is_bar = roles == _BAR
        totals = self.totals[is_bar]
        continues = np.zeros(len(roles), bool)
        continues[is_bar] = (self.steps[is_bar] > 0) & (
            totals == np.concatenate((totals[:1], totals[:-1]))
        )
        after_record = np.zeros(len(roles), bool)
        after_record[2:] = continues[2:] & (roles[1:-1] == _RECORD) & (roles[:-2] == _BLANK)
        regular = continues | np.roll(after_record, -1) | np.roll(after_record, -2)
        breaks = np.where(regular, len(roles), np.arange(len(roles)))
        return np.minimum.accumulate(breaks[::-1])[::-1], after_record


class BarRows(NamedTuple):
    """What `StepFinder` found out about the bars of one batch. The indices count bars only."""

    #: Which rows are of the training bar, and past step 0.
    is_training: Flags
    #: The rows at which the training bar started again from 0.
    restarts: list[int]
    #: The last row that may be of the training bar.
    candidate: int | None


@dataclass
class StepFinder:
    """Takes bars, blanks and records in file order, and appends each record's step to `placed`."""

    placed: list[float] = field(default_factory=list)
    #: The total of the training bar. Evaluation bars look alike, but have other totals.
    total: float | None = None
    #: Step and total of the latest bar that could be the training bar.
    candidate: tuple[float, float] | None = None
    #: The latest step of the training bar.
    position: float = 0
    #: The steps of the marks whose records have not arrived yet.
    _marks: deque[float] = field(default_factory=deque)
    #: For each record that has no step yet, whether it is a training record.
    _waiting: list[bool] = field(default_factory=list)
    #: The number of blanks since the last bar.
    _blanks: int = 0
    #: Another bar was drawn first after a record, so the next bar is the mark.
    _is_mark_due: bool = False
    _last_total: float | None = None
    _last_placed: float = 0

    def feed(self, lines: LineSequence) -> BarRows:
        ends, after_record = lines.regular_stretches()
        is_bar = lines.roles == _BAR
        bar_numbers = np.cumsum(is_bar) - 1
        is_training = np.zeros(len(is_bar), bool)
        restarts, candidate, at = [], None, 0
        while at < len(is_bar):
            end = ends.item(at)
            if (
                end - at > _SHORTEST_BULK_STRETCH
                and is_bar[at]
                and self._is_steady(lines.totals[at])
            ):
                self._take_regular_stretch(lines.steps[at:end], after_record[at:end])
                is_training[at:end], at = True, end
                continue
            step, total = lines.steps.item(at), lines.totals.item(at)
            if not is_bar[at]:
                self._take_blank_or_record(lines.roles.item(at), training=step == 1)
            else:
                restarts += [int(bar_numbers[at])] if self._take_bar(step, total) else []
                candidate = int(bar_numbers[at]) if self.candidate == (step, total) else candidate
                is_training[at] = total == self.total and step > 0
            at += 1
        return BarRows(is_training[is_bar], restarts, candidate)

    @property
    def _candidate_total(self) -> float | None:
        return self.candidate[1] if self.candidate else None

    @property
    def is_frozen(self) -> bool:
        """Whether the log lacks the bar's updates: more records wait than it has made steps."""
        return sum(self._waiting) > max(_MAX_RECORDS_AHEAD, self.position - self._last_placed)

    def place_by_number(self) -> None:
        """Give the waiting training records consecutive steps."""
        self.place_waiting(self._last_placed + sum(self._waiting))

    def _is_steady(self, total: float) -> bool:
        """Whether this bar and the last are the training bar, with no blank or record pending."""
        return total == self.total == self._last_total and not (
            self._blanks or self._waiting or self._is_mark_due
        )

    def _take_regular_stretch(self, steps: Floats, after_record: Flags) -> None:
        """Has the same effect as taking the lines of a regular stretch one at a time."""
        if placed := steps[after_record].tolist():
            self.placed += placed
            self._last_placed = placed[-1]
            self._marks.clear()
        self.position = float(steps[-1])
        if self.total and self.candidate and self.candidate[1] == self.total:
            self.candidate = (self.position, self.total)

    def _take_blank_or_record(self, role: int, *, training: bool) -> None:
        if role == _BLANK:
            self._blanks += 1
        elif training and self.candidate is None:
            raise NoBarError
        else:
            self._take_record(training=training)

    def _take_bar(self, step: float, total: float) -> bool:
        """Returns whether this bar shows that the trainer has started again."""
        # An evaluation bar erases itself when it closes. That blank is not from a record.
        nested_closed = self._last_total not in (total, None)
        was_due = self._is_mark_due
        marked = self._blanks > nested_closed or was_due
        # Printing a record erases every open bar, and they are drawn again in any order.
        self._is_mark_due = self._blanks > 1 and total != (self.total or self._candidate_total)
        if total != self.total and marked and step > 0 and not (nested_closed or self._is_mark_due):
            self.total = total
        self._blanks, self._last_total = 0, self._last_total if was_due else total
        if self.candidate is None or total == self.candidate[1] or self._candidate_is_over():
            self.candidate = (step, total)
        if self.total is None and marked and self.candidate[1] == total:
            self.total = total
        if total != self.total:
            return False
        restarted = step == 0 < self.position
        if restarted:
            self.place_waiting(self.position)
            self._marks.clear()
        self.position = step
        if self._waiting:
            self.place_waiting(step)
            self._marks.clear()
        elif marked:
            self._marks.append(step)
        return restarted

    def _take_record(self, *, training: bool) -> None:
        if self.total is None and self.candidate and training:
            self.position, self.total = self.candidate
        # A record that comes straight after a blank was not buffered. Its step is on the next bar.
        unbuffered = self._blanks > (self._last_total != self.total)
        if self._marks and not unbuffered and not self._waiting:
            self._place(self._marks.popleft())
        elif self.total is None:
            self._place(0)
        else:
            self._waiting.append(training)

    def place_waiting(self, step: float) -> None:
        """Spread the waiting records evenly between the last placed record and this step."""
        start = self._last_placed if self._last_placed < step else 0
        count, done = sum(self._waiting), 0
        for training in self._waiting:
            done += training
            self._place(round(start + (step - start) * done / count) if count else step)
        self._waiting.clear()

    def _place(self, step: float) -> None:
        self.placed.append(step)
        self._last_placed = step

    def _candidate_is_over(self) -> bool:
        return self.candidate is not None and self.candidate[0] >= self.candidate[1]

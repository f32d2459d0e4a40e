"""Finds the step of each Hugging Face record, which the record itself does not state.

Records go to stdout and the progress bar to stderr. Redirected, stdout is buffered, so records
arrive in bursts, far from their step. But printing a record blanks the bar and draws it again
at once, and that leaves a *mark* at the true step. Records and marks pair up in order.
"""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass, field


@dataclass
class StepFinder:
    """Takes bars, blanks and records in file order; `placed` gets a step for each record."""

    placed: list[float] = field(default_factory=list)
    #: The total of the training bar. Evaluation bars look alike, but have other totals.
    total: float | None = None
    #: Step and total of the latest bar that could be the training bar.
    candidate: tuple[float, float] | None = None
    position: float = 0
    _marks: deque[float] = field(default_factory=deque)
    _waiting: list[bool] = field(default_factory=list)
    _blanks: int = 0
    _last_total: float | None = None
    _last_placed: float = 0

    def blank(self) -> None:
        self._blanks += 1

    def bar(self, step: float, total: float) -> bool:
        """True when the bar shows that the trainer has started again."""
        # A nested bar blanks itself when it closes, which is no mark.
        nested_closed = self._last_total not in (total, None)
        marked = self._blanks > nested_closed
        if total != self.total and marked and step > 0 and not nested_closed:
            self.total = total
        self._blanks, self._last_total = 0, total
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

    def record(self, *, training: bool) -> None:
        if self.total is None and self.candidate and training:
            self.position, self.total = self.candidate
        # Straight after a blank, the record was not buffered: its step is on the next bar.
        unbuffered = self._blanks > (self._last_total != self.total)
        if self._marks and not unbuffered and not self._waiting:
            self._place(self._marks.popleft())
        elif self.total is None:
            self._place(0)
        else:
            self._waiting.append(training)

    def place_waiting(self, step: float) -> None:
        """Records without a mark lie evenly between the last placed one and this step."""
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

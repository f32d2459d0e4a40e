"""A run's step counter, which tells a restart from a rank that merely lags."""

from __future__ import annotations

import copy
from dataclasses import dataclass

import numpy as np

from trainwatch.parsers.batch import STEP, TIME, WRITER, Kind, Rows
from trainwatch.parsers.columns import Floats, Ints

#: How many reports an unlabelled rank may lag behind the others.
_MAX_LAG = 4


@dataclass(frozen=True)
class Ticks:
    """The rows of every counting kind, in file order."""

    offsets: Ints
    lines: Ints
    steps: Floats
    times: Floats
    writers: Floats
    #: An index into `kinds` for each row.
    which: Ints
    kinds: tuple[Kind, ...]

    @classmethod
    def of(cls, parts: list[Rows]) -> Ticks:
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


class Counter:
    """Each rank, on each kind of line, counts for itself; only its own step can go back."""

    def __init__(self) -> None:
        self._latest: dict[tuple[Kind, float], _Stream] = {}

    def copy(self) -> Counter:
        twin = Counter()
        twin._latest = {key: copy.copy(stream) for key, stream in self._latest.items()}
        return twin

    def setbacks(self, ticks: Ticks) -> list[int]:
        """The indices at which training went back to an earlier step."""
        if self._only_rises(ticks):
            return []
        found = []
        rows = zip(ticks.which.tolist(), ticks.writers.tolist(), ticks.steps.tolist(), strict=True)
        for index, (which, writer, step) in enumerate(rows):
            key = (ticks.kinds[which], writer)
            stream = self._latest.get(key)
            if stream is None or stream.goes_back_to(step, labelled=writer >= 0):
                if stream is not None:
                    found.append(index)
                    self._latest.clear()
                self._latest[key] = _Stream(step)
        return found

    def _only_rises(self, ticks: Ticks) -> bool:
        """The usual case, at numpy's speed. Takes the rows in only if it holds."""
        if (ticks.writers != ticks.writers[0]).any():
            return False
        updates = {}
        for which, kind in enumerate(ticks.kinds):
            key = (kind, float(ticks.writers[0]))
            steps = ticks.steps[ticks.which == which] if len(ticks.kinds) > 1 else ticks.steps
            known = self._latest.get(key)
            rises = np.diff(steps, prepend=known.step) if known else np.diff(steps)
            if (rises < 0).any():
                return False
            strides = rises[rises > 0]
            stream = updates[key] = copy.copy(known) if known else _Stream(float(steps[0]))
            stream.step = float(steps[-1])
            stream.stride = float(strides[-1]) if len(strides) else stream.stride
            stream.rises += len(strides)
            stream.repeats += len(rises) - len(strides)
        self._latest.update(updates)
        return True


class _Stream:
    def __init__(self, step: float) -> None:
        self.first = self.step = step
        self.stride = 0.0
        self.rises = self.repeats = 0

    def goes_back_to(self, step: float, *, labelled: bool) -> bool:
        if step > self.step:
            self.stride, self.step = step - self.step, step
            self.rises += 1
            return False
        if step < self.step and (labelled or not self._could_be_lagging(step)):
            return True
        self.repeats += 1
        return False

    def _could_be_lagging(self, step: float) -> bool:
        """Most steps have come more than once, so several unlabelled ranks are writing."""
        echoed = self.repeats > 0 and 2 * self.repeats >= self.rises - _MAX_LAG
        starts_over = step <= self.first and self.rises > 1
        return echoed and not starts_over and self.step - step <= _MAX_LAG * self.stride

"""Builds one run's rows from the points that a tracker recorded."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Collection

import numpy as np

from trainwatch.parsers import names
from trainwatch.parsers.batch import (
    LARGEST_STEP,
    STEP,
    STEP_TOO_LARGE,
    TIME,
    TOO_MANY_SERIES,
    Batch,
    Kind,
    Rows,
)
from trainwatch.parsers.columns import finite_only
from trainwatch.parsers.structured.series_names import SeriesNames, is_training_loss

DAMAGED = "damaged records"
#: Hugging Face logs one of these once, in a closing record with the mean loss of the whole
#: training.
CLOSING_LABELS = frozenset({"train_runtime", "train/train_runtime"})
_CLOSING_AVERAGES = frozenset({"train_loss", "train/train_loss"})


class TrackedRun:
    """Collects one run's points, and works out the run's step from them.

    Each series becomes a kind of row of its own. A further kind, `progress`, holds only the run's
    step.

    Metrics may count in different units, such as updates and tokens. So the run's step is the
    highest step of any metric, until the training loss reaches it. From then on, only the loss's
    counter moves it. It goes back, which means a restart, only when the loss does.
    """

    def __init__(self, key: str, skipped: Counter[str]) -> None:
        self._key = key
        self._skipped = skipped
        self._names = SeriesNames()
        self._has_closing_record = False
        #: For each series, a flat list with the offset, step, time and value of each point.
        self._points: dict[str, list[float]] = defaultdict(list)
        #: A flat list with the offset, step and time of each change of the run's step.
        self._progress: list[float] = []
        self._run_step = -math.inf
        self._loss: str | None = None
        self._leading_counter: str | None = None
        #: The counter, stated step and time of the latest point of the loss.
        self._last_loss: tuple[str, float, float] | None = None

    @property
    def loss_counter(self) -> str | None:
        return self._last_loss[0] if self._last_loss else None

    def name_labels(self, labels: Collection[str]) -> None:
        """Give the labels of one record their series. The result does not depend on their order."""
        if new := [label for label in labels if label not in self._names.known]:
            self._has_closing_record |= not CLOSING_LABELS.isdisjoint(new)
            for label in sorted(new, key=lambda label: (len(label), label)):
                self._assign_series(label)

    def add(
        self,
        offset: int,
        label: str,
        value: float,
        step: float,
        time: float,
        counter: str,
        *,
        stated: bool = True,
    ) -> None:
        """Add a point. `counter` names what its step was taken from, and an unknown time is NaN.

        `stated` is false if the tracker holds no step, and the caller has numbered the point.
        """
        name = self._names.known.get(label) or self._assign_series(label)
        if name is None:
            self._skipped[TOO_MANY_SERIES] += 1
            return
        if not abs(step) < LARGEST_STEP:
            self._skipped[DAMAGED if math.isnan(step) else STEP_TOO_LARGE] += 1
            return
        self._points[name] += (offset, step, time, value)
        if name == self._loss:
            self._follow_loss(step, time, counter, stated)
        if step > self._run_step and self._leading_counter in (None, counter):
            self._run_step = step
            self._progress += (offset, step, time)

    def add_closing(self, offset: int, label: str, value: float, step: float, time: float) -> None:
        """Add a value that sums up a series. It goes to a series of its own, `NAME_final`."""
        name = self._names.known.get(label)
        if name and name != names.EPOCH:  # A test after training logs its own epoch, 0.
            self._points[f"{name}_final"] += (offset, step, time, value)

    def drain_into(self, batch: Batch) -> None:
        if self._progress:
            batch.put(_rows(Kind("progress", counts=True, run=self._key), self._progress))
        for name, points in self._points.items():
            batch.put(_rows(Kind(name, run=self._key), points, name))
        self._progress = []
        self._points.clear()

    def _assign_series(self, label: str) -> str | None:
        self._has_closing_record |= label in CLOSING_LABELS
        is_average = self._has_closing_record and label in _CLOSING_AVERAGES
        name = self._names.assign(label, avoiding=names.LOSS if is_average else "")
        if name and not is_average and is_training_loss(name):
            self._loss = name if self._loss is None or name == names.LOSS else self._loss
            self._last_loss = None if self._loss == name else self._last_loss
        return name

    def _follow_loss(self, step: float, time: float, counter: str, stated: bool) -> None:
        if self._last_loss and self._last_loss[0] == counter and step < self._last_loss[1]:
            if time <= self._last_loss[2]:
                return  # No restart: a writer with several threads stored its points out of order.
            self._run_step, self._leading_counter = -math.inf, counter
        if step > 0 and step >= self._run_step:
            self._leading_counter = counter
        self._last_loss = (counter, step if stated else 0, time)


def _rows(kind: Kind, numbers: list[float], *series: str) -> Rows:
    offsets, steps, times, *values = np.array(numbers, float).reshape(-1, 3 + len(series)).T.copy()
    columns = {STEP: steps, TIME: finite_only(times), **dict(zip(series, values, strict=True))}
    return Rows(kind, offsets.astype(np.int64), np.zeros(len(offsets), np.int64), columns)

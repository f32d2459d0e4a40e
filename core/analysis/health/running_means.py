"""Recognises a loss that is a running mean over each epoch, as Keras and many bars print it.

Such a curve is smooth at the end of an epoch, and as noisy as a single batch at the start of the
next. The noise just before a reset is therefore no measure of the jump that comes with it.
"""

from __future__ import annotations

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from trainwatch.core.runs.series import Series
from trainwatch.parsers.columns import Floats

#: This many earlier epochs tell whether the curve is a running mean, and how noisy a batch is.
_EPOCHS = 4
#: An epoch with fewer points than this is not measured.
_SHORTEST_EPOCH = 6
#: The share of an epoch in which its mean has not yet calmed down.
_EARLY_SHARE = 1 / 3
#: This first share is left out of the early changes, since any curve can begin with a steep bend.
_STEEP_SHARE = 1 / 12
#: How many times larger the early changes must be than the late ones. A true mean gives about 4.
_CALMING = 2.0
#: Changes over two points must vary this much more than those over one. For a mean the ratio is 2,
#: and for raw values it is 1.
_PERSISTENCE = 1.3
#: Fewer late changes than this say too little about their persistence.
_MIN_CHANGES = 24
#: For this many points after a reset, the level that a rise is measured from is affected by it.
_FIRST_POINTS = 9


class _EpochStatistics(NamedTuple):
    """How the curve moved within one epoch."""

    #: The mean size of the second differences, early and late in the epoch. Unlike first
    #: differences, these do not grow with the slope of the curve.
    early_bend: float
    late_bend: float
    #: The number of changes in the second half of the epoch.
    late_changes: int
    #: The variances of the late changes over one point and over two.
    over_one: float
    over_two: float
    #: The deviation of one batch, if the curve is a running mean.
    batch_noise: float


class ResetNoise:
    """Measures the noise at the start of each epoch of one series. Settled results are kept."""

    def __init__(self) -> None:
        self._noises: dict[int, float] = {}
        self._epochs: dict[tuple[int, int], _EpochStatistics] = {}

    def noise(self, series: Series, epochs: Series, at: int) -> float:
        """Returns the deviation to expect early in an epoch of a running mean, and 0 elsewhere."""
        noise = self._noises.get(at)
        if noise is None:
            noise = self._noise(series, _epoch_starts(series, epochs, at), at)
            # The epochs may be read later than the losses.
            if at < series.settled and series.steps[at] <= epochs.steps[-1]:
                self._noises[at] = noise
        return noise

    def _noise(self, series: Series, starts: list[int], at: int) -> float:
        spans = [(a, b) for a, b in pairwise(starts) if b - a >= _SHORTEST_EPOCH]
        if not spans or at - starts[-1] > _EARLY_SHARE * (spans[-1][1] - spans[-1][0]):
            return 0.0
        if len(spans) > 1 and spans[0][0] == 0:
            # Any curve calms down in its first epoch, so that one counts only while it is alone.
            del spans[0]
        measured = (self._epoch(series, *span) for span in spans)
        earlier = [epoch for epoch in measured if math.isfinite(epoch.batch_noise)]
        if not earlier or not _is_running_mean(earlier):
            return 0.0
        # The median leaves out an epoch with a spike.
        batch = sorted(epoch.batch_noise for epoch in earlier)[(len(earlier) - 1) // 2]
        count = at - starts[-1] + 1
        return batch * math.sqrt(min(count, _FIRST_POINTS)) / count

    def _epoch(self, series: Series, start: int, stop: int) -> _EpochStatistics:
        # The last point is left out, since it is often a summary that is worked out otherwise.
        epoch = self._epochs.get((start, stop)) or _measure(series.true_values[start : stop - 1])
        if stop <= series.settled:
            self._epochs[start, stop] = epoch
        return epoch


def _epoch_starts(series: Series, epochs: Series, at: int) -> list[int]:
    """Returns the indices at which a point's epoch and the few before it began, in order."""
    known = int(epochs.steps.searchsorted(series.steps[at], side="right"))
    rows: list[int] = []
    while known and len(rows) <= _EPOCHS and math.isfinite(epoch := epochs.values[known - 1]):
        known = int(epochs.values[: known - 1].searchsorted(epoch // 1))
        rows.append(known)
    starts: list[int] = series.steps.searchsorted(epochs.steps[rows[::-1]]).tolist()
    return starts


def _variance(values: Floats) -> float:
    return float(values @ values / len(values) - (values.sum() / len(values)) ** 2)


def _measure(values: Floats) -> _EpochStatistics:
    with np.errstate(all="ignore"):
        changes = values[1:] - values[:-1]
        bends = np.abs(changes[1:] - changes[:-1])
        early = bends[int(_STEEP_SHARE * len(bends)) : math.ceil(_EARLY_SHARE * len(bends))]
        half = len(values) // 2
        late = changes[half:]
        # The nth batch moves the mean by an nth of its distance from it.
        batches = changes * np.arange(2, len(values) + 1)
        # Keras 3 averages the mean once more, which leaves the noise visible only at the start.
        squares = [part @ part / len(part) for part in (batches, batches[:_FIRST_POINTS])]
        return _EpochStatistics(
            early_bend=early.sum() / len(early),
            late_bend=bends[half:].sum() / (len(bends) - half),
            late_changes=len(late),
            over_one=_variance(late),
            over_two=_variance(late[1:] + late[:-1]),
            batch_noise=math.sqrt(max(squares)),
        )


def _is_running_mean(epochs: list[_EpochStatistics]) -> bool:
    """Short epochs are judged together. Long ones vote, since a spike can spoil one of them."""
    long = [epoch for epoch in epochs if epoch.late_changes >= _MIN_CHANGES]
    epochs = long or [_EpochStatistics(*map(sum, zip(*epochs, strict=True)))]
    votes = sum(
        epoch.early_bend > _CALMING * epoch.late_bend
        and (epoch.late_changes < _MIN_CHANGES or epoch.over_two >= _PERSISTENCE * epoch.over_one)
        for epoch in epochs
    )
    return 2 * votes >= len(epochs)

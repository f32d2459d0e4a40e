"""Tells whether two records hold the same values, and how the steps of one map to the other's.

Values are compared to the digits that were printed, so a log's `2.35` equals a table's `2.34871`.
Only a sample of the points is compared.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import numpy as np

from trainwatch.core.runs.record import Record
from trainwatch.core.runs.series import Series
from trainwatch.core.runs.step_map import SAME_STEPS, StepMap
from trainwatch.parsers import names
from trainwatch.parsers.columns import Flags, Floats, Ints

#: Schedules, counters and speeds are equal in different runs too, so only results are compared.
_RESULT = re.compile(r"loss|acc|reward|rew_|return|score|f1|auc|map|iou|dice|ppl|bleu|err|mse|mae")
_NO_RESULT = re.compile(r"time|_per_s|scale|weight|coef|/epoch$|/images|/instances|_stalled")
_COMPARED_SERIES = 6
_COMPARED_POINTS = 24
#: More steps than that are sampled, because the other series may lack some of them.
_SAMPLED_STEPS = 4 * _COMPARED_POINTS
#: Not every point must agree, because a progress bar sometimes shows a stale value.
_SHARE_THAT_MUST_AGREE = 0.9
#: With fewer shared points than this, the series must have the same name, and some value must have
#: `_MANY_DIGITS` significant digits in both.
_FEW_POINTS = 3
_MANY_DIGITS = 4
#: Nearly constant values agree by chance, so they must range over this many times their rounding.
_MIN_RANGE = 8
#: A running average differs from the raw losses, but by less than this share.
_FAR_APART = 0.3
#: Larger values count as not finite, so that their differences cannot overflow.
_LARGEST_VALUE = 1e300
#: Rounding moves a value by half a unit of its last digit. A little is added for float error.
_ROUNDING = 0.51
#: The relative error that is allowed for a value that was stored in single precision.
_SINGLE_PRECISION = 3e-6
#: A zero does not show how many digits were printed, so it is taken for `0.0000`.
_LAST_DIGIT_OF_ZERO = 1e-4
#: The precision of a series is judged from this many of its first values.
_PRECISION_SAMPLE = 8


class Agreement(NamedTuple):
    #: The series that agrees, by its name in the first record.
    series: str
    #: The map from the second record's steps to the first's.
    steps: StepMap


def agreement(one: Record, other: Record) -> Agreement | None:
    """Finds a result that both records hold. Its name may differ, so every pair is tried."""
    pairs = [(a, b) for a in _result_series(one) for b in _result_series(other)]
    pairs.sort(key=lambda pair: pair[0].name != pair[1].name)
    for find in (_at_the_same_steps, _in_the_same_order):
        for a, b in pairs:
            if steps := find(a, b):
                return Agreement(a.name, steps)
    return None


def contradict(one: Record, other: Record, steps: StepMap = SAME_STEPS) -> bool:
    """Whether the two give clearly different losses at the same steps, and so are two runs."""
    if one.axis != other.axis or steps.scale != 1:
        return False
    for a in _result_series(one):
        if b := other.series.get(a.name):
            ours, theirs = _shared_values(a, b, steps.step(0))
            # The values may also be equal one step apart, if one of the files counts from 0.
            if not len(ours) or _are_close(ours, theirs).any() or _at_the_same_steps(a, b):
                continue
            # A validation has one true value, whereas training losses are averaged in many ways.
            apart = np.median(np.abs(ours - theirs) / np.maximum(np.abs(ours), np.abs(theirs)))
            if a.name == names.VAL_LOSS or (a.name == names.LOSS and apart > _FAR_APART):
                return True
    return False


def same_values(one: Series, other: Series) -> bool:
    """Whether two series are equal, to the digits printed, at the steps that they share."""
    ours, theirs = _shared_values(one, other, 0)
    return bool(len(ours)) and _are_close(ours, theirs).mean() >= _SHARE_THAT_MUST_AGREE


def equal_as_printed(one: float, other: float) -> bool:
    return math.isfinite(one - other) and abs(one - other) <= _tolerance(one, other)


def digits_of(series: Series) -> int:
    """Returns how many significant digits the values of a series were written with."""
    values = series.values[:_PRECISION_SAMPLE]
    return max((_digits(value) for value in values[np.isfinite(values)].tolist()), default=0)


def _result_series(record: Record) -> list[Series]:
    candidates = [name for name in record.series.names if not _NO_RESULT.search(name.lower())]
    ranked = [n for n in candidates if n.startswith("val/") or _RESULT.search(n.lower())]
    ranked.sort(key=lambda name: (name != names.LOSS, name != names.VAL_LOSS))
    found: Iterator[Series] = (record.series[name] for name in ranked if name in record.series)
    return list(islice(found, _COMPARED_SERIES))


def _at_the_same_steps(one: Series, other: Series) -> StepMap | None:
    for shift in (0, 1, -1):  # Some files count steps from 0, and others from 1.
        ours, theirs = _shared_values(one, other, shift)
        if len(ours) >= _FEW_POINTS:
            if _agree(ours, theirs):
                return StepMap.shifted(shift)
        elif len(ours) == min(len(one), len(other)) and one.name == other.name:
            digits = max(min(map(_digits, pair)) for pair in zip(ours, theirs, strict=True))
            if digits >= _MANY_DIGITS and _are_close(ours, theirs).all():
                return StepMap.shifted(shift)
    return None


def _in_the_same_order(one: Series, other: Series) -> StepMap | None:
    """Matches points by their order, for when one file counts epochs and the other steps."""
    count = min(len(one), len(other))
    if count < _FEW_POINTS:
        return None
    ours, theirs = _finite(*(s.values[_spread_indices(count)] for s in (one, other)))
    if len(ours) < _FEW_POINTS or not _agree(ours, theirs):
        return None
    return StepMap.through(other.steps[:count], one.steps[:count])


def _shared_values(one: Series, other: Series, shift: float) -> tuple[Floats, Floats]:
    """Returns the finite values of both at a sample of their shared steps, spread over the run.

    `shift` is added to the steps of `other`.
    """
    sparse, dense = (one, other) if _density(one) <= _density(other) else (other, one)
    offset = shift if sparse is other else -shift
    start = int(sparse.steps.searchsorted(dense.steps[0] - offset))
    stop = int(sparse.steps.searchsorted(dense.steps[-1] - offset, side="right"))
    here = start + _spread_indices(stop - start, _SAMPLED_STEPS)
    there = dense.steps.searchsorted(sparse.steps[here] + offset).clip(max=len(dense) - 1)
    shared = np.flatnonzero(dense.steps[there] == sparse.steps[here] + offset)
    shared = shared[_spread_indices(len(shared))]
    ours, theirs = _finite(sparse.values[here[shared]], dense.values[there[shared]])
    return (ours, theirs) if sparse is one else (theirs, ours)


def _density(series: Series) -> float:
    return (len(series) - 1) / float(series.steps[-1] - series.steps[0] or 1)


# Most series of a sweep have the same length, so few different arrays are asked for.
@lru_cache(maxsize=1024)
def _spread_indices(count: int, most: int = _COMPARED_POINTS) -> Ints:
    return np.arange(count) if count <= most else np.linspace(0, count - 1, most).astype(np.int64)


def _finite(ours: Floats, theirs: Floats) -> tuple[Floats, Floats]:
    finite = (np.abs(ours) < _LARGEST_VALUE) & (np.abs(theirs) < _LARGEST_VALUE)
    return ours[finite], theirs[finite]


def _agree(ours: Floats, theirs: Floats) -> bool:
    """Whether the values are equal as printed, and vary enough for that not to be chance."""
    # The 1e-9 makes up for float error, by which a tenth of 10 would be just under 1.
    misses_left, tolerances = (1 - _SHARE_THAT_MUST_AGREE) * len(ours) + 1e-9, []
    for a, b in zip(ours.tolist(), theirs.tolist(), strict=True):
        tolerances.append(_tolerance(a, b))
        misses_left -= abs(a - b) > tolerances[-1]
        if misses_left < 0:
            return False
    varied = min(len(set(ours.tolist())), len(set(theirs.tolist()))) >= _FEW_POINTS
    return bool(varied and np.ptp(ours) > _MIN_RANGE * np.median(tolerances))


def _are_close(ours: Floats, theirs: Floats) -> Flags:
    pairs = zip(ours.tolist(), theirs.tolist(), strict=True)
    return np.array([abs(a - b) <= _tolerance(a, b) for a, b in pairs], bool)


def _tolerance(one: float, other: float) -> float:
    """Returns how far apart two values may be if they are one number, rounded in two ways."""
    last_digit = max(_last_digit_value(one), _last_digit_value(other))
    return _ROUNDING * last_digit + _SINGLE_PRECISION * abs(one)


# Each value is compared several times. The cache saves about a tenth of the time to group a sweep.
@lru_cache(maxsize=1 << 14)
def _last_digit_value(value: float) -> float:
    """Returns 0.01 for 2.35. A float has lost its trailing zeros, so 2 is taken for `2.0`."""
    _, digits, exponent = Decimal(repr(value)).normalize().as_tuple()
    return (
        float(10.0 ** (int(exponent) - max(0, 2 - len(digits)))) if value else _LAST_DIGIT_OF_ZERO
    )


def _digits(value: float) -> int:
    return len(Decimal(repr(float(value))).normalize().as_tuple().digits)

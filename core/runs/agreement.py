"""Whether two records hold the same values, and how the steps of one map to the other's."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from trainwatch.core.runs.record import Record
from trainwatch.core.runs.series import Series
from trainwatch.core.runs.step_map import SAME_STEPS, StepMap
from trainwatch.parsers import names
from trainwatch.parsers.columns import Flags, Floats, Ints

#: Schedules, counters and speeds are alike in different runs, so only results are evidence.
_RESULT = re.compile(r"loss|acc|reward|rew_|return|score|f1|auc|map|iou|dice|ppl|bleu|err|mse|mae")
_NO_RESULT = re.compile(r"time|_per_s|scale|weight|coef|/epoch$|/images|/instances|_stalled")
_COMPARED_SERIES = 6
_COMPARED_POINTS = 24
#: A bar may show a stale value now and then.
_SHARE_THAT_MUST_AGREE = 0.9
#: With fewer points than this, the names must be equal too, and the values printed in full.
_FEW_POINTS = 3
#: The values must range over this many times their rounding.
_VARIETY = 8
#: A running average differs from its raw values, but not by this share.
_FAR_APART = 0.3


class Agreement(NamedTuple):
    #: The series, by its name in the first record.
    series: str
    #: From the second record's steps to the first's.
    steps: StepMap


def agreement(one: Record, other: Record) -> Agreement | None:
    """Names may differ between the two, so each result of one is sought in the other."""
    pairs = [(a, b) for a in _results(one) for b in _results(other)]
    pairs.sort(key=lambda pair: pair[0].name != pair[1].name)
    for find in (_at_the_same_steps, _in_the_same_order):
        for a, b in pairs:
            if steps := find(a, b):
                return Agreement(a.name, steps)
    return None


def contradict(one: Record, other: Record, steps: StepMap = SAME_STEPS) -> bool:
    """Whether the two give one series other values at the same steps."""
    if one.axis != other.axis or steps.scale != 1:
        return False
    for a in _results(one):
        if b := other.series.get(a.name):
            # One of the two may count from 0.
            ours, theirs = _shared_values(a, b, steps.step(0))
            if not len(ours) or _close(ours, theirs).any() or _at_the_same_steps(a, b):
                continue
            # A validation has one true value, whereas training losses are averaged in many ways.
            apart = np.median(np.abs(ours - theirs) / np.maximum(np.abs(ours), np.abs(theirs)))
            if a.name == names.VAL_LOSS or (a.name == names.LOSS and apart > _FAR_APART):
                return True
    return False


def same_values(one: Series, other: Series) -> bool:
    """Whether they are equal, to the digits printed, at the steps that they share."""
    ours, theirs = _shared_values(one, other, 0)
    return bool(len(ours)) and _close(ours, theirs).mean() >= _SHARE_THAT_MUST_AGREE


def equal_as_printed(one: float, other: float) -> bool:
    return math.isfinite(one - other) and abs(one - other) <= _tolerance(one, other)


def digits_of(series: Series) -> int:
    """How many significant digits its values were written with."""
    values = series.values[:8]
    return max((_digits(value) for value in values[np.isfinite(values)].tolist()), default=0)


def _results(record: Record) -> list[Series]:
    candidates = [name for name in record.series.names if not _NO_RESULT.search(name.lower())]
    ranked = [n for n in candidates if n.startswith("val/") or _RESULT.search(n.lower())]
    ranked.sort(key=lambda name: (name != names.LOSS, name != names.VAL_LOSS))
    found: Iterator[Series] = (record.series[name] for name in ranked if name in record.series)
    return [series for series, _ in zip(found, range(_COMPARED_SERIES), strict=False)]


def _at_the_same_steps(one: Series, other: Series) -> StepMap | None:
    for shift in (0, 1, -1):  # some files count steps from 0
        ours, theirs = _shared_values(one, other, shift)
        if len(ours) >= _FEW_POINTS:
            if _match(ours, theirs):
                return StepMap.shifted(shift)
        elif len(ours) == min(len(one), len(other)) and one.name == other.name:
            in_full = max(min(map(_digits, pair)) for pair in zip(ours, theirs, strict=True)) >= 4
            if in_full and _close(ours, theirs).all():
                return StepMap.shifted(shift)
    return None


def _in_the_same_order(one: Series, other: Series) -> StepMap | None:
    """One file counts epochs, say, and the other steps."""
    count = min(len(one), len(other))
    if count < _FEW_POINTS:
        return None
    ours, theirs = _finite(*(s.values[_spread(count)] for s in (one, other)))
    if len(ours) < _FEW_POINTS or not _match(ours, theirs):
        return None
    return StepMap.through(other.steps[:count], one.steps[:count])


def _shared_values(one: Series, other: Series, shift: float) -> tuple[Floats, Floats]:
    """The finite values at some steps that both have, from all over the stretch that they share."""
    sparse, dense = (one, other) if _density(one) <= _density(other) else (other, one)
    offset = shift if sparse is other else -shift
    start = int(sparse.steps.searchsorted(dense.steps[0] - offset))
    stop = int(sparse.steps.searchsorted(dense.steps[-1] - offset, side="right"))
    here = start + _spread(stop - start, 4 * _COMPARED_POINTS)
    there = dense.steps.searchsorted(sparse.steps[here] + offset).clip(max=len(dense) - 1)
    shared = np.flatnonzero(dense.steps[there] == sparse.steps[here] + offset)
    shared = shared[_spread(len(shared))]
    ours, theirs = _finite(sparse.values[here[shared]], dense.values[there[shared]])
    return (ours, theirs) if sparse is one else (theirs, ours)


def _density(series: Series) -> float:
    return (len(series) - 1) / float(series.steps[-1] - series.steps[0] or 1)


@lru_cache(maxsize=1024)
def _spread(count: int, most: int = _COMPARED_POINTS) -> Ints:
    return np.arange(count) if count <= most else np.linspace(0, count - 1, most).astype(np.int64)


def _finite(ours: Floats, theirs: Floats) -> tuple[Floats, Floats]:
    finite = (np.abs(ours) < 1e300) & (np.abs(theirs) < 1e300)
    return ours[finite], theirs[finite]


def _match(ours: Floats, theirs: Floats) -> bool:
    """Equal as printed, and varied enough for that to be no chance."""
    misses, tolerances = (1 - _SHARE_THAT_MUST_AGREE) * len(ours) + 1e-9, []
    for a, b in zip(ours.tolist(), theirs.tolist(), strict=True):
        tolerances.append(_tolerance(a, b))
        misses -= abs(a - b) > tolerances[-1]
        if misses < 0:
            return False
    varied = min(len(set(ours.tolist())), len(set(theirs.tolist()))) >= _FEW_POINTS
    return bool(varied and np.ptp(ours) > _VARIETY * np.median(tolerances))


def _close(ours: Floats, theirs: Floats) -> Flags:
    pairs = zip(ours.tolist(), theirs.tolist(), strict=True)
    return np.array([abs(a - b) <= _tolerance(a, b) for a, b in pairs], bool)


def _tolerance(one: float, other: float) -> float:
    """Half a unit in the last digit of the shorter number, and what single precision loses."""
    return 0.51 * max(_last_digit(one), _last_digit(other)) + 3e-6 * abs(one)


@lru_cache(maxsize=1 << 14)
def _last_digit(value: float) -> float:
    """The worth of its last digit. Zeros at the end count, up to two digits in all."""
    _, digits, exponent = Decimal(repr(value)).normalize().as_tuple()
    return float(10.0 ** (int(exponent) - max(0, 2 - len(digits)))) if value else 1e-4


def _digits(value: float) -> int:
    return len(Decimal(repr(float(value))).normalize().as_tuple().digits)

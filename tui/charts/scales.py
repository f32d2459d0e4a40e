"""Axes: their limits, their ticks, and the conversion between values and fractions."""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import numpy as np

from trainwatch.core import wording
from trainwatch.core.runs.reduction import LARGEST
from trainwatch.parsers.columns import Floats

#: The least span of a scale, and the least value of a log scale. `LARGEST` is the opposite bound.
#: Between them, no difference or quotient of two limits can overflow.
_SMALLEST = 1e-300
#: Numbers whose relative difference is below this count as equal, to allow for rounding errors.
EPSILON = 1e-9
#: The distances, in seconds, that the ticks of a time axis may have. Longer ones are whole days.
_TIME_STEPS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200)
_DAY = 86400
#: An axis ends at one of these times a power of ten. So it grows in jumps, and between two jumps
#: the old part of a curve does not move.
_GROWTH = (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10)
#: The limits of a linear y axis are rounded to a step that cuts it into at most this many parts.
_ROUNDING_PARTS = 20
#: On an axis with fewer cells than this, neighbouring cells may both have a tick.
_CELLS_FOR_SPACED_TICKS = 4
#: `even_ticks` aims at one tick in this many cells.
_CELLS_PER_TICK = 4
#: Each tick that is missing from that aim is as bad as a scale that is this many times wider.
_COST_OF_A_MISSING_TICK = 1.15
#: A log axis whose ends differ by no more than this factor gets the ticks of a linear axis.
_FACTOR_FOR_LOG_TICKS = 8
#: `ticks` raises the count up to this in order to find two ticks.
_LARGEST_COUNT_TO_TRY = 12
_MAX_TICKS = 200
#: Labels are in scientific notation if the axis' largest value lies outside these limits.
_SMALLEST_PLAIN, _LARGEST_PLAIN = 0.01, 1e15
#: From this many seconds (317 years) up, a time axis is labelled with plain numbers.
_LONGEST_DURATION = 1e10
#: On an axis that ends below this, `1,500` is written in full, and not as `1.5k`.
_MIN_WITH_SUFFIX = 3e3
_SUFFIXES = ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k"))
_MAX_DIGITS, _MAX_DECIMALS = 7, 9

#: Values on an axis, with their labels.
Ticks = list[tuple[float, str]]


class Scale(NamedTuple):
    low: float
    high: float
    log: bool = False

    @classmethod
    def over(cls, low: float, high: float, *, log: bool = False) -> Scale:
        """Returns a valid scale for any limits, even NaN, infinite or equal ones."""
        floor = _SMALLEST if log else -LARGEST
        low, high = (0.0 if math.isnan(v) else v for v in (low, high))
        low, high = (float(min(max(v, floor), LARGEST)) for v in (low, high))
        if high - low > max(EPSILON * max(abs(low), abs(high)), _SMALLEST):
            return cls(low, high, log)
        margin = abs(low) / 10 if abs(low) > _SMALLEST else 1
        return cls(low / 2, low * 2, log) if log else cls(low - margin, low + margin)

    def fractions_of(self, values: Floats) -> Floats:
        """Maps the low end to 0 and the high end to 1. On a log scale, zero maps to -inf."""
        with np.errstate(all="ignore"):
            if not self.log:
                return (values - self.low) / (self.high - self.low)
            low, high = math.log(self.low), math.log(self.high)
            return np.asarray((np.log(np.maximum(values, 0)) - low) / (high - low))

    def fraction_of(self, value: float) -> float:
        return float(self.fractions_of(np.array([value]))[0])

    def cell_of(self, value: float, count: int) -> int | None:
        """Returns which of `count` equal cells holds the value, or None if it is off the scale."""
        fraction = self.fraction_of(value)
        return (
            min(count - 1, int(max(0, fraction) * count))
            if -EPSILON <= fraction <= 1 + EPSILON
            else None
        )

    def values_at(self, fractions: Floats) -> Floats:
        with np.errstate(all="ignore"):
            if not self.log:
                return self.low + fractions * (self.high - self.low)
            return np.exp(
                math.log(self.low) + fractions * (math.log(self.high) - math.log(self.low))
            )

    def value_at(self, fraction: float) -> float:
        return float(self.values_at(np.array([fraction]))[0])


def round_step(span: float, count: int) -> float:
    """Returns the least of 1, 2 or 5 times a power of ten that gives at most `count` parts."""
    rough = max(span / max(1, count), _SMALLEST)
    power = 10.0 ** math.floor(math.log10(rough))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= rough * 0.999)


def round_up(span: float) -> float:
    """Rounds a span up to the next value of `_GROWTH` times a power of ten: 1,300 to 1,500."""
    if not _SMALLEST < span < LARGEST:
        return span
    power = 10.0 ** math.floor(math.log10(span))
    return next((factor * power for factor in _GROWTH if factor * power >= span), span)


def widen(low: float, high: float, share: float) -> tuple[float, float]:
    """Moves the limits apart equally, until they span at least this share of the upper one."""
    margin = max(0.0, share * abs(high) - (high - low)) / 2
    return low - margin, high + margin


def round_outwards(low: float, high: float, *, log: bool) -> Scale:
    """Returns a scale with round limits that includes both values."""
    scale = Scale.over(low, high, log=log)
    if log:
        return Scale.over(1 / round_up(1 / scale.low), round_up(scale.high), log=True)
    step = round_step(scale.high - scale.low, _ROUNDING_PARTS)
    return Scale.over(math.floor(scale.low / step) * step, math.ceil(scale.high / step) * step)


def ticks(scale: Scale, count: int, unit: str = "") -> Ticks:
    """Returns about `count` round values and labels. `unit` is `time`, `bytes`, `count` or ""."""
    if scale.log and scale.high / scale.low > _FACTOR_FOR_LOG_TICKS:
        values = _log_ticks(scale, count)
        return [(value, _labeller(unit, value, value)(value)) for value in values]
    found = _ticks_every(scale, _tick_step(scale, count, unit), unit)
    return (
        ticks(scale, count + 1, unit) if len(found) < 2 and count < _LARGEST_COUNT_TO_TRY else found
    )


def even_ticks(scale: Scale, cells: int, counts: range, unit: str) -> tuple[Scale, Ticks]:
    """Widens a linear scale a little, so that its ticks lie a whole number of cells apart.

    Each of `counts` gives a distance between ticks to try. The one that wastes the least room wins.
    """
    best: tuple[float, Scale, Ticks] | None = None
    wanted = max(3, min(counts[-1], cells // _CELLS_PER_TICK + 1))
    steps = () if scale.log else {_tick_step(scale, count, unit) for count in counts}
    # Ticks at least two cells apart are tried first. If none fit, every cell gets a tick, and
    # every second one is then dropped, which leaves them evenly spaced.
    for closest, step in product((2, 1), sorted(steps)):
        if closest == 1 and cells >= _CELLS_FOR_SPACED_TICKS and best:
            break
        if wider := _on_whole_cells(scale, step, cells, closest):
            found = _ticks_every(wider, step, unit)
            if closest == 1 and len(found) >= _CELLS_FOR_SPACED_TICKS:
                found = [tick for tick in found if not round(tick[0] / step) % 2]
            cost = (wider.high - wider.low) * _COST_OF_A_MISSING_TICK ** max(0, wanted - len(found))
            if len(found) >= 2 and (best is None or cost < best[0]):
                best = (cost, wider, found)
    if best:
        return best[1:]
    found = ticks(scale, counts[len(counts) // 2], unit)
    # The first and the last tick alone cannot be unevenly spaced.
    return scale, found if scale.log else found[:: max(1, len(found) - 1)]


def _on_whole_cells(scale: Scale, step: float, cells: int, closest: int) -> Scale | None:
    """Returns the narrowest scale around this one that has every tick at the centre of a cell.

    The ticks are the multiples of `step`, and lie at least `closest` cells apart.
    """
    for apart in range(int(cells * min(1, step / (scale.high - scale.low))), closest - 1, -1):
        cell = step / apart
        low = (math.floor(scale.low / cell + 0.5) - 0.5) * cell
        if scale.high <= low + cells * cell < math.inf:
            return Scale(low, low + cells * cell)
    return None


def _tick_step(scale: Scale, count: int, unit: str) -> float:
    span = scale.high - scale.low
    if unit == "time" and span > count:
        days = _DAY * round_step(span / _DAY, count)
        return next((step for step in _TIME_STEPS if step >= span / count), days)
    base = wording.memory_unit(scale.high)[0] if unit == "bytes" else 1
    step = round_step(span / base, count) * base
    return max(step, 1) if unit == "count" else step


def _ticks_every(scale: Scale, step: float, unit: str) -> Ticks:
    label = _labeller(unit, step, max(abs(scale.low), abs(scale.high)))
    return [(value, label(value)) for value in _multiples(scale, step)]


def _multiples(scale: Scale, step: float) -> list[float]:
    first, last = math.ceil(scale.low / step - EPSILON), math.floor(scale.high / step + EPSILON)
    return [index * step for index in range(first, min(last, first + _MAX_TICKS) + 1)]


def _log_ticks(scale: Scale, count: int) -> list[float]:
    powers = range(math.floor(math.log10(scale.low)), math.ceil(math.log10(scale.high)) + 1)
    for factors in ((1, 2, 5), (1, 3), (1,)):
        values = [
            v for p in powers for f in factors if scale.low <= (v := f * 10.0**p) <= scale.high
        ]
        if len(values) <= count + 1:
            return values
    return values[:: math.ceil(len(values) / (count + 1))]


def _labeller(unit: str, step: float, largest: float) -> Callable[[float], str]:
    """Returns a function that writes a tick with just enough digits to differ from the next."""
    if unit == "time" and step >= 1 and largest < _LONGEST_DURATION:
        return _time_label
    if largest >= _LARGEST_PLAIN or largest < _SMALLEST_PLAIN:
        needed = 1 + math.floor(math.log10(largest)) - math.floor(math.log10(step) + EPSILON)
        digits = max(1, min(_MAX_DIGITS, needed))
        return lambda value: wording.scientific(value, digits).replace(".0e", "e") if value else "0"
    size, suffix = _suffix_for(unit, step, largest)
    decimals = min(_MAX_DECIMALS, max(0, -math.floor(math.log10(step / size) + EPSILON)))

    def label(value: float) -> str:
        text = f"{value / size:,.{decimals}f}"
        if suffix and decimals:
            text = text.rstrip("0").rstrip(".")
        return text + suffix if value else "0"

    return label


def _suffix_for(unit: str, step: float, largest: float) -> tuple[float, str]:
    """Returns a divisor and its letter, such as `(1e3, "k")`, or `(1, "")` if none suits."""
    if unit == "bytes":
        size, name = wording.memory_unit(largest)
        return size, name[0]
    for size, suffix in _SUFFIXES:
        needs_two_decimals_at_most = step >= size / 100
        if step >= size or (largest >= max(size, _MIN_WITH_SUFFIX) and needs_two_decimals_at_most):
            return size, suffix
    return 1, ""


def _time_label(seconds: float) -> str:
    """Writes a duration without spaces or a zero part: `1h30m`, `2h`."""
    text = wording.duration(seconds)
    return text.partition(" ")[0] if " 00" in text else text.replace(" ", "")

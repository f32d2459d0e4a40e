"""Formats numbers for people to read: `403k`, `61.0 GiB`, `2h 06m`."""

from __future__ import annotations

import math

_SUFFIXES = ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k"))
#: Outside this range, a number is written with an exponent.
_SMALLEST_PLAIN, _LARGEST_PLAIN = 0.01, 1e15
#: Below this the exponent has two digits, which leaves room for one digit less before it.
_SMALLEST_WITH_A_SHORT_EXPONENT = 1e-9
_SMALLEST_WITH_A_SUFFIX = 10_000
#: A gap between two runs is often this small, and reads better as `0.004` than as `4.00e-3`.
_SMALLEST_PLAIN_DIFFERENCE = 0.001
_KIB, _MIB, _GIB = 2**10, 2**20, 2**30
#: Larger values than these can only come from a misread log.
_LARGEST_BYTES, _LARGEST_SECONDS = 1e18, 1e10


def scientific(value: float, digits: int = 2) -> str:
    mantissa, _, exponent = f"{value:.{digits - 1}e}".partition("e")
    return f"{mantissa}e{int(exponent)}"


def number(value: float) -> str:
    """About four significant digits, in at most eight characters."""
    size = abs(value)
    if not math.isfinite(value) or value == 0:
        return f"{value:g}"
    if size < _SMALLEST_PLAIN or size >= _LARGEST_PLAIN:
        return scientific(value, 3 if _SMALLEST_WITH_A_SHORT_EXPONENT <= size < 1 else 2)
    if size >= _SMALLEST_WITH_A_SUFFIX:
        return compact(value)
    if size >= 1000 or (value == int(value) and size >= 10):
        return f"{value:,.0f}"
    return f"{value:.{3 if size < 10 else 2 if size < 100 else 1}f}"


def compact(value: float) -> str:
    """Three significant digits and a suffix: `403k`, `1.25B`."""
    if not math.isfinite(value) or abs(value) >= _LARGEST_PLAIN:
        return number(value)
    rounded = float(f"{value:.3g}")
    for scale, suffix in _SUFFIXES:
        if abs(rounded) >= scale:
            return f"{rounded / scale:g}{suffix}"
    return f"{rounded:g}"


def step(value: float) -> str:
    """A step with all its digits, such as `12,400`, or a fractional epoch, such as `2.25`."""
    if abs(value) >= _LARGEST_PLAIN or not math.isfinite(value):
        return number(value)
    return f"{value:,.0f}" if value == int(value) else f"{value:,.4f}".rstrip("0").rstrip(".")


def exact(value: float) -> str:
    """Every digit that the log printed."""
    if math.isfinite(value) and value == int(value) and abs(value) < _LARGEST_PLAIN:
        return f"{value:,.0f}"
    return f"{value:.10g}"


def memory_unit(largest: float) -> tuple[float, str]:
    """The bytes in the unit that suits sizes up to `largest`, and that unit's name."""
    if largest >= _GIB:
        return _GIB, "GiB"
    return (_MIB, "MiB") if largest >= _MIB else (_KIB, "KiB")


def memory(size: float) -> str:
    if size < _KIB:
        return f"{size:.0f} B"
    scale, unit = memory_unit(size)
    return f"{size / scale:.1f} {unit}" if size < _LARGEST_BYTES else number(size)


def duration(seconds: float) -> str:
    if not 0 <= seconds < _LARGEST_SECONDS:
        return "?"
    minutes, whole_seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days:
        return f"{days}d {hours:02d}h"
    if hours:
        return f"{hours}h {minutes:02d}m"
    return f"{minutes}m {whole_seconds:02d}s" if minutes else f"{whole_seconds}s"


def value_of(series: str, value: float) -> str:
    """A value as suits its series: memory has a unit, and a learning rate has an exponent."""
    if series.endswith("_bytes") and math.isfinite(value):
        return memory(value)
    if series.endswith("/lr") and math.isfinite(value) and value:
        return scientific(value)
    return number(value)


def counted(count: float, noun: str) -> str:
    """Such as `1 epoch` or `3 launches`."""
    plural = noun + ("es" if noun.endswith("ch") and noun != "epoch" else "s")
    return f"{step(count)} {noun if count == 1 else plural}"


def signed(value: float) -> str:
    """A difference, which always has a sign, such as `+0.004`."""
    size = abs(value)
    digits = f"{size:.3f}" if _SMALLEST_PLAIN_DIFFERENCE <= size < _SMALLEST_PLAIN else number(size)
    return ("-" if value < 0 else "+") + digits if math.isfinite(value) else number(value)


def unit_of(speed_series: str) -> str:
    """`tokens/s` for `speed/tokens_per_s`."""
    name = speed_series.removeprefix("speed/")
    return "s/step" if name == "step_time_s" else name.replace("_per_", "/")

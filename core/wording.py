"""Numbers for people: `403k`, `61.0 GiB`, `2h 06m`."""

from __future__ import annotations

import math

_SUFFIXES = ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k"))


def scientific(value: float, digits: int = 2) -> str:
    mantissa, _, exponent = f"{value:.{digits - 1}e}".partition("e")
    return f"{mantissa}e{int(exponent)}"


def number(value: float) -> str:
    """About four significant digits, in at most eight characters."""
    size = abs(value)
    if not math.isfinite(value) or value == 0:
        return f"{value:g}"
    if size < 0.01 or size >= 1e15:
        return scientific(value, 3 if 1e-9 <= size < 1 else 2)
    if size >= 10_000:
        return compact(value)
    if size >= 1000 or (value == int(value) and size >= 10):
        return f"{value:,.0f}"
    return f"{value:.{3 if size < 10 else 2 if size < 100 else 1}f}"


def compact(value: float) -> str:
    """Three significant digits and a suffix: `403k`, `1.25B`."""
    if not math.isfinite(value) or abs(value) >= 1e15:
        return number(value)
    rounded = float(f"{value:.3g}")
    for scale, suffix in _SUFFIXES:
        if abs(rounded) >= scale:
            return f"{rounded / scale:g}{suffix}"
    return f"{rounded:g}"


def step(value: float) -> str:
    """A step in full."""
    if abs(value) >= 1e15 or not math.isfinite(value):
        return number(value)
    return f"{value:,.0f}" if value == int(value) else f"{value:,.4f}".rstrip("0").rstrip(".")


def exact(value: float) -> str:
    """Every digit that the log printed."""
    if math.isfinite(value) and value == int(value) and abs(value) < 1e15:
        return f"{value:,.0f}"
    return f"{value:.10g}"


def memory_unit(largest: float) -> tuple[float, str]:
    if largest >= 2**30:
        return 2**30, "GiB"
    return (2**20, "MiB") if largest >= 2**20 else (2**10, "KiB")


def memory(size: float) -> str:
    if size < 1024:
        return f"{size:.0f} B"
    scale, unit = memory_unit(size)
    return f"{size / scale:.1f} {unit}" if size < 1e18 else number(size)


def duration(seconds: float) -> str:
    if not 0 <= seconds < 1e10:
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
    """A value in the manner of its series."""
    if series.endswith("_bytes") and math.isfinite(value):
        return memory(value)
    if series.endswith("/lr") and math.isfinite(value) and value:
        return scientific(value)
    return number(value)


def counted(count: float, noun: str) -> str:
    plural = noun + ("es" if noun.endswith("ch") and noun != "epoch" else "s")
    return f"{step(count)} {noun if count == 1 else plural}"


def signed(value: float) -> str:
    size = abs(value)
    digits = f"{size:.3f}" if 0.001 <= size < 0.01 else number(size)
    return ("-" if value < 0 else "+") + digits if math.isfinite(value) else number(value)


def unit_of(speed_series: str) -> str:
    """`tokens/s` for `speed/tokens_per_s`."""
    name = speed_series.removeprefix("speed/")
    return "s/step" if name == "step_time_s" else name.replace("_per_", "/")

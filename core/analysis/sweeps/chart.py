"""A chart as plain data, which the screen, matplotlib and the HTML report each draw."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from trainwatch.core import wording
from trainwatch.parsers.columns import Floats

#: These are Okabe and Ito's colours, which colour-blind readers can tell apart, without the yellow.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
GREY = "#b8b8b8"
_Y_MARGIN = 0.05
#: From this size on, a round tick is written with a suffix, as in `20k`.
_SUFFIX_FROM = 1000
_MAX_MARKED_POINTS = 25
#: A higher power of ten does not fit in a float.
_MAX_EXPONENT = 308

#: `line` is a main curve, such as a group's mean, and `thin` is a less important one. `broken` is a
#: failed or diverged run, which is dotted and ends in a cross. `points` has no line.
Style = Literal["line", "thin", "broken", "points"]


@dataclass(frozen=True, eq=False)
class Curve:
    #: A curve with an empty label is left out of the legend.
    label: str
    x: Floats
    #: NaN leaves a gap.
    y: Floats
    #: This is an index into the palette, or None for grey.
    colour: int | None = 0
    style: Style = "line"
    #: The lower and the upper edge at each x. The style `points` draws them as error bars.
    band: tuple[Floats, Floats] | None = None
    #: These are the x and y before smoothing, which are drawn faintly behind the curve.
    raw: tuple[Floats, Floats] | None = None
    #: The curve is the mean of this many runs.
    runs: int = 1

    @property
    def marks_each_point(self) -> bool:
        """A short main line gets markers, and so does a single point, which no line would show."""
        limit = _MAX_MARKED_POINTS if self.style == "line" else 1
        return self.style == "points" or len(self.x) <= limit

    @property
    def colour_code(self) -> str:
        return GREY if self.colour is None else PALETTE[self.colour % len(PALETTE)]


@dataclass(frozen=True, eq=False)
class Chart:
    x_label: str
    y_label: str
    #: The most important curve comes first.
    curves: Sequence[Curve]
    log_x: bool = False
    log_y: bool = False
    #: If the x axis shows a setting, these are the position and the label of each tick.
    x_ticks: Sequence[tuple[float, str]] = ()
    #: These sentences explain the bands and the smoothing.
    captions: Sequence[str] = ()
    #: These sentences name the runs that could not be drawn.
    omissions: Sequence[str] = ()

    def y_range(self) -> tuple[float, float] | None:
        """Returns the limits of the y axis, or None if there is no value to draw.

        Broken runs are ignored if there are others, as a loss that blew up would press those flat.
        """
        unbroken = [curve for curve in self.curves if curve.style != "broken"] or self.curves
        columns = [
            column for c in unbroken for column in (c.y, *(c.band or ()), *(c.raw or ())[1:])
        ]
        values = np.concatenate([np.empty(0), *columns])
        values = values[np.isfinite(values) & ((values > 0) | (not self.log_y))]
        if not len(values):
            return None
        low, high = (float(np.log10(v) if self.log_y else v) for v in (values.min(), values.max()))
        margin = _Y_MARGIN * ((high - low) or abs(high) or 1)
        low, high = low - margin, high + margin
        return (10**low, 10 ** min(high, _MAX_EXPONENT)) if self.log_y else (low, high)


def tick_label(value: float) -> str:
    """Returns a label such as `0.25`, `20k` or `1e-5`, with enough digits to tell ticks apart."""
    if abs(value) >= _SUFFIX_FROM and float(f"{value:.3g}") == value:
        return wording.compact(value)
    return re.sub(r"e([+-])0", r"e\1", f"{value:.8g}")

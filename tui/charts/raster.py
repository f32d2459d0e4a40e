"""Draws lines as braille dots. This is the only module that calls plotext.

plotext aborts the process on a NaN, or on a point far outside its limits. So it is given only dots
that lie on the canvas, and no text. Its figure is global, so only one thread may call this module.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

import numpy as np

from trainwatch.parsers.columns import Floats

DOTS_ACROSS, DOTS_DOWN = 2, 4
#: Each stroke is drawn in its own one of the 256 colours, by which it is found in the output.
_FIRST_COLOUR = 16
_MAX_STROKES = 240
_COLOUR_OR_TEXT = re.compile(r"\x1b\[38;5;(\d+)m|\x1b\[[\d;]*m|([^\x1b]+)")

#: The text of a row in spans, each with the index of its stroke, or with None where it is blank.
RasterRow = tuple[tuple[str, int | None], ...]


class Stroke(NamedTuple):
    """Points as fractions of the canvas, from its bottom left. Any values are safe, even NaN."""

    xs: Floats
    ys: Floats
    joined: bool = True


class _Dots(NamedTuple):
    xs: tuple[int, ...]
    ys: tuple[int, ...]
    #: The indices of the dots that are not joined to the one before. None if no dot is joined.
    breaks: tuple[int, ...] | None


def import_plotext() -> None:
    """Imports plotext, which is slow. The app calls this just after its first frame."""
    import plotext  # noqa: F401


def rasterise(strokes: Sequence[Stroke], width: int, height: int) -> tuple[RasterRow, ...]:
    """Returns rows of braille, from the top. A cell that strokes share belongs to the last one."""
    if width < 1 or height < 1:
        return ((),) * max(0, height)
    dots = tuple(_to_dots(stroke, width, height) for stroke in strokes[:_MAX_STROKES])
    return _plot(dots, width, height)


def _to_dots(stroke: Stroke, width: int, height: int) -> _Dots:
    xs, ys = stroke.xs, stroke.ys
    usable = np.isfinite(xs) & ~np.isnan(ys)
    outside = np.where(usable, (ys > 1).astype(int) - (ys < 0), 0)
    # Of a stretch outside the canvas only the ends are kept, so that no line runs along the edge.
    hidden = (outside != 0) & (outside == np.append(outside[1:], outside[-1:]))
    hidden &= outside == np.append(outside[:1], outside[:-1])
    shown = usable & ~hidden & (xs >= 0) & (xs <= 1) & ((outside == 0) | stroke.joined)
    starts = ~np.append(False, shown[:-1]) | ((outside != 0) & (outside == np.roll(outside, 1)))
    across, down = width * DOTS_ACROSS, height * DOTS_DOWN
    columns = np.minimum(xs[shown] * across, across - 1).astype(int)
    rows, starts = np.minimum(ys[shown].clip(0, 1) * down, down - 1).astype(int), starts[shown]
    needed = np.ones(len(rows), bool)
    if stroke.joined:
        # plotext pays for every point, and a level stretch needs only its ends. On a typical loss
        # curve, this saves two fifths of the time.
        level = (rows[1:] == rows[:-1]) & (columns[1:] >= columns[:-1]) & ~starts[1:]
        needed[1:-1] = ~(level[1:] & level[:-1])
    return _Dots(
        tuple(columns[needed].tolist()),
        tuple(rows[needed].tolist()),
        tuple(np.flatnonzero(starts[needed]).tolist()) if stroke.joined else None,
    )


# The cache is small, because each entry keeps a block of memory that plotext has freed from
# being returned to the system.
@lru_cache(maxsize=16)
def _plot(strokes: tuple[_Dots, ...], width: int, height: int) -> tuple[RasterRow, ...]:
    if not any(dots.xs for dots in strokes):
        return (((" " * width, None),),) * height
    import plotext

    plotext.terminal.limit(False, False)
    figure = plotext.figure
    figure.clear()
    figure.plot_size(width, height)
    figure.axes(False)
    for axis, dot_count in (("x", width * DOTS_ACROSS), ("y", height * DOTS_DOWN)):
        ruler = figure.ruler(axis)
        ruler.lim(-0.5, dot_count - 0.5)
        ruler.frequency(0)
        ruler.alignment(lim="edge")
    for index, (xs, ys, breaks) in enumerate(strokes):
        if xs:
            marker = plotext.marker("braille", plotext.pixel(foreground=_FIRST_COLOUR + index))
            signal = figure.signal(list(xs), list(ys), marker=marker)
            if breaks is not None:
                signal.lines()
                for at in breaks:
                    signal.line(at, False)
            figure.draw(signal)
    return tuple(map(_parse_row, figure.build().string().split("\n")[:height]))


def _parse_row(line: str) -> RasterRow:
    spans, stroke = [], None
    for colour, text in _COLOUR_OR_TEXT.findall(line):
        if colour:
            stroke = int(colour) - _FIRST_COLOUR
        elif text:
            spans.append((text, stroke if text.strip() else None))
    # plotext sends a colour for every cell, so neighbouring cells of one stroke are merged.
    merged = groupby(spans, key=lambda span: span[1])
    return tuple(("".join(text for text, _ in same), stroke) for stroke, same in merged)

"""Draws curves with their axes and marks into a block of rows."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np

from trainwatch.parsers.columns import Floats
from trainwatch.tui.charts.outliers import hidden_outliers
from trainwatch.tui.charts.raster import DOTS_ACROSS, RasterRow, Stroke, rasterise
from trainwatch.tui.charts.scales import EPSILON, Scale, Ticks, even_ticks, ticks
from trainwatch.tui.charts.traces import Bar, Curve, Mark, Trace, trace, y_scale
from trainwatch.tui.drawing.palette import shade_style, tint_style
from trainwatch.tui.drawing.rows import Block, Row, Span, gap, pad_block

#: Below this height the x axis is only its labels, without a line.
_HEIGHT_FOR_AXIS_LINE = 10
#: A narrower chart is left blank.
_MIN_WIDTH = 14
#: The y labels depend on the curves, so the curves are reduced for labels of this width.
_USUAL_LABEL_WIDTH = 4
#: The y axis may have a tick for every second row, within these limits.
_FEWEST_Y_TICKS, _MAX_Y_TICKS = 3, 8
#: The x axis has at most one tick in this many columns.
_COLUMNS_PER_X_TICK = 9
#: A wide x axis has `_USUAL_X_TICKS`, and one more for every `_COLUMNS_PER_EXTRA_TICK`.
_USUAL_X_TICKS, _COLUMNS_PER_EXTRA_TICK = 6, 40
#: Fewer ticks than this cannot be unevenly spaced.
_MIN_UNEVEN_TICKS = 3
BAND = "░"

#: Symbols by their row and column.
_Cells = dict[tuple[int, int], Span]
#: By row and then by column, the style of the curve whose band covers the cell.
_Bands = dict[int, dict[int, str]]


@dataclass(frozen=True, eq=False)
class Plot:
    """Everything that a chart is to show."""

    curves: Sequence[Curve]
    x: Scale
    x_unit: str = "count"
    y_unit: str = ""
    log_y: bool = False
    #: The weight of the moving average. None picks a weight to suit each curve.
    smoothing: float | None = None
    marks: Sequence[Mark] = ()
    #: Whether the curves continue beyond the x scale, which then must not be widened.
    zoomed: bool = False
    #: If they are given, this scale and these ticks replace those worked out from the curves.
    y: Scale | None = None
    x_ticks: Sequence[tuple[float, str]] = ()
    bars: Sequence[Bar] = ()


class DrawnChart(NamedTuple):
    """A finished chart. A cursor can be put on it without drawing it again."""

    rows: Block
    x: Scale
    y: Scale
    #: The plotting area's first column, and its size.
    left: int
    width: int
    height: int
    #: The largest weight with which a curve was smoothed.
    weight: float

    def with_cursor(self, position: float | None, value: float | None) -> Block:
        column = None if position is None else self.x.cell_of(position, self.width)
        if column is None or not self.height:
            return self.rows
        dot = None
        if value is not None and math.isfinite(value):
            dot = _row_of(self.y, value, self.height)
        rows = list(self.rows)
        for row in range(self.height):
            symbol = ("●", "text bold") if row == dot else ("│", "accent")
            rows[row] = _put_symbol(rows[row], self.left + column, symbol, under=row != dot)
        return rows


def draw(plot: Plot, width: int, height: int) -> DrawnChart:
    axis_rows = 2 if height >= _HEIGHT_FOR_AXIS_LINE else 1
    rows = height - axis_rows
    if rows < 1 or width < _MIN_WIDTH:
        return DrawnChart(pad_block([], width, height), plot.x, plot.x, 0, 1, 0, 0)
    buckets = (width - _USUAL_LABEL_WIDTH - 1) * DOTS_ACROSS
    traces = [trace(curve, plot.x, buckets, plot.smoothing) for curve in plot.curves]
    y = plot.y or y_scale(traces, plot.x, log=plot.log_y)
    most_ticks = max(_FEWEST_Y_TICKS, min(_MAX_Y_TICKS, rows // 2))
    y, y_ticks = even_ticks(y, rows, range(1, most_ticks + 1), plot.y_unit)
    labels = {_row_of(y, value, rows): text for value, text in y_ticks}
    gutter = min(max(map(len, labels.values()), default=1), width // 3)
    columns = width - gutter - 1
    x, x_ticks = _x_scale(plot, columns)
    beneath, marked = _mark_cells(plot, x, y, columns, rows)
    strokes, styles, on_top = _strokes(traces, x, y, columns, rows)
    on_top |= marked | _letters(traces, x, y, columns, rows, taken=set(marked))
    block = []
    for row, spans in enumerate(rasterise(strokes, columns, rows)):
        axis = [
            (labels.get(row, "").rjust(gutter)[:gutter], "dim"),
            ("┤" if row in labels else "│", "frame"),
        ]
        block.append(axis + _style_spans(spans, styles))
    for cells, under in ((beneath, True), (on_top, False)):
        for (row, column), symbol in cells.items():
            block[row] = _put_symbol(block[row], gutter + 1 + column, symbol, under=under)
    for row, bands in _band_cells(plot.curves, x, y, columns, rows).items():
        block[row] = _add_bands(block[row], {gutter + 1 + at: band for at, band in bands.items()})
    block += _x_axis(x, x_ticks, gutter, columns)[-axis_rows:]
    weight = max((one.weight for one in traces), default=0)
    return DrawnChart(block, x, y, gutter + 1, columns, rows, weight)


def _mark_cells(plot: Plot, x: Scale, y: Scale, columns: int, rows: int) -> tuple[_Cells, _Cells]:
    """Returns the lines that go beneath the curves, and the symbols that go on top of them."""
    lines: _Cells = {}
    symbols: _Cells = {}
    for mark in plot.marks:
        if (column := x.cell_of(mark.x, columns)) is None:
            continue
        if mark.y is None:
            lines |= {(row, column): (mark.symbol, mark.style) for row in range(rows)}
        elif math.isfinite(mark.y):
            symbols[_row_of(y, mark.y, rows), column] = (mark.symbol, mark.style)
    for bar in plot.bars:
        if (column := x.cell_of(bar.x, columns)) is not None:
            spanned = range(_row_of(y, bar.high, rows), _row_of(y, bar.low, rows) + 1)
            lines |= {(row, column): ("│", bar.style) for row in spanned}
    return lines, symbols


def _band_cells(curves: Sequence[Curve], x: Scale, y: Scale, columns: int, rows: int) -> _Bands:
    """Returns the cells whose centre lies within a curve's band."""
    cells: _Bands = {}
    for curve in (curve for curve in curves if curve.band):
        low, high = map(
            y.fractions_of, curve.band_at(x.values_at((np.arange(columns) + 0.5) / columns))
        )
        middles = 1 - (np.arange(rows)[:, None] + 0.5) / rows
        down, across = np.nonzero((low <= middles) & (middles <= high))
        for row, column in zip(down.tolist(), across.tolist(), strict=True):
            cells.setdefault(row, {})[column] = curve.style
    return cells


def _add_bands(row: Row, bands: Mapping[int, str]) -> Row:
    """Tints the row's cells that lie in a band. `bands` maps each such column to a style."""
    cells = [(character, style) for text, style in row for character in text]
    for column, band in bands.items():
        character, style = (BAND, shade_style(band)) if cells[column][0] == " " else cells[column]
        cells[column] = (character, f"{style} {tint_style(band)}")
    spans = groupby(cells, key=lambda cell: cell[1])
    return [("".join(text for text, _ in same), style) for style, same in spans]


def _x_scale(plot: Plot, columns: int) -> tuple[Scale, Ticks]:
    if plot.x_ticks:
        return plot.x, list(plot.x_ticks)
    most = _USUAL_X_TICKS + columns // _COLUMNS_PER_EXTRA_TICK
    count = max(2, min(columns // _COLUMNS_PER_X_TICK, most))
    usual = plot.x, ticks(plot.x, count, plot.x_unit)
    if plot.zoomed or len(usual[1]) < _MIN_UNEVEN_TICKS:
        return usual
    return even_ticks(plot.x, columns, range(count, count + 1), plot.x_unit)


def _row_of(y: Scale, value: float, rows: int) -> int:
    return _row_at(y.fraction_of(value), rows)


def _row_at(fraction: float, rows: int) -> int:
    """Returns the row, counted from the top. A fraction off the scale gets the nearest row."""
    return rows - 1 - min(rows - 1, int(min(1, max(0, fraction)) * rows))


def _style_spans(spans: RasterRow, styles: list[str]) -> Row:
    return [(text, "text" if stroke is None else styles[stroke]) for text, stroke in spans]


def _put_symbol(row: Row, column: int, symbol: Span, *, under: bool) -> Row:
    """Returns the row with the symbol in this column. With `under`, it never covers a curve.

    Every character of a chart is one cell wide, so a column is also an index into the text.
    """
    for index, (text, style) in enumerate(row):
        if column < len(text):
            if under and text[column] not in f" ┊{BAND}":
                return row
            return [
                *row[:index],
                (text[:column], style),
                symbol,
                (text[column + 1 :], style),
                *row[index + 1 :],
            ]
        column -= len(text)
    return row


class _Symbol(NamedTuple):
    """A character on a curve. Its position is given in fractions of the plotting area."""

    across: float
    up: float
    text: str
    style: str


def _curve_shapes(
    one: Trace, x: Scale, y: Scale, columns: int, rows: int
) -> tuple[list[Stroke], list[_Symbol]]:
    """Returns the strokes that draw one curve, and the symbols that go on top of them."""
    kind, style = one.curve.kind, one.curve.style
    xs, ys = _cut_to_canvas(x.fractions_of(one.xs), y.fractions_of(one.ys))
    shown = (xs >= 0) & (xs <= 1) & ~np.isnan(ys)
    non_finite = [_Symbol(at, 1, "×", "bad") for at in x.fractions_of(one.non_finite_xs).tolist()]
    # Points that would fill more than half of the columns are drawn as a line instead.
    if kind == "points" and shown.sum() <= columns // 2:
        points = zip(xs[shown].tolist(), ys[shown].tolist(), strict=True)
        return [], [
            _Symbol(at, up, "↑" if up > 1 else "•", style) for at, up in points
        ] + non_finite
    line = Stroke(xs, ys, joined=kind != "scatter")
    if kind == "faint":
        return [line], []
    strokes, symbols = [], []
    for at, up, peak in hidden_outliers(one, x, y, rows) if kind == "line" else ():
        strokes.append(Stroke(np.array([at, at]), np.array([up, peak]).clip(0, 1)))
        symbols.append(_Symbol(at, peak, "▲" if peak > up else "▼", style))
    above = shown & (ys > 1)
    starts = xs[above & ~np.append(False, above[:-1])].tolist()
    symbols += [_Symbol(at, 1, "↑", style) for at in starts]
    return [*strokes, line], symbols + non_finite


def _strokes(
    traces: list[Trace], x: Scale, y: Scale, columns: int, rows: int
) -> tuple[list[Stroke], list[str], _Cells]:
    """Returns the strokes of all curves, the style of each stroke, and the symbols on top."""
    strokes: list[Stroke] = []
    styles: list[str] = []
    cells: _Cells = {}
    for one in traces:
        own, symbols = _curve_shapes(one, x, y, columns, rows)
        strokes += own
        styles += [one.curve.style] * len(own)
        for across, up, text, style in symbols:
            if 0 <= across <= 1 and not math.isnan(up):
                cells[_cell_at(across, up, columns, rows)] = (text, style)
    return strokes, styles, cells


def _letters(
    traces: list[Trace], x: Scale, y: Scale, columns: int, rows: int, taken: set[tuple[int, int]]
) -> _Cells:
    """Places each curve's letter at its end, or in the nearest free cell to the side."""
    cells: _Cells = {}
    for one in (one for one in traces if one.curve.letter):
        xs, ys = _cut_to_canvas(x.fractions_of(one.xs), y.fractions_of(one.ys))
        for last in np.flatnonzero((xs >= 0) & (xs <= 1) & ~np.isnan(ys))[-1:]:
            row, column = _cell_at(float(xs[last]), float(ys[last]), columns, rows)
            beside = ((row, c) for c in (*range(column, columns), *range(column, -1, -1)))
            taken.add(cell := next((cell for cell in beside if cell not in taken), (row, column)))
            cells[cell] = (one.curve.letter, f"{one.curve.style} bold")
    return cells


def _cell_at(across: float, up: float, columns: int, rows: int) -> tuple[int, int]:
    return _row_at(up, rows), min(columns - 1, int(across * columns))


def _cut_to_canvas(xs: Floats, ys: Floats) -> tuple[Floats, Floats]:
    """Moves a first or last point that is outside the chart to where its line meets the edge."""
    xs, ys = np.where(np.abs(xs - xs.clip(0, 1)) < EPSILON, xs.clip(0, 1), xs), ys.copy()
    with np.errstate(all="ignore"):
        for outer, inner, side in ((0, 1, 0), (-1, -2, 1)) if len(xs) > 1 else ():
            if (xs[outer] - side) * (xs[inner] - side) < 0:
                ys[outer] += (ys[inner] - ys[outer]) * (side - xs[outer]) / (xs[inner] - xs[outer])
                xs[outer] = side
    return xs, ys


def _x_axis(x: Scale, x_ticks: Ticks, gutter: int, columns: int) -> Block:
    """Returns the axis line and its labels. A label that would touch the one before is dropped."""
    line, labels = ["─"] * columns, " " * gutter
    for value, text in x_ticks:
        if (column := x.cell_of(value, columns)) is not None:
            start = min(gutter + 1 + column - len(text) // 2, gutter + 1 + columns - len(text))
            if start > len(labels.rstrip()) or not labels.strip():
                line[column] = "┬"
                labels = labels.rstrip().ljust(start) + text
    width = gutter + 1 + columns
    return [[gap(gutter), ("└" + "".join(line), "frame")], [(labels.ljust(width)[:width], "dim")]]

"""Shows the key metrics as rows of latest values, each with a sparkline."""

from __future__ import annotations

from collections.abc import Sequence

from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.tui.charts.sparkline import sparkline
from trainwatch.tui.drawing.labels import newest_value, short_label
from trainwatch.tui.drawing.rows import Block, Row, fit, gap, split_evenly, width_of
from trainwatch.tui.state import ViewState
from trainwatch.tui.widgets.base import RowsWidget

_NARROWEST_TILE, _MAX_TILES = 25, 5
_GAP = 3
_LONGEST_LABEL = 17
_SHORTEST_SPARKLINE, _LONGEST_SPARKLINE = 4, 40
#: If a row holds one metric, its text is padded to this width, so that the rows line up.
_STACKED_WORDS = 15


class Sparklines(RowsWidget):
    ALLOW_SELECT = False
    #: The names of the series. The widget takes as many rows as they need.
    metrics: Sequence[str] = ()

    def draw(self, width: int, height: int) -> Block:
        return sparkline_rows(self.state, self.state.run, self.metrics, width)


def tiles_in(width: int) -> int:
    """Returns how many metrics fit side by side in this width."""
    return max(1, min(_MAX_TILES, (width + 2) // _NARROWEST_TILE))


def sparkline_rows(state: ViewState, run: Snapshot, metrics: Sequence[str], width: int) -> Block:
    across, known = tiles_in(width), [name for name in metrics if name in run.series]
    return [_row(state, run, known[i : i + across], width) for i in range(0, len(known), across)]


def _row(state: ViewState, run: Snapshot, metrics: list[str], width: int) -> Row:
    words = [
        [(short_label(name, _LONGEST_LABEL) + " ", "dim"), *newest_value(run, name), gap(1)]
        for name in metrics
    ]
    if tiles_in(width) == 1:
        words = [fit(text, max(_STACKED_WORDS, width_of(text))) for text in words]
    spare = max(0, width - sum(map(width_of, words)) - _GAP * (len(metrics) - 1))
    may_go = len(metrics) > 1 and metrics[-1] not in state.choices.series("pinned", run)
    if may_go and spare < _SHORTEST_SPARKLINE * len(metrics):
        return _row(state, run, metrics[:-1], width)
    charted, style, row = state.snapshot_to_chart(run), state.style_of(run), Row()
    for name, text, room in zip(metrics, words, split_evenly(spare, len(metrics)), strict=True):
        series = charted.series.get(name) or run.series[name]
        row += [
            *text,
            *state.cache(sparkline, series, min(room, _LONGEST_SPARKLINE), style),
            gap(_GAP),
        ]
    return row[:-1]

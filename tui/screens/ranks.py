"""The view of a job's ranks, in which a rank that differs from the others comes first."""

from __future__ import annotations

import math
from collections.abc import Sequence

from textual.app import ComposeResult

from trainwatch.core import wording
from trainwatch.core.analysis.ranks import RankRow
from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.parsers import names
from trainwatch.tui.charts.plots import rank_chart
from trainwatch.tui.drawing.labels import label
from trainwatch.tui.drawing.rows import Block, Row, columns, heading, width_of
from trainwatch.tui.keys import bindings
from trainwatch.tui.matching import has_words
from trainwatch.tui.screens.listing import TableScreen
from trainwatch.tui.widgets.log_view import LogExcerpt
from trainwatch.tui.widgets.panel import Captions, Panel, title
from trainwatch.tui.widgets.table import Table
from trainwatch.tui.widgets.tiles import Tiles

_CHARTED = (names.LOSS, names.STEP_TIME, names.MEMORY_PEAK)
_CHART_WIDTH, _HEIGHT_FOR_CHARTS = 38, 20
#: One rank's value stands out if it is this many times another's.
_CLEARLY_MORE = 1.25
#: The table's border and heading take this many rows.
_ROWS_AROUND_THE_RANKS = 3


class RankTable(Table[RankRow]):
    TITLE = "ranks"
    EMPTY = "This run's files do not tell of several ranks."

    def items(self) -> list[RankRow]:
        return [
            row
            for row in self.state.ranks()
            if has_words(self.filter_text, str(row.rank), row.state, row.node or "", row.oddity)
        ]

    def format(self, shown: Sequence[RankRow], width: int) -> Block:
        rows = [_cells(row) for row in shown]
        axis = self.state.run.record.axis
        titles = ("", "rank", "node", "state", f"last {axis}", "loss", "step time", "memory", "")
        # A column gets no title, and so no room, if no rank has a value for it.
        known = (any(row[i][0][0] for row in rows) for i in range(len(titles)))
        used = (text * is_known for text, is_known in zip(titles, known, strict=True))
        return columns([heading(*used), *rows], right=(1, 4, 5, 6, 7))

    def footnote(self) -> Row:
        """Repeats what is odd about the highlighted rank, if its row is too wide for the screen."""
        row = self.current
        is_cut = row is not None and width_of(self.format([row], 0)[1]) >= self.size.width
        return [(f"rank {row.rank}: {row.oddity}", "warn")] if row and is_cut else []


class RankChart(Panel):
    """Charts one series for several ranks, with the highlighted rank in its own colour."""

    ALLOW_SELECT = False
    metric = ""
    rank: int | None = None

    def draw(self, width: int, height: int) -> Block:
        run = self.state.run
        if not (self.metric and self.state.can_plot):
            return []
        legend = [("━ ", "warn"), (f"rank {self.rank}  ", "text"), ("━ others", "dim")]
        self.captions = Captions(title(label(self.metric)), [], legend, [(run.record.axis, "dim")])
        return self.state.cache(rank_chart, run, self.metric, self.rank, width, height).rows


class RanksScreen(TableScreen[RankRow]):
    TAB = "ranks"
    KEY_GROUPS = ("Ranks", "Lists")
    BINDINGS = bindings("Ranks")

    def make_table(self) -> RankTable:
        return RankTable()

    def body(self) -> ComposeResult:
        self._charts, self._excerpt = Tiles(RankChart), LogExcerpt()
        yield from super().body()
        yield from (self._charts, self._excerpt)

    def plan_layout(self) -> None:
        self.table.update_items()
        metrics, current = self.state.cache(_metrics_to_chart, self.state.run), self.table.current
        needed = max(1, len(self.table.listed)) + _ROWS_AROUND_THE_RANKS
        needed = min(needed, self.app.size.height // 2)
        has_room = current is not None and self.app.size.height >= _HEIGHT_FOR_CHARTS
        self.table.styles.height = needed if has_room else "1fr"
        self._charts.display = has_room and bool(metrics)
        # If the ranks have no series of their own, the log around the rank's last line is shown.
        self._excerpt.display = has_room and not metrics
        self._excerpt.show(current.place if current else None)
        metrics = metrics[: max(1, self.app.size.width // _CHART_WIDTH)]
        for chart, name in zip(
            self._charts.lay_out(len(metrics), len(metrics), 1), metrics, strict=True
        ):
            chart.metric, chart.rank = name, current.rank if current else None

    def text_to_copy(self) -> str | None:
        row = self.table.current
        return row and (row.node or str(row.rank))

    async def action_log(self) -> None:
        await self.show_in_log(self.table.current.place if self.table.current else None)


def _metrics_to_chart(run: Snapshot) -> list[str]:
    """Puts the series in which the ranks clearly differ first, because not all may fit."""
    latest = {n: [own[n].last for own in run.by_rank.values() if n in own] for n in _CHARTED}

    def is_alike(name: str) -> bool:
        values = latest[name]
        return all(map(math.isfinite, values)) and max(values) <= _CLEARLY_MORE * min(values)

    return sorted((name for name in _CHARTED if latest[name]), key=is_alike)


def _cells(row: RankRow) -> list[Row]:
    style = "warn bold" if row.oddity else "text"
    loss_style = "text" if row.loss is None or math.isfinite(row.loss) else "bad bold"
    return [
        [("▲" if row.oddity else "", style)],
        [(str(row.rank), style)],
        [(row.node or "", "text")],
        [(row.state, style)],
        [("" if row.step is None else wording.step(row.step), "text")],
        [("" if row.loss is None else wording.number(row.loss), loss_style)],
        [("" if row.step_seconds is None else f"{wording.number(row.step_seconds)}s", "text")],
        [("" if row.memory_bytes is None else wording.memory(row.memory_bytes), "text")],
        [(row.oddity, "warn")],
    ]

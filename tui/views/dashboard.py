"""One run at a glance: is it alive, is it learning, how fast, and which checkpoint."""

from __future__ import annotations

from trainwatch.core import wording
from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.tui.charts.lens import Lens
from trainwatch.tui.charts.plots import companion
from trainwatch.tui.desk import Desk, Host
from trainwatch.tui.drawing.rows import Block, beside, box, centred, fit, gap, shares
from trainwatch.tui.panels.best import best_checkpoint, best_line
from trainwatch.tui.panels.charts import chart_panel, small_chart
from trainwatch.tui.panels.events import recent_events
from trainwatch.tui.panels.figures import facts, readout, sparkline_row, vital_signs
from trainwatch.tui.panels.memory import memory_height, memory_table, memory_unit
from trainwatch.tui.panels.state import remarks, why_empty
from trainwatch.tui.views.inspecting import ChartView

_WIDTH_FOR_SIDE = 70
_HEIGHT_FOR_SMALL_CHARTS = 30
_SMALL_CHART_WIDTH = 38
_LEAST_CHART_HEIGHT = 7


def side_width(width: int) -> int:
    return 0 if width < _WIDTH_FOR_SIDE else min(46, max(32, width // 4))


def readout_panel(run: Snapshot, step: float, first: str, width: int, height: int) -> Block:
    title = [(f"{run.record.axis} ", "dim"), (wording.step(step), "accent bold")]
    rows = readout(run, step, first, width - 4)
    more = [(f"{len(rows) - height + 2} more", "dim")] if len(rows) > height - 2 else []
    return box(
        rows,
        width,
        height,
        title,
        footer=[("esc", "accent"), (" closes", "dim")],
        footer_corner=more,
    )


class Dashboard(ChartView):
    key_groups = ("Charts",)

    def __init__(self, desk: Desk, host: Host) -> None:
        super().__init__(desk, host)
        self._small: Block = []
        self._small_of: tuple[object, Lens] = (None, desk.lens)

    def draw(self, width: int, height: int) -> Block:
        desk, run = self.desk, self.desk.run
        desk.fit_axis_to_run()
        top = [self.run_header(width), *_inset(remarks(run, desk.now, width - 2), width)]
        headline = run.series.headline()
        if headline is None:
            return top + centred(
                why_empty(run, desk.now, min(width - 4, 72)), width, height - len(top)
            )
        bottom = [desk.cache(sparkline_row, run, desk.ink(run), width - 2)]
        bottom += [best_line(run)] if run.best and not side_width(width) else []
        bottom += recent_events(run, desk.now, min(5, height // 10))
        room = height - len(top) - len(bottom)
        small = (
            self._small_charts(run, width, room // 4) if room >= _HEIGHT_FOR_SMALL_CHARTS else []
        )
        room -= len(small)
        side = self._side(run, headline.name, side_width(width), room)
        chart_width = width - (side_width(width) if side else 0)
        chart, self.drawn = chart_panel(desk, run, headline.name, chart_width, room)
        return top + (beside((chart, side)) if side else chart) + small + _inset(bottom, width)

    def _side(self, run: Snapshot, charted: str, width: int, height: int) -> Block:
        if not width:
            return []
        if (step := self.desk.cursor_step(run)) is not None:
            return readout_panel(run, step, charted, width, height)
        panels = self.desk.cache(_side_panels, run, width, height)
        spare = height - len(panels)
        if panels and spare and run.scores:
            return panels + small_chart(self.desk, run, run.scores.name, width, spare)
        return panels

    def _small_charts(self, run: Snapshot, width: int, height: int) -> Block:
        """After a zoom or the like they follow a frame later, so the main chart answers at once."""
        place, lens = self._small_of
        self._small_of = ((run.key, width, height), self.desk.lens)
        if place == self._small_of[0] and lens != self.desk.lens:
            self.host.request_draw()
            return self._small
        headline, *others = vital_signs(run)
        shown = companion(run, headline)
        names = [one.name for one in others if one is not shown and one.values[0] != one.last]
        names = names[: width // _SMALL_CHART_WIDTH]
        widths = shares(width, len(names) or 1)
        self._small = beside(
            small_chart(self.desk, run, n, w, height) for n, w in zip(names, widths, strict=False)
        )
        return self._small


def _inset(rows: Block, width: int) -> Block:
    return [fit([gap(1), *row], width) for row in rows]


def _side_panels(run: Snapshot, width: int, height: int) -> Block:
    """Best checkpoint, memory, and facts if there is room. Facts alone are not worth the room."""
    best, wanted = best_checkpoint(run, width - 4), memory_height(run)
    if not best and not wanted:
        return []
    best_height = min(len(best) + 2, height - (5 if wanted and height >= 10 else 0)) if best else 0
    memory_rows = (
        min(wanted + 2, height - best_height) if wanted and height - best_height > 3 else 0
    )
    rest = height - best_height - memory_rows
    if rest < 4:
        best_height, memory_rows = (best_height, memory_rows + rest) if memory_rows else (height, 0)
    panels = []
    if best_height:
        title = "best checkpoint" if run.best else "checkpoint"
        panels += box(best, width, best_height, [(title, "text bold")])
    if memory_rows:
        unit = [(memory_unit(run)[1], "dim")] if run.memory else []
        table = memory_table(run, width - 4, memory_rows - 2)
        panels += box(table, width, memory_rows, [("memory", "text bold")], corner=unit)
    if rest >= 4:
        rows = facts(run, width - 4)
        # Room to spare is left for a chart of the score.
        own = len(rows) + 2 if run.scores and rest - len(rows) - 2 >= _LEAST_CHART_HEIGHT else rest
        panels += box(rows, width, own, [("run", "text bold")])
    return panels

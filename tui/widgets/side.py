"""The column beside the dashboard's chart. Its panels share the room by what they have to show."""

from __future__ import annotations

from collections.abc import Sequence

from textual.app import ComposeResult
from textual.widget import Widget

from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.tui.widgets.base import LiveWidget
from trainwatch.tui.widgets.best import BestCheckpoint, best_rows
from trainwatch.tui.widgets.chart import SmallChart
from trainwatch.tui.widgets.facts import Facts, facts
from trainwatch.tui.widgets.memory import MemoryTable, memory_height
from trainwatch.tui.widgets.tiles import Tiles

#: A narrower screen has no side column.
WIDTH_FOR_SIDE = 70
#: The column takes a quarter of the screen's width, within these limits.
_NARROWEST, _WIDEST = 32, 46
#: A panel's border takes this many rows. With the padding, it takes this many columns.
_BORDER, _BORDER_AND_PADDING = 2, 4
#: These are heights of panels, including the border.
_MIN_PANEL, _MIN_MEMORY, _MIN_CHART, _USUAL_CHART = 4, 5, 7, 11
_MAX_CHARTS = 3
_MAX_FACTS_DROPPED = 4


def side_width(screen_width: int) -> int:
    return min(_WIDEST, max(_NARROWEST, screen_width // 4))


class Side(LiveWidget):
    BLANK = True

    def __init__(self) -> None:
        super().__init__()
        self._best, self._memory, self._facts = BestCheckpoint(), MemoryTable(), Facts()
        self._charts = Tiles(SmallChart)

    def compose(self) -> ComposeResult:
        yield from (self._best, self._charts, self._memory, self._facts)

    def is_worth_room(self, run: Snapshot, width: int) -> bool:
        """Returns whether there is a checkpoint, a best score or memory to show."""
        return bool(
            self.state.cache(best_rows, run, width - _BORDER_AND_PADDING) or memory_height(run)
        )

    def plan_panels(
        self, width: int, height: int, objective: str | None, others: Sequence[str]
    ) -> list[str]:
        """Divides the height among the panels. Returns the series that got a chart."""
        run, cache = self.state.run, self.state.cache
        best, memory = len(cache(best_rows, run, width - _BORDER_AND_PADDING)), memory_height(run)
        kept_for_memory = _MIN_MEMORY if memory and height >= 2 * _MIN_MEMORY else 0
        best = min(best + _BORDER, height - kept_for_memory) if best else 0
        memory = min(memory + _BORDER, height - best) if memory else 0
        memory = memory if memory >= min(_MIN_PANEL, memory_height(run) + _BORDER) else 0
        rest = height - best - memory
        charted = [objective] if objective and rest >= _MIN_CHART else []
        facts_height = min(rest, len(cache(facts, run)) + _BORDER)
        # The facts give up rows to the objective's chart. They give up only a few to another.
        lacking = (_USUAL_CHART if charted else _MIN_CHART) - (rest - facts_height)
        if lacking > 0 and (charted or (others and lacking <= _MAX_FACTS_DROPPED)):
            facts_height -= lacking
        facts_height = facts_height if facts_height > _BORDER else 0
        spare = rest - facts_height
        if spare >= _MIN_CHART:
            count = min(_MAX_CHARTS, max(1, spare // _USUAL_CHART))
            charted = [*charted, *others][:count]
        for chart, name in zip(
            self._charts.lay_out(len(charted), 1, len(charted)), charted, strict=True
        ):
            chart.metrics = (name,)
        heights: dict[Widget, int] = {
            self._best: best,
            self._memory: memory,
            self._facts: facts_height,
        }
        self._set_heights(heights | {self._charts: spare if charted else 0}, height)
        return charted

    def _set_heights(self, heights: dict[Widget, int], total: int) -> None:
        """Sets the heights, and hides the panels that have none. The last one gets what is left."""
        shown = [panel for panel, height in heights.items() if height]
        left_over = total - sum(heights.values())
        for panel, height in heights.items():
            panel.display = bool(height)
            if height:
                panel.styles.height = height + left_over if panel is shown[-1] else height

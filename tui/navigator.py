"""Which view is on screen, how the user got there, and the frame around it."""

from __future__ import annotations

from trainwatch.core.analysis.timings import is_timing
from trainwatch.tui.desk import Desk, Host
from trainwatch.tui.drawing.rows import Block, centred, filled, gap, wrap
from trainwatch.tui.keys import Key, keys_for
from trainwatch.tui.panels.chrome import FOR_SEVERAL_RUNS, TABS, footer, tab_bar
from trainwatch.tui.views.base import View
from trainwatch.tui.views.compare import Compare
from trainwatch.tui.views.dashboard import Dashboard
from trainwatch.tui.views.help import Help
from trainwatch.tui.views.lists import Checkpoints, Events, Settings
from trainwatch.tui.views.log import Log
from trainwatch.tui.views.metrics import FullChart, Metrics
from trainwatch.tui.views.panes import Panes
from trainwatch.tui.views.runs import Runs

LEAST_WIDTH, LEAST_HEIGHT = 40, 12
_HEIGHT_FOR_TABS = 20
#: Up to this many runs open side by side; more open as a table.
_MOST_PANES_AT_FIRST = 4


class Navigator:
    def __init__(self, desk: Desk, host: Host, notice: str) -> None:
        self._desk = desk
        self._notice = notice
        self._help = Help(desk, host)
        self._views: dict[str, View] = {
            "run": Dashboard(desk, host),
            "metrics": Metrics(desk, host),
            "chart": FullChart(desk, host),
            "events": Events(desk, host),
            "checkpoints": Checkpoints(desk, host),
            "log": Log(desk, host),
            "settings": Settings(desk, host),
            "runs": Runs(desk, host),
            "compare": Compare(desk, host),
            "panes": Panes(desk, host),
            "help": self._help,
        }
        self._trail: list[str] = []
        self._home: str | None = None
        #: The rows above the view, for the mouse.
        self.top = 0

    @property
    def name(self) -> str:
        return self._trail[-1] if self._trail else self._home or self._first_view()

    @property
    def view(self) -> View:
        return self._views[self.name]

    @property
    def keys(self) -> list[Key]:
        return keys_for(self.view.key_groups)

    @property
    def tabs(self) -> list[str]:
        return [name for name in TABS if len(self._desk.runs) > 1 or name not in FOR_SEVERAL_RUNS]

    def hold_still(self) -> None:
        """Until the first key, the first view follows the number of runs as they are found."""
        if self._desk.runs:
            self._home = self._home or self._first_view()

    def open(self, name: str) -> None:
        if name == "help":
            self._help.first_groups = self.view.key_groups
        if name in self._trail:
            del self._trail[self._trail.index(name) :]
        self._trail = [] if name == self._home else [*(v for v in self._trail if v != "help"), name]
        self.view.opened()

    def back(self) -> None:
        del self._trail[-1:]

    def turn(self, distance: int) -> None:
        tabs = self.tabs
        here, self._trail = self._tab(), []
        self.open(tabs[(tabs.index(here) + distance) % len(tabs) if here in tabs else 0])

    def draw(self, width: int, height: int, remark: str) -> Block:
        if width < LEAST_WIDTH or height < LEAST_HEIGHT:
            text = f"Too small: {width}×{height}. It needs {LEAST_WIDTH}×{LEAST_HEIGHT}."
            return centred(wrap(text, max(2, width), "warn"), width, height)
        top = (
            [tab_bar(self.tabs, self._tab(), self._notice, width)]
            if height >= _HEIGHT_FOR_TABS
            else []
        )
        told_above = any(self._notice in text for row in top for text, _ in row)
        keys = [key for key in self.keys if hasattr(self.view, f"do_{key.action}")]
        bottom = [footer(keys, "" if told_above else self._notice, width)]
        remark_rows = (
            [[gap(1), *row] for row in wrap(remark, width - 2, "accent")][:3] if remark else []
        )
        self.top, room = len(top), height - len(top) - 1
        rows = top + filled(self._draw_view(width, room), width, room) + bottom
        return rows[: height - len(remark_rows)] + filled(remark_rows, width, len(remark_rows))

    def _draw_view(self, width: int, height: int) -> Block:
        if not self._desk.runs and self.view is not self._help:
            text = (
                "No training log here yet. Watching for one."
                if self._desk.caught_up
                else "Looking for logs…"
            )
            return centred(wrap(text, width - 4, "dim"), width, height)
        try:
            return self.view.draw(width, height)
        except Exception as error:  # noqa: BLE001 - a fault in one view must not end the monitor
            text = (
                f"The {self.name} view failed on this run: {error!r}. The other views still work."
            )
            return centred(wrap(text, width - 4, "bad"), width, height)

    def _tab(self) -> str:
        return "metrics" if self.name == "chart" else self.name

    def _first_view(self) -> str:
        runs = self._desk.runs
        if runs and all(map(is_timing, runs)):
            return "panes"
        counting = any(run.reading.format.counts_tokens for run in runs)
        if counting or len(runs) > _MOST_PANES_AT_FIRST:
            return "runs"
        return "panes" if len(runs) > 1 else "run"

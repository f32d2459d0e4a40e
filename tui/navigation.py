"""Which view is on screen, and how the user got there."""

from __future__ import annotations

from trainwatch.core.analysis.sweeps.trainings import holds_several_trainings
from trainwatch.core.analysis.timings import is_timing
from trainwatch.tui.keys import TABS
from trainwatch.tui.state import ViewState

_FOR_SEVERAL_RUNS = ("runs", "compare", "panes")
#: Up to this many runs open side by side; more open as a table.
_MAX_PANES_AT_FIRST = 4


def available_tabs(state: ViewState) -> list[str]:
    several = len(state.runs) > 1
    conditions = dict.fromkeys(_FOR_SEVERAL_RUNS, several) | {
        "leaderboard": several or any(map(holds_several_trainings, state.runs)),
        "ranks": bool(state.runs and state.ranks()),
    }
    return [name for name in TABS if conditions.get(name, True)]


class ViewHistory:
    """The stack of views that the escape key goes back through. The home view is below it."""

    def __init__(self, state: ViewState) -> None:
        self._state = state
        self._views: list[str] = []
        self._home: str | None = None

    @property
    def current(self) -> str:
        return self._views[-1] if self._views else self._home or self._first_view()

    def fix_home(self) -> None:
        """Fixes the home view. Until the first key, it changes as more runs are found."""
        if self._state.runs:
            self._home = self._home or self._first_view()

    def open(self, name: str) -> None:
        if name in self._views:
            del self._views[self._views.index(name) :]
        earlier = [view for view in self._views if view != "help"]
        self._views = [] if name == self._home else [*earlier, name]

    def back(self) -> None:
        del self._views[-1:]

    def switch_tab(self, here: str | None, distance: int) -> None:
        """Opens the tab at this distance from the tab `here`, and clears the history."""
        tabs, self._views = available_tabs(self._state), []
        self.open(tabs[(tabs.index(here) + distance) % len(tabs) if here in tabs else 0])

    def _first_view(self) -> str:
        runs = self._state.runs
        if runs and all(map(is_timing, runs)):
            return "panes"
        counting = any(run.reading.format.counts_tokens for run in runs)
        if not counting and self._state.is_a_sweep(runs):
            return "leaderboard"
        if counting or len(runs) > _MAX_PANES_AT_FIRST:
            return "runs"
        return "panes" if len(runs) > 1 else "run"

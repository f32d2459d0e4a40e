"""One Textual screen for each view. A screen arranges widgets, and holds the actions of its keys.

A screen is created when its view first opens, and is then kept. At each update its `plan_layout`
runs first, and then the displayed widgets draw. `plan_layout` is called only when there is a run.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from trainwatch.tui.screens.base import ViewScreen

#: Each view's module and class. A module is imported when its view first opens, so that the
#: first screen does not wait for the others.
_VIEWS = {
    "run": ("dashboard", "DashboardScreen"),
    "metrics": ("metrics", "MetricsScreen"),
    "chart": ("full_chart", "FullChartScreen"),
    "events": ("events", "EventsScreen"),
    "checkpoints": ("checkpoints", "CheckpointsScreen"),
    "log": ("log", "LogScreen"),
    "settings": ("settings", "SettingsScreen"),
    "runs": ("runs", "RunsScreen"),
    "compare": ("compare", "CompareScreen"),
    "panes": ("panes", "PanesScreen"),
    "leaderboard": ("leaderboard", "LeaderboardScreen"),
    "by setting": ("by_setting", "BySettingScreen"),
    "ranks": ("ranks", "RanksScreen"),
    "help": ("help", "HelpScreen"),
    "notice": ("notice", "NoticeScreen"),
}


def make_screen(name: str) -> ViewScreen:
    module, screen = _VIEWS[name]
    instance: ViewScreen = getattr(import_module(f"{__name__}.{module}"), screen)(name=name)
    return instance

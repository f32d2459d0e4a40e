"""The view of a run's settings. If there is a baseline, those that differ from it come first."""

from __future__ import annotations

from collections.abc import Sequence

from trainwatch.core.analysis.comparison import differing_settings
from trainwatch.tui.drawing.rows import Block, Row, columns, heading, shorten
from trainwatch.tui.matching import has_words
from trainwatch.tui.screens.listing import TableScreen
from trainwatch.tui.widgets.table import Table

#: A name and its value.
Setting = tuple[str, str]


class SettingTable(Table[Setting]):
    TITLE = "settings"
    EMPTY = "This log states no settings."

    def items(self) -> list[Setting]:
        settings, differing = self.state.run.record.settings.items(), self._differing()
        matching = (setting for setting in settings if has_words(self.filter_text, *setting))
        return sorted(matching, key=lambda setting: setting[0] not in differing)

    def format(self, shown: Sequence[Setting], width: int) -> Block:
        differing = self._differing()
        widest = min(width // 2, max(len(name) for name, _ in self.listed))
        table = [heading("setting".ljust(widest), "value")]
        for name, value in shown:
            other: Row = [(f"  baseline: {differing[name][0]}", "dim")] if name in differing else []
            own = (value, "warn" if other else "text")
            table.append([[(shorten(name, widest), "dim")], [own, *other]])
        return columns(table)

    def _differing(self) -> dict[str, list[str | None]]:
        state = self.state
        baseline = state.find(state.baseline_key)
        return state.cache(differing_settings, (baseline, state.run)) if baseline else {}


class SettingsScreen(TableScreen[Setting]):
    TAB = "settings"
    KEY_GROUPS = ("Lists",)

    def make_table(self) -> SettingTable:
        return SettingTable()

    def text_to_copy(self) -> str | None:
        return self.table.current[1] if self.table.current else None

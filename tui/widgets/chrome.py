"""The parts around every view: the tabs above, and the footer and status message below."""

from __future__ import annotations

from collections.abc import Sequence

from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.screen import Screen
from textual.widgets import Footer, Label, Tab, Tabs

from trainwatch.tui.drawing.rows import Block, wrap_at_most
from trainwatch.tui.keys import TABS, keys_in
from trainwatch.tui.state import host_of
from trainwatch.tui.widgets.base import RowsWidget

_SHORT_NAMES = {"checkpoints": "ckpt", "settings": "config", "runs": "all", "leaderboard": "board"}
_SHORTEST_NAMES = _SHORT_NAMES | {"metrics": "metr", "settings": "cfg", "compare": "cmp"}
_ALWAYS_IN_THE_FOOTER = ("app.help", "app.quit")
#: This many of a view's keys come before those that work everywhere, and the rest after.
_KEYS_BEFORE_SHARED = 4
_MAX_STATUS_ROWS = 4


class ViewTabs(Tabs, can_focus=False):
    """The tab bar. Every screen has its own, with its own tab active. It never takes the focus."""

    def __init__(self, own: str | None, available: Sequence[str], width: int) -> None:
        self._own = own
        self._available = (list(available), width)
        self._views = {name: Tab("", id=f"tab-{name}") for name in TABS}
        super().__init__(*self._views.values())
        self._relabel()

    def on_mount(self) -> None:
        self.call_next(self._activate_own)

    def set_available(self, available: Sequence[str], width: int) -> None:
        if (available, width) != self._available:
            self._available = (list(available), width)
            self._relabel()

    def on_tab_clicked(self, message: Tab.Clicked) -> None:
        # The default handler would activate the clicked tab, but this screen keeps its own active.
        message.prevent_default()
        message.stop()
        self.app.simulate_key(next(TABS[n] for n, tab in self._views.items() if tab is message.tab))

    def _activate_own(self) -> None:
        self.active = f"tab-{self._own}" if self._own else ""

    def _relabel(self) -> None:
        """Shortens the names until they fit. As a last resort, only the active tab
        keeps its name.
        """
        available, width = self._available
        nameless = dict.fromkeys(set(TABS) - {self._own}, "")
        tight = ((_SHORT_NAMES, 1), (_SHORTEST_NAMES, 1))
        for names, padding in (({}, 2), (_SHORT_NAMES, 2), *tight, (nameless, 2)):
            texts = {name: f" {names.get(name, name)}".rstrip() for name in available}
            if sum(1 + len(text) + padding for text in texts.values()) <= width:
                break
        for name, tab in self._views.items():
            tab.display = name in available
            text = texts.get(name, "") + " " * (padding - 1)
            tab.label = Content.assemble((f" {TABS[name]}", "$role-text"), text)


class KeyFooter(Footer):
    """Shows as many whole keys as fit, and always the keys for help and for quitting."""

    def __init__(self, groups: Sequence[str]) -> None:
        super().__init__(show_command_palette=False, compact=True)
        own = [key.action for key in keys_in(*groups) if key.hint]
        shared = [key.action for key in keys_in("Everywhere") if key.hint]
        self._actions = own[:_KEYS_BEFORE_SHARED] + shared + own[_KEYS_BEFORE_SHARED:]
        #: The actions and the width for which the footer was last composed.
        self._made_for: tuple[list[str], int] | None = None

    def on_resize(self) -> None:
        if self._made_for:
            self.bindings_changed(self.screen)

    def bindings_changed(self, screen: Screen[object]) -> None:
        """Skips a rebuild that would change nothing.

        Textual calls this at every change of screen or focus. With the rebuild, a switch between
        two views takes about nine times the CPU time.
        """
        wanted = (list(self._shown_bindings()), self.app.size.width)
        if wanted != self._made_for:
            super().bindings_changed(screen)

    def _shown_bindings(self) -> dict[str, Binding]:
        active = (entry.binding for entry in self.screen.active_bindings.values())
        return {binding.action: binding for binding in active if binding.show}

    def compose(self) -> ComposeResult:
        # Footer makes a widget for each action that has a shown binding, in this order.
        shown = self._shown_bindings()
        widgets = dict(zip(shown, super().compose(), strict=False))
        if not widgets:
            return
        widths = {a: len(f"{b.key_display} {b.description}  ") for a, b in shown.items()}
        notice, width = host_of(self).notice, self.app.size.width
        self._made_for = (list(shown), width)
        last = [action for action in _ALWAYS_IN_THE_FOOTER if action in widgets]
        notice = f"{notice}  " if notice else ""
        room = width - 1 - len(notice) - sum(widths[action] for action in last)
        for action in dict.fromkeys(self._actions):
            if action in widgets and action not in last and widths[action] <= room:
                room -= widths[action]
                yield widgets[action]
        yield Label(notice, markup=False, classes="notice")
        for action in last:
            yield widgets[action].set_class(action == last[-1], "-last", update=False)


class StatusMessage(RowsWidget):
    """Shows the answer to the last key over the footer, until the next key."""

    DRAWN_WITHOUT_RUNS = True

    def draw(self, width: int, height: int) -> Block:
        return wrap_at_most(self.state.status_message, width, "accent", _MAX_STATUS_ROWS)

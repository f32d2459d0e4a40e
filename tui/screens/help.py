"""The help view, which lists the keys and explains the marks on a chart."""

from __future__ import annotations

import math

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll

from trainwatch.tui.drawing.rows import Block, fit
from trainwatch.tui.keys import GROUPS, key_label
from trainwatch.tui.screens.base import ViewScreen
from trainwatch.tui.widgets.base import RowsWidget

_COLUMN_WIDTH, _KEYS_WIDTH = 76, 17
_MARKS = (
    ("•", "score", "A validation"),
    ("★", "good", "The best validation"),
    ("▲ ▼", "warn", "A spike, or a point that smoothing hides"),
    ("↑", "accent", "The curve is above the chart"),
    ("×", "bad", "NaN or infinity"),
    ("░", "accent", "One standard deviation around a group's mean"),
    ("┊", "dim", "A restart; abandoned steps are faint"),
)
#: Maps the actions of the keys for lists to Textual's own actions for scrolling.
_SCROLLING = {
    "move(1)": "scroll_down",
    "move(-1)": "scroll_up",
    "page(1)": "page_down",
    "page(-1)": "page_up",
    "top": "scroll_home",
    "bottom": "scroll_end",
}


class KeyList(RowsWidget):
    DRAWN_WITHOUT_RUNS = True

    def draw(self, width: int, height: int) -> Block:
        """Uses as many columns as fit. The keys of the view that was open before come first."""
        sections = {
            group: [
                (" ".join(map(key_label, k.keys)), "accent bold", k.help) for k in GROUPS[group]
            ]
            for group in dict.fromkeys((*self.state.help_first, *GROUPS))
        }
        rows: Block = []
        for title, entries in (*sections.items(), ("Marks on charts", _MARKS)):
            lines = [
                [(keys.ljust(_KEYS_WIDTH), style), (text, "text")] for keys, style, text in entries
            ]
            rows += [[(title, "text bold")], *lines, []]
        across = max(1, width // _COLUMN_WIDTH)
        down = math.ceil(len(rows) / across)
        return [
            [span for row in rows[y::down] for span in fit(row, width // across)]
            for y in range(down)
        ]


class HelpText(VerticalScroll):
    BORDER_TITLE = "keys"
    BORDER_SUBTITLE = "esc closes"
    BINDINGS = [  # noqa: RUF012 - as Textual declares it
        Binding(",".join(key.keys), _SCROLLING[key.action], show=False)
        for key in GROUPS["Lists"]
        if key.action in _SCROLLING
    ]


class HelpScreen(ViewScreen):
    def body(self) -> ComposeResult:
        self._text = HelpText(KeyList())
        yield self._text

    def enter_view(self) -> None:
        self.set_focus(self._text)
        self._text.scroll_home(animate=False)

"""The keys, and what the marks on a chart mean."""

from __future__ import annotations

from trainwatch.tui.desk import Desk, Host
from trainwatch.tui.drawing.rows import Block, beside, box, columns, filled, shares
from trainwatch.tui.keys import GROUPS, spelled
from trainwatch.tui.views.base import View

_COLUMN_WIDTH = 58
_MARKS = (
    ("•", "score", "A validation"),
    ("★", "good", "The best validation"),
    ("▲ ▼", "warn", "A spike, or a point that smoothing hides"),
    ("↑", "accent", "The curve is above the chart"),
    ("×", "bad", "NaN or infinity"),
    ("┊", "dim", "A restart; abandoned steps are faint"),
)


class Help(View):
    key_groups = ("Lists",)

    def __init__(self, desk: Desk, host: Host) -> None:
        super().__init__(desk, host)
        #: The groups of the view that help was asked from, which come first.
        self.first_groups: tuple[str, ...] = ()
        self._top = 0
        self._page = 1

    def opened(self) -> None:
        self._top = 0

    def draw(self, width: int, height: int) -> Block:
        rows, across = self._rows(), max(1, (width - 4) // _COLUMN_WIDTH)
        self._page = height - 2
        down = max(self._page, -(-len(rows) // across))
        self._top = max(0, min(self._top, down - self._page))
        parts = (
            filled(rows[number * down :][:down][self._top :], column_width, self._page)
            for number, column_width in enumerate(shares(width - 4, across))
        )
        more = [("↓ more", "accent")] if self._top + self._page < down else []
        footer = [("esc", "accent"), (" closes", "dim")]
        return box(
            beside(parts), width, height, [("keys", "text bold")], footer=footer, footer_corner=more
        )

    def _rows(self) -> Block:
        sections = {
            group: [
                (" ".join(map(spelled, key.keys)), "accent bold", key.help) for key in GROUPS[group]
            ]
            for group in dict.fromkeys((*self.first_groups, *GROUPS))
        }
        rows: Block = []
        for title, entries in (*sections.items(), ("Marks on charts", _MARKS)):
            table = [[[(keys.ljust(16), ink)], [(text, "text")]] for keys, ink, text in entries]
            rows += [[(title, "text bold")], *columns(table, spacing=1), []]
        return rows[:-1]

    def scroll(self, distance: int) -> None:
        self._top += distance

    def do_down(self) -> None:
        self.scroll(1)

    def do_up(self) -> None:
        self.scroll(-1)

    def do_page_down(self) -> None:
        self.scroll(self._page)

    def do_page_up(self) -> None:
        self.scroll(-self._page)

    def do_top(self) -> None:
        self._top = 0

    def do_bottom(self) -> None:
        self.scroll(1000)

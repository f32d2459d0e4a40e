"""What all views have in common, and what all lists have."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar, TypeVar

from trainwatch.tui.desk import Desk, Host
from trainwatch.tui.drawing.rows import Block, Row, fit, gap, highlighted
from trainwatch.tui.panels.state import header

T = TypeVar("T")


class View:
    #: The groups of `keys.GROUPS` that it answers to.
    key_groups: ClassVar[tuple[str, ...]] = ()
    #: It shows the selected runs, rather than the one in hand.
    shows_chosen_runs: ClassVar[bool] = False

    def __init__(self, desk: Desk, host: Host) -> None:
        self.desk = desk
        self.host = host

    def draw(self, width: int, height: int) -> Block:
        raise NotImplementedError

    def opened(self) -> None:
        """The view is about to be shown."""
        desk = self.desk
        if self.shows_chosen_runs and desk.runs and desk.run not in desk.chosen:
            desk.current_key = desk.chosen[0].key

    def settle(self) -> None:
        """A key is about to be acted on."""

    def clear(self) -> bool:
        """Drop a cursor or filter. False if there was none, so that escape goes back."""
        return False

    def click(self, x: int, y: int) -> None:
        """A click, in the view's own cells."""

    def scroll(self, distance: int) -> None:
        """A turn of the mouse wheel; positive is down."""

    def do_next_run(self) -> None:
        self.desk.turn_to(self.desk.chosen if self.shows_chosen_runs else self.desk.runs, 1)

    def do_previous_run(self) -> None:
        self.desk.turn_to(self.desk.chosen if self.shows_chosen_runs else self.desk.runs, -1)

    def run_header(self, width: int) -> Row:
        run = self.desk.run
        return [gap(1), *header(run, self.desk.ink(run), self.desk.now, width - 2), gap(1)]


def fuzzy_rank(query: str, text: str) -> tuple[int, int] | None:
    """Lower is better; None unless the query's letters all occur in the text, in order."""
    query, text = query.lower().replace(" ", ""), text.lower()
    if query in text:
        return 0, 0
    start = at = text.find(query[0])
    for letter in query[1:]:
        at = text.find(letter, at + 1) if at >= 0 else -1
    return None if at < 0 else (1, at - start)


def fuzzy_filter(query: str, texts: Sequence[str]) -> list[str]:
    ranked = [(rank, text) for text in texts if (rank := fuzzy_rank(query, text))]
    return [text for _, text in sorted(ranked, key=lambda pair: pair[0])]


class ListView(View):
    """Rows with a highlight that moves, a window that scrolls with it, and a filter."""

    #: The row at which the list starts within the view, for clicks.
    first_row: ClassVar[int] = 3

    def __init__(self, desk: Desk, host: Host) -> None:
        super().__init__(desk, host)
        self.index = 0
        self.query = ""
        self._top = self._count = 0
        self._page = 1

    def matches(self, *texts: str) -> bool:
        whole = " ".join(texts).lower()
        return all(word in whole for word in self.query.lower().split())

    def window(self, items: Sequence[T], height: int) -> Sequence[T]:
        """The items in view. Only these need be turned into rows."""
        self._count, self._page = len(items), max(1, height)
        self.index = max(0, min(self.index, len(items) - 1))
        self._top = max(0, min(self._top, self.index, len(items) - height), self.index - height + 1)
        return items[self._top : self._top + height]

    def with_highlight(self, rows: Block, width: int) -> Block:
        at = self.index - self._top
        return [
            highlighted(row, width) if i == at else fit(row, width) for i, row in enumerate(rows)
        ]

    def place(self) -> Row:
        return [(f"{self.index + 1:,} of {self._count:,}", "dim")] if self._count else []

    def filter_note(self) -> Row:
        return [("filter ", "dim"), (self.query, "warn")] if self.query else []

    def move(self, distance: int) -> None:
        self.index = max(0, min(self.index + distance, self._count - 1))

    def click(self, x: int, y: int) -> None:
        if 0 <= y - self.first_row < self._page:
            self.move(self._top + y - self.first_row - self.index)

    def scroll(self, distance: int) -> None:
        self.move(distance)

    def clear(self) -> bool:
        had_query, self.query = bool(self.query), ""
        return had_query

    def do_down(self) -> None:
        self.move(1)

    def do_up(self) -> None:
        self.move(-1)

    def do_page_down(self) -> None:
        self.move(self._page)

    def do_page_up(self) -> None:
        self.move(-self._page)

    def do_top(self) -> None:
        self.move(-self._count)

    def do_bottom(self) -> None:
        self.move(self._count)

    def do_filter(self) -> None:
        self.host.ask("filter", self.query, self._filter_by, live=True)

    def _filter_by(self, text: str) -> None:
        if text.strip() != self.query:
            self.query, self.index = text.strip(), 0

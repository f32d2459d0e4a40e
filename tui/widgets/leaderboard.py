"""The table of a sweep's groups, which open into their runs."""

from __future__ import annotations

from collections.abc import Sequence

from trainwatch.core.analysis.sweeps.standings import display_state
from trainwatch.tui.charts.groups import letter_of
from trainwatch.tui.drawing.labels import STATES
from trainwatch.tui.drawing.palette import RUN_STYLES, run_style
from trainwatch.tui.drawing.rows import Block, Row, fit, join_rows, shorten, text_width
from trainwatch.tui.keys import bindings
from trainwatch.tui.standings import BoardRow, Heading, Standings
from trainwatch.tui.widgets.table import Table

_GAP = 2
#: The width of a row's marks: whether it is selected, whether it is open, and its letter.
_MARKS_WIDTH = 5
_WIDEST_SETTING, _WIDEST_STATE = 20, 26
#: The column of names shrinks to this width to make room for settings.
_ROOM_FOR_NAMES = 22
#: Maps the states that only a leaderboard has to the state whose symbol and style they use.
_DRAWN_LIKE = {"far behind": "stalled", "silent": "waiting"}


class BoardTable(Table[BoardRow], inherit_bindings=False):
    """The highlight stays on the same group or run when the order changes."""

    BINDINGS = bindings("Lists", without="/")

    standings: Standings | None = None
    #: Whether the chart is shown. If so, each group on it is marked with its letter.
    has_letters = False

    def __init__(self) -> None:
        super().__init__()
        #: The names of the groups that show their runs.
        self.unfolded: set[str] = set()
        #: The highlighted row's identity. It is None, for the first row, until the user moves.
        self._highlighted: tuple[str, str] | None = None

    def items(self) -> list[BoardRow]:
        rows = self.standings.rows if self.standings else ()
        return [row for row in rows if not row.entry or row.group.name in self.unfolded]

    def update_items(self) -> None:
        super().update_items()
        known = [row.identity for row in self.listed]
        group, _ = self._highlighted or ("", "")
        found = (known.index(one) for one in (self._highlighted, (group, "")) if one in known)
        self.index = next(found, 0)

    def move_to(self, index: int) -> None:
        super().move_to(index)
        if row := self.current:
            self._highlighted, self.state.current_key = row.identity, self.keys_of(row)[0]

    def reset_highlight(self) -> None:
        self._highlighted = None

    def keys_of(self, row: BoardRow) -> list[str]:
        """Returns the keys of the monitor's runs that a row stands for, the best first."""
        owners = self.standings.owners if self.standings else {}
        return [owners[entry.key] for entry in ([row.entry] if row.entry else row.group.entries)]

    def draw(self, width: int, height: int) -> Block:
        return super().draw(width, height) if self.listed else []

    def format(self, shown: Sequence[BoardRow], width: int) -> Block:
        assert self.standings
        standings = self.standings
        ranks = len(str(len(standings.board.groups)))
        figures = [min(heading.width + 2, _WIDEST_STATE) for heading in standings.figures[-1:]]
        figures = [heading.width for heading in standings.figures[:-1]] + figures
        room = width - _MARKS_WIDTH - ranks - sum(figures) - _GAP * (len(figures) + 1)
        labels = _label_widths(standings.labels, room)
        names = max(
            (text_width(row.labels[0]) + _GAP for row in self.listed if row.entry), default=0
        )
        span = min(room, max(names, sum(labels) + _GAP * (len(labels) - 1)))

        def line(marks: Row, rank: Row, left: Row, right: Sequence[Row]) -> Row:
            sized = (
                fit(cell, own, right=heading.is_numeric)
                for cell, own, heading in zip(right, figures, standings.figures, strict=True)
            )
            first = [*fit(marks, _MARKS_WIDTH), *fit(rank, ranks, right=True)]
            return join_rows((first, fit(left, span), *sized), " " * _GAP)

        titles = _in_columns([heading.text for heading in standings.labels], labels, "dim")
        rows = [line([], [("#", "dim")], titles, [[(h.text, "dim")] for h in standings.figures])]
        for row in shown:
            style = f"{run_style(row.colour_index)} bold" if self._is_charted(row) else "text"
            left = _in_columns(row.labels, labels, style)
            left = [("  " + shorten(row.labels[0], span - _GAP), "text")] if row.entry else left
            rank = [] if row.entry else [(str(row.group.rank or "-"), "text")]
            rows.append(line(self._marks(row), rank, left, _figures(row)))
        return rows

    def _is_charted(self, row: BoardRow) -> bool:
        page = self.current.group_index // RUN_STYLES if self.current else 0
        return self.has_letters and row.group_index // RUN_STYLES == page

    def _marks(self, row: BoardRow) -> Row:
        is_selected = self.state.selected.issuperset(self.keys_of(row))
        marks = [("✔" if is_selected else " ", "accent bold")]
        if row.entry:
            return marks
        fold = "▾" if row.group.name in self.unfolded else "▸"
        marks.append((f"{fold if len(row.group.entries) > 1 else ' '} ", "dim"))
        return [
            *marks,
            (letter_of(row) * self._is_charted(row), f"{run_style(row.colour_index)} bold"),
        ]


def _label_widths(headings: Sequence[Heading], room: int) -> list[int]:
    """Returns the widths of the first column, and of as many settings after it as fit."""
    first, *settings = headings
    widths = [min(first.width, _ROOM_FOR_NAMES, room)]
    for heading in settings:
        own = min(heading.width, _WIDEST_SETTING)
        if sum(widths) + _GAP * len(widths) + own > room:
            break
        widths.append(own)
    widths[0] = min(first.width, room - sum(widths[1:]) - _GAP * (len(widths) - 1))
    return widths


def _in_columns(texts: Sequence[str], widths: Sequence[int], style: str) -> Row:
    pairs = zip(texts, widths, strict=False)
    return join_rows((fit([(shorten(text, own), style)], own) for text, own in pairs), " " * _GAP)


def _figures(row: BoardRow) -> list[Row]:
    """Returns the cells of the scores and the state. A group gets the symbol of its worst run."""
    entries = [row.entry] if row.entry else row.group.entries
    words = {_DRAWN_LIKE.get(word, word) for word in map(display_state, entries)}
    symbol, style = next(
        (pair for word, pair in STATES.items() if word in words),
        ("", "text"),
    )
    *scores, state = row.figures
    styles = ["text" if row.entry else "text bold", *["text"] * len(scores)]
    return [*([span] for span in zip(scores, styles, strict=False)), [(f"{symbol} {state}", style)]]

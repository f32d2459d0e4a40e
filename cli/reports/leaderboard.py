"""The leaderboard for a terminal, fitted to its width."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Sequence

from rich.cells import cell_len, set_cell_size

from trainwatch.cli.output import table
from trainwatch.core.analysis.sweeps.remarks import join_names
from trainwatch.core.analysis.sweeps.standings import Leaderboard
from trainwatch.core.reports.leaderboard import Column, Table, describe_leading_checkpoint, table_of

_COLUMN_GAP = 2
#: The column of names shrinks to make room for settings, but not below this width.
_MIN_NAME_WIDTH = 22
_MAX_SETTING_WIDTH = 20
_MAX_TEXT_WIDTH = 100


def leaderboard_lines(board: Leaderboard, width: int, *, runs: bool = False) -> Iterator[str]:
    yield from _wrap(board.headline, width)
    if not board.groups:
        return
    columns, hidden = _fit_columns(table_of(board, runs=runs), width)
    rows = list(zip(*([column.heading, *column.cells] for column in columns), strict=True))
    yield from ("", *table(rows, left=[n for n, c in enumerate(columns) if not c.is_numeric]))
    notes = list(board.notes)
    if hidden:
        notes.append(f"There is no room for {join_names(hidden)}; --markdown has every setting.")
    if notes:
        yield ""
    for note in notes:
        yield from _wrap(note, width, "- ")
    if checkpoint := describe_leading_checkpoint(board):
        label, path, about = checkpoint
        yield from ("", f"{label}: {path}", *_wrap(about, width, "  "))


def _wrap(text: str, width: int, first: str = "") -> list[str]:
    """Wraps only at spaces, so that names and paths stay whole and can be copied."""
    return textwrap.wrap(
        text,
        min(width, _MAX_TEXT_WIDTH),
        initial_indent=first,
        subsequent_indent=" " * len(first),
        break_long_words=False,
        break_on_hyphens=False,
    )


def _width(columns: Sequence[Column]) -> int:
    return sum(max(map(cell_len, (c.heading, *c.cells))) + _COLUMN_GAP for c in columns)


def _fit_columns(cells: Table, width: int) -> tuple[list[Column], list[str]]:
    """The columns to show, and the headings of the settings that do not fit."""
    room = width + _COLUMN_GAP - _width([cells.rank, *cells.figures])
    names = [cells.name] if cells.name else []
    for_names = min(_width(names), _MIN_NAME_WIDTH + _COLUMN_GAP)
    shown: list[Column] = []
    hidden = []
    for column in (_shorten_column(column, _MAX_SETTING_WIDTH) for column in cells.settings):
        if _width([*shown, column]) <= room - for_names:
            shown.append(column)
        else:
            hidden.append(column.heading)
    names = [
        _shorten_column(name, max(for_names, room - _width(shown)) - _COLUMN_GAP) for name in names
    ]
    return [cells.rank, *names, *shown, *cells.figures], hidden


def _shorten_column(column: Column, width: int) -> Column:
    def shorten(text: str) -> str:
        if cell_len(text) <= width:
            return text
        end = width // 2
        return f"{set_cell_size(text, width - 1 - end)}…{set_cell_size(text[::-1], end)[::-1]}"

    return column._replace(heading=shorten(column.heading), cells=list(map(shorten, column.cells)))

"""The text around a leaderboard: who leads, how far to trust that, and who is in trouble."""

from __future__ import annotations

import re
from collections.abc import Sequence

from trainwatch.core import wording
from trainwatch.core.reports.leaderboard import describe_leading_checkpoint
from trainwatch.tui.drawing.rows import (
    Block,
    Row,
    hint,
    join_rows,
    short_path,
    shorten,
    text_width,
    width_of,
    wrap,
    wrap_at_most,
)
from trainwatch.tui.standings import Standings, TroubledRun
from trainwatch.tui.widgets.base import RowsWidget

_MAX_HEADLINE_ROWS, _MAX_WARNING_ROWS = 3, 2
_GAP = 3
#: The width of "and 999 more  7 lists all".
_ROOM_FOR_MORE = 27
#: The notes are written for `trainwatch compare`. Here its options are replaced by keys.
_KEYS_FOR_OPTIONS = {"--group SETTING": "The key b", r"give --direction \w+": "press M"}


class GivenRows(RowsWidget):
    """Shows rows that its screen has made, because the screen's layout depends on their number."""

    lines: Sequence[Row] = ()

    def draw(self, width: int, height: int) -> Block:
        return list(self.lines)


def headline_rows(standings: Standings | None, fault: Exception | None, width: int) -> Block:
    if fault:
        return wrap(f"This view failed on this run: {fault!r}.", width, "bad")
    if standings is None:
        return [[("Ranking…", "dim")]]
    rows = wrap_at_most(standings.board.headline, width, "text bold", _MAX_HEADLINE_ROWS)
    return rows + wrap_at_most(standings.problem, width, "warn", _MAX_WARNING_ROWS)


def checkpoint_rows(standings: Standings, width: int) -> Block:
    words = describe_leading_checkpoint(standings.board)
    if words is None:
        return []
    label, path, about = words
    row = [("★ ", "good"), (f"{label}: ", "dim")]
    row.append((short_path(path, width - width_of(row)), "accent"))
    leader = standings.board.ranked[0].best
    if leader and leader.caveats:
        return [row, *_hanging(about, "  ", width, "warn", _MAX_WARNING_ROWS)]
    has_room = width_of(row) + 2 + text_width(about) <= width
    return [join_rows((row, [(about, "dim")] if has_room else []))]


def trouble_rows(trouble: Sequence[TroubledRun], width: int, most: int) -> Block:
    """Lists as many troubled runs as fit in `most` rows, several to a row."""
    rows: Block = []
    for index, (name, what, is_grave) in enumerate(trouble):
        symbol, style = ("✖", "bad") if is_grave else ("◆", "warn")
        item = [(f"{symbol} {shorten(name, width // 3)}: ", f"{style} bold"), (what, style)]
        is_crowded = len(rows) == most and index < len(trouble) - 1
        if (
            rows
            and width_of(rows[-1]) + _GAP + width_of(item) <= width - _ROOM_FOR_MORE * is_crowded
        ):
            rows[-1] = join_rows((rows[-1], item), " " * _GAP)
        elif len(rows) < most:
            rows.append(item)
        else:
            more = [(f"and {len(trouble) - index:,} more", "warn")]
            return [*rows[:-1], join_rows((rows[-1], more, hint("7", "lists all")))]
    return rows


def note_rows(notes: Sequence[str], width: int, most: int, key: str = "") -> Block:
    """Shows as many of the first notes as fit in `most` rows. `key` is the one that shows all."""
    blocks = [_hanging(_with_keys(note), "- ", width, "dim", most) for note in notes]
    if sum(map(len, blocks)) <= most:
        return [row for block in blocks for row in block]
    rows = blocks[0][: max(1, most - 1)]
    shown = 1
    for block in blocks[1:]:
        if len(rows) + len(block) >= most:
            break
        rows, shown = rows + block, shown + 1
    more = [(f"  and {wording.counted(len(blocks) - shown, 'more note')}", "dim")]
    return [*rows, join_rows((more, hint(key, "shows all") if key else []))]


def _with_keys(note: str) -> str:
    for option, key in _KEYS_FOR_OPTIONS.items():
        note = re.sub(option, key, note)
    return note


def _hanging(text: str, first: str, width: int, style: str, most: int) -> Block:
    """Wraps the text after the prefix `first`, and indents the later rows by as much."""
    rows = wrap_at_most(text, width - len(first), style, most)
    return [[(" " * len(first) if n else first, style), *row] for n, row in enumerate(rows)]

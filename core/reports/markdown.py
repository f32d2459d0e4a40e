"""Renders the leaderboard and the report as Markdown, with names and log text escaped."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from trainwatch.core.analysis.sweeps.standings import Leaderboard
from trainwatch.core.reports.digest import Digest
from trainwatch.core.reports.leaderboard import Column, describe_leading_checkpoint, table_of
from trainwatch.parsers.lines.text import printable

_MARKUP = re.compile(
    r"[\\`*\[\]<>|~&$#@]"
    r"|(?<![^\W_])_|_(?![^\W_])"  # within a word, an underscore is plain
    r"|:(?=//|\w+:)|(?<=www)\."  # bare links and emoji
    r"|^[-+=]"
)


def escape(text: str) -> str:
    """Returns Markdown that shows the text as it is, with no emphasis, link or list in it."""
    text = _MARKUP.sub(r"\\\g<0>", printable(text).strip())
    return re.sub(r"^(\d+)([.)])(?= |$)", r"\1\\\2", text)


def _code(text: str) -> str:
    """Returns a code span. It needs no backslashes, so a path can be copied from the raw file."""
    text = printable(text)
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def _table(columns: Sequence[Column]) -> Iterator[str]:
    def row(cells: Sequence[str]) -> str:
        return f"| {' | '.join(cell if cell in ('#', '-') else escape(cell) for cell in cells)} |"

    yield row([column.heading for column in columns])
    yield "|" + "".join("--:|" if column.is_numeric else "---|" for column in columns)
    yield from map(row, zip(*(column.cells for column in columns), strict=True))


def leaderboard_lines(board: Leaderboard, *, runs: bool = False) -> Iterator[str]:
    yield escape(board.headline)
    if board.groups:
        yield from ("", *_table(table_of(board, runs=runs).columns))
    if board.notes:
        yield from ("", *(f"- {escape(note)}" for note in board.notes))
    if checkpoint := describe_leading_checkpoint(board):
        label, path, about = checkpoint
        yield from ("", f"{label}: {_code(path)}. {escape(about)}")


def report_lines(digest: Digest) -> Iterator[str]:
    yield from (f"# {escape(digest.title)}", "", escape(" ".join(digest.overview)))
    if digest.troubles:
        yield from ("", "## What went wrong", "")
    for trouble in digest.troubles:
        yield f"- **{escape(trouble.name)}** {escape(trouble.state)}. {escape(trouble.description)}"
    if digest.board:
        yield from ("", "## Leaderboard", "", *leaderboard_lines(digest.board))
    for heading, columns in digest.tables:
        yield from ("", f"## {heading}", "", *_table(columns))
    if digest.checkpoints:
        yield from ("", "## Checkpoints to use", "")
    for use in digest.checkpoints:
        yield f"- {escape(use.purpose)}: {_code(use.path)}. {escape(use.caveat)}".rstrip()
    if digest.gaps:
        yield from ("", "## Not read", "", *(f"- {escape(gap)}" for gap in digest.gaps))

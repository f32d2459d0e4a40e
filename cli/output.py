"""Printing. Whatever came from a log or a file name reaches the terminal only as text."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence

from trainwatch.parsers.lines.text import printable

TROUBLE = 1
BAD_INPUT = 2

_ASCII = str.maketrans({"→": "->", "·": "-", "…": "...", "×": "x", "±": "+-"})


def say(lines: Iterable[str]) -> None:
    unicode = "utf" in (sys.stdout.encoding or "").lower()
    for line in lines:
        print(printable(line if unicode else line.translate(_ASCII)).rstrip())


def complain(message: str) -> None:
    first, *rest = message.split("\n", 1)
    for line in (f"trainwatch: {first}", *rest):
        print(printable(line), file=sys.stderr)


def table(rows: Sequence[Sequence[str]], left: Sequence[int] = (0,)) -> list[str]:
    """Aligned columns: those in `left` to the left, and the others, as numbers, to the right."""
    from rich.cells import cell_len

    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell + " " * (width - cell_len(cell))
            if index in left
            else " " * (width - cell_len(cell)) + cell
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        for row in rows
    ]

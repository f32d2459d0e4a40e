"""Prints results and messages.

Control characters are replaced, so that a log or a file name cannot send commands to the terminal.
"""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence

from trainwatch.parsers.lines.text import printable

#: `check` found a run in trouble, or `best` found no checkpoint.
EXIT_TROUBLE = 1
#: The call was wrong, or some of the input could not be read.
EXIT_BAD_INPUT = 2

_ASCII = str.maketrans({"→": "->", "·": "-", "…": "...", "×": "x", "±": "+-"})


def print_lines(lines: Iterable[str]) -> None:
    unicode = "utf" in (sys.stdout.encoding or "").lower()
    for line in lines:
        print(printable(line if unicode else line.translate(_ASCII)).rstrip())


def print_message(message: str) -> None:
    """Prints an error or a caveat of one or two lines on stderr."""
    first, *rest = message.split("\n", 1)
    for line in (f"trainwatch: {first}", *rest):
        print(printable(line), file=sys.stderr)


def table(rows: Sequence[Sequence[str]], left: Sequence[int] = (0,)) -> list[str]:
    """The lines of a table. The columns numbered in `left` align left, and the others right."""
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

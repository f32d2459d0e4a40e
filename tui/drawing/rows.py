"""Rows of inked text, and ways to cut and arrange them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import chain

from rich.cells import cell_len, set_cell_size

#: Text, and the names of its inks: a colour's role, then any of `bold` and `selected`.
Span = tuple[str, str]
Row = list[Span]
Block = list[Row]


def cells(text: str) -> int:
    return len(text) if text.isascii() else cell_len(text)


def width_of(row: Iterable[Span]) -> int:
    return sum(cells(text) for text, _ in row)


def gap(width: int) -> Span:
    return " " * width, "text"


def fit(row: Row, width: int, *, right: bool = False) -> Row:
    """Exactly this wide: padded, or cut with an ellipsis."""
    spare = width - width_of(row)
    if spare >= 0:
        return [gap(spare), *row] if right else [*row, gap(spare)]
    if row and not row[-1][0].strip():  # padding goes without an ellipsis
        return fit(row[:-1], width, right=right)
    fitted: Row = []
    room = width - 1
    for text, ink in row:
        if cells(text) > room:
            return [*fitted, (set_cell_size(text, room) + "…", ink)] if width > 0 else []
        fitted.append((text, ink))
        room -= cells(text)
    return fitted


def tail(text: str, width: int) -> str:
    """For paths, whose end says the most."""
    if cells(text) <= width:
        return text
    text = text[-width:]
    while text and cells(text) >= width:
        text = text[1:]
    return "…" + text


def shorten(text: str, width: int) -> str:
    """For names, which may differ at either end."""
    if cells(text) <= width or width < 5:
        return text
    return set_cell_size(text, width // 2) + tail(text, width - width // 2)


def spread(left: Row, right: Row, width: int) -> Row:
    """One part at each edge. The left one gives way."""
    right = fit(right, min(width, width_of(right)))
    return [*fit(left, width - width_of(right)), *right]


def joined(parts: Iterable[Row], separator: str = "  ") -> Row:
    row: Row = []
    for part in filter(None, parts):
        row += [(separator, "dim"), *part] if row else part
    return row


def as_many_as_fit(parts: Iterable[Row], width: int, separator: str = "  ") -> Row:
    row: Row = []
    for part in parts:
        longer = joined((row, part), separator)
        row = longer if width_of(longer) <= width else row
    return row


def wrap(text: str, width: int, ink: str) -> Block:
    lines = [""]
    for word in text.split(" "):
        if lines[-1] and cells(lines[-1]) + 1 + cells(word) > width >= cells(word):
            lines.append(word)
        else:
            lines[-1] += f" {word}" if lines[-1] else word
        while cells(lines[-1]) > width > 1:
            head = set_cell_size(lines[-1], width).rstrip()
            lines[-1:] = [head, lines[-1][len(head) :].lstrip()]
    return [[(line, ink)] for line in lines]


def filled(block: Block, width: int, height: int) -> Block:
    height = max(0, height)
    return [fit(row, width) for row in block[:height]] + [[gap(width)]] * (height - len(block))


def centred(block: Block, width: int, height: int) -> Block:
    rows = [[gap(max(0, width - width_of(row)) // 2), *row] for row in block]
    blank: Block = [[]] * (max(0, height - len(rows)) // 2)
    return filled(blank + rows, width, height)


def beside(blocks: Iterable[Block]) -> Block:
    return [list(chain.from_iterable(rows)) for rows in zip(*blocks, strict=True)]


def shares(total: int, count: int) -> list[int]:
    return [total // count + (index < total % count) for index in range(count)]


def highlighted(row: Row, width: int) -> Row:
    return [(text, f"{ink} selected") for text, ink in fit(row, width)]


def box(
    inside: Block,
    width: int,
    height: int,
    title: Row,
    *,
    corner: Row | None = None,
    footer: Row | None = None,
    footer_corner: Row | None = None,
    ink: str = "frame",
) -> Block:
    """A frame with a column of padding: the inside is `width - 4` by `height - 2`."""
    sides = [[("│ ", ink), *row, (" │", ink)] for row in filled(inside, width - 4, height - 2)]
    top = _edge("╭╮", title, corner or [], width, ink)
    return [top, *sides, _edge("╰╯", footer or [], footer_corner or [], width, ink)][:height]


def _edge(corners: str, left: Row, right: Row, width: int, ink: str) -> Row:
    left = [gap(1), *fit(left, min(width_of(left), width - 5)), gap(1)] if left else []
    right = [gap(1), *right, gap(1)] if right and width_of(left + right) + 5 <= width else []
    line = "─" * (width - 2 - width_of(left + right))
    return [(corners[0], ink), *left, (line, ink), *right, (corners[1], ink)]


def columns(rows: Sequence[Sequence[Row]], right: Sequence[int] = (), spacing: int = 2) -> Block:
    """A table whose columns are as wide as their widest cell. Empty columns take no room."""
    widths = [max(map(width_of, column)) for column in zip(*rows, strict=True)]
    return [
        joined(
            (fit(cell, widths[i], right=i in right) for i, cell in enumerate(row) if widths[i]),
            " " * spacing,
        )
        for row in rows
    ]


def plain_text(block: Block) -> str:
    return "\n".join("".join(text for text, _ in row).rstrip() for row in block)

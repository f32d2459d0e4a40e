"""Rows of styled text, and ways to cut and align them. Widgets draw their content as these."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from rich.cells import cell_len, set_cell_size

#: Text, and the names of its styles: a role such as `warn`, then `bold` or `selected` if wanted.
Span = tuple[str, str]
Row = list[Span]
Block = list[Row]

#: `shorten` leaves a name as it is in less room than this, where too little of it would remain.
_MIN_SHORTENED_WIDTH = 5


def text_width(text: str) -> int:
    """Returns the number of terminal cells that the text takes."""
    return len(text) if text.isascii() else cell_len(text)


def width_of(row: Iterable[Span]) -> int:
    return sum(text_width(text) for text, _ in row)


def gap(width: int) -> Span:
    return " " * width, "text"


def fit(row: Row, width: int, *, right: bool = False) -> Row:
    """Pads the row, or cuts it with an ellipsis, to exactly this width."""
    spare = width - width_of(row)
    if spare >= 0:
        return [gap(spare), *row] if right else [*row, gap(spare)]
    if row and not row[-1][0].strip():  # dropping blanks needs no ellipsis
        return fit(row[:-1], width, right=right)
    fitted: Row = []
    room = width - 1
    for text, style in row:
        if text_width(text) > room:
            return [*fitted, (set_cell_size(text, room) + "…", style)] if width > 0 else []
        fitted.append((text, style))
        room -= text_width(text)
    return fitted


def keep_end(text: str, width: int) -> str:
    """Cuts the start off a text that is too wide. It suits paths, whose end says the most."""
    if text_width(text) <= width:
        return text
    text = text[-width:]
    while text and text_width(text) >= width:
        text = text[1:]
    return "…" + text


def shorten(text: str, width: int) -> str:
    """Cuts the middle out of a text that is too wide. It suits names, which differ
    at either end.
    """
    if text_width(text) <= width or width < _MIN_SHORTENED_WIDTH:
        return text
    return set_cell_size(text, width // 2) + keep_end(text, width - width // 2)


def short_path(path: str, width: int) -> str:
    """Keeps as many whole parts from the end of the path as fit: `…/ckpt/step_800.pt`."""
    while len(path) > width and "/" in path.removeprefix("…/"):
        path = "…/" + path.removeprefix("…/").partition("/")[2]
    return path if len(path) <= width else keep_end(path.removeprefix("…/"), width)


def name_value_row(
    name: str, value: str, width: int, styles: tuple[str, str] = ("dim", "text")
) -> Row:
    """Puts a name at the left edge and its value at the right."""
    left = [(shorten(name, width - len(value) - 1), styles[0])]
    return left_and_right(left, [(f" {value}", styles[1])], width)


def heading(*titles: str) -> list[Row]:
    return [[(title, "dim")] for title in titles]


def hint(key: str, text: str) -> Row:
    return [(key, "accent bold"), (f" {text}", "dim")]


def left_and_right(left: Row, right: Row, width: int) -> Row:
    """Puts one part at each edge. If both do not fit, the left one is cut."""
    right = fit(right, min(width, width_of(right)))
    return [*fit(left, width - width_of(right)), *right]


def join_rows(parts: Iterable[Row], separator: str = "  ") -> Row:
    """Joins the parts that are not empty into one row."""
    row: Row = []
    for part in filter(None, parts):
        row += [(separator, "dim"), *part] if row else part
    return row


def as_many_as_fit(parts: Iterable[Row], width: int, separator: str = "  ") -> Row:
    """Joins the parts in order, and skips each one that would make the row too wide."""
    row: Row = []
    for part in parts:
        longer = join_rows((row, part), separator)
        row = longer if width_of(longer) <= width else row
    return row


def wrap(text: str, width: int, style: str) -> Block:
    lines = [""]
    for word in text.split(" "):
        if lines[-1] and text_width(lines[-1]) + 1 + text_width(word) > width >= text_width(word):
            lines.append(word)
        else:
            lines[-1] += f" {word}" if lines[-1] else word
        while text_width(lines[-1]) > width > 1:
            head = set_cell_size(lines[-1], width).rstrip()
            lines[-1:] = [head, lines[-1][len(head) :].lstrip()]
    return [[(line, style)] for line in lines]


def wrap_at_most(text: str, width: int, style: str, count: int) -> Block:
    """Wraps the text into at most `count` rows. An ellipsis shows that it was cut."""
    rows = wrap(text, width, style) if text else []
    if len(rows) <= count or count < 1:
        return rows[: max(0, count)]
    rest = " ".join(row[0][0] for row in rows[count - 1 :])
    return [*rows[: count - 1], fit([(rest, style)], width)]


def pad_block(block: Block, width: int, height: int) -> Block:
    """Pads or cuts the block to exactly this size."""
    height = max(0, height)
    return [fit(row, width) for row in block[:height]] + [[gap(width)]] * (height - len(block))


def centre_block(block: Block, width: int, height: int) -> Block:
    rows = [[gap(max(0, width - width_of(row)) // 2), *row] for row in block]
    blank: Block = [[]] * (max(0, height - len(rows)) // 2)
    return pad_block(blank + rows, width, height)


def split_evenly(total: int, count: int) -> list[int]:
    """Splits `total` into `count` whole numbers that differ by at most one."""
    return [total // count + (index < total % count) for index in range(count)]


def highlight(row: Row, width: int) -> Row:
    return [(text, f"{style} selected") for text, style in fit(row, width)]


def columns(rows: Sequence[Sequence[Row]], right: Sequence[int] = (), spacing: int = 2) -> Block:
    """Lays out a table, with each column as wide as its widest cell. Empty columns take no room.

    `right` holds the indices of the columns that are aligned to the right.
    """
    widths = [max(map(width_of, column)) for column in zip(*rows, strict=True)]
    return [
        join_rows(
            (fit(cell, widths[i], right=i in right) for i, cell in enumerate(row) if widths[i]),
            " " * spacing,
        )
        for row in rows
    ]


def plain_text(block: Block) -> str:
    return "\n".join("".join(text for text, _ in row).rstrip() for row in block)

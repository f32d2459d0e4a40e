"""The escape sequences that turn one frame into the next.

Textual repaints a changed row from its left edge, and restates both colours for every span. That
is ten times the bytes, which a slow link feels.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import groupby

from rich.cells import get_character_cell_size

from trainwatch.tui.drawing.rows import Block, Row

#: An ink's SGR parameters: those of its foreground colour, and all the others.
Codes = tuple[str, str]
#: Writing this many unchanged cells costs less than moving over them.
_BRIDGED_CELLS = 4


def patch(before: Block, after: Block, codes_of: Callable[[str], Codes]) -> str:
    parts: list[str] = []
    colour = rest = None
    for y, (old, new) in enumerate(zip(before, after, strict=True)):
        for x, spans in _changes(old, new) if old != new else ():
            parts.append(f"\x1b[{y + 1};{x + 1}H")
            for text, ink in spans:
                wanted_colour, wanted_rest = codes_of(ink)
                if wanted_rest != rest:
                    parts.append(f"\x1b[0;{wanted_rest}m" if wanted_rest else "\x1b[0m")
                    colour, rest = "39", wanted_rest
                if wanted_colour != colour and not text.isspace():
                    parts.append(f"\x1b[{wanted_colour}m")
                    colour = wanted_colour
                parts.append(text)
    return "".join(parts) + "\x1b[0m" if parts else ""


def _changes(old: Row, new: Row) -> Iterator[tuple[int, Row]]:
    """Each stretch that differs, with its first column."""
    was, now = ([(character, ink) for text, ink in row for character in text] for row in (old, new))
    characters = set("".join(text for text, _ in (*old, *new)))
    if len(was) != len(now) or any(get_character_cell_size(c) != 1 for c in characters):
        yield 0, new
        return
    changed = [x for x, (a, b) in enumerate(zip(was, now, strict=True)) if a != b]
    start = 0
    for index, x in enumerate(changed, 1):
        if index == len(changed) or changed[index] - x > _BRIDGED_CELLS:
            by_ink = groupby(now[changed[start] : x + 1], key=lambda cell: cell[1])
            spans = [("".join(character for character, _ in run), ink) for ink, run in by_ink]
            yield changed[start], spans
            start = index

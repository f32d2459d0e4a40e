"""Turns rows into Textual's strips, and finds what has changed between two rows."""

from __future__ import annotations

from functools import lru_cache

from rich.segment import Segment
from textual.strip import Strip

from trainwatch.parsers.lines.text import printable
from trainwatch.tui.drawing.palette import Palette, is_a_background
from trainwatch.tui.drawing.rows import Row, fit, text_width, width_of


def displayable(row: Row, width: int) -> Row:
    """Removes control characters, fits the row to the width, and merges what spans it can.

    Textual sends both colours with every span, about 40 bytes, so blanks join the span beside them.
    """
    spans: Row = []
    for text, style in fit([(t if t.isprintable() else printable(t), s) for t, s in row], width):
        if not text:
            continue
        before, its_style = spans[-1] if spans else ("", "")
        is_alike = bool(spans) and _background(style) == _background(its_style)
        if is_alike and (style == its_style or text.isspace()):
            spans[-1] = (before + text, its_style)
        elif is_alike and before.isspace():
            spans[-1] = (before + text, style)
        else:
            spans.append((text, style))
    return spans


@lru_cache(maxsize=256)
def _background(style: str) -> list[str]:
    return list(filter(is_a_background, style.split()))


def to_strip(row: Row, palette: Palette) -> Strip:
    return Strip([Segment(text, palette.style(style)) for text, style in row], width_of(row))


def changed_width(old: Row, new: Row) -> int:
    """Returns how many cells from the left cover all differences between two equally wide rows."""
    same = 0
    for (old_text, old_style), (new_text, new_style) in zip(old[::-1], new[::-1], strict=False):
        if old_style != new_style:
            break
        same += text_width(_common_end(old_text, new_text))
        if old_text != new_text:
            break
    return width_of(new) - same


def _common_end(one: str, other: str) -> str:
    pairs = enumerate(zip(reversed(one), reversed(other), strict=False))
    length = next((index for index, (a, b) in pairs if a != b), min(len(one), len(other)))
    return one[len(one) - length :]

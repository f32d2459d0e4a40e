"""Replaces the screen's symbols for terminals that can show only ASCII."""

from __future__ import annotations

from rich.cells import cell_len
from rich.segment import Segment
from textual.color import Color
from textual.filter import LineFilter

#: The code points of braille. A character's offset in this range has one bit for each dot.
BRAILLE = range(0x2800, 0x2900)
_SYMBOLS = {
    "╭╮╰╯└┤┬": "+",
    "─╌": "-",
    "━╸╺": "=",
    "│▏▎▌▐▊▕": "|",
    "┊░": ":",
    "●★": "*",
    "•◆": "o",
    "○◌": ".",
    "▲↑": "^",
    "▼↓▾": "v",
    "✖×": "x",
    "✔": "+",
    "■█": "#",
    "▁": "_",
    "▂·…": ".",
    "▃▄": "-",
    "▅": "=",
    "▆▇": "#",
    "▸→": ">",
    "←": "<",
    "Δ": "d",
    "≈±": "~",
    "▔▀": "-",
}
_TABLE = {ord(symbol): plain for symbols, plain in _SYMBOLS.items() for symbol in symbols}
#: For each of the four rows of a braille character, the bits of its two dots.
_DOT_ROWS = (0x09, 0x12, 0x24, 0xC0)
#: A braille character with dots in more rows than this is part of a steep line.
_MAX_ROWS_OF_A_FLAT_LINE = 2


def _for_dots(dots: int) -> str:
    """Returns the ASCII character that stands at about the height of these braille dots."""
    rows = [row for row, mask in enumerate(_DOT_ROWS) if dots & mask]
    if len(rows) > _MAX_ROWS_OF_A_FLAT_LINE:
        return "|"
    # Subtracting 0.1 rounds a mean that lies between two rows to the upper one.
    return "'-.."[round(sum(rows) / len(rows) - 0.1)] if rows else " "


_TABLE |= {code: _for_dots(dots) for dots, code in enumerate(BRAILLE)}


def to_ascii(text: str) -> str:
    """Replaces every character that is not ASCII. The width stays, so columns remain aligned."""
    text = text.translate(_TABLE)
    return (
        text if text.isascii() else "".join(c if c.isascii() else "?" * cell_len(c) for c in text)
    )


class AsciiFilter(LineFilter):
    """Textual applies this filter to every widget, so borders and toasts become ASCII too."""

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [Segment(to_ascii(text), style) for text, style, _ in segments]

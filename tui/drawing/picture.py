"""Saves the screen as an SVG picture.

Textual's own screenshot needs a web font and misplaces braille, so this draws every cell itself.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from html import escape
from typing import Any

from rich.color import Color
from rich.style import Style
from rich.terminal_theme import MONOKAI
from textual.app import App
from textual.errors import NoWidget
from textual.screen import ModalScreen, Screen
from textual.strip import Strip
from textual.widget import Widget

from trainwatch.tui.drawing.ascii import BRAILLE
from trainwatch.tui.drawing.palette import DARK, TERMINAL, Palette
from trainwatch.tui.drawing.rows import text_width

#: These sizes are in pixels. The baseline is measured from the top of a cell.
_CELL_WIDTH, _CELL_HEIGHT, _BASELINE = 9, 18, 14
_DOT_SPACING = _CELL_WIDTH / 2
#: The column and row of the dot for each bit of a braille character.
BRAILLE_DOTS = ((0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3))


def screen_lines(app: App[Any]) -> list[Strip]:
    """Returns the lines that are on the screen, including any prompt that covers the view."""
    lines = [Strip.blank(app.size.width)] * app.size.height
    for screen in app.screen_stack:
        for widget in _back_to_front(screen):
            place = screen.find_widget(widget)
            seen = place.visible_region.intersection(app.size.region)
            strips = widget.render_lines(seen.translate(-place.region.offset)) if seen else []
            for y, strip in zip(seen.line_range, strips, strict=False):
                parts = (lines[y].crop(0, seen.x), strip, lines[y].crop(seen.right))
                lines[y] = Strip.join(parts)
    return lines


def _back_to_front(screen: Screen[Any]) -> list[Widget]:
    orders = {}
    for widget in screen.walk_children(Widget, with_self=not isinstance(screen, ModalScreen)):
        if widget.visible and all(node.display for node in widget.ancestors_with_self):
            try:
                orders[widget] = screen.find_widget(widget).order
            except NoWidget:
                continue  # it has not been laid out yet
    return sorted(orders, key=orders.__getitem__)


def to_svg(lines: Sequence[Strip], palette: Palette) -> str:
    """The terminal palette's real colours are unknown, so it gets the dark text and background."""
    plain = (DARK if palette is TERMINAL else palette).style("text")
    size = f'width="{lines[0].cell_length * _CELL_WIDTH}" height="{len(lines) * _CELL_HEIGHT}"'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-size="15" '
            'font-family="DejaVu Sans Mono, Menlo, Consolas, monospace">',
            f'<rect {size} fill="{_colours(plain, plain)[1]}"/>',
            *(shape for y, line in enumerate(lines) for shape in _shapes(line, y, plain)),
            "</svg>\n",
        ]
    )


def _colours(style: Style, plain: Style) -> tuple[str, str]:
    def hexadecimal(colour: Color | None, default: Color | None) -> str:
        known = default if colour is None or colour.is_default else colour
        assert known
        return known.get_truecolor(MONOKAI).hex

    text, paper = hexadecimal(style.color, plain.color), hexadecimal(style.bgcolor, plain.bgcolor)
    return (paper, text) if style.reverse else (text, paper)


def _shapes(line: Strip, number: int, plain: Style) -> Iterator[str]:
    x, y = 0, number * _CELL_HEIGHT
    for text, style, _ in line:
        colour, background = _colours(style or plain, plain)
        if background != _colours(plain, plain)[1]:
            size = f'width="{text_width(text) * _CELL_WIDTH}" height="{_CELL_HEIGHT}"'
            yield f'<rect x="{x}" y="{y}" {size} fill="{background}"/>'
        attributes = f'fill="{colour}"' + (' font-weight="bold"' if style and style.bold else "")
        for character in text:
            yield from _glyph(character, x, y, attributes)
            x += text_width(character) * _CELL_WIDTH


def _glyph(character: str, x: int, y: int, attributes: str) -> Iterator[str]:
    if ord(character) in BRAILLE:
        dots = ord(character) - BRAILLE.start
        for bit, (column, row) in enumerate(BRAILLE_DOTS):
            if dots >> bit & 1:
                across, down = (column + 0.5) * _DOT_SPACING, (row + 0.5) * _DOT_SPACING
                centre = f'cx="{x + across}" cy="{y + down}"'
                yield f'<circle {centre} r="1.5" {attributes}/>'
    elif character != " " and character.isprintable():
        yield f'<text x="{x}" y="{y + _BASELINE}" {attributes}>{escape(character)}</text>'

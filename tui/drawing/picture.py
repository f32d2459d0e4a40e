"""The screen as an SVG picture that needs no web font, with every cell in its place."""

from __future__ import annotations

from collections.abc import Iterator
from html import escape

from trainwatch.parsers.lines.text import printable
from trainwatch.tui.drawing.palette import DARK, TERMINAL, Palette
from trainwatch.tui.drawing.rows import Block, cells, width_of

_CELL_WIDTH, _CELL_HEIGHT = 9, 18
#: Column and row of each bit of a braille character.
BRAILLE_DOTS = ((0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3))


def to_svg(rows: Block, palette: Palette) -> str:
    palette = DARK if palette is TERMINAL else palette
    size = f'width="{max(map(width_of, rows)) * _CELL_WIDTH}" height="{len(rows) * _CELL_HEIGHT}"'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-size="15" '
            'font-family="DejaVu Sans Mono, Menlo, Consolas, monospace">',
            f'<rect {size} fill="{_colours(palette, "text")[1]}"/>',
            *_shapes(rows, palette),
            "</svg>\n",
        ]
    )


def _colours(palette: Palette, ink: str) -> tuple[str, str]:
    style = palette.style(ink)
    assert style.color and style.bgcolor
    return style.color.get_truecolor().hex, style.bgcolor.get_truecolor().hex


def _shapes(rows: Block, palette: Palette) -> Iterator[str]:
    for number, row in enumerate(rows):
        x, y = 0, number * _CELL_HEIGHT
        for text, ink in row:
            colour, background = _colours(palette, ink)
            if "selected" in ink:
                width = cells(text) * _CELL_WIDTH
                yield (
                    f'<rect x="{x}" y="{y}" width="{width}" height="{_CELL_HEIGHT}" '
                    f'fill="{background}"/>'
                )
            weight = ' font-weight="bold"' if "bold" in ink else ""
            for character in printable(text):
                if 0 <= (dots := ord(character) - 0x2800) < 256:
                    for bit, (column, line) in enumerate(BRAILLE_DOTS):
                        if dots >> bit & 1:
                            centre = f'cx="{x + 2.25 + 4.5 * column}" cy="{y + 2.25 + 4.5 * line}"'
                            yield f'<circle {centre} r="1.5" fill="{colour}"/>'
                elif character != " " and character.isprintable():
                    yield (
                        f'<text x="{x}" y="{y + 14}" '
                        f'fill="{colour}"{weight}>{escape(character)}</text>'
                    )
                x += cells(character) * _CELL_WIDTH

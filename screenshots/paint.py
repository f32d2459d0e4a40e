"""Paints a terminal's cells with Pillow.

Braille, blocks and borders are drawn as shapes, because the font's own would leave gaps.
"""

from functools import cache

from PIL import Image, ImageDraw, ImageFont

from trainwatch.tui.drawing.ascii import BRAILLE
from trainwatch.tui.drawing.picture import BRAILLE_DOTS

#: The size of a cell and the margin around the screen, in pixels.
WIDTH, HEIGHT, MARGIN = 10, 20, 10
OVERSAMPLING = 4
ANSI = {
    "black": "1d1f21",
    "brightblack": "5c6370",
    "red": "e06c75",
    "green": "98c379",
    "brown": "e5c07b",
    "blue": "61afef",
    "magenta": "c678dd",
    "cyan": "56b6c2",
    "white": "d0d0d0",
}
#: The sides that a line character reaches: left, right, up, down.
LINES = {"─": "lr", "│": "ud", "┤": "lud", "┬": "lrd", "└": "ru", "━": "lr", "╸": "l"}
#: For each rounded corner: the side of its arc's centre, and the arc's first angle.
CORNERS = {"╭": (1, 1, 180), "╮": (-1, 1, 270), "╯": (-1, -1, 0), "╰": (1, -1, 90)}


@cache
def _font(bold):
    return ImageFont.truetype(f"DejaVuSansMono{'-Bold' * bold}.ttf", 16 * OVERSAMPLING)


@cache
def _glyph(character, bold):
    """Returns the mask of one cell. It is drawn large and scaled down, to smooth its edges."""
    width, height = WIDTH * OVERSAMPLING, HEIGHT * OVERSAMPLING
    mask = Image.new("L", (width, height))
    pen, x, y = ImageDraw.Draw(mask), width // 2, height // 2
    if ord(character[0]) in BRAILLE:
        dots = ord(character[0]) - BRAILLE.start
        for bit, (column, row) in enumerate(BRAILLE_DOTS):
            if dots >> bit & 1:
                across, down = (column + 0.5) * width / 2, (row + 0.5) * height / 4
                pen.ellipse((across - 7, down - 7, across + 7, down + 7), 255)
    elif character in "▁▂▃▄▅▆▇█":
        pen.rectangle((0, height * (7 - "▁▂▃▄▅▆▇█".index(character)) / 8, width, height), 255)
    elif character in LINES:
        ends = {"l": (0, y), "r": (width, y), "u": (x, 0), "d": (x, height)}
        for side in LINES[character]:
            pen.line(((x, y), ends[side]), 255, 12 if character in "━╸" else 5)
    elif character in CORNERS:
        sideways, upwards, angle = CORNERS[character]
        across, down = x + sideways * x, y + upwards * x
        pen.arc(
            (across - x - 2, down - x - 2, across + x + 2, down + x + 2), angle, angle + 90, 255, 5
        )
        pen.line(((x, down), (x, y + upwards * y)), 255, 5)
    else:
        pen.text((x, height * 0.77), character, 255, _font(bold), anchor="ms")
    return mask.resize((WIDTH, HEIGHT), Image.LANCZOS)


def _colour(name, default):
    known = ANSI.get(name) or ANSI.get(name.removeprefix("bright"), name)
    return "#" + (default if name == "default" else known)


def paint(screen):
    """Returns the image of a pyte screen."""
    backdrop = _colour(screen.buffer[screen.lines - 1][0].bg, ANSI["black"])
    size = (screen.columns * WIDTH + 2 * MARGIN, screen.lines * HEIGHT + 2 * MARGIN)
    image = Image.new("RGB", size, backdrop)
    for row in range(screen.lines):
        for column in range(screen.columns):
            cell = screen.buffer[row][column]
            ink, paper = _colour(cell.fg, ANSI["white"]), _colour(cell.bg, ANSI["black"])
            ink, paper = (paper, ink) if cell.reverse else (ink, paper)
            x, y = MARGIN + column * WIDTH, MARGIN + row * HEIGHT
            image.paste(paper, (x, y, x + WIDTH, y + HEIGHT))
            if cell.data.strip():
                image.paste(ink, (x, y, x + WIDTH, y + HEIGHT), _glyph(cell.data, cell.bold))
    return image

import pyte
from hypothesis import given
from hypothesis import strategies as st

from trainwatch.tui.drawing.patches import patch
from trainwatch.tui.drawing.rows import fit

WIDTH, HEIGHT = 16, 3
CODES = {"text": ("39", ""), "bad": ("31", ""), "bad bold": ("31", "1"), "selected": ("32", "44")}
SPANS = st.tuples(st.text("aa  ⣿─語", min_size=1, max_size=6), st.sampled_from(sorted(CODES)))
FRAMES = st.lists(
    st.lists(SPANS, max_size=5).map(lambda row: fit(row, WIDTH)), min_size=HEIGHT, max_size=HEIGHT
)


def screen_after(*frames):
    screen = pyte.Screen(WIDTH, HEIGHT)
    for before, after in zip(([[]] * HEIGHT, *frames), frames, strict=False):
        pyte.Stream(screen).feed(patch(before, after, CODES.get))
    cells = (screen.buffer[y][x] for y in range(HEIGHT) for x in range(WIDTH))
    return [(cell.data, cell.bg, cell.bold, cell.data.strip() and cell.fg) for cell in cells]


@given(FRAMES, FRAMES)
def test_a_patched_screen_equals_a_fresh_one(first, second):
    assert screen_after(first, second) == screen_after(second)


def test_one_changed_digit_costs_a_few_bytes():
    before, after = ([[("step ", "bad"), (f"1,00{digit}", "text")]] for digit in (1, 2))
    assert patch(before, after, CODES.get) == "\x1b[1;10H\x1b[0m2\x1b[0m"

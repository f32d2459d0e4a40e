import numpy as np

from support.charts import chart_of
from trainwatch.tui.drawing.rows import plain_text


def test_noise_is_a_line_and_not_a_block():
    values = 2 + np.linspace(1, 0, 400) + np.random.default_rng(0).normal(0, 0.3, 400)
    inked = sum("⠀" < character <= "⣿" for character in plain_text(chart_of(values).rows))
    assert inked < 0.25 * 65 * 14


def test_the_old_part_of_a_curve_holds_still():
    values = [2 + 1 / (1 + n / 50) for n in range(900)]
    before, after = (
        plain_text(chart_of(values[:count], high=1000).rows).splitlines() for count in (880, 900)
    )
    assert [row[:55] for row in before] == [row[:55] for row in after]

import numpy as np

from support.charts import chart_of
from trainwatch.tui.drawing.rows import plain_text


def test_huge_first_losses_are_clipped_and_marked():
    drawn = chart_of([900.0, 300.0, *np.linspace(3, 2, 98)])
    assert (drawn.y.high < 5, "↑" in plain_text(drawn.rows)) == (True, True)

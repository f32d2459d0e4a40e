import numpy as np
import pytest

from support.charts import chart_of, series_of
from trainwatch.core.runs import reduction
from trainwatch.tui.drawing.rows import plain_text


def test_huge_first_losses_are_clipped_and_marked():
    drawn = chart_of([900.0, 300.0, *np.linspace(3, 2, 98)])
    assert (drawn.y.high < 5, "↑" in plain_text(drawn.rows)) == (True, True)


def test_reducing_by_blocks_gives_what_reducing_by_points_gives():
    series = series_of(np.random.default_rng(0).normal(size=200_003))
    buckets = reduction.reduce(series, np.linspace(17, len(series), 120).astype(np.int64))
    parts = np.split(series.values, buckets.edges)[1:-1]
    assert (buckets.edges[0], buckets.edges[-1]) == (17, len(series))
    assert buckets.means == pytest.approx([part.mean() for part in parts])
    assert buckets.highs.tolist() == [part.max() for part in parts]

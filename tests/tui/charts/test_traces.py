import numpy as np
import pytest

from support.charts import chart_of, series_of
from trainwatch.core.analysis.smoothing import smoothed
from trainwatch.core.runs import reduction
from trainwatch.tui.drawing.rows import plain_text


def test_huge_first_losses_are_clipped_and_marked():
    drawn = chart_of([900.0, 300.0, *np.linspace(3, 2, 98)])
    assert (drawn.y.high < 5, "↑" in plain_text(drawn.rows)) == (True, True)


def test_smoothing_is_tensorboards_debiased_average():
    values = np.array([4.0, 1.0, 3.0, 2.0])
    running, expected = 0, []
    for count, value in enumerate(values, start=1):
        running = 0.6 * running + 0.4 * value
        expected.append(running / (1 - 0.6**count))
    buckets = reduction.reduce(series_of(values), np.arange(2, 5))
    assert smoothed(buckets, 0.6, history=values[:2]) == pytest.approx(expected[2:])


def test_reducing_by_blocks_gives_what_reducing_by_points_gives():
    series = series_of(np.random.default_rng(0).normal(size=200_003))
    buckets = reduction.reduce(series, np.linspace(17, len(series), 120).astype(np.int64))
    parts = np.split(series.values, buckets.edges)[1:-1]
    assert (buckets.edges[0], buckets.edges[-1]) == (17, len(series))
    assert buckets.means == pytest.approx([part.mean() for part in parts])
    assert buckets.highs.tolist() == [part.max() for part in parts]

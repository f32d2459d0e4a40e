"""A long series is reduced to buckets without losing its extremes."""

import numpy as np
import pytest

from support.charts import series_of
from trainwatch.core.runs import reduction


def test_reducing_by_blocks_gives_what_reducing_by_points_gives():
    series = series_of(np.random.default_rng(0).normal(size=200_003))
    buckets = reduction.reduce(series, np.linspace(17, len(series), 120).astype(np.int64))
    parts = np.split(series.values, buckets.edges)[1:-1]
    assert (buckets.edges[0], buckets.edges[-1]) == (17, len(series))
    assert buckets.means == pytest.approx([part.mean() for part in parts])
    assert buckets.highs.tolist() == [part.max() for part in parts]

import pytest

from support.timelogs import START, row, runs_of
from trainwatch.core.analysis.timings import quadratic_fit, timing_groups


def test_figures_by_compiler_and_size():
    text = (
        row(f"gcc-15-{START}", [10] * 19 + [110])
        + row(f"gcc-15-{START + 1}", [10] * 20)
        + row(f"gcc-110-{START}", [50])
    )
    small, large = timing_groups(runs_of(text))
    assert (small.runs, small.mean_ms, small.median_ms, small.tokens_per_s) == (2, 12.5, 10, 80)
    assert (large.size, large.p95_ms) == ("110", 50)


def test_a_fit_needs_enough_points():
    short, empty, long = runs_of(
        row(f"a-1-{START}", [10, 10]) + row(f"b-1-{START}", []) + row(f"c-1-{START}", [10] * 9)
    )
    assert quadratic_fit(short.series["speed/tokens_per_s"]) is None
    assert "speed/tokens_per_s" not in empty.series
    assert quadratic_fit(long.series["speed/tokens_per_s"])[1] == pytest.approx(100)

import math
from pathlib import Path

import pytest

from support.jobs import ERROR
from support.logs import runs_in, write
from support.sweeps import board, rising, trial
from trainwatch.core.analysis.sweeps.chart import PALETTE
from trainwatch.core.analysis.sweeps.curves import comparison_chart, setting_chart


def chart_of(metric="val/acc", **options):
    return comparison_chart(board(), runs_in("."), metric, **options)


def test_the_mean_covers_what_all_seeds_cover_and_leaves_out_a_failed_one():
    trial("a_seed1", [0.2, 0.4, 0.6])
    trial("a_seed2", [0.4, 0.8])
    trial("a_seed3", [90], total=30, ending=ERROR)
    chart = chart_of()
    mean, further, failed = chart.curves
    assert (mean.label, mean.x.tolist()) == ("a (n=2)", [10, 20])
    assert mean.y == pytest.approx([0.3, 0.6])
    assert mean.band[1] - mean.y == pytest.approx([0.1 * math.sqrt(2), 0.2 * math.sqrt(2)])
    assert (further.style, further.x.tolist()) == ("thin", [20, 30])
    assert (failed.style, failed.label) == ("broken", "a_seed3 (failed)")
    assert chart.y_range()[1] < 1


def test_a_spike_of_one_step_outlasts_reduction_and_smoothing():
    rows = "".join(f"{n},{50 if n == 2345 else 1}\n" for n in range(1, 5001))
    write(Path("a.csv"), "step,loss\n" + rows)
    (curve,) = chart_of("train/loss", smoothing=0.99, points=100).curves
    assert (len(curve.x), curve.raw[1].max()) == (100, 50)
    assert curve.y.max() < 2


def test_groups_beyond_the_palette_are_grey():
    for number in range(len(PALETTE) + 3):
        trial(f"run{number}", rising(0.9 - number / 100))
    curves = chart_of().curves
    assert [curve.colour for curve in curves] == [*range(len(PALETTE)), None, None, None]
    assert [curve.label for curve in curves[-3:]] == ["3 others", "", ""]


def test_the_score_against_a_setting():
    for name, score in (("lr1e-4_seed1", 0.5), ("lr1e-4_seed2", 0.7), ("lr1e-2_seed1", 0.9)):
        trial(name, rising(score))
    chart = setting_chart(board(), runs_in("."), "lr")
    means, singles = chart.curves
    assert (chart.log_x, means.x.tolist(), len(singles.x)) == (True, [1e-4, 1e-2], 3)
    assert means.y == pytest.approx([0.6, 0.9])

import math

import numpy as np
import pytest

from support.logs import megatron_log, noisy_losses, run_of
from trainwatch.core.analysis.smoothing import default_smoothing_weight, moving_average
from trainwatch.core.runs.reduction import reduce


def loss_series(values):
    return run_of(megatron_log(values)).series["train/loss"]


def test_the_average_is_debiased_and_does_not_change_when_zoomed():
    series = loss_series([4.0, 2.0, 1.0])
    whole = moving_average(reduce(series, np.arange(4)), 0.5, np.empty(0))
    assert whole == pytest.approx([4, (2 + 4 / 2) / 1.5, (1 + 2 / 2 + 4 / 4) / 1.75])
    zoomed = moving_average(reduce(series.part(1, 3), np.arange(3)), 0.5, series.values[:1])
    assert zoomed == pytest.approx(whole[1:])


@pytest.mark.parametrize(
    ("values", "weight"),
    [
        pytest.param(noisy_losses(300, noise=0.001), 0, id="clean"),
        pytest.param([5.0] * 300, 0, id="constant"),
        pytest.param([math.nan] * 300, 0, id="not finite"),
        pytest.param(noisy_losses(30, noise=0.4), 0, id="noisy but very short"),
        pytest.param(noisy_losses(100, noise=0.4), 0.6, id="noisy but short"),
        pytest.param(noisy_losses(300, noise=0.4), 0.9, id="noisy"),
    ],
)
def test_by_default_only_a_noisy_curve_is_smoothed(values, weight):
    assert default_smoothing_weight(loss_series(values)) == weight

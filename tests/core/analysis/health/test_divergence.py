"""A loss that is not finite or stays high, and a loss scale that collapses."""

import math

import pytest

from support import logs
from support.health import FALLING, event_steps, log_of
from support.logs import megatron_line, megatron_log, noisy_losses, run_of


def test_nan_printed_or_hidden():
    printed = run_of(logs.mlx_log(50) + logs.mlx_line(60, math.nan))
    hidden = run_of(megatron_log([5, 4, None, None]))
    assert [(run.diverged, run.findings.divergence.step) for run in (printed, hidden)] == [
        (True, 60),
        (True, 3),
    ]
    assert not run_of(megatron_log([5, None, 4])).diverged


def test_fp16_warm_up_is_normal_and_a_collapsing_scale_is_not():
    warm_up = "".join(
        megatron_line(n, None, skipped=1, scale=2.0 ** (32 - n)) for n in range(1, 17)
    )
    assert event_steps(warm_up + megatron_line(17, scale=32768.0)) == []
    collapse = "".join(megatron_line(n, scale=2.0 ** (32 - n)) for n in range(17, 33))
    assert event_steps(warm_up + collapse) == [("loss-scale", 29)]


def test_a_loss_that_stays_far_above_its_level_has_diverged():
    healthy = noisy_losses(300)
    run = run_of(megatron_log(healthy + [7 + loss / 100 for loss in healthy[:60]]))
    assert (run.diverged, run.findings.divergence.step) == (True, 301)
    assert not run_of(megatron_log([*healthy[:295], 7.5, 5.0, 3.7, 3.1, 2.8])).diverged


def test_losses_under_other_names_diverge_too():
    broken = FALLING[:40] + [math.nan] * 60
    assert run_of(log_of(box_loss=broken, cls_loss=broken)).diverged


@pytest.mark.parametrize(
    ("healthy", "too_low", "high"),
    [
        pytest.param([2.0] * 60, 2.9, 3.1, id="half of its level"),
        pytest.param([10.0] * 10 + [2.0] * 50, 3.9, 4.1, id="a quarter of its descent"),
        pytest.param([1.7, 2.0, 2.3] * 20, 4.3, 4.5, id="four times its noise"),
    ],
)
def test_the_least_rise_that_is_a_divergence(healthy, too_low, high):
    verdicts = [run_of(megatron_log(healthy + [last] * 30)).diverged for last in (too_low, high)]
    assert verdicts == [False, True]


def test_a_loss_that_is_coming_back_has_not_diverged():
    assert not run_of(megatron_log([2.0] * 60 + [9 - n / 6 for n in range(30)])).diverged

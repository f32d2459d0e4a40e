"""Which rises of a curve are spikes. Each threshold is tried from both sides."""

import numpy as np
import pytest

from support.curves import raw, smoothed, spikes, with_rises
from trainwatch.core.analysis.health.spike_onsets import find_onsets
from trainwatch.core.analysis.health.spikes import GRAD_NORM, LOSS

pytestmark = pytest.mark.filterwarnings("error")


def zigzag(amplitude, count=300):
    """A level of 2, with the same noise at every point. Its deviation is 1.76 amplitudes."""
    return 2 + amplitude * (-1.0) ** np.arange(count)


def wave(amplitude):
    """A smooth curve that wanders about 2. Its spread is 0.7 amplitudes."""
    return 2 + amplitude * np.sin(np.arange(300) * 2 * np.pi / 24)


def is_spike(history, rise, sensitivity=LOSS):
    """Whether a next point, so far above the last few, begins a spike."""
    values = np.append(history, np.median(history[-7:]) + rise)
    return bool(find_onsets(values, len(history), sensitivity))


def after_jumps(height, *distances):
    """A calm curve with a jump at each of these distances from its end."""
    values = zigzag(0.001, 2600)
    values[[-distance for distance in distances]] += height
    return values


@pytest.mark.parametrize(
    ("history", "too_small", "enough"),
    [
        pytest.param(zigzag(0.01), 0.095, 0.105, id="5.5 deviations"),
        pytest.param(zigzag(0.01, 12), 0.115, 0.127, id="a quarter more after only 12 points"),
        pytest.param(zigzag(0), 0.0038, 0.0042, id="0.2% of the level"),
        pytest.param(wave(0.01), 0.048, 0.052, id="7 spreads for a rise under 15%"),
        pytest.param(wave(0.052), 0.245, 0.27, id="also for one of 12%"),
        pytest.param(wave(0.08), 0.35, 0.375, id="6.5 spreads for a larger rise"),
        pytest.param(wave(0.15), 0.51, 0.55, id="or 25% of the level"),
        pytest.param(wave(0.2) + zigzag(0.025) - 2, 0.63, 0.69, id="if that is 15 deviations"),
        pytest.param(wave(0.6), 0.79, 0.87, id="but always 4.4 times the drift"),
    ],
)
def test_the_least_rise_of_a_loss_that_is_a_spike(history, too_small, enough):
    assert (is_spike(history, too_small), is_spike(history, enough)) == (False, True)


@pytest.mark.parametrize(
    ("history", "too_small", "enough"),
    [
        pytest.param(zigzag(0.5), 13, 14.3, id="15 deviations"),
        pytest.param(zigzag(0.01), 5.7, 6.3, id="three times the level"),
    ],
)
def test_the_least_rise_of_a_gradient_norm_that_is_a_spike(history, too_small, enough):
    verdicts = [is_spike(history, rise, GRAD_NORM) for rise in (too_small, enough)]
    assert verdicts == [False, True]


def test_no_point_is_judged_before_there_are_twelve():
    assert (is_spike(zigzag(0.01, 11), 5), is_spike(zigzag(0.01, 12), 5)) == (False, True)


@pytest.mark.parametrize(
    ("history", "expected"),
    [
        (after_jumps(0.7, 150, 250, 350, 480), False),
        (after_jumps(0.7, 150, 250, 350), True),
        (after_jumps(0.7, 150, 250, 350, 520), True),
        (after_jumps(0.63, 150, 250, 350, 480), True),
    ],
)
def test_four_jumps_of_two_thirds_within_500_points_make_any_rise_routine(history, expected):
    assert is_spike(history, 1.0) == expected


@pytest.mark.parametrize(("height", "expected"), [(2.6, False), (2.4, True)])
def test_for_a_gradient_norm_jumps_of_a_quarter_do(height, expected):
    assert is_spike(after_jumps(height, 150, 250, 350, 480), 10, GRAD_NORM) == expected


@pytest.mark.parametrize(
    ("history", "expected"),
    [
        (after_jumps(0.17, 600, 1200, 1950), False),
        (after_jumps(0.17, 600, 1200), True),
        (after_jumps(0.17, 600, 1200, 2050), True),
        (after_jumps(0.15, 600, 1200, 1950), True),
    ],
)
def test_three_jumps_of_four_fifths_within_2000_points_hide_a_modest_rise(history, expected):
    assert is_spike(history, 0.2) == expected


def test_jumps_from_a_higher_level_count_for_less():
    history = after_jumps(1.0, 210, 280, 350, 420)
    assert not is_spike(history, 1.0)
    history[:-150] += 2
    assert is_spike(history, 1.0)


def test_hard_batches_in_a_smoothed_loss_are_seldom_spikes():
    reported = sum(len(spikes(smoothed(5000, seed))) for seed in range(10))
    assert reported / 50_000 < 0.3 / 1000


def test_a_slight_rise_is_a_spike_on_a_curve_that_never_strays():
    assert spikes(with_rises(raw(1000), 800, 0.12)) == [800]


def test_a_slight_rise_is_no_news_after_three_like_it():
    values = raw(2500, noise=0.005)
    values[300::300] += 0.15
    assert spikes(values) == [300, 600, 900]


def test_a_run_that_blows_up_now_and_then_is_reported_every_time():
    values = raw(2500)
    values[300::300] += 2.9
    assert spikes(values) == list(range(300, 2500, 300))


def test_a_spike_is_found_soon_after_another_and_after_a_drop():
    twice = with_rises(with_rises(raw(600), 400, *2.9 * np.exp(-np.arange(40) / 6)), 460, 2.0)
    assert spikes(twice) == [400, 460]
    assert spikes(with_rises(raw(600) - (np.arange(600) >= 400), 440, 1.0)) == [440]


def test_the_way_back_from_a_dip_hides_no_spike():
    values = raw(1000)
    values[50::100] -= 1
    assert spikes(with_rises(values, 920, 1.0)) == [920]


def test_jumps_become_routine_on_a_loss_of_zero():
    values = np.zeros(3000)
    values[100::100] = 0.01
    assert spikes(values) == [100, 200, 300, 400]


def test_a_gradient_norm_needs_a_far_higher_rise():
    assert spikes(with_rises(with_rises(raw(900), 300, 3), 600, 900), sensitivity=GRAD_NORM) == [
        600
    ]

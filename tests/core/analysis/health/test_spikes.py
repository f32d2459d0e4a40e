from dataclasses import replace

import numpy as np
import pytest

from trainwatch.core.analysis.health.spikes import GRAD_NORM, LOSS, spike_events
from trainwatch.core.runs.history import History
from trainwatch.core.runs.series import Series

pytestmark = pytest.mark.filterwarnings("error")
SEEDS = range(4)


def series_of(values):
    return Series("loss", np.arange(len(values), dtype=float), np.asarray(values, float))


def spikes(values, epochs=None, sensitivity=LOSS):
    events = spike_events(series_of(values), sensitivity, epochs=epochs)
    return [int(event.step) for event in events]


def raw(count, seed=0, noise=0.01):
    return (
        2 + 8 / np.sqrt(np.arange(count) + 1) + np.random.default_rng(seed).normal(0, noise, count)
    )


def smoothed(count, seed=0):
    """A moving average of batches, of which one in fifty is hard."""
    dice = np.random.default_rng(seed)
    batches = dice.normal(0, 0.08, count) + dice.uniform(0, 0.7, count) * (
        dice.random(count) < 0.02
    )
    return raw(count, noise=0) + np.convolve(batches, 0.1 * 0.9 ** np.arange(100))[:count]


def running_mean(length, seed=0, count=8):
    """Every other epoch begins with a hard batch."""
    batches = np.random.default_rng(seed).normal(2, 0.3, (count, length))
    batches[1::2, 0] = 2.8
    return (batches.cumsum(axis=1) / np.arange(1, length + 1)).ravel()


def epochs_of(values, length):
    return series_of(np.arange(len(values)) // length)


def raised(values, at, *rises):
    values = values.copy()
    values[at : at + len(rises)] += rises
    return values


def test_hard_batches_in_a_smoothed_loss_are_seldom_spikes():
    reported = sum(len(spikes(smoothed(5000, seed))) for seed in range(10))
    assert reported / 50_000 < 0.3 / 1000


@pytest.mark.parametrize("curve", [raw, smoothed])
@pytest.mark.parametrize(
    "rises", [[3.0], 2.9 * np.exp(-np.arange(40) / 9), [0.3, 1, 2, 2.9, 2, 1], [0.5] * 5]
)
def test_a_real_spike_is_one_event(curve, rises):
    (at,) = spikes(raised(curve(1500), 1200, *rises))
    assert at in (1200, 1201)


def test_a_slight_rise_is_a_spike_on_a_curve_that_never_strays():
    assert spikes(raised(raw(1000), 800, 0.12)) == [800]


def test_a_slight_rise_is_no_news_after_three_like_it():
    values = raw(2500, noise=0.005)
    values[300::300] += 0.15
    assert spikes(values) == [300, 600, 900]


def test_a_run_that_blows_up_now_and_then_is_reported_every_time():
    values = raw(2500)
    values[300::300] += 2.9
    assert spikes(values) == list(range(300, 2500, 300))


def test_a_spike_is_found_soon_after_another_and_after_a_drop():
    twice = raised(raised(raw(600), 400, *2.9 * np.exp(-np.arange(40) / 6)), 460, 2.0)
    assert spikes(twice) == [400, 460]
    assert spikes(raised(raw(600) - (np.arange(600) >= 400), 440, 1.0)) == [440]


def test_the_way_back_from_a_dip_hides_no_spike():
    values = raw(1000)
    values[50::100] -= 1
    assert spikes(raised(values, 920, 1.0)) == [920]


def test_jumps_become_routine_on_a_loss_of_zero():
    values = np.zeros(3000)
    values[100::100] = 0.01
    assert spikes(values) == [100, 200, 300, 400]


def test_a_gradient_norm_needs_a_far_higher_rise():
    assert spikes(raised(raised(raw(900), 300, 3), 600, 900), sensitivity=GRAD_NORM) == [600]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("length", "unsure"), [(60, {60}), (400, set())])
def test_the_reset_of_a_running_mean_is_no_spike(length, unsure, seed):
    """One short epoch does not always show that the curve is a running mean."""
    values = running_mean(length, seed)
    assert spikes(values)
    assert set(spikes(values, epochs_of(values, length))) <= unsure


def test_epochs_may_be_fractions_or_stated_once_each():
    values = running_mean(400)
    starts = np.arange(0.0, len(values), 400)
    assert spikes(values, series_of(np.arange(len(values)) / 400)) == []
    assert spikes(values, Series("epoch", starts, starts / 400)) == []


@pytest.mark.parametrize(("at", "rise"), [(1600, 5.0), (1650, 0.8), (1900, 0.6)])
def test_a_running_mean_can_still_spike(at, rise):
    values = raised(running_mean(400), at, rise)
    assert spikes(values, epochs_of(values, 400)) == [at]


@pytest.mark.parametrize("curve", [raw, smoothed])
@pytest.mark.parametrize("at", [400, 1200])
def test_other_curves_can_spike_at_the_start_of_an_epoch(curve, at):
    values = raised(curve(1500), at, 1.0)
    assert spikes(values, epochs_of(values, 400)) == [at]


@pytest.mark.parametrize(
    "epochs", [[], [np.nan] * 600, [np.inf] * 600, range(600), range(600, 0, -1), [0, 1, 2] * 200]
)
def test_epochs_that_make_no_sense_change_nothing(epochs):
    assert spikes(raised(raw(600), 500, 1.0), series_of(epochs)) == [500]


def test_an_infinite_loss_in_an_earlier_epoch_hides_no_spike():
    values = raised(raised(raw(900), 100, np.inf), 600, 1.0)
    assert spikes(values, epochs_of(values, 300)) == [600]


@pytest.mark.parametrize("lag", [0, 100])
def test_a_growing_curve_has_the_events_of_one_read_at_once(lag):
    values = raised(raised(running_mean(150, count=5), 400, 0.4), 600, 5.0)
    growing = History()
    for count in range(1, len(values) + 1):
        losses = series_of(values[:count])
        epochs = epochs_of(values[: max(0, count - lag)], 150)
        events = spike_events(replace(losses, history=growing), LOSS, epochs=epochs)
        if count % 10 == 0:
            assert events == spike_events(losses, LOSS, epochs=epochs)
    assert [event.step for event in events] == [400, 600]

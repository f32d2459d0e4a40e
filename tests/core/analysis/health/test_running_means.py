"""The jump of a running mean at a new epoch, which is no spike."""

import numpy as np
import pytest

from support.curves import epochs_of, raw, running_mean, series_of, smoothed, spikes, with_rises
from trainwatch.core.runs.series import Series

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("seed", range(4))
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
    values = with_rises(running_mean(400), at, rise)
    assert spikes(values, epochs_of(values, 400)) == [at]


@pytest.mark.parametrize("curve", [raw, smoothed])
@pytest.mark.parametrize("at", [400, 1200])
def test_other_curves_can_spike_at_the_start_of_an_epoch(curve, at):
    values = with_rises(curve(1500), at, 1.0)
    assert spikes(values, epochs_of(values, 400)) == [at]


@pytest.mark.parametrize(
    "epochs", [[], [np.nan] * 600, [np.inf] * 600, range(600), range(600, 0, -1), [0, 1, 2] * 200]
)
def test_epochs_that_make_no_sense_change_nothing(epochs):
    assert spikes(with_rises(raw(600), 500, 1.0), series_of(epochs)) == [500]


def test_an_infinite_loss_in_an_earlier_epoch_hides_no_spike():
    values = with_rises(with_rises(raw(900), 100, np.inf), 600, 1.0)
    assert spikes(values, epochs_of(values, 300)) == [600]

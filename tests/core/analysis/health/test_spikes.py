"""One event for each spike, whether a curve is read at once or as it grows."""

from dataclasses import replace

import numpy as np
import pytest

from support.curves import epochs_of, raw, running_mean, series_of, smoothed, spikes, with_rises
from trainwatch.core.analysis.health.spikes import LOSS, spike_events
from trainwatch.core.runs.history import History

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("curve", [raw, smoothed])
@pytest.mark.parametrize(
    "rises", [[3.0], 2.9 * np.exp(-np.arange(40) / 9), [0.3, 1, 2, 2.9, 2, 1], [0.5] * 5]
)
def test_a_real_spike_is_one_event(curve, rises):
    (at,) = spikes(with_rises(curve(1500), 1200, *rises))
    assert at in (1200, 1201)


@pytest.mark.parametrize(
    ("noise", "rises", "outcome"),
    [
        (0, [2, 0.11, 0.09], "recovered in 2 steps"),
        (0.05, [2, 0.25, 0.2], "recovered in 2 steps"),
        (0, [2] * 100, "recovered in 100 steps"),
        (0, [2] * 200, "not recovered"),
    ],
)
def test_a_spike_ends_within_a_twentieth_of_its_rise_or_three_deviations(noise, rises, outcome):
    values = 2 + noise * (-1.0) ** np.arange(400)
    values[200 : 200 + len(rises)] = np.add(2, rises)
    (event,) = spike_events(series_of(values), LOSS)
    assert (event.step, event.text.partition("; ")[2]) == (200, outcome)


@pytest.mark.parametrize(("second", "expected"), [(260, [200]), (268, [200, 268])])
def test_a_rise_that_lasts_64_points_is_a_level_for_new_spikes(second, expected):
    assert spikes(with_rises(2.0 + (np.arange(400) >= 200), second, 3)) == expected


@pytest.mark.parametrize("lag", [0, 100])
def test_a_growing_curve_has_the_events_of_one_read_at_once(lag):
    values = with_rises(with_rises(running_mean(150, count=5), 400, 0.4), 600, 5.0)
    growing = History()
    for count in range(1, len(values) + 1):
        losses = series_of(values[:count])
        epochs = epochs_of(values[: max(0, count - lag)], 150)
        events = spike_events(replace(losses, history=growing), LOSS, epochs=epochs)
        if count % 10 == 0:
            assert events == spike_events(losses, LOSS, epochs=epochs)
    assert [event.step for event in events] == [400, 600]

"""Made-up loss curves, for tests of the spike detector."""

import numpy as np

from trainwatch.core.analysis.health.spikes import LOSS, spike_events
from trainwatch.core.runs.series import Series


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
    rng = np.random.default_rng(seed)
    batches = rng.normal(0, 0.08, count) + rng.uniform(0, 0.7, count) * (rng.random(count) < 0.02)
    return raw(count, noise=0) + np.convolve(batches, 0.1 * 0.9 ** np.arange(100))[:count]


def running_mean(length, seed=0, count=8):
    """Every other epoch begins with a hard batch."""
    batches = np.random.default_rng(seed).normal(2, 0.3, (count, length))
    batches[1::2, 0] = 2.8
    return (batches.cumsum(axis=1) / np.arange(1, length + 1)).ravel()


def epochs_of(values, length):
    return series_of(np.arange(len(values)) // length)


def with_rises(values, at, *rises):
    values = values.copy()
    values[at : at + len(rises)] += rises
    return values

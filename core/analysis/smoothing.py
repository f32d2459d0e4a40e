"""Smooths noisy series, which would otherwise be drawn as a solid band."""

from __future__ import annotations

import numpy as np

from trainwatch.core.runs.reduction import LARGEST, Buckets
from trainwatch.core.runs.series import Series
from trainwatch.parsers.columns import Floats

#: A shorter series is not smoothed by default.
_MIN_POINTS = 40
#: Roughness is measured on about this many points.
_SAMPLE_POINTS = 512
#: The first twentieth of a loss is its steep fall, which is left out of the curve's range.
_WARMUP_DIVISOR = 20
#: A curve that is rougher than this gets the light weight.
_NOISY_ROUGHNESS = 0.03
_LIGHT_WEIGHT = 0.6
#: A curve that is at least this rough and this long gets the heavy weight.
_VERY_NOISY_ROUGHNESS = 0.08
_MIN_POINTS_FOR_HEAVY_WEIGHT = 128
_HEAVY_WEIGHT = 0.9


def moving_average(buckets: Buckets, weight: float, history: Floats) -> Floats:
    """Returns TensorBoard's debiased exponential moving average of the buckets' means.

    A bucket of n points counts as n equal points. `history` holds the values before the first
    bucket, so that zooming in does not change the curve.
    """
    if not weight:
        return buckets.means
    history = history[np.isfinite(history)].clip(-LARGEST, LARGEST)
    decays = weight ** np.arange(len(history), dtype=np.float64)[::-1]
    running, mass = float((1 - weight) * decays @ history), 1 - weight ** len(history)
    result = []
    for mean, count in zip(buckets.means.tolist(), buckets.counts.tolist(), strict=True):
        if count:
            decay = weight**count
            running, mass = running * decay + mean * (1 - decay), mass * decay + (1 - decay)
        result.append(running / mass if count else mean)
    return np.array(result)


def default_smoothing_weight(series: Series) -> float:
    """Returns the default smoothing weight: 0 for a clean curve, and more for a noisy one."""
    if len(series) < _MIN_POINTS:
        return 0
    # Only a power of two of points is looked at. So the weight changes only when the series has
    # doubled, and a live chart does not flip between weights.
    count = 1 << (len(series).bit_length() - 1)
    roughness = _roughness(series.true_values[:count])
    if not roughness > _NOISY_ROUGHNESS:  # a constant series has a roughness of NaN
        return 0
    if count < _MIN_POINTS_FOR_HEAVY_WEIGHT or roughness < _VERY_NOISY_ROUGHNESS:
        return _LIGHT_WEIGHT
    return _HEAVY_WEIGHT


def _roughness(values: Floats) -> float:
    """Returns the median second difference of the latest values, over the range of all."""
    sample = values[len(values) // _WARMUP_DIVISOR :: max(1, len(values) // _SAMPLE_POINTS)]
    with np.errstate(all="ignore"):
        noise = np.abs(np.diff(values[-_SAMPLE_POINTS:], 2))
        sample, noise = sample[np.isfinite(sample)], noise[np.isfinite(noise)]
        if not len(sample) or not len(noise):
            return 0
        return float(np.median(noise) / (sample.max() - sample.min()))

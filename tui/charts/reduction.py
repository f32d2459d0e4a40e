"""Reduces a series of any length to a few hundred buckets, without losing its extremes."""

from __future__ import annotations

from collections import OrderedDict
from typing import NamedTuple

import numpy as np

from trainwatch.core.runs.series import Series
from trainwatch.core.runs.table import OPEN_ROWS
from trainwatch.parsers.columns import Floats, Ints
from trainwatch.tui.charts.scales import LARGEST

_BLOCK = 64
#: Over this many points in view, buckets are made from ready summaries of blocks.
_MANY_POINTS = 50_000
_MAX_SUMMARISED_SERIES = 256


class Buckets(NamedTuple):
    """Of the finite values in each bucket. One that has none holds NaN."""

    means: Floats
    lows: Floats
    highs: Floats
    counts: Floats
    #: The index of each bucket's first point, and after them the end of the last.
    edges: Ints


def _summarise(values: Floats, starts: Ints) -> Floats:
    """Rows of sums, counts, minima and maxima."""
    finite = np.isfinite(values)
    values = np.where(finite, values.clip(-LARGEST, LARGEST), np.nan)
    with np.errstate(over="ignore", invalid="ignore"):
        sums = np.add.reduceat(np.where(finite, values, 0), starts)
    counts = np.add.reduceat(finite.astype(np.float64), starts)
    return np.stack(
        (sums, counts, np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts))
    )


_summaries: OrderedDict[tuple[object, str], Floats] = OrderedDict()


def _block_summaries(series: Series) -> Floats:
    """Only blocks that have settled since the last call are summarised."""
    key, settled = (series.lineage, series.name), max(0, len(series) - OPEN_ROWS) // _BLOCK
    known = _summaries.pop(key, np.empty((4, 0)))
    if settled > known.shape[1]:
        values = series.honest_values[known.shape[1] * _BLOCK : settled * _BLOCK]
        known = np.concatenate(
            (known, _summarise(values, np.arange(0, len(values), _BLOCK))), axis=1
        )
    _summaries[key] = known
    while len(_summaries) > _MAX_SUMMARISED_SERIES:
        _summaries.popitem(last=False)
    return known[:, :settled]


def reduce(series: Series, edges: Ints) -> Buckets:
    """`edges` are rising indices. Buckets without points are left out."""
    edges = np.unique(edges)
    if len(edges) < 2:
        nothing = np.empty(0)
        return Buckets(nothing, nothing, nothing, nothing, np.zeros(1, np.int64))
    if edges[-1] - edges[0] > _MANY_POINTS and np.diff(edges).max() > 2 * _BLOCK:
        edges, (sums, counts, lows, highs) = _from_blocks(series, edges)
    else:
        values = series.honest_values[edges[0] : edges[-1]]
        sums, counts, lows, highs = _summarise(values, edges[:-1] - edges[0])
    with np.errstate(all="ignore"):
        return Buckets((sums / counts).clip(lows, highs), lows, highs, counts, edges)


def _from_blocks(series: Series, edges: Ints) -> tuple[Ints, Floats]:
    """Wide buckets move to whole blocks. The points before and after them are read one by one."""
    blocks = _block_summaries(series)
    wide_from = int(edges[np.argmax(np.diff(edges) > 2 * _BLOCK)])
    first, last = wide_from // _BLOCK + 1, min(int(edges[-1] - 1) // _BLOCK, blocks.shape[1])
    if first >= last:
        return edges, _summarise(series.honest_values[edges[0] : edges[-1]], edges[:-1] - edges[0])
    start, stop = first * _BLOCK, last * _BLOCK
    edges = np.unique(np.where((edges > start) & (edges < stop), edges // _BLOCK * _BLOCK, edges))
    before, after = edges[edges < start], np.unique(np.append(stop, edges[:-1][edges[:-1] > stop]))
    pieces = np.concatenate(
        (
            _summarise(series.honest_values[edges[0] : start], before - edges[0]),
            blocks[:, first:last],
            _summarise(series.honest_values[stop : edges[-1]], after - stop),
        ),
        axis=1,
    )
    starts = np.concatenate((before, np.arange(start, stop, _BLOCK), after)).searchsorted(
        edges[:-1]
    )
    with np.errstate(over="ignore", invalid="ignore"):
        totals = np.add.reduceat(pieces[:2], starts, axis=1)
    return edges, np.vstack(
        (totals, np.fmin.reduceat(pieces[2], starts), np.fmax.reduceat(pieces[3], starts))
    )


def smoothed(buckets: Buckets, weight: float, history: Floats) -> Floats:
    """TensorBoard's debiased exponential average. A bucket counts as that many equal points.

    `history` holds the values before the first bucket, so that zooming does not change the curve.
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


def sensible_weight(series: Series) -> float:
    """Enough smoothing to keep noise from becoming a band, and none for a clean curve."""
    if len(series) < 40:
        return 0
    # Judged anew only when the series has doubled, so that the curve holds still.
    count = 1 << (len(series).bit_length() - 1)
    with np.errstate(all="ignore"):
        values = series.honest_values[:count]
        sample = values[count // 20 :: max(1, count // 512)]
        sample, noise = sample[np.isfinite(sample)], np.abs(np.diff(values[-512:], 2))
        if not len(sample) or not np.isfinite(noise).any():
            return 0
        roughness = np.median(noise[np.isfinite(noise)]) / (sample.max() - sample.min())
    if not roughness > 0.03:
        return 0
    return 0.6 if count < 128 or roughness < 0.08 else 0.9

"""Reduces a series of any length to a few hundred buckets, without losing its extremes.

A chart is redrawn for each new point. So that this does not read millions of points each time, a
long series keeps a summary of each block of its settled points, and wide buckets use those.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from trainwatch.core.runs.series import Series
from trainwatch.parsers.columns import Floats, Ints

#: Values are clipped to this, so that their sums and differences stay finite.
LARGEST = 1e300
#: The number of points in a block.
_BLOCK = 64
#: With more points than this in view, buckets are made from the summaries of blocks.
_MANY_POINTS = 50_000
#: That is done only if some bucket has more points than this.
_WIDE_BUCKET = 2 * _BLOCK


class Buckets(NamedTuple):
    """Statistics of the finite values in each bucket. They are NaN for a bucket that has none."""

    means: Floats
    lows: Floats
    highs: Floats
    counts: Floats
    #: The index of each bucket's first point, followed by the end of the last bucket.
    edges: Ints


def _summarise(values: Floats, starts: Ints) -> Floats:
    """Returns four rows: the sum, count, minimum and maximum of each bucket's finite values."""
    finite = np.isfinite(values)
    values = np.where(finite, values.clip(-LARGEST, LARGEST), np.nan)
    with np.errstate(over="ignore", invalid="ignore"):
        sums = np.add.reduceat(np.where(finite, values, 0), starts)
    counts = np.add.reduceat(finite.astype(np.float64), starts)
    return np.stack(
        (sums, counts, np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts))
    )


def _block_summaries(series: Series) -> Floats:
    """Returns the summaries of the settled blocks, and computes only those that are new."""
    cache = series.cached("block summaries", lambda: [np.empty((4, 0))])
    known, settled = cache[0], series.settled // _BLOCK
    if settled > known.shape[1]:
        values = series.true_values[known.shape[1] * _BLOCK : settled * _BLOCK]
        known = np.concatenate(
            (known, _summarise(values, np.arange(0, len(values), _BLOCK))), axis=1
        )
    cache[0] = known
    return known[:, :settled]


def reduce(series: Series, edges: Ints) -> Buckets:
    """Summarises the points between the indices in `edges`. Empty buckets are left out."""
    edges = np.unique(edges)
    if len(edges) < 2:
        nothing = np.empty(0)
        return Buckets(nothing, nothing, nothing, nothing, np.zeros(1, np.int64))
    if edges[-1] - edges[0] > _MANY_POINTS and np.diff(edges).max() > _WIDE_BUCKET:
        edges, (sums, counts, lows, highs) = _from_blocks(series, edges)
    else:
        values = series.true_values[edges[0] : edges[-1]]
        sums, counts, lows, highs = _summarise(values, edges[:-1] - edges[0])
    with np.errstate(all="ignore"):
        return Buckets((sums / counts).clip(lows, highs), lows, highs, counts, edges)


def _from_blocks(series: Series, edges: Ints) -> tuple[Ints, Floats]:
    """Returns edges that are moved to the borders of blocks, and the summaries of their buckets.

    The points before the first wide bucket and after the last settled block are read one by one.
    """
    blocks = _block_summaries(series)
    wide_from = int(edges[np.argmax(np.diff(edges) > _WIDE_BUCKET)])
    first, last = wide_from // _BLOCK + 1, min(int(edges[-1] - 1) // _BLOCK, blocks.shape[1])
    if first >= last:
        return edges, _summarise(series.true_values[edges[0] : edges[-1]], edges[:-1] - edges[0])
    start, stop = first * _BLOCK, last * _BLOCK
    edges = np.unique(np.where((edges > start) & (edges < stop), edges // _BLOCK * _BLOCK, edges))
    before, after = edges[edges < start], np.unique(np.append(stop, edges[:-1][edges[:-1] > stop]))
    pieces = np.concatenate(
        (
            _summarise(series.true_values[edges[0] : start], before - edges[0]),
            blocks[:, first:last],
            _summarise(series.true_values[stop : edges[-1]], after - stop),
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

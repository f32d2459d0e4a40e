"""Finds a loss that is not finite or stays far above its level, and a collapsed fp16 loss scale."""

from __future__ import annotations

import numpy as np

from trainwatch.core import wording
from trainwatch.core.analysis.health.events import MAX_EVENTS_OF_A_KIND, Event, Level, event_at
from trainwatch.core.runs.series import Series
from trainwatch.core.runs.series_set import SeriesSet
from trainwatch.parsers import metrics, names
from trainwatch.parsers.columns import Flags, Floats

#: The best level is found in an even sample of about this many points, so the cost stays the same
#: however long the run is.
_MAX_SAMPLES = 2000
#: A level is the median of a block of this many points.
_BLOCK = 5
#: The loss must stay high for the last fifth of the run's points, but for no more than this many.
_RECENT_PARTS = 5
_MAX_RECENT_POINTS = 24
#: To be far above its level, the loss must exceed it by each of three amounts: a share of the
#: level, a share of the descent from the start of the run, and a multiple of the noise.
_RISE_OVER_LEVEL = 0.5
_RISE_OVER_DESCENT = 0.25
_RISE_OVER_NOISE = 4
#: In that descent, the loss at the start of the run counts as at most this many times the level.
_HIGHEST_START = 20
#: The noise is the usual range of a block, in the best block and this many before it.
_NOISE_BLOCKS = 8
#: The loss is recovering if its rise in the later half of the recent points is under this share of
#: its rise in the earlier half.
_RECOVERING_SHARE = 0.75
#: An fp16 loss scale has collapsed if it falls to the first value from at least the second.
_COLLAPSED_SCALE = 8
_HEALTHY_SCALE = 512


def stretches(flags: Flags) -> list[tuple[int, int]]:
    """Returns the start and the stop of each of the latest unbroken stretches of true flags."""
    if not flags.any():
        return []
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))[-2 * MAX_EVENTS_OF_A_KIND :]
    return list(zip(edges[::2].tolist(), edges[1::2].tolist(), strict=True))


def nan_events(series: SeriesSet) -> list[Event]:
    events: list[Event] = []
    for name, label in ((names.LOSS, "loss"), (names.VAL_LOSS, "validation loss")):
        if losses := series.get(name):
            for start, stop in stretches(~np.isfinite(losses.true_values)):
                printed = losses.values[start]
                what = f"{label} is {printed}" if printed else f"{label} is NaN, printed as 0"
                events.append(_nan_event(losses, start, stop, what))
    if names.LOSS not in series:
        events += _nan_events_of_other_losses(series)
    return events + _missing_loss_events(series)


def _missing_loss_events(series: SeriesSet) -> list[Event]:
    """Megatron leaves a NaN loss out of its line, which still has the count of skipped steps."""
    skipped, losses = series.get(names.SKIPPED), series.get(names.LOSS)
    if not (skipped and losses and len(losses) < len(skipped)):
        return []
    is_missing = np.ones(len(skipped), bool)
    is_missing[np.searchsorted(skipped.steps, losses.steps).clip(max=len(skipped) - 1)] = False
    # The loss is also left out when fp16 has skipped every step, which is routine.
    is_missing &= (skipped.values == 0) & (skipped.steps > losses.steps[0])
    what = "loss is missing, which means NaN"
    return [_nan_event(skipped, start, stop, what) for start, stop in stretches(is_missing)]


def _nan_events_of_other_losses(series: SeriesSet) -> list[Event]:
    """Finds the NaN of a run whose losses have other names, such as `box_loss` and `cls_loss`.

    All of them must be NaN, because one alone can be when a batch lacks a class.
    """
    own = (
        name for name in series.names if metrics.main_word_is_loss(name) and metrics.is_result(name)
    )
    losses = [series[name] for name in own if metrics.split_of(name) == "train" and name in series]
    if not losses or any(np.isfinite(one.last) for one in losses):
        return []
    starts = [(one, stretches(~np.isfinite(one.values))[-1][0]) for one in losses]
    first, start = min(starts, key=lambda pair: pair[0].steps[pair[1]])
    what = f"{first.name if len(losses) == 1 else 'every loss'} is {first.last}"
    return [_nan_event(first, start, len(first), what)]


def _nan_event(series: Series, start: int, stop: int, what: str) -> Event:
    if stop == len(series):
        return event_at(series, start, "nan", what, Level.TROUBLE, ongoing=True)
    steps = wording.counted(series.steps[stop] - series.steps[start], "step")
    return event_at(series, start, "nan", f"{what}; recovered in {steps}", Level.NOTABLE)


def divergence(losses: Series) -> Event | None:
    """Returns an event if the loss has gone far above its best level and is not coming back."""
    values = losses.true_values
    recent_count = min(max(_BLOCK, len(values) // _RECENT_PARTS), _MAX_RECENT_POINTS)
    if len(values) < recent_count + _BLOCK:
        return None
    recent = values[-recent_count:]
    sample = values[: -recent_count : max(1, len(values) // _MAX_SAMPLES)]
    sample = sample[np.isfinite(sample)]
    if len(sample) < _BLOCK or not np.isfinite(recent).all():
        return None
    # Only a loss with a floor at zero has a level to be far above.
    if sample.min() <= 0 or recent.min() < (1 + _RISE_OVER_LEVEL) * sample.min():
        return None
    with np.errstate(all="ignore"):
        level, limit = _best_level_and_limit(sample)
        earlier, later = (float(np.median(half)) - level for half in np.array_split(recent, 2))
    if recent.min() <= limit or later < _RECOVERING_SHARE * earlier:
        return None
    onset = min(len(values) - int((values[::-1] <= limit).argmax()), len(values) - 1)
    rise = f"from {wording.number(level)} to {wording.number(losses.last)}"
    text = f"loss rose {rise} and stays there"
    return event_at(losses, onset, "divergence", text, Level.TROUBLE, ongoing=True)


def _best_level_and_limit(sample: Floats) -> tuple[float, float]:
    """Returns the lowest level that the loss has held, and the value that is far above it."""
    blocks = np.sort(sample[: len(sample) // _BLOCK * _BLOCK].reshape(-1, _BLOCK), axis=1)
    medians, ranges = blocks[:, _BLOCK // 2], blocks[:, -1] - blocks[:, 0]
    best = int(medians.argmin())
    level = float(medians[best])
    noise = float(np.median(ranges[max(0, best - _NOISE_BLOCKS) : best + 1]))
    descent = min(float(medians[0]), _HIGHEST_START * level) - level
    rise = max(_RISE_OVER_LEVEL * level, _RISE_OVER_DESCENT * descent, _RISE_OVER_NOISE * noise)
    return level, level + rise


def loss_scale_events(scales: Series) -> list[Event]:
    """fp16 halves its scale on each overflow. A healthy warm-up stops far above a collapse."""
    low = scales.values <= _COLLAPSED_SCALE
    events = []
    for start, stop in stretches(low):
        if start and (highest := np.fmax.reduce(scales.values[:start])) >= _HEALTHY_SCALE:
            text = f"loss scale fell from {wording.compact(highest)} to {scales.values[stop - 1]:g}"
            ongoing = stop == len(scales)
            level = Level.TROUBLE if ongoing else Level.NOTABLE
            events.append(event_at(scales, start, "loss-scale", text, level, ongoing=ongoing))
    return events

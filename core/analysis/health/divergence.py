"""A loss that is no number any more, or has gone far above its level and stayed there."""

from __future__ import annotations

import numpy as np

from trainwatch.core import wording
from trainwatch.core.analysis.health.events import MAX_EVENTS_OF_A_KIND, Event, Level, event_at
from trainwatch.core.runs.series import Series
from trainwatch.core.runs.series_set import SeriesSet
from trainwatch.parsers import metrics, names
from trainwatch.parsers.columns import Flags

_MAX_SAMPLES = 2000
_BLOCK = 5
_COLLAPSED_SCALE = 8


def stretches(flags: Flags) -> list[tuple[int, int]]:
    """The start and stop of each of the latest unbroken stretches of true flags."""
    if not flags.any():
        return []
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))[-2 * MAX_EVENTS_OF_A_KIND :]
    return list(zip(edges[::2].tolist(), edges[1::2].tolist(), strict=True))


def nan_events(series: SeriesSet) -> list[Event]:
    events: list[Event] = []
    for name, label in ((names.LOSS, "loss"), (names.VAL_LOSS, "validation loss")):
        if losses := series.get(name):
            for start, stop in stretches(~np.isfinite(losses.honest_values)):
                printed = losses.values[start]
                what = f"{label} is {printed}" if printed else f"{label} is NaN, printed as 0"
                events.append(_nan_event(losses, start, stop, what))
    if names.LOSS not in series:
        events += _when_all_losses_are_nan(series)
    skipped = series.get(names.SKIPPED)
    losses = series.get(names.LOSS)
    # Megatron leaves a NaN loss out. It also does when fp16 skipped every step, which is routine.
    if skipped and losses and len(losses) < len(skipped):
        lossless = np.ones(len(skipped), bool)
        lossless[np.searchsorted(skipped.steps, losses.steps).clip(max=len(skipped) - 1)] = False
        lossless &= (skipped.values == 0) & (skipped.steps > losses.steps[0])
        for start, stop in stretches(lossless):
            events.append(_nan_event(skipped, start, stop, "loss is missing, which means NaN"))
    return events


def _when_all_losses_are_nan(series: SeriesSet) -> list[Event]:
    """For a run whose losses have other names. One alone may be NaN when a batch lacks a class."""
    own = (name for name in series.names if metrics.is_loss(name) and metrics.is_result(name))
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
    """Judged on medians of an even sample, so the cost does not grow with the run."""
    values = losses.honest_values
    stay = min(max(_BLOCK, len(values) // 5), 24)
    sample = values[: len(values) - stay : max(1, len(values) // _MAX_SAMPLES)]
    sample = sample[np.isfinite(sample)]
    recent = values[-stay:]
    if len(values) < stay + _BLOCK or len(sample) < _BLOCK or not np.isfinite(recent).all():
        return None
    # Only a loss with a floor at zero has a level to be far above. Policy losses wander.
    if sample.min() <= 0 or recent.min() < 1.5 * sample.min():
        return None
    with np.errstate(all="ignore"):
        blocks = np.sort(sample[: len(sample) // _BLOCK * _BLOCK].reshape(-1, _BLOCK), axis=1)
        medians = blocks[:, _BLOCK // 2]
        best = int(medians.argmin())
        level = float(medians[best])
        spread = float(np.median((blocks[:, -1] - blocks[:, 0])[max(0, best - 8) : best + 1]))
        far = level + max(0.5 * level, 0.25 * (min(medians[0], 20 * level) - level), 4 * spread)
        earlier, later = (float(np.median(half)) - level for half in np.array_split(recent, 2))
    if recent.min() <= far or later < 0.75 * earlier:
        return None
    onset = len(values) - int((values[::-1] <= far).argmax())
    text = (
        f"loss rose from {wording.number(level)} to {wording.number(losses.last)} and stays there"
    )
    return event_at(
        losses, min(onset, len(values) - 1), "divergence", text, Level.TROUBLE, ongoing=True
    )


def loss_scale_events(scales: Series) -> list[Event]:
    """fp16 halves its scale on each overflow. Warm-up stops far above this; trouble does not."""
    low = scales.values <= _COLLAPSED_SCALE
    events = []
    for start, stop in stretches(low):
        if start and (highest := np.fmax.reduce(scales.values[:start])) >= 64 * _COLLAPSED_SCALE:
            text = f"loss scale fell from {wording.compact(highest)} to {scales.values[stop - 1]:g}"
            ongoing = stop == len(scales)
            level = Level.TROUBLE if ongoing else Level.NOTABLE
            events.append(event_at(scales, start, "loss-scale", text, level, ongoing=ongoing))
    return events

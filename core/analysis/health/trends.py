"""Slow developments: lost speed, growing memory, and validation that no longer improves."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from trainwatch.core import wording
from trainwatch.core.analysis.health.events import MAX_EVENTS_OF_A_KIND, Event, Level, event_at
from trainwatch.core.runs.series import Series
from trainwatch.core.runs.timeline import Timeline
from trainwatch.parsers import names
from trainwatch.parsers.columns import Floats

#: Speed is judged by the medians of blocks of this many points.
_BLOCK = 9
#: The usual speed is the mean of the earlier blocks. These two bound how many are used.
_MIN_BASELINE_BLOCKS = 2
_MAX_BASELINE_BLOCKS = 200
#: A slowdown begins under the first share of the usual speed, and ends at the second.
_SLOW = 0.75
_BACK_TO_SPEED = 0.85
#: It must last this many blocks, and also this many seconds, because a run that logs often fills
#: three blocks during one hiccup.
_LASTING_BLOCKS = 3
_LASTING_SECONDS = 60

#: A launch's memory is cut into this many parts. The first is left out as the warm-up.
_MEMORY_PARTS = 6
#: A part needs at least the first number of points, and is thinned out to about the second.
_MIN_POINTS_OF_A_PART = 3
_SAMPLES_OF_A_PART = 50
#: Memory must grow by the first share from each part to the next, and by the second in all.
_MIN_GROWTH_OF_A_PART = 0.015
_MIN_GROWTH = 0.1
#: The growth is levelling off if its last rise is at most this share of the mean rise.
_LEVELLING_OFF = 0.5

#: A run overfits if this many last validations are worse than the best by over this share.
_OVERFITTING_VALIDATIONS = 3
_OVERFITTING_SHARE = 0.02
#: Its training loss must have fallen under this share since the best validation.
_FALLEN_SHARE = 0.98
#: The first and the last quarter of the losses since then are compared, up to this many points.
_MAX_COMPARED_LOSSES = 50
#: A plateau is at least 5 validations without improvement, and at least a tenth of all validations.
_PLATEAU_VALIDATIONS = 5
_PLATEAU_PARTS = 10


def slowdown_events(speed: Series, timeline: Timeline) -> list[Event]:
    return speed.cached("slowdowns", _SlowdownFinder).events(speed, timeline)


class _SlowdownFinder:
    """Finds the slowdowns of one series as it grows. A settled block's median is computed once."""

    def __init__(self) -> None:
        self._settled_blocks = 0
        self._medians: Floats = np.empty(0)
        self._blocks_seen = -1
        self._events: list[Event] = []

    def events(self, speed: Series, timeline: Timeline) -> list[Event]:
        blocks = len(speed) // _BLOCK
        if blocks == self._blocks_seen:
            return self._events
        settled = min(self._settled_blocks, blocks)
        fresh = speed.values[settled * _BLOCK : blocks * _BLOCK].reshape(-1, _BLOCK)
        fresh = np.sort(fresh, axis=1)[:, _BLOCK // 2]
        self._medians = np.concatenate((self._medians[:settled], fresh))
        self._settled_blocks, self._blocks_seen = speed.settled // _BLOCK, blocks
        with np.errstate(all="ignore"):
            self._events = self._find(speed, timeline)
        return self._events

    def _find(self, speed: Series, timeline: Timeline) -> list[Event]:
        rates = 1 / self._medians if speed.name == names.STEP_TIME else self._medians
        if len(rates) < _MIN_BASELINE_BLOCKS + _LASTING_BLOCKS:
            return []
        sums = np.concatenate(([0], np.cumsum(np.where(np.isfinite(rates), rates, 0))))
        stops = np.arange(len(rates))
        starts = np.maximum(0, stops - _MAX_BASELINE_BLOCKS)
        usual = (sums[stops] - sums[starts]) / (stops - starts)
        windows = np.lib.stride_tricks.sliding_window_view(rates, _LASTING_BLOCKS)
        slow = windows.max(axis=1) < _SLOW * usual[: len(windows)]
        spans: list[tuple[int, int]] = []
        stop, pace = _MIN_BASELINE_BLOCKS, timeline.seconds_per_step
        for start in np.flatnonzero(slow).tolist():
            if start < stop:
                continue
            is_back = rates[start:] >= _BACK_TO_SPEED * usual[start]
            stop = start + int(is_back.argmax()) if is_back.any() else len(rates)
            if pace is None or _steps_between(speed, start, stop) * pace >= _LASTING_SECONDS:
                spans.append((start, stop))
        return [
            _slowdown_event(speed, rates, usual[start], start, stop)
            for start, stop in spans[-MAX_EVENTS_OF_A_KIND:]
        ]


def _steps_between(speed: Series, start_block: int, stop_block: int) -> float:
    return float(speed.steps[stop_block * _BLOCK - 1] - speed.steps[start_block * _BLOCK])


def _slowdown_event(speed: Series, rates: Floats, usual: float, start: int, stop: int) -> Event:
    """`rates` has the speed of each block, and `start` and `stop` count blocks."""
    ongoing = stop == len(rates)
    share = 1 - np.median(rates[start:stop]) / usual
    steps = wording.counted(_steps_between(speed, start, stop), "step")
    text = f"{share:.0%} slower than usual {'since here' if ongoing else f'for {steps}'}"
    return event_at(speed, start * _BLOCK, "slowdown", text, Level.NOTABLE, ongoing=ongoing)


def memory_growth(memory: Series, first_step: float) -> Event | None:
    """Finds a leak, which grows through the whole launch. An allocator's warm-up levels off."""
    start = int(np.searchsorted(memory.steps, first_step))
    part = (len(memory) - start) // _MEMORY_PARTS
    if part < _MIN_POINTS_OF_A_PART:
        return None
    stride = max(1, part // _SAMPLES_OF_A_PART)
    edges = [len(memory) - part * count for count in reversed(range(_MEMORY_PARTS))]
    with np.errstate(all="ignore"):
        levels = [np.median(memory.values[a:b:stride]) for a, b in pairwise(edges)]
        rises = np.diff(levels) / levels[0]
    is_steady = rises.min() > _MIN_GROWTH_OF_A_PART and rises[-1] > _LEVELLING_OFF * rises.mean()
    if not (is_steady and _MIN_GROWTH < rises.sum() < np.inf):
        return None
    first, last = (wording.memory(float(level)) for level in (levels[0], levels[-1]))
    text = f"memory keeps growing, from {first} to {last}"
    return event_at(memory, edges[0], "memory-growth", text, Level.NOTABLE, ongoing=True)


def validation_trend(scores: Series, losses: Series | None, *, lowest: bool) -> Event | None:
    """Returns an event of overfitting or of a plateau, at the best validation."""
    best = scores.extreme(lowest=lowest)
    if best is None or not np.isfinite(scores.last):
        return None
    since = len(scores) - 1 - best
    with np.errstate(all="ignore"):
        worse = (scores.values[best:] - scores.values[best]) / abs(scores.values[best])
    worse = worse if lowest else -worse
    is_worsening = _keeps_worsening(worse[1:]) and not scores.crosses_zero
    if is_worsening and losses and _has_fallen(losses, float(scores.steps[best])):
        text = f"{scores.name} is {worse[-1]:.0%} worse than here, while training loss falls"
        return event_at(scores, best, "overfitting", text, Level.NOTABLE, ongoing=True)
    if since >= max(_PLATEAU_VALIDATIONS, len(scores) // _PLATEAU_PARTS):
        text = f"{scores.name} has not improved in {since} validations"
        return event_at(scores, best, "plateau", text, Level.NOTABLE, ongoing=True)
    return None


def _keeps_worsening(worse: Floats) -> bool:
    """`worse` has the share by which each validation since the best one is worse than that."""
    if len(worse) < _OVERFITTING_VALIDATIONS:
        return False
    median_before = np.sort(worse[:-1])[len(worse) // 2 - 1]
    are_all_worse = worse[-_OVERFITTING_VALIDATIONS:].min() > _OVERFITTING_SHARE
    return bool(are_all_worse and worse[-1] > median_before)


def _has_fallen(losses: Series, since_step: float) -> bool:
    start = losses.nearest(since_step)
    count = min(_MAX_COMPARED_LOSSES, max(1, (len(losses) - start) // 4))
    then, now = losses.true_values[start : start + count], losses.true_values[-count:]
    with np.errstate(all="ignore"):
        return bool(np.median(now) < _FALLEN_SHARE * np.median(then))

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

_BLOCK = 9
_SLOW = 0.75
_BACK_TO_SPEED = 0.85
_LASTING_BLOCKS = 3
_BASELINE_BLOCKS = 200
#: A fast logger fills three blocks in the time that one hiccup takes.
_LASTING_SECONDS = 60
_PLATEAU_VALIDATIONS = 5


def slowdown_events(speed: Series, timeline: Timeline) -> list[Event]:
    return speed.cached("slowdowns", _SlowdownFinder).events(speed, timeline)


class _SlowdownFinder:
    """Works on medians of blocks of points, each computed once."""

    def __init__(self) -> None:
        self._settled_blocks = 0
        self._medians: Floats = np.empty(0)
        self._seen = -1
        self._events: list[Event] = []

    def events(self, speed: Series, timeline: Timeline) -> list[Event]:
        blocks = len(speed) // _BLOCK
        if blocks == self._seen:
            return self._events
        settled = min(self._settled_blocks, blocks)
        fresh = speed.values[settled * _BLOCK : blocks * _BLOCK].reshape(-1, _BLOCK)
        fresh = np.sort(fresh, axis=1)[:, _BLOCK // 2]
        self._medians = np.concatenate((self._medians[:settled], fresh))
        self._settled_blocks, self._seen = speed.settled // _BLOCK, blocks
        with np.errstate(all="ignore"):
            self._events = self._find(speed, timeline)
        return self._events

    def _find(self, speed: Series, timeline: Timeline) -> list[Event]:
        rates = 1 / self._medians if speed.name == names.STEP_TIME else self._medians
        if len(rates) < 2 + _LASTING_BLOCKS:
            return []
        sums = np.concatenate(([0], np.cumsum(np.where(np.isfinite(rates), rates, 0))))
        stops = np.arange(len(rates))
        starts = np.maximum(0, stops - _BASELINE_BLOCKS)
        usual = (sums[stops] - sums[starts]) / (stops - starts)
        windows = np.lib.stride_tricks.sliding_window_view(rates, _LASTING_BLOCKS)
        slow = windows.max(axis=1) < _SLOW * usual[: len(windows)]
        events: list[Event] = []
        resume = 2
        for block in np.flatnonzero(slow).tolist():
            if block < resume or len(events) >= MAX_EVENTS_OF_A_KIND:
                continue
            back = rates[block:] >= _BACK_TO_SPEED * usual[block]
            ongoing = not back.any()
            resume = len(rates) if ongoing else block + int(back.argmax())
            steps = speed.steps[resume * _BLOCK - 1] - speed.steps[block * _BLOCK]
            pace = timeline.seconds_per_step
            if pace is None or steps * pace >= _LASTING_SECONDS:
                share = 1 - float(np.median(rates[block:resume])) / usual[block]
                lasted = "since here" if ongoing else f"for {wording.counted(steps, 'step')}"
                text = f"{share:.0%} slower than usual {lasted}"
                events.append(
                    event_at(
                        speed, block * _BLOCK, "slowdown", text, Level.NOTABLE, ongoing=ongoing
                    )
                )
        return events


def memory_growth(memory: Series, first_step: float) -> Event | None:
    """A leak rises through the whole launch; an allocator that warms up levels off."""
    start = int(np.searchsorted(memory.steps, first_step))
    part = (len(memory) - start) // 6
    if part < 3:
        return None
    stride = max(1, part // 50)
    edges = [len(memory) - part * count for count in range(5, -1, -1)]
    with np.errstate(all="ignore"):
        levels = [np.median(memory.values[a:b:stride]) for a, b in pairwise(edges)]
        rises = np.diff(levels) / levels[0]
    if not (rises.min() > 0.015 and rises[-1] > 0.5 * rises.mean() and 0.1 < rises.sum() < np.inf):
        return None
    first, last = (wording.memory(float(level)) for level in (levels[0], levels[-1]))
    text = f"memory keeps growing, from {first} to {last}"
    return event_at(memory, edges[0], "memory-growth", text, Level.NOTABLE, ongoing=True)


def validation_trend(scores: Series, losses: Series | None, *, lowest: bool) -> Event | None:
    best = scores.extreme(lowest=lowest)
    if best is None or not np.isfinite(scores.last):
        return None
    since = len(scores) - 1 - best
    with np.errstate(all="ignore"):
        worse = (scores.values[best:] - scores.values[best]) / abs(scores.values[best])
    worse = worse if lowest else -worse
    rising = (
        since >= 3 and worse[-3:].min() > 0.02 and worse[-1] > np.sort(worse[1:-1])[since // 2 - 1]
    )
    if rising and losses and not scores.crosses_zero and _fell(losses, float(scores.steps[best])):
        text = f"{scores.name} is {worse[-1]:.0%} worse than here, while training loss falls"
        return event_at(scores, best, "overfitting", text, Level.NOTABLE, ongoing=True)
    if since >= max(_PLATEAU_VALIDATIONS, len(scores) // 10):
        text = f"{scores.name} has not improved in {since} validations"
        return event_at(scores, best, "plateau", text, Level.NOTABLE, ongoing=True)
    return None


def _fell(losses: Series, since_step: float) -> bool:
    start = losses.nearest(since_step)
    count = min(50, max(1, (len(losses) - start) // 4))
    then, now = losses.honest_values[start : start + count], losses.honest_values[-count:]
    with np.errstate(all="ignore"):
        return bool(np.median(now) < 0.98 * np.median(then))

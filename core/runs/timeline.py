"""Tells when each step was reached, and from that the run's pace and the time it has taken.

Times come from the log's timestamps. Without those they are sums of its step times, and without
those the times at which the lines were seen to arrive.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from trainwatch.core.runs.series import Series
from trainwatch.core.runs.series_set import SeriesSet
from trainwatch.parsers import names
from trainwatch.parsers.columns import Floats

#: A gap between two reports is a pause if it is longer than this, and than this many usual gaps.
_PAUSE_SECONDS = 20 * 60
_PAUSE_FACTOR = 5
#: The usual gap between reports is judged from this many of the last reports.
_RECENT = 2000
#: The seconds per step are judged from this many of the last reports.
_PACE_REPORTS = 100
#: Elapsed time is added up over this many reports at a time.
_BLOCK = 1 << 15
#: A time above this, about 32 years, is a date and not a duration.
_LONGEST_DURATION = 1e9
_RATES = (names.STEP_TIME, names.STEPS_PER_S)


class Elapsed(NamedTuple):
    """Seconds from the first report to the one at a step, with and without pauses."""

    step: float
    wall: float
    active: float


class Timeline:
    def __init__(self, clock: Series | None, series: SeriesSet, *, stamped: bool) -> None:
        """`clock` has the time of each step: its timestamp if `stamped`, else its arrival."""
        self.stamped = stamped
        self._clock = clock
        self._rate = None if stamped else series.first_of(*_RATES)

    @cached_property
    def _whole(self) -> tuple[Floats, Floats]:
        return self._last_reports(None)

    @cached_property
    def _recent(self) -> tuple[Floats, Floats]:
        return self._last_reports(_RECENT)

    def _last_reports(self, count: int | None) -> tuple[Floats, Floats]:
        """Returns the step and the time of each of the last `count` reports, or of all reports."""
        recent = slice(-count if count else None, None)
        if rate := self._rate:
            steps, values = rate.steps[recent], rate.values[recent]
            with np.errstate(all="ignore"):
                per_step = values if rate.name == names.STEP_TIME else 1 / values
                strides = np.diff(steps, prepend=steps[0])
                strides[0] = min(strides[1], steps[0]) if len(steps) > 1 else min(steps[0], 1)
                gaps = strides * per_step
                return steps, np.cumsum(np.where((gaps > 0) & (gaps < _LONGEST_DURATION), gaps, 0))
        if self._clock is None:
            return np.empty(0), np.empty(0)
        steps, times = self._clock.steps[recent], self._clock.values[recent]
        known = np.isfinite(times)
        return (steps, times) if known.all() else (steps[known], times[known])

    @property
    def steps(self) -> Floats:
        return self._whole[0]

    @cached_property
    def wall(self) -> Floats:
        """Seconds since the first report, pauses included."""
        return np.concatenate([np.empty(0), *(wall for wall, _ in self._blocks())])

    @property
    def started(self) -> float | None:
        """The time of the first report, if it is a date rather than a sum of step times."""
        times = self._whole[1]
        return (
            float(times[0])
            if len(times) and (self.stamped or times[0] > _LONGEST_DURATION)
            else None
        )

    @property
    def is_by_arrival(self) -> bool:
        """Whether the only times are those at which the lines were seen to arrive."""
        return not self.stamped and self._rate is None

    @property
    def timed_since(self) -> float | None:
        """The first step of the recent reports, or None if their times leave out pauses."""
        steps = self._recent[0]
        return float(steps[0]) if len(steps) and self._rate is None else None

    @property
    def stamps(self) -> Floats:
        return self._whole[1]

    @cached_property
    def active(self) -> Floats:
        """Like `wall`, with each long pause replaced by the mean gap before it."""
        return np.concatenate([np.empty(0), *(active for _, active in self._blocks())])

    def _blocks(self) -> Iterator[tuple[Floats, Floats]]:
        """Yields wall and active time in blocks, so that a long run needs little memory."""
        times, origin = self._whole[1], self.started or 0.0
        first = reached = float(times[0]) - origin if len(times) else 0.0
        removed = 0.0
        edges = [0, *reversed(range(len(times), 0, -_BLOCK))]
        for start, stop in pairwise(edges):
            wall = np.maximum(np.maximum.accumulate(times[start:stop] - origin), reached)
            gaps = np.diff(wall, prepend=reached)
            cuts, earlier = np.zeros(len(wall)), removed
            for at in np.flatnonzero(gaps > _PAUSE_SECONDS).tolist():
                count = start + at - 1
                usual = (wall[at] - gaps[at] - first - removed) / count if count else math.inf
                if gaps[at] > _PAUSE_FACTOR * usual:
                    cuts[at] = gaps[at] - usual
                    removed += cuts[at]
            reached = float(wall[-1])
            yield wall, wall - earlier - np.cumsum(cuts)

    @cached_property
    def elapsed(self) -> Elapsed | None:
        """The time from the first report to the latest."""
        steps, times = self._recent
        source = self._rate or self._clock
        if source is None or not len(steps):
            return None
        # The sums up to a settled point are kept, so that a long run is not added up again.
        cache: list[Elapsed | None] = source.cached(("elapsed", self.stamped), lambda: [None])
        known, open_points = cache[0], source.open_points
        start = int(np.searchsorted(steps, known.step)) if known else len(steps)
        gaps = np.diff(times[start:])
        has_no_pause = ((gaps >= 0) & (gaps <= _PAUSE_SECONDS)).all()
        if known and len(gaps) >= open_points and steps[start] == known.step and has_no_pause:
            since = times[start:] - times[start]
            columns = (steps[start:], known.wall + since, known.active + since)
        else:
            (last,) = deque(self._blocks(), maxlen=1)
            columns = (self.steps[-len(last[0]) :], *last)
        if len(columns[0]) > open_points:
            cache[0] = Elapsed(*(float(column[-open_points - 1]) for column in columns))
        return Elapsed(*(float(column[-1]) for column in columns))

    def recent_gaps(self, restart_steps: list[float]) -> Floats:
        """Returns the seconds between recent reports, without the gaps that span a restart."""
        steps, times = self._recent
        gaps = np.diff(times)
        return gaps[(gaps >= 0) & ~np.isin(steps[1:], restart_steps)]

    @cached_property
    def seconds_per_step(self) -> float | None:
        """The recent pace. It includes validations and saves, but not pauses."""
        steps, times = (column[-_PACE_REPORTS:] for column in self._recent)
        if len(steps) == 1 and not self.stamped and 0 < times[0] < _LONGEST_DURATION:
            return float(times[0])
        gaps, strides = np.diff(times), np.diff(steps)
        if not len(gaps):
            return None
        limit = max(_PAUSE_SECONDS, _PAUSE_FACTOR * float(np.median(gaps)))
        usual = (gaps >= 0) & (gaps <= limit)
        seconds, advanced = gaps[usual].sum(), strides[usual].sum()
        return float(seconds / advanced) if seconds > 0 and advanced > 0 else None

    def step_before(self, step: float) -> float:
        """Returns the last reported step before this one, or 0."""
        steps = self._clock.steps if self._clock else np.empty(0)
        index = int(np.searchsorted(steps, step))
        return float(steps[index - 1]) if index else 0.0

    def time_lost(
        self, kept: float, next_step: float, next_stamp: float
    ) -> tuple[float, float] | None:
        """Returns the start and the end of the time that a restart has lost, if they are known.

        It starts when step `kept` was reached, and ends when training went on from that step again.
        """
        source = self._rate or self._clock
        abandoned = len(source) - int(np.searchsorted(source.steps, kept)) if source else 0
        steps, times = self._last_reports(abandoned + _PACE_REPORTS)
        if not len(steps):
            return None
        since = float(np.interp(kept, steps, times))
        if self.stamped and math.isfinite(next_stamp):
            useful = (next_step - kept) * (self.seconds_per_step or 0)
            return since, next_stamp - useful
        return since, float(times[-1])

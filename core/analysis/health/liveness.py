"""Decides whether a run has gone too long without a step.

A run's *patience* is the time without a step that its own rhythm explains. Beyond that it has
stalled, unless its log shows other work, such as a validation (see `activity.py`).
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from trainwatch.core.analysis.health.activity import Activity, Output, activity_in
from trainwatch.core.runs.record import Record
from trainwatch.core.runs.tail import Quote, Tail
from trainwatch.parsers import metrics

_MIN_PATIENCE_SECONDS = 90.0
#: The patience for a run whose time between steps is not known yet.
_DEFAULT_PATIENCE_SECONDS = 600.0
#: The patience for a start-up, and for a validation, save or compile whose length is not known yet.
_LONG_PATIENCE_SECONDS = 1800.0
#: Otherwise the patience is this many usual gaps between steps, or this many longest ones if that
#: is more.
_USUAL_GAPS = 5
_LONGEST_GAPS = 2
#: One earlier hang must not excuse every later one. So the longest gap counts as at most this many
#: seconds, or this many usual gaps if that is more.
_GAP_CAP_SECONDS = 3600.0
_GAP_CAP_IN_USUAL_GAPS = 20
#: This many of the last saves and validations are looked for among the recent gaps.
_RECENT_SAVES = 3
_RECENT_VALIDATIONS = 2
#: A file that changed up to this long before the last step counts as written after it.
_TIME_SLACK_SECONDS = 1
#: Fewer gaps than this do not show whether the output comes in bursts.
_MIN_GAPS_FOR_BURSTS = 11
#: Output that is held back is written in blocks of this size, or of a multiple of it.
_BLOCK_BYTES = 4096


@dataclass(frozen=True, eq=False)
class Liveness:
    run: Record
    #: When the run's files last changed, and the same for each file by its address.
    modified: float | None
    modified_of: Mapping[str, float | None]
    #: A time by which the present step had been reached, from an earlier look at the run.
    step_seen_at: float | None = None
    #: The user's own limit on the seconds without a step, from `--stall-after`.
    stall_after: float | None = None

    @cached_property
    def activities(self) -> Sequence[Activity]:
        return [activity_in(tail, self._stamp_in(tail)) for tail in self.run.tails]

    def _stamp_in(self, tail: Tail) -> float | None:
        """Returns the timestamp of the run's last step, if this log is the one that gave it."""
        clock = self.run.clock if self.run.stamped else None
        place = clock.place(len(clock) - 1) if clock else None
        is_own = place is not None and place.file == tail.file and tail.last_step is not None
        return float(clock.values[-1]) if clock and is_own else None

    @property
    def is_starting(self) -> bool:
        """Whether the latest launch has yet to make its first step."""
        run = self.run
        return run.launch.step is None and (run.step is not None or not run.has_metrics)

    @cached_property
    def last_progress(self) -> float | None:
        """The time of the last step or, before the first step, of the last line with news."""
        if self.modified is None:
            return None
        if self.is_starting:
            times = (self._modified(a.file) - a.seconds_of_noise for a in self.activities)
            latest = max(times, default=self.modified)
        else:
            # Each log that has the last step gives a time by which it had been made.
            pairs = zip(self.run.tails, self.activities, strict=True)
            ahead = (a for tail, a in pairs if tail.last_step is not None and not tail.is_behind)
            times = (self._modified(a.file) - a.seconds_since_step for a in ahead)
            latest = min(times, default=self.modified)
        return min(latest, self.modified, self.step_seen_at or latest)

    @property
    def progress(self) -> object:
        """A value that changes with each step, or before the first with each new line."""
        run = self.run
        if self.is_starting:
            return run.launches, [activity.last_news for activity in self.activities]
        return run.launches, run.last_step, None if run.launch.step is not None else run.rows

    def _modified(self, file: str) -> float:
        return self.modified_of.get(file) or self.modified or 0

    def idle(self, now: float) -> float | None:
        return None if self.last_progress is None else max(0.0, now - self.last_progress)

    @cached_property
    def patience(self) -> float:
        """How many seconds without a step this run's own rhythm explains."""
        run = self.run
        gaps = run.timeline.recent_gaps([restart.first_step for restart in run.restarts])
        if run.launch.step is None or not gaps.any():
            # A report at step 0 comes before the first step, which may have to compile the model.
            is_early = self.is_starting or run.launch.step == 0
            least = _LONG_PATIENCE_SECONDS if is_early else _DEFAULT_PATIENCE_SECONDS
            return max(least, _USUAL_GAPS * float(gaps.max(initial=0)))
        usual, longest = float(np.median(gaps)), float(gaps.max())
        # Step times leave validation out, so its own time is added.
        if validation := run.series.first_of("val/time_s", "val/runtime"):
            times = validation.values[np.isfinite(validation.values)]
            longest += float(times.max(initial=0))
        longest = min(longest, max(_GAP_CAP_SECONDS, _GAP_CAP_IN_USUAL_GAPS * usual))
        return max(_MIN_PATIENCE_SECONDS, _USUAL_GAPS * usual, _LONGEST_GAPS * longest)

    def is_overdue(self, now: float) -> bool:
        idle = self.idle(now) or 0
        if self.stall_after:
            return idle > self.stall_after
        # The first comparison saves working out the patience for each new line of a healthy run.
        if idle <= _MIN_PATIENCE_SECONDS or idle <= self.patience:
            return False
        return self.is_starting or not any(
            self._explains_pause(a, idle, now) for a in self.activities
        )

    def _explains_pause(self, activity: Activity, idle: float, now: float) -> bool:
        """Whether a log shows work that explains why there has been no step."""
        is_fresh = now - self._modified(activity.file) <= self.patience
        if activity.output is Output.COUNTING and is_fresh:
            return True
        # In a file without steps, the announcement may be much older than the last step.
        is_after_last_step = self._modified(activity.file) >= (self.last_progress or 0)
        is_new_task = (
            is_after_last_step
            and activity.announced
            and not self._has_seen_pause_for(activity.announced)
        )
        is_busy = activity.output is Output.NEWS and is_fresh
        return bool(is_new_task or is_busy) and idle <= _LONG_PATIENCE_SECONDS

    def _has_seen_pause_for(self, task: str) -> bool:
        """Whether the recent gaps between steps include such a task, so the patience covers it."""
        run = self.run
        since = run.timeline.timed_since
        if since is None or run.step is None or task == "compile":
            return False
        if task == "save":
            steps = [save.step for save in run.saves[-_RECENT_SAVES:] if save.step is not None]
        else:
            scores = run.series.first_of(*metrics.held_out(run.series.names))
            steps = scores.steps[-_RECENT_VALIDATIONS:].tolist() if scores else []
        return any(since <= step < run.step for step in steps)

    @property
    def last_lines(self) -> tuple[Quote, ...]:
        """The last lines of the log that was written last, if they came after the last step."""
        since = (self.last_progress or 0) - _TIME_SLACK_SECONDS
        current = (a for a in self.activities if a.last_lines and self._modified(a.file) >= since)
        latest = max(current, key=lambda a: self._modified(a.file), default=None)
        return latest.last_lines if latest else ()

    @cached_property
    def shows_buffering(self) -> bool:
        """Whether the log is empty, stops in mid-line or at a block's end, or comes in bursts."""
        timeline = self.run.timeline
        gaps = timeline.recent_gaps([]) if timeline.is_by_arrival else np.empty(0)
        comes_in_bursts = len(gaps) >= _MIN_GAPS_FOR_BURSTS and np.median(gaps) == 0 and gaps.any()
        return bool(comes_in_bursts) or not self.run.tails or any(map(_is_cut_off, self.run.tails))


def _is_cut_off(tail: Tail) -> bool:
    last_line = tail.data.rpartition(b"\n")[2]
    # A progress bar always leaves its line open, which shows nothing.
    is_open = bool(last_line.strip()) and b"\r" not in last_line and b"%|" not in last_line
    return is_open or tail.end % _BLOCK_BYTES == 0

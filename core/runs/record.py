"""What one file, or several that were merged, have recorded of a run."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from trainwatch.core.runs.launch import End, FirstStep, Launch, Restart
from trainwatch.core.runs.memory import RankMemory
from trainwatch.core.runs.place import Place
from trainwatch.core.runs.series import Series
from trainwatch.core.runs.series_set import SeriesSet
from trainwatch.core.runs.standard_names import with_standard_names
from trainwatch.core.runs.tail import Tail
from trainwatch.core.runs.timeline import Timeline
from trainwatch.parsers import notes
from trainwatch.parsers.columns import Floats

#: A launch that goes from step 0 straight to this many strides or more has resumed there.
_JUMP = 5
#: The stride after such a jump is judged from this many reports.
_REPORTS_AFTER_JUMP = 5
#: The usual stride is the median over this many of the last reports.
_STRIDE_REPORTS = 20


class SaveRecord(NamedTuple):
    """A checkpoint that the log says was saved."""

    save: notes.Save
    place: Place
    #: The step that the checkpoint holds, as far as the log shows.
    step: float | None
    #: False if the log has announced the save, and has not yet shown that it was completed.
    confirmed: bool = False
    #: A restart has abandoned that step.
    superseded: bool = False


@dataclass(frozen=True)
class Clues:
    """What a file says that links it to the other files of its job, or shows its objective."""

    #: What a tracker calls the run.
    name: str | None = None
    tracker_ids: frozenset[str] = frozenset()
    #: The checkpoint that the first launch started from.
    loaded: str | None = None
    #: The latest of each value that the log calls the best so far, by its label.
    best_values: Mapping[str, float] = field(default_factory=dict)
    #: In an event file, the TensorBoard tag of each series.
    tags: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Record:
    """All that is known of a run from its files. It never changes, whatever is read later."""

    #: The series under the names that the files gave. `series` adds their standard names.
    stored: SeriesSet = field(default_factory=SeriesSet)
    #: The time of each step: its timestamp if `stamped`, else the time it was seen to arrive, else
    #: NaN.
    clock: Series | None = None
    stamped: bool = False
    #: The latest training step of the latest launch that has one.
    step: float | None = None
    total: int | None = None
    #: False if the total is an estimate. A run that reaches an estimated total counts as finished
    #: only once it goes silent.
    total_is_sure: bool = True
    #: 1 if the steps count from 0, so that the last step is one less than the total. Otherwise 0.
    step_offset: int = 0
    #: What the steps count. `record` means that the file has no steps, and its rows are numbered.
    axis: notes.AxisName = "step"
    #: The first step of the first launch.
    first: FirstStep | None = None
    launch: Launch = field(default_factory=Launch)
    launches: int = 1
    restarts: tuple[Restart, ...] = ()
    #: The endings that the run got past, by going on or by being launched again.
    past_ends: tuple[End, ...] = ()
    saves: tuple[SaveRecord, ...] = ()
    settings: Mapping[str, str] = field(default_factory=dict)
    sizes: Mapping[notes.SizeName, notes.Size] = field(default_factory=dict)
    memory: Mapping[int, RankMemory] = field(default_factory=dict)
    #: What was left out for passing a limit, and how often.
    skipped: Mapping[str, int] = field(default_factory=dict)
    #: Sentences about what trainwatch may have misread.
    doubts: tuple[str, ...] = ()
    clues: Clues = field(default_factory=Clues)
    #: How many rows of points it holds. It grows with every new point.
    rows: int = 0
    #: The number of loss records and of steps, if many records fell on each step and replaced one
    #: another. The step was then probably misread.
    crowding: tuple[int, int] | None = None
    #: The last text of each log of the latest launch.
    tails: tuple[Tail, ...] = ()
    #: Returns each rank's own series, or nothing unless several ranks report.
    by_rank: Callable[[], Mapping[int, SeriesSet]] = dict

    @property
    def has_metrics(self) -> bool:
        return bool(self.stored.names)

    @cached_property
    def series(self) -> SeriesSet:
        return with_standard_names(self.stored)

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline(self.clock, self.stored, stamped=self.stamped)

    @cached_property
    def tail_text(self) -> tuple[str, ...]:
        """The lines of each log from its last step on. They are needed for every redraw."""
        return tuple(line.text for tail in self.tails for line in tail.lines())

    @cached_property
    def last_step(self) -> float | None:
        """The training step, or the last step with a point if the record has no training steps."""
        if self.step is not None:
            return self.step
        return max((float(series.steps[-1]) for series in self.stored.values()), default=None)

    @cached_property
    def stride(self) -> float:
        """The usual number of steps from one report to the next, or 0 before the second."""
        return stride_of(self.clock.steps) if self.clock else 0

    @cached_property
    def training_start(self) -> FirstStep | None:
        """The step at which training really starts.

        This is `first`, unless a resumed trainer reported step 0 before it had restored its step,
        as in 0, 500, 510, 520.
        """
        first, clock = self.first, self.clock
        if not (first and first.step == 0 and clock and len(clock) > 2 and clock.steps[0] == 0):
            return first
        if clock.steps[1] < _JUMP * np.diff(clock.steps[1 : 1 + _REPORTS_AFTER_JUMP]).max():
            return first
        place = clock.place(1) or first.place
        return first._replace(step=float(clock.steps[1]), place=place, stamp=float(clock.values[1]))

    @property
    def reached_total(self) -> bool:
        step = self.launch.step
        return step is not None and bool(self.total) and self.steps_left <= self.step_offset

    @property
    def steps_left(self) -> float:
        step = self.launch.step
        return self.total - step if self.total and step is not None else math.inf

    @property
    def outcome(self) -> notes.EndState | None:
        """How the latest launch ended, going by the files alone, or None if it has not."""
        if self.reached_total and (self.total_is_sure or self.launch.end is None):
            return "finished"
        return self.launch.end.ending.state if self.launch.end else None


def stride_of(steps: Floats) -> float:
    """Returns the median distance between the last few steps, or 0 if there is only one."""
    strides = sorted(np.diff(steps[-_STRIDE_REPORTS:]).tolist())
    return (strides[len(strides) // 2] + strides[(len(strides) - 1) // 2]) / 2 if strides else 0


def resume_point(first: FirstStep) -> float:
    """Returns the step from which a launch supersedes the points of earlier launches."""
    resumed = first.resumed_from
    return first.step if resumed is None else min(first.step, math.nextafter(resumed, math.inf))


def restart_after(
    timeline: Timeline,
    reached: float,
    outcome: notes.EndState | None,
    first: FirstStep,
    earlier: Sequence[Restart],
) -> Restart:
    """Works out the steps and time that are lost when a run at step `reached` starts at `first`.

    `timeline` and `outcome` describe the run before the restart, and `earlier` its other restarts.
    """
    resumed = first.resumed_from
    kept = min(reached, timeline.step_before(resume_point(first)) if resumed is None else resumed)
    restart = Restart(first.place, reached, first.step, kept, None, outcome)
    lost = None if restart.is_new_training else timeline.time_lost(kept, first.step, first.stamp)
    if lost is None:
        return restart
    since, until = lost
    if not timeline.stamped:
        return restart._replace(seconds_lost=max(0.0, until - since))
    # If the run went back to this checkpoint before, those restarts have counted part of this time.
    overlap = bisect_right(earlier, since, key=lambda known: known.lost_until)
    in_all = earlier[-1].lost_in_all if earlier else 0.0
    counted = in_all - (earlier[overlap - 1].lost_in_all if overlap else 0.0)
    seconds = max(0.0, until - since - counted)
    return restart._replace(seconds_lost=seconds, lost_until=until, lost_in_all=in_all + seconds)

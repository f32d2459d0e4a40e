"""Whether a run is alive, and if not, why."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from trainwatch.core.runs.launch import End
from trainwatch.core.runs.recorder import Recorder
from trainwatch.core.runs.series import SeriesSet
from trainwatch.core.runs.timeline import Timeline
from trainwatch.parsers.batch import STEP

State = Literal["waiting", "running", "stalled", "finished", "stopped", "failed"]

LEAST_PATIENCE_SECONDS = 90.0
#: For a run that has shown no rhythm, or is still starting up.
_DEFAULT_PATIENCE_SECONDS = 600.0
_PYTHON_BUFFER_BYTES = 8192


@dataclass(frozen=True)
class Status:
    state: State
    cause: str | None = None
    #: The log's own words about the ending.
    end: End | None = None
    #: For an ending that the log does not show.
    why: str = ""

    @property
    def over(self) -> bool:
        return self.state in ("finished", "stopped", "failed")


_CUT_SHORT = Status("stopped", "interrupted", why="the pipe closed before the last step")


def patience(run: Recorder, series: SeriesSet, timeline: Timeline) -> float:
    """How many seconds of silence this run's own rhythm explains."""
    gaps = timeline.recent_gaps([restart.first_step for restart in run.restarts])
    if run.launch.step is None or not gaps.any():
        return max(_DEFAULT_PATIENCE_SECONDS, 5 * float(gaps.max(initial=0)))
    usual, longest = float(np.median(gaps)), float(gaps.max())
    # Step times leave validation out, so its own time is added.
    if validation := series.first_of("val/time_s", "val/runtime"):
        times = validation.values[np.isfinite(validation.values)]
        longest += float(times.max(initial=0))
    # One earlier hang must not excuse every later one.
    longest = min(longest, max(3600.0, 20 * usual))
    return max(LEAST_PATIENCE_SECONDS, 5 * usual, 2 * longest)


def _stride(run: Recorder) -> float:
    clock = run.store.clock()
    steps = clock.column(STEP)[-20:] if clock else np.empty(0)
    return float(np.median(np.diff(steps))) if len(steps) > 1 else 0


def judge(run: Recorder, *, log_end: int, silent: bool, input_ended: bool) -> Status:
    """`log_end` is the position after the last byte read."""
    launch = run.launch
    end = launch.end
    if end and end.ending.state == "finished":
        return Status("finished", end=end)
    if launch.step is not None and run.total and launch.step + run.steps_uncounted >= run.total:
        return Status("finished")
    # Not every trainer reports its last step, or says that it has finished.
    left = run.total - launch.step if run.total and launch.step is not None else math.inf
    if silent and end is None and left < _stride(run):
        return Status("finished")
    doubted = launch.doubted
    if end is None and doubted and (silent or doubted.step is None):
        end = doubted if log_end - doubted.place.position <= _PYTHON_BUFFER_BYTES else None
    if end:
        return Status(end.ending.state, end.ending.cause, end)
    if run.step is None and not run.store.series_count:
        return Status("waiting")
    if input_ended:
        return _CUT_SHORT if run.total else Status("finished")
    if silent:
        return Status("stalled")
    return Status("waiting" if launch.step is None and run.step is not None else "running")

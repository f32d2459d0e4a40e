"""Decides the state of a run from its files. `ambiguous_endings.py` has the special cases."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Literal

from trainwatch.core.analysis.health.ambiguous_endings import (
    announces_another_round,
    exception_may_be_handled,
    may_end_only_a_stage,
    reason_to_infer_a_finish,
)
from trainwatch.core.runs.launch import End
from trainwatch.core.runs.record import Record
from trainwatch.core.runs.start_up import shows_test_results

State = Literal["waiting", "running", "stalled", "finished", "stopped", "failed"]

_EARLY_STOPPING = re.compile(r"(?i)early[ _-]?stop|stopp(?:ed|ing) early")


@dataclass(frozen=True)
class Status:
    state: State
    cause: str | None = None
    #: The line with which the log itself ends the launch, if it has one.
    end: End | None = None
    #: The reason for an ending that the log does not state, such as Slurm's report.
    why: str = ""

    @staticmethod
    def of_end(end: End) -> Status:
        return Status(end.ending.state, end.ending.cause, end)

    @property
    def over(self) -> bool:
        return self.state in ("finished", "stopped", "failed")

    @property
    def stopped_early(self) -> bool:
        """Whether the run has finished because its validation no longer improved."""
        text = self.end.ending.text if self.end and self.state == "finished" else ""
        return _EARLY_STOPPING.search(text) is not None


_PIPE_CLOSED_EARLY = Status("stopped", "interrupted", why="the pipe closed before the last step")


def status_from_files(
    run: Record, *, silent: bool, input_ended: bool, has_started_up: bool
) -> Status:
    """Returns the status that a run's files give, before Slurm or its process is asked.

    `silent` means that the run has gone too long without a step, and `input_ended` that its pipe
    has closed. `has_started_up` means that a log without metrics is known to be a trainer's.
    """
    if status := _status_after_training(run, silent=silent, input_ended=input_ended):
        return status
    launch = run.launch
    end = launch.end
    # The steps after a doubted failure may be only buffered output that was flushed at exit.
    if end is None and launch.possible_end and (silent or launch.possible_end.step is None):
        end = launch.possible_end
    if end and (silent or input_ended or not exception_may_be_handled(run)):
        return Status.of_end(end)
    if run.step is None and not run.has_metrics:
        hangs = silent and has_started_up and not any(map(shows_test_results, run.tails))
        return Status("stalled" if hangs else "waiting")
    if input_ended:
        return _PIPE_CLOSED_EARLY if run.total else Status("finished")
    if silent:
        return Status("stalled")
    is_starting_again = launch.step is None and run.step is not None
    return Status("waiting" if is_starting_again else "running")


def _status_after_training(run: Record, *, silent: bool, input_ended: bool) -> Status | None:
    """Returns None unless the training has come to its end. The job may still have more to do."""
    end, is_live = run.launch.end, not (silent or input_ended)
    if run.outcome == "finished" and announces_another_round(run):
        if end and end.ending.state != "finished":
            return Status.of_end(end)
        if is_live:
            return Status("running")
    if end and end.ending.state == "finished":
        may_go_on = is_live and may_end_only_a_stage(end, run)
        return Status("running") if may_go_on else Status("finished", end=end)
    # Not every trainer reports its last step, or says that it has finished.
    is_at_the_end = run.reached_total or run.steps_left < run.stride
    is_quiet = silent or (input_ended and run.reached_total)
    if (run.reached_total and run.total_is_sure) or (is_at_the_end and is_quiet and end is None):
        return Status("finished")
    why = reason_to_infer_a_finish(run) if silent and not (end or run.launch.possible_end) else None
    return Status("finished", why=why) if why else None


def status_after_process_exit(*, finish_would_show: bool) -> Status:
    """Returns the status of a run whose process is gone, although its log shows no ending.

    If a finish would show in this kind of log, the process must have been killed.
    """
    if finish_would_show:
        return Status("failed", "killed", why="its process is gone, and left no message")
    return Status("stopped", why="its process has exited")

"""Remembers when each run reached its latest step.

A hung job may keep printing warnings. If its log has no timestamps, the file does not show how old
the last step is. Only the memory of an earlier check can.
"""

from __future__ import annotations

from dataclasses import replace

from trainwatch.core.alerts.memory import Memory, Progress
from trainwatch.core.analysis.snapshot import Snapshot


def progress_of(run: Snapshot) -> Progress | None:
    step, time = run.record.launch.step, run.liveness.last_progress
    return None if step is None or time is None else Progress(run.record.launches, step, time)


def with_remembered_progress(run: Snapshot, memory: Memory) -> Snapshot:
    """Returns the run with the earlier time at which a previous check saw the same step."""
    known = memory.runs[run.key].progress if run.key in memory.runs else None
    if known is None or (known.launch, known.step) != (run.record.launches, run.record.launch.step):
        return run
    is_earlier = known.reached < (run.liveness.last_progress or 0)
    return replace(run, step_seen_at=known.reached) if is_earlier else run

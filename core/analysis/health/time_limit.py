"""Whether a run will get to its end, or its next checkpoint, within its job's time limit."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from trainwatch.core import wording
from trainwatch.core.runs.record import Record


def time_warning(run: Record, saved_steps: Iterable[float], seconds_left: float) -> str | None:
    """Returns a warning if the time limit comes before the next checkpoint or the last step."""
    pace, step = run.timeline.seconds_per_step, run.last_step
    if not pace or step is None:
        return None
    reachable_step = step + max(0, seconds_left) / pace
    if run.total is not None and reachable_step >= run.total:
        return None
    # The next checkpoint is expected one usual interval after the last.
    if saves := sorted(set(saved_steps)):
        interval = float(np.median(np.diff(saves))) if len(saves) > 1 else saves[0]
        if interval > 0 and reachable_step < (due := saves[-1] + interval):
            return f"will not reach its next checkpoint ({wording.step(due)}) before the time limit"
    if run.total is None:
        return None
    return f"will not finish: the time limit comes near step {wording.step(round(reachable_step))}"

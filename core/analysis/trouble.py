"""Whether a run needs its owner's attention, and whether it is over for certain."""

from __future__ import annotations

import numpy as np

from trainwatch.core.analysis.snapshot import Snapshot

#: After an exception, the next step is awaited for this many usual gaps between steps, within the
#: two bounds below.
_GAPS_TO_WAIT = 3
_SHORTEST_WAIT_SECONDS = 1.5
_LONGEST_WAIT_SECONDS = 20.0


def in_trouble(run: Snapshot, now: float) -> bool:
    """Whether the run has failed, stalled, been stopped, diverged or stopped learning."""
    if run.job and run.job.excused:
        return False
    is_broken = run.newest.findings.went_wrong_at is not None
    return is_broken or run.status(now).state in ("failed", "stalled", "stopped")


def has_ended(run: Snapshot, now: float) -> bool:
    """Whether the run is over for certain.

    An exception counts only after a short silence. Its traceback may be that of a helper script,
    in which case the next step is still to come.
    """
    status = run.status(now)
    if status.cause != "exception" or run.reading.input_ended:
        return status.over
    gaps = run.timeline.recent_gaps([])
    usual_gap = float(np.median(gaps)) if len(gaps) else 0.0
    wait = np.clip(_GAPS_TO_WAIT * usual_gap, _SHORTEST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS)
    return bool((run.silence(now) or 0) > wait)

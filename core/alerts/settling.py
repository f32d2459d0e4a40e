"""Decides whether the alert for a run's ending should wait for more of its log.

When one rank dies, the other ranks print their errors first, and the launcher names the rank that
died some seconds later. An alert that did not wait would blame the wrong rank.
"""

from __future__ import annotations

from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.analysis.trouble import has_ended

#: The alert waits until none of the run's files has changed for this long.
QUIET_SECONDS = 5.0
#: If the files keep changing, the alert is sent after this long anyway.
LONGEST_WAIT_SECONDS = 30.0


def is_settling(run: Snapshot, now: float) -> bool:
    """Says whether the run has ended badly and more lines about that may still come."""
    if run.status(now).state not in ("failed", "stopped") or run.reading.input_ended:
        return False
    readings = (run.reading, *(file.reading for file in run.files if not file.consulted))
    changed = max((reading.modified or 0 for reading in readings), default=0)
    return now - changed < QUIET_SECONDS or not has_ended(run, now)

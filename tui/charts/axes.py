"""The names of x axes, and the text of a position on one."""

from __future__ import annotations

from trainwatch.core import wording
from trainwatch.core.analysis.comparison import AXES, STEP_AXIS, TIME_AXES
from trainwatch.core.analysis.snapshot import Snapshot

#: The axes whose positions are whole numbers.
COUNTING_AXES = tuple(axis for axis in AXES if axis not in (*TIME_AXES, "epoch"))


def axis_name(run: Snapshot, axis: str) -> str:
    """Returns the name to show. The step axis of a run that counts epochs is called `epoch`."""
    return run.record.axis if axis == STEP_AXIS else axis


def position_text(axis: str, position: float) -> str:
    if axis in TIME_AXES:
        return wording.duration(position)
    return wording.step(position) if "step" in axis.split()[0] else wording.compact(position)

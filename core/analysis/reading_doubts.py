"""Warns when a record's shape suggests that the wrong number was taken for the step."""

from __future__ import annotations

from collections.abc import Iterator

from trainwatch.core import wording
from trainwatch.core.runs.record import Record

#: If the step starts over this often with no failure, resume or finish to explain it, it more
#: likely counts within an epoch.
_MANY_RESTARTS = 5


def reading_doubts(run: Record) -> Iterator[str]:
    if run.crowding:
        records, steps = run.crowding
        yield (
            f"{records:,} records fall on {wording.counted(steps, run.axis)}, and only the last of "
            "each is kept; if another number counts them, name it with --step"
        )
    unexplained = sum(
        not (restart.after or restart.kept or restart.is_announced) for restart in run.restarts
    )
    if unexplained >= _MANY_RESTARTS:
        yield (
            f"the {run.axis} starts over {unexplained:,} times, and only the last part is kept; "
            "--separate shows each, and --step names another counter"
        )

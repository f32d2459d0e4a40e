"""Tells a log that holds several whole trainings from one whose job was launched again."""

from __future__ import annotations

from trainwatch.core.analysis.snapshot import Snapshot

#: If the log does not say how a training ended, it counts as complete when it has this share of the
#: longest training's steps.
_COMPLETE_SHARE = 0.5


def holds_several_trainings(run: Snapshot) -> bool:
    """Says whether the log holds several complete trainings, as from a loop over seeds or folds."""
    from_scratch = [restart for restart in run.record.restarts if not restart.kept]
    if any(restart.is_new_training for restart in from_scratch):
        return True
    longest = max([run.step or 0, *(restart.reached for restart in from_scratch)])
    complete = sum(r.after is None and r.reached >= _COMPLETE_SHARE * longest for r in from_scratch)
    # If the total is known, one training that ends short of it was more likely killed than stopped
    # early. So it takes two.
    return complete >= (2 if run.total_steps else 1)

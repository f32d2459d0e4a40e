"""Names the one checkpoint to ship or to resume from, with the caveats that go with it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from trainwatch.core import wording
from trainwatch.core.analysis.checkpoints.best import Best, Scored, latest_checkpoint
from trainwatch.core.analysis.checkpoints.checkpoint import Checkpoint
from trainwatch.core.analysis.objective.choice import second_opinion
from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.parsers import names

#: How each `BestStatus` is put to the user.
STATUS_WORDS = {
    "saved": "on disk",
    "incomplete": "not completely saved",
    "deleted": "deleted or overwritten",
    "never-saved": "never saved",
    "unknown": "no checkpoint found here",
}


class Advice(NamedTuple):
    checkpoint: Checkpoint | None
    caveats: list[str]


def last_before_divergence(run: Snapshot) -> Checkpoint | None:
    """Returns the checkpoint to resume from if the run has diverged or stopped learning."""
    return None if run.findings.went_wrong_at is None else run.verdict.resume


def advise(run: Snapshot) -> Advice:
    """Returns the checkpoint to ship."""
    best = run.best
    if best is None or best.available is None:
        checkpoint, caveats = _without_scores(run)
    else:
        checkpoint, caveats = best.available.checkpoint, _score_caveats(run, best, best.available)
    return Advice(checkpoint, [*caveats, *_own_caveats(checkpoint), *run.doubts])


def advise_resuming(run: Snapshot) -> Advice:
    """Returns the checkpoint to resume from, or none if all are from after the run went wrong."""
    checkpoint, went_wrong_at = run.verdict.resume, run.findings.went_wrong_at
    fault = run.findings.divergence or run.findings.not_learning
    caveats = []
    if fault and went_wrong_at is not None:
        caveats.append(f"this is from before {_position(run, went_wrong_at)}, where {fault.text}")
    caveats += _own_caveats(checkpoint)
    incomplete = [c for c in run.checkpoints if c.presence == "incomplete"]
    if checkpoint and incomplete and incomplete[-1].step > checkpoint.step:
        caveats.append(f"{incomplete[-1].path} is incomplete: {incomplete[-1].caveat}")
    return Advice(checkpoint, caveats)


def steps_lost(run: Snapshot) -> float | None:
    """Returns how many steps resuming would repeat, or None if the checkpoint's step is a guess."""
    checkpoint = run.verdict.resume
    if checkpoint is None or checkpoint.guessed or run.step is None:
        return None
    return max(0.0, run.step - checkpoint.step)


def _without_scores(run: Snapshot) -> Advice:
    """Falls back on the trainer's `best.pt`, then on the last sound checkpoint, then the latest."""
    why = "the log has no validation" if run.best is None else "no checkpoint has a score"
    trainers_best = [c for c in run.checkpoints if c.role == "best" and c.presence == "saved"]
    if trainers_best and run.best is None:
        return Advice(trainers_best[-1], [f"{why}, so this is the trainer's own best"])
    if sound := last_before_divergence(run):
        return Advice(sound, [f"{why}, so this is the last checkpoint before the run went wrong"])
    caveats = [f"{why}, so this is the latest checkpoint"]
    if run.findings.went_wrong_at is not None:
        caveats.append(f"the run {'had diverged' if run.diverged else 'was not learning'} by then")
    return Advice(latest_checkpoint(run.checkpoints), caveats)


def _score_caveats(run: Snapshot, best: Best, available: Scored) -> list[str]:
    """Returns the reasons why the best checkpoint on disk may be worse than the best score."""
    checkpoint, _, scored_at, exact = available
    caveats = []
    if best.checkpoint is None:
        caveats.append(
            f"the best step, {wording.step(best.step)}, was {STATUS_WORDS[best.status]}; "
            f"this is the best that exists, of step {wording.step(checkpoint.step)}"
        )
    if not exact and scored_at != checkpoint.step:
        caveats.append(f"its score comes from nearby step {wording.step(scored_at or 0)}")
    elif _scored_before_its_update(run, checkpoint.step):
        caveats.append("MLX validates before it updates, so the file is one update past its score")
    went_wrong_at = run.findings.went_wrong_at
    if went_wrong_at is not None and checkpoint.step >= went_wrong_at:
        at = _position(run, went_wrong_at)
        caveats.append(f"it is from after {at}, where the run went wrong")
    if run.objective and (opinion := second_opinion(run.record, run.objective)):
        caveats.append(opinion)
    return caveats


def _own_caveats(checkpoint: Checkpoint | None) -> list[str]:
    return list(filter(None, (checkpoint.guessed, checkpoint.caveat))) if checkpoint else []


def _position(run: Snapshot, step: float) -> str:
    """Returns `step 500` or `epoch 3`, by what the run counts."""
    return f"{run.record.axis} {wording.step(step)}"


def _scored_before_its_update(run: Snapshot, step: float) -> bool:
    """Whether MLX validated this step before it trained it, as its versions since 2024 do.

    The order of the two lines in the log shows it.
    """
    scores, losses = run.scores, run.series.get(names.LOSS)
    if not run.reading.format.validates_before_update or scores is None or losses is None:
        return False
    scored, trained = scores.index_at(step), int(np.searchsorted(losses.steps, step))
    if scored is None or trained == len(losses):
        return False
    score_line, loss_line = scores.place(scored), losses.place(trained)
    return bool(score_line and loss_line and score_line < loss_line)

"""The one checkpoint to use, with whatever should be said about it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from trainwatch.core import wording
from trainwatch.core.analysis.checkpoints.best import Best, latest
from trainwatch.core.analysis.checkpoints.inventory import Checkpoint
from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.parsers import names

STATUS_WORDS = {
    "saved": "on disk",
    "deleted": "deleted or overwritten",
    "never-saved": "never saved",
    "unknown": "no checkpoint found here",
}


class Advice(NamedTuple):
    checkpoint: Checkpoint | None
    caveats: list[str]


def last_before_divergence(run: Snapshot) -> Checkpoint | None:
    divergence = run.findings.divergence
    return latest(run.checkpoints, divergence.step) if divergence and divergence.step else None


def status_words(run: Snapshot, best: Best) -> str:
    if any(c.step == best.step and c.presence == "incomplete" for c in run.checkpoints):
        return "not completely saved"
    return STATUS_WORDS[best.status]


def advise(run: Snapshot) -> Advice:
    best = run.best
    if best is None or best.available is None:
        why = "the log has no validation" if best is None else "no checkpoint has a score"
        sound = last_before_divergence(run)
        which = "the last checkpoint before the run diverged" if sound else "the latest checkpoint"
        also = ["the run had diverged by then"] if run.diverged and not sound else []
        return Advice(sound or latest(run.checkpoints), [f"{why}, so this is {which}", *also])
    checkpoint, _, scored_at = best.available
    caveats = []
    if best.checkpoint is None:
        caveats.append(
            f"the best step, {wording.step(best.step)}, was {status_words(run, best)}; "
            f"this is the best that exists, of step {wording.step(checkpoint.step)}"
        )
    if not best.available.exact:
        caveats.append(f"its score comes from nearby step {wording.step(scored_at or 0)}")
    elif _scored_before_its_update(run, checkpoint.step):
        caveats.append("MLX validates before it updates, so the file is one update past its score")
    return Advice(checkpoint, caveats)


def _scored_before_its_update(run: Snapshot, step: float) -> bool:
    """Since 2024, MLX prints a step's validation before its training line."""
    scores, losses = run.scores, run.series.get(names.LOSS)
    if not run.reading.format.validates_before_update or scores is None or losses is None:
        return False
    scored, trained = scores.index_at(step), int(np.searchsorted(losses.steps, step))
    if scored is None or trained == len(losses):
        return False
    score_line, loss_line = scores.place(scored), losses.place(trained)
    return bool(score_line and loss_line and score_line < loss_line)

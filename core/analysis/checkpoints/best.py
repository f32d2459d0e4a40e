"""The best validation, the checkpoint to ship, and the one to resume from."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from trainwatch.core.analysis.checkpoints.checkpoint import Checkpoint
from trainwatch.core.analysis.objective.choice import Objective
from trainwatch.core.analysis.objective.labels import find_metric
from trainwatch.core.runs.agreement import equal_as_printed
from trainwatch.core.runs.series import Series
from trainwatch.core.runs.series_set import SeriesSet
from trainwatch.parsers.metrics import Direction

BestStatus = Literal["saved", "incomplete", "deleted", "never-saved", "unknown"]


class Scored(NamedTuple):
    checkpoint: Checkpoint
    score: float | None = None
    #: The step that the score was measured at.
    scored_at: float | None = None
    #: The score is of these very weights.
    exact: bool = False


@dataclass(frozen=True)
class Best:
    metric: str
    direction: Direction
    step: float
    value: float
    validations_since: int
    status: BestStatus
    #: The checkpoint of that very step, if it is on disk.
    checkpoint: Checkpoint | None
    #: The best one on disk, which may be of another step.
    available: Scored | None


def score(checkpoint: Checkpoint, scores: Series | None) -> Scored:
    """A checkpoint takes the nearest validation's score, if that is at most one interval away."""
    if scores is None:
        return Scored(checkpoint)
    index = scores.nearest(checkpoint.step)
    step, value = float(scores.steps[index]), float(scores.honest_values[index])
    named = _score_in_the_name(checkpoint, scores)
    if named is not None and not (math.isfinite(value) and equal_as_printed(named, value)):
        return Scored(checkpoint, named, checkpoint.step, exact=True)
    around = np.diff(scores.steps[max(0, index - 1) : index + 2])
    near = abs(step - checkpoint.step) <= (around.max() if len(around) else math.inf)
    near &= checkpoint.step >= scores.steps[0] / 2  # a run changes fastest at its start
    if not near or not math.isfinite(value):
        return Scored(checkpoint)
    same = checkpoint.step - step in (0, checkpoint.logged_earlier) or named is not None
    return Scored(checkpoint, value, step, exact=same and not checkpoint.guessed)


def _score_in_the_name(checkpoint: Checkpoint, scores: Series) -> float | None:
    alone = SeriesSet([scores.name], lambda _: scores) if checkpoint.scores else SeriesSet()
    return next((v for label, v in checkpoint.scores.items() if find_metric(alone, label)), None)


def latest(checkpoints: Sequence[Checkpoint], before: float = math.inf) -> Checkpoint | None:
    """One whose step is a guess may hold anything, so it is none from before a divergence."""
    saved = [c for c in checkpoints if c.presence == "saved" and c.step < before]
    sure = [c for c in saved if not c.guessed or (c.role == "last" and before == math.inf)]
    candidates = sure or (saved if before == math.inf else [])
    return max(
        candidates,
        key=lambda c: (c.step, not c.guessed, c.numbered, c.best_of is None and c.role != "best"),
        default=None,
    )


def choose_best(
    objective: Objective, checkpoints: Sequence[Checkpoint], diverged_at: float | None
) -> Best | None:
    scores, index = objective.series, objective.best_index
    if index is None:
        return None
    sign = 1 if objective.lowest else -1

    def merit(scored: Scored) -> tuple[float, bool, float, float, bool, bool]:
        checkpoint = scored.checkpoint
        return (
            sign * (scored.score or 0),
            not scored.exact,
            0 if scored.exact else abs(checkpoint.step - (scored.scored_at or 0)),
            checkpoint.step,
            not checkpoint.numbered,
            checkpoint.best_of != scores.name and checkpoint.role != "best",
        )

    candidates = [
        scored
        for scored in (score(c, scores) for c in checkpoints if c.presence == "saved")
        # A nearby score says nothing about weights from after a divergence.
        if scored.score is not None
        and (scored.exact or diverged_at is None or _is_sound(scored.checkpoint, diverged_at))
    ]
    available = min(candidates, key=merit, default=None)
    step, value = float(scores.steps[index]), float(scores.values[index])
    if available and sign * (available.score or 0) < sign * value:
        # The score in its name is of a validation that the log has not printed.
        step, value = available.checkpoint.step, available.score or 0
    is_own = available is not None and (
        available.checkpoint.step == step or (available.exact and available.scored_at == step)
    )
    own = available.checkpoint if available and is_own else None
    status = "saved" if own else _why_missing(step, checkpoints)
    since = len(scores) - int(scores.steps.searchsorted(step, side="right"))
    return Best(scores.name, objective.direction, step, value, since, status, own, available)


def _is_sound(checkpoint: Checkpoint, diverged_at: float) -> bool:
    return checkpoint.step < diverged_at and not (checkpoint.guessed and checkpoint.role == "last")


def _why_missing(step: float, checkpoints: Sequence[Checkpoint]) -> BestStatus:
    if all(checkpoint.presence == "unknown" for checkpoint in checkpoints):
        return "unknown"
    presences = {c.presence for c in checkpoints if c.step - step in (0, c.logged_earlier)}
    if "incomplete" in presences:
        return "incomplete"
    if presences & {"deleted", "overwritten"}:
        return "deleted"
    # A trainer that saves silently leaves only its rhythm to tell what rotation has removed.
    numbered = [c for c in checkpoints if not c.role]
    steps = sorted({c.step for c in numbered if c.place is None})
    silent = len(steps) > 1 and all(c.place is None for c in numbered)
    if silent and 0 < step < steps[-1] and step not in steps and step % min(np.diff(steps)) == 0:
        return "deleted"
    return "never-saved"

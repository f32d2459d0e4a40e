"""Picks from a run's checkpoints: the best one, to ship, and the latest one, to resume from."""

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
    #: The step at which the score was measured.
    scored_at: float | None = None
    #: The score was measured on these very weights, and not at a nearby step.
    exact: bool = False


@dataclass(frozen=True)
class Best:
    """The best validation of a run, and what is on disk for it."""

    metric: str
    direction: Direction
    step: float
    value: float
    validations_since: int
    #: What became of the checkpoint of the best step.
    status: BestStatus
    #: The checkpoint of the best step, if it is on disk.
    checkpoint: Checkpoint | None
    #: The best checkpoint on disk, which may be of another step.
    available: Scored | None


def score_checkpoint(checkpoint: Checkpoint, scores: Series | None) -> Scored:
    """Gives a checkpoint the score in its name, else that of the nearest validation, if any."""
    if scores is None:
        return Scored(checkpoint)
    index = scores.nearest(checkpoint.step)
    step, value = float(scores.steps[index]), float(scores.true_values[index])
    in_name = _score_in_name(checkpoint, scores)
    # If the two agree, the log's value is used, because it usually has more digits.
    if in_name is not None and not equal_as_printed(in_name, value):
        return Scored(checkpoint, in_name, checkpoint.step, exact=True)
    if not math.isfinite(value) or not _is_near(checkpoint.step, scores, index):
        return Scored(checkpoint)
    is_same_step = checkpoint.holds_step(step) or in_name is not None
    return Scored(checkpoint, value, step, exact=is_same_step and not checkpoint.guessed)


def _is_near(step: float, scores: Series, index: int) -> bool:
    """Whether a step is at most one validation interval away from the validation at `index`."""
    # A model changes fastest at its start. So if the first validation is at step 100, its score is
    # not used for a checkpoint from before step 50.
    if step < scores.steps[0] / 2:
        return False
    intervals = np.diff(scores.steps[max(0, index - 1) : index + 2])
    return not len(intervals) or bool(abs(scores.steps[index] - step) <= intervals.max())


def _score_in_name(checkpoint: Checkpoint, scores: Series) -> float | None:
    for label, value in checkpoint.scores.items():
        if find_metric(SeriesSet([scores.name], lambda _: scores), label):
            return value
    return None


def latest_checkpoint(
    checkpoints: Sequence[Checkpoint], before: float | None = None
) -> Checkpoint | None:
    """Returns the latest saved checkpoint, or the latest that is known to precede step `before`.

    A checkpoint whose step is a guess may hold any step, so it never counts as one from `before`.
    """
    saved = [c for c in checkpoints if c.presence == "saved"]
    if before is None:
        # Whichever step a `last.pt` holds, it is the trainer's latest.
        candidates = [c for c in saved if not c.guessed or c.role == "last"] or saved
    else:
        candidates = [c for c in saved if not c.guessed and c.step < before]
    # Of several files of one step, prefer the one that the trainer will not write over.
    return max(
        candidates,
        key=lambda c: (c.step, not c.guessed, c.numbered, c.best_of is None and c.role != "best"),
        default=None,
    )


def choose_best(
    objective: Objective, checkpoints: Sequence[Checkpoint], went_wrong_at: float | None
) -> Best | None:
    """Returns None if the objective has no finite value."""
    scores, index = objective.series, objective.best_index
    if index is None:
        return None
    step, value = float(scores.steps[index]), float(scores.values[index])
    available = _best_available(objective, checkpoints, went_wrong_at)
    at_best_step = None
    if available and available.score is not None:
        if _cost(objective, available.score) < _cost(objective, value):
            # The score in its name comes from a validation that the log has not printed.
            step, value = available.checkpoint.step, available.score
        if available.checkpoint.step == step or (available.exact and available.scored_at == step):
            at_best_step = available.checkpoint
    return Best(
        metric=scores.name,
        direction=objective.direction,
        step=step,
        value=value,
        validations_since=len(scores) - int(scores.steps.searchsorted(step, side="right")),
        status="saved" if at_best_step else _why_missing(step, checkpoints),
        checkpoint=at_best_step,
        available=available,
    )


def _cost(objective: Objective, value: float) -> float:
    """Returns the value with the sign that makes lower better."""
    return value if objective.lower_is_better else -value


def _best_available(
    objective: Objective, checkpoints: Sequence[Checkpoint], went_wrong_at: float | None
) -> Scored | None:
    ranked = []
    for checkpoint in (c for c in checkpoints if c.presence == "saved"):
        scored = score_checkpoint(checkpoint, objective.series)
        if scored.score is None or scored.scored_at is None:
            continue
        # A score from a nearby step says nothing about weights from after the run went wrong.
        if not scored.exact and _may_be_broken(checkpoint, went_wrong_at):
            continue
        is_trainers_best = checkpoint.best_of == objective.series.name or checkpoint.role == "best"
        # The score decides. The other items only break ties, in this order.
        rank = (
            _cost(objective, scored.score),
            not scored.exact,
            0 if scored.exact else abs(checkpoint.step - scored.scored_at),
            checkpoint.step,
            not checkpoint.numbered,
            not is_trainers_best,
        )
        ranked.append((rank, scored))
    return min(ranked, key=lambda pair: pair[0])[1] if ranked else None


def _may_be_broken(checkpoint: Checkpoint, went_wrong_at: float | None) -> bool:
    if went_wrong_at is None:
        return False
    is_last_of_unknown_step = bool(checkpoint.guessed) and checkpoint.role == "last"
    return checkpoint.step >= went_wrong_at or is_last_of_unknown_step


def _why_missing(step: float, checkpoints: Sequence[Checkpoint]) -> BestStatus:
    if all(checkpoint.presence == "unknown" for checkpoint in checkpoints):
        return "unknown"
    presences = {c.presence for c in checkpoints if c.holds_step(step)}
    if "incomplete" in presences:
        return "incomplete"
    if presences & {"deleted", "overwritten"} or _was_rotated_away(step, checkpoints):
        return "deleted"
    return "never-saved"


def _was_rotated_away(step: float, checkpoints: Sequence[Checkpoint]) -> bool:
    """Whether a trainer that saves silently must have saved this step, going by its interval.

    If `checkpoint-400` and `checkpoint-500` are on disk, there once was a `checkpoint-200`.
    """
    periodic = [c for c in checkpoints if not c.role]
    steps = sorted({c.step for c in periodic})
    if len(steps) < 2 or any(c.place for c in periodic):
        return False
    return bool(0 < step < steps[-1] and step not in steps and step % min(np.diff(steps)) == 0)

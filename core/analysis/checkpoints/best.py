"""The best validation, and the checkpoint to use."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from trainwatch.core.analysis.checkpoints.inventory import Checkpoint
from trainwatch.core.runs.series import Series
from trainwatch.core.runs.series_set import SeriesSet
from trainwatch.parsers import names

BestStatus = Literal["saved", "deleted", "never-saved", "unknown"]

#: Labels with a slash keep it, so held-out results come under several first words.
_HELD_OUT = ("val/", "eval/", "valid/", "validation/", "metrics/", "accuracy/", "coco/")
_NO_SCORES = ("_stalled", "time_s", "time", "runtime", "_per_second", "/epoch", "/lr", "tokens")
_SIZES = ("/images", "/instances", "/labels", "/targets", "/samples", "/examples", "/count")
_ONE_SIDED = re.compile(r"/(?:precision|recall)(?:\(\w\))?$")


class Scored(NamedTuple):
    checkpoint: Checkpoint
    score: float | None
    #: The step that the score was measured at.
    scored_at: float | None

    @property
    def exact(self) -> bool:
        return self.scored_at == self.checkpoint.step


@dataclass(frozen=True)
class Best:
    metric: str
    step: float
    value: float
    validations_since: int
    status: BestStatus
    #: The checkpoint of that very step, if it is on disk.
    checkpoint: Checkpoint | None
    #: The best one on disk, which may be of another step.
    available: Scored | None


def score_names(series: SeriesSet) -> list[str]:
    """The series that can rank checkpoints. First the loss, then in the log's order.

    Precision and recall come last, as either can be raised at the other's cost.
    """
    scores = [n for n in series.starting_with(_HELD_OUT) if not n.endswith(_NO_SCORES + _SIZES)]
    return sorted(
        scores,
        key=lambda name: (
            name != names.VAL_LOSS,
            not name.endswith("/loss"),
            _ONE_SIDED.search(name) is not None,
        ),
    )


def find_metric(series: SeriesSet, wanted: str | None) -> Series | None:
    """`bleu` will do for `val/bleu`. Without a wish, the first of `score_names`."""
    if wanted is None:
        return series.first_of(*score_names(series))
    return series.first_of(wanted, f"val/{wanted}", names.series_name(wanted, "val"))


def score(checkpoint: Checkpoint, scores: Series | None) -> Scored:
    """A checkpoint takes the nearest validation's score, if that is at most one interval away."""
    if scores is None:
        return Scored(checkpoint, None, None)
    index = scores.nearest(checkpoint.step)
    around = np.diff(scores.steps[max(0, index - 1) : index + 2])
    near = abs(scores.steps[index] - checkpoint.step) <= (around.max() if len(around) else math.inf)
    near &= checkpoint.step >= scores.steps[0] / 2  # a run changes fastest at its start
    value = float(scores.honest_values[index])
    if not near or not math.isfinite(value):
        return Scored(checkpoint, None, None)
    return Scored(checkpoint, value, float(scores.steps[index]))


def latest(checkpoints: Sequence[Checkpoint], before: float = math.inf) -> Checkpoint | None:
    saved = (c for c in checkpoints if c.presence == "saved" and c.step < before)
    return max(saved, key=lambda c: (c.step, c.numbered, c.best_of is None), default=None)


def choose_best(
    scores: Series, checkpoints: Sequence[Checkpoint], diverged_at: float | None
) -> Best | None:
    lowest = names.lower_is_better(scores.name)
    index = scores.extreme(lowest=lowest)
    if index is None:
        return None
    step = float(scores.steps[index])

    def merit(scored: Scored) -> tuple[float, float, float, bool, bool]:
        checkpoint = scored.checkpoint
        return (
            (scored.score or 0) * (1 if lowest else -1),
            abs(checkpoint.step - (scored.scored_at or 0)),
            checkpoint.step,
            not checkpoint.numbered,
            checkpoint.best_of != scores.name,
        )

    candidates = [
        scored
        for scored in (score(c, scores) for c in checkpoints if c.presence == "saved")
        # A nearby score says nothing about weights from after a divergence.
        if scored.score is not None
        and (scored.exact or diverged_at is None or scored.checkpoint.step < diverged_at)
    ]
    available = min(candidates, key=merit, default=None)
    own = available.checkpoint if available and available.checkpoint.step == step else None
    status = "saved" if own else _why_missing(step, checkpoints)
    value = float(scores.values[index])
    return Best(scores.name, step, value, len(scores) - 1 - index, status, own, available)


def _why_missing(step: float, checkpoints: Sequence[Checkpoint]) -> BestStatus:
    if all(checkpoint.presence == "unknown" for checkpoint in checkpoints):
        return "unknown"
    if any(c.step == step and c.presence in ("deleted", "overwritten") for c in checkpoints):
        return "deleted"
    # A trainer that saves silently leaves only its rhythm to tell what rotation has removed.
    steps = sorted({c.step for c in checkpoints if c.place is None})
    silent = len(steps) > 1 and all(c.place is None for c in checkpoints)
    if silent and 0 < step < steps[-1] and step not in steps and step % min(np.diff(steps)) == 0:
        return "deleted"
    return "never-saved"

"""Works out the step of a file such as `best.pt` or `last.pt`, whose name has no number."""

from __future__ import annotations

import posixpath
from dataclasses import replace

from trainwatch.core.analysis.checkpoints.checkpoint import Checkpoint
from trainwatch.core.analysis.objective.choice import Objective, best_index_by_name, score_names
from trainwatch.core.analysis.objective.labels import find_metric
from trainwatch.core.discovery.checkpoint_names import parse_name
from trainwatch.core.runs.record import Record
from trainwatch.parsers import metrics

#: A trainer is assumed to pick its best checkpoint by one of this many main scores.
_MAIN_SCORES = 3


def with_step(checkpoint: Checkpoint, run: Record, default: Objective | None) -> Checkpoint | None:
    """Returns the checkpoint at its step, or None for a `best.pt` in a run without a best step.

    `default` is the objective without the user's options, which the trainer knew nothing of.
    """
    if checkpoint.role == "last":
        return _at_last_step(checkpoint, run, default)
    if checkpoint.role == "best":
        return _at_best_step(checkpoint, run, default)
    return checkpoint


def _at_last_step(checkpoint: Checkpoint, run: Record, default: Objective | None) -> Checkpoint:
    name, last_step = posixpath.basename(checkpoint.path), run.last_step or 0
    # A plain `checkpoint.pt` stays a guess: some scripts write it only when the score improves.
    if "final" in name or (run.outcome == "finished" and ("last" in name or "latest" in name)):
        return replace(checkpoint, step=last_step)
    # Trainers usually save when they validate.
    step = float(default.series.steps[-1]) if default and default.ranks_checkpoints else last_step
    guessed = f"the log does not say at which step {name} was saved"
    return replace(checkpoint, step=step, guessed=guessed)


def _at_best_step(
    checkpoint: Checkpoint, run: Record, default: Objective | None
) -> Checkpoint | None:
    name = posixpath.basename(checkpoint.path)
    # A name such as `best_dice.pt` says by which metric it is the best.
    parsed = parse_name(name)
    scores = find_metric(run.series, parsed.best_of) if parsed and parsed.best_of else None
    if scores and metrics.direction_of(scores.name):
        index = best_index_by_name(scores)
        return None if index is None else replace(checkpoint, step=float(scores.steps[index]))
    if default is None or (index := default.best_index) is None:
        return None
    step = float(default.series.steps[index])
    if default.ranks_checkpoints and (
        default.is_trainers_choice or run.series.rewards or _all_prefer(run, step)
    ):
        return replace(checkpoint, step=step)
    guessed = f"the log does not say by which metric {name} was chosen"
    return replace(checkpoint, step=step, guessed=guessed)


def _all_prefer(run: Record, step: float) -> bool:
    """Whether all the main scores are best at this step, so that any choice of metric gives it."""
    for name in score_names(run.series)[:_MAIN_SCORES]:
        scores = run.series[name]
        index = best_index_by_name(scores)
        if index is None or scores.steps[index] != step:
            return False
    return True

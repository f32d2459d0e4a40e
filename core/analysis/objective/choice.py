"""Chooses a run's objective: the user's, else the trainer's, else its field's."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from trainwatch.core import wording
from trainwatch.core.analysis.objective.labels import find_metric, nearest_names
from trainwatch.core.analysis.objective.trainers_choice import Choice, trainers_choice
from trainwatch.core.config.options import ReadOptions
from trainwatch.core.discovery.file_kinds import without_numbers
from trainwatch.core.runs.record import Record
from trainwatch.core.runs.series import Series
from trainwatch.core.runs.series_set import SeriesSet
from trainwatch.parsers import metrics, names
from trainwatch.parsers.format import Format
from trainwatch.parsers.metrics import Direction

#: Another score clearly prefers another step if it is this much worse at the objective's best.
_CLEARLY_WORSE = 0.02
#: Unknown metrics, and precision or recall alone, are no second opinion.
_TRUSTED_TIER = 5
#: As a share of the training's steps.
_FEW_STEPS = 0.01


@dataclass(frozen=True)
class Objective:
    series: Series
    direction: Direction
    why: str
    #: Checkpoints are ranked by it: it is held out, or the user has asked for it.
    ranks: bool
    #: The trainer picks its own best checkpoint by it.
    is_the_trainers: bool = False
    doubts: tuple[str, ...] = ()

    @property
    def lowest(self) -> bool:
        return self.direction == "min"

    @property
    def best_index(self) -> int | None:
        return self.series.extreme(lowest=self.lowest)


def score_names(series: SeriesSet) -> list[str]:
    """The held-out results, in the order in which they are trusted to rank checkpoints."""
    scores = [name for name in metrics.held_out(series.names) if name not in series.repeats]
    # Of numbered sets the last comes first, as the first is often the training set.
    alike = {without_numbers(name): index for index, name in reversed(list(enumerate(scores)))}
    order = {
        name: (name != names.VAL_LOSS, metrics.rank_of(name), alike[without_numbers(name)], -index)
        for index, name in enumerate(scores)
    }
    return sorted((name for name in scores if name in series), key=order.__getitem__)


def best_by_name(scores: Series) -> int | None:
    """The index of the best point, in the direction that the name implies, else the highest."""
    return scores.extreme(lowest=metrics.direction_of(scores.name) == "min")


def own_objective(run: Record, format: Format, checkpoint_paths: Sequence[str]) -> Objective | None:
    """What the run is for when the user says nothing. None for a run without results."""
    if choice := trainers_choice(run, format, checkpoint_paths):
        return replace(_directed(choice, ranks=True), is_the_trainers=True)
    series, rewards = run.series, run.series.rewards
    scores = [series[name] for name in score_names(series)]
    if rewards:
        scores = [one for one in scores if not _counts_episodes(one, run)]
        reward = series.get(rewards.evaluation or "")
        if reward and not _counts_episodes(reward, run):
            return _directed(Choice(reward, "max", "the evaluation reward"), ranks=True)
        # A policy's loss says nothing, on any split.
        scores = [one for one in scores if metrics.direction_of(one.name) == "max"]
        if not scores and (reward := series.get(rewards.training or "")):
            return _directed(Choice(reward, "max", "the training reward"), ranks=False)
    if scores:
        is_loss = scores[0].name == names.VAL_LOSS
        why = "the validation loss" if is_loss else "the main held-out metric"
        return _directed(Choice(scores[0], None, why), ranks=True)
    return None if rewards else _on_training_data(series)


def as_the_user_wishes(
    run: Record, own: Objective | None, options: ReadOptions
) -> Objective | None:
    wanted = find_metric(run.series, options.metric) if options.metric else None
    objective = own
    if wanted and own and wanted.name == own.series.name:
        objective = replace(own, why="you chose it", ranks=True)
    elif wanted:
        objective = _directed(Choice(wanted, None, "you chose it"), ranks=True)
    elif options.metric and own:
        nearest = ", ".join(nearest_names(run.series, options.metric))
        doubt = f"no series is called {options.metric!r}; give --metric one of {nearest}"
        # The direction was meant for the metric that is missing.
        return replace(own, doubts=(*own.doubts, doubt))
    if objective and options.direction:
        direction: Direction = "min" if options.direction == "min" else "max"
        return replace(objective, direction=direction, doubts=())
    return objective


def second_opinion(run: Record, objective: Objective) -> str | None:
    """Where the validation loss was taken for want of a choice, and a score clearly disagrees."""
    best = objective.best_index
    if objective.why != "the validation loss" or best is None:
        return None
    step = float(objective.series.steps[best])
    for name in score_names(run.series)[1:2]:
        other = run.series[name]
        own, there = best_by_name(other), other.index_at(step)
        if metrics.rank_of(name)[0] >= _TRUSTED_TIER or metrics.is_loss(name):
            return None
        if own is None or there is None:
            return None
        value, here = float(other.values[own]), float(other.values[there])
        if abs(value - here) > _CLEARLY_WORSE * abs(value):
            return (
                f"{name} prefers {run.axis} {wording.step(other.steps[own])} "
                f"({wording.number(value)} against {wording.number(here)}); "
                f"--metric {name} ranks by it"
            )
    return None


def _counts_episodes(scores: Series, run: Record) -> bool:
    """CleanRL logs the episodes of its one final evaluation as steps 0, 1, 2 and so on."""
    last = scores.steps[-1]
    return bool(0 < last == len(scores) - 1 and last < _FEW_STEPS * (run.last_step or 0))


def _on_training_data(series: SeriesSet) -> Objective | None:
    headline = series.headline()
    if headline and metrics.direction_of(headline.name) == "min":
        return Objective(headline, "min", "the training loss, as nothing is held out", ranks=False)
    known = [
        name for name in series.names if metrics.is_result(name) and metrics.direction_of(name)
    ]
    if score := series.first_of(*sorted(known, key=metrics.rank_of)):
        return _directed(Choice(score, None, "the main metric in the log"), ranks=False)
    return None


def _directed(choice: Choice, *, ranks: bool) -> Objective:
    series = choice.series
    if direction := choice.direction or metrics.direction_of(series.name):
        return Objective(series, direction, choice.why, ranks)
    values = series.values[np.isfinite(series.values)]
    third = max(1, len(values) // 3)
    falls = len(values) > 1 and np.median(values[-third:]) < np.median(values[:third])
    doubt = (
        f"{'lower' if falls else 'higher'} is taken to be better for {series.name}, "
        f"{'going by its trend' if len(values) > 1 else 'though nothing tells'}; "
        f"if not, give --direction {'max' if falls else 'min'}"
    )
    return Objective(series, "min" if falls else "max", choice.why, ranks, doubts=(doubt,))

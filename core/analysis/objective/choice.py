"""Chooses a run's objective: the user's metric, else the trainer's, else a default."""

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
from trainwatch.parsers.rewards import Rewards

_WHY_VALIDATION_LOSS = "the validation loss"
_WHY_USER = "you chose it"
#: `second_opinion` reports a score that, at the step of the best loss, is worse than its own best
#: by more than this share.
_CLEARLY_WORSE = 0.02
#: Metrics from this tier of `metrics.rank_of` on give no second opinion. Among them are unknown
#: metrics, and precision or recall alone.
_FIRST_UNTRUSTED_TIER = 5
#: A series that ends within this share of the run's steps may count episodes instead of steps.
_EPISODES_SHARE = 0.01


@dataclass(frozen=True)
class Objective:
    series: Series
    direction: Direction
    #: The reason for this choice, in the words that `summary` prints.
    why: str
    #: Whether checkpoints are ranked by it. They are if it is held out, or if the user chose it.
    ranks_checkpoints: bool
    #: Whether the trainer picks its own best checkpoint by this metric.
    is_trainers_choice: bool = False
    doubts: tuple[str, ...] = ()

    @property
    def lower_is_better(self) -> bool:
        return self.direction == "min"

    @property
    def best_index(self) -> int | None:
        """The index of the best point, or None if no value is finite."""
        return self.series.extreme(lowest=self.lower_is_better)


def score_names(series: SeriesSet) -> list[str]:
    """Returns the names of the held-out results, with the best one to rank checkpoints by first.

    Of numbered sets such as `validation_0-auc` and `validation_1-auc`, the last comes first,
    because the first is often the training set.
    """
    scores = [name for name in metrics.held_out(series.names) if name not in series.repeats]
    family_start: dict[str, int] = {}
    order = {}
    for index, name in enumerate(scores):
        start = family_start.setdefault(without_numbers(name), index)
        order[name] = (name != names.VAL_LOSS, metrics.rank_of(name), start, -index)
    return sorted((name for name in scores if name in series), key=order.__getitem__)


def best_index_by_name(scores: Series) -> int | None:
    """Returns the index of the best point. Higher is better unless the name says otherwise."""
    return scores.extreme(lowest=metrics.direction_of(scores.name) == "min")


def default_objective(
    run: Record, format: Format, checkpoint_paths: Sequence[str]
) -> Objective | None:
    """Returns the objective that applies if the user gives none, or None if there is no result."""
    if choice := trainers_choice(run, format, checkpoint_paths):
        return replace(_objective_from(choice, ranks_checkpoints=True), is_trainers_choice=True)
    scores = [run.series[name] for name in score_names(run.series)]
    if run.series.rewards:
        return _reinforcement_objective(run, run.series.rewards, scores)
    return _held_out_objective(scores[0]) if scores else _training_objective(run.series)


def apply_options(run: Record, default: Objective | None, options: ReadOptions) -> Objective | None:
    """Returns the objective after `--metric` and `--direction` have been applied to the default."""
    wanted = find_metric(run.series, options.metric) if options.metric else None
    objective = default
    if wanted and default and wanted.name == default.series.name:
        objective = replace(default, why=_WHY_USER, ranks_checkpoints=True)
    elif wanted:
        objective = _objective_from(Choice(wanted, None, _WHY_USER), ranks_checkpoints=True)
    elif options.metric and default:
        nearest = ", ".join(nearest_names(run.series, options.metric))
        doubt = f"no series is called {options.metric!r}; give --metric one of {nearest}"
        # `--direction` is not applied, because it was meant for the metric that is missing.
        return replace(default, doubts=(*default.doubts, doubt))
    if objective and options.direction:
        direction: Direction = "min" if options.direction == "min" else "max"
        return replace(objective, direction=direction, doubts=())
    return objective


def second_opinion(run: Record, objective: Objective) -> str | None:
    """Returns a sentence if the main score clearly prefers another step than the loss does.

    This applies only where the validation loss is the objective by default, and not by choice.
    """
    best, ranked = objective.best_index, score_names(run.series)
    if objective.why != _WHY_VALIDATION_LOSS or best is None or len(ranked) < 2:
        return None
    name = ranked[1]
    if metrics.rank_of(name)[0] >= _FIRST_UNTRUSTED_TIER or metrics.main_word_is_loss(name):
        return None
    scores = run.series[name]
    own_best = best_index_by_name(scores)
    at_best_loss = scores.index_at(float(objective.series.steps[best]))
    if own_best is None or at_best_loss is None:
        return None
    best_value, value = float(scores.values[own_best]), float(scores.values[at_best_loss])
    if abs(best_value - value) > _CLEARLY_WORSE * abs(best_value):
        return (
            f"{name} prefers {run.axis} {wording.step(scores.steps[own_best])} "
            f"({wording.number(best_value)} against {wording.number(value)}); "
            f"--metric {name} ranks by it"
        )
    return None


def _reinforcement_objective(
    run: Record, rewards: Rewards, scores: Sequence[Series]
) -> Objective | None:
    reward = run.series.get(rewards.evaluation) if rewards.evaluation else None
    if reward and not _counts_episodes(reward, run):
        return Objective(reward, "max", "the evaluation reward", ranks_checkpoints=True)
    for score in scores:
        # A policy's loss does not show how good the policy is, even on held-out data.
        if metrics.direction_of(score.name) == "max" and not _counts_episodes(score, run):
            return _held_out_objective(score)
    reward = run.series.get(rewards.training) if rewards.training else None
    return (
        Objective(reward, "max", "the training reward", ranks_checkpoints=False) if reward else None
    )


def _counts_episodes(scores: Series, run: Record) -> bool:
    """CleanRL logs the episodes of its one final evaluation as steps 0, 1, 2 and so on."""
    last = scores.steps[-1]
    return bool(0 < last == len(scores) - 1 and last < _EPISODES_SHARE * (run.last_step or 0))


def _held_out_objective(scores: Series) -> Objective:
    why = _WHY_VALIDATION_LOSS if scores.name == names.VAL_LOSS else "the main held-out metric"
    return _objective_from(Choice(scores, None, why), ranks_checkpoints=True)


def _training_objective(series: SeriesSet) -> Objective | None:
    headline = series.headline()
    if headline and metrics.direction_of(headline.name) == "min":
        return Objective(
            headline, "min", "the training loss, as nothing is held out", ranks_checkpoints=False
        )
    known = [
        name for name in series.names if metrics.is_result(name) and metrics.direction_of(name)
    ]
    if score := series.first_of(*sorted(known, key=metrics.rank_of)):
        return _objective_from(
            Choice(score, None, "the main metric in the log"), ranks_checkpoints=False
        )
    return None


def _objective_from(choice: Choice, *, ranks_checkpoints: bool) -> Objective:
    """Takes the direction from the choice, else from the metric's name, else from its trend.

    The trend compares the median of the first third of the values with that of the last third.
    """
    series = choice.series
    if direction := choice.direction or metrics.direction_of(series.name):
        return Objective(series, direction, choice.why, ranks_checkpoints)
    values = series.values[np.isfinite(series.values)]
    has_trend, third = len(values) > 1, max(1, len(values) // 3)
    falls = has_trend and np.median(values[-third:]) < np.median(values[:third])
    doubt = (
        f"{'lower' if falls else 'higher'} is taken to be better for {series.name}, "
        f"{'going by its trend' if has_trend else 'though nothing tells'}; "
        f"if not, give --direction {'max' if falls else 'min'}"
    )
    return Objective(
        series, "min" if falls else "max", choice.why, ranks_checkpoints, doubts=(doubt,)
    )

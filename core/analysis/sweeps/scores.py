"""Chooses the metric that runs are ranked by, and finds a run's best value of it up to a step."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from trainwatch.core.analysis.objective.choice import score_names
from trainwatch.core.analysis.objective.labels import find_metric, nearest_names
from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.errors import TrainwatchError
from trainwatch.core.runs.series import Series
from trainwatch.parsers import metrics
from trainwatch.parsers.columns import Floats
from trainwatch.parsers.metrics import Direction


class Metric(NamedTuple):
    name: str
    direction: Direction

    @property
    def sign(self) -> int:
        """A value multiplied by this is lower for the better run."""
        return 1 if self.direction == "min" else -1

    @property
    def is_held_out(self) -> bool:
        return metrics.split_of(self.name) != "train"


class BestSoFar(NamedTuple):
    """The points at which a series was better than ever before."""

    steps: Floats
    values: Floats

    def at(self, step: float = math.inf) -> tuple[float, float] | None:
        """Returns the step and value of the best point up to `step`, if there is one."""
        count = int(self.steps.searchsorted(step, side="right"))
        return (float(self.steps[count - 1]), float(self.values[count - 1])) if count else None


#: A live screen ranks again and again, and most series have not changed in between. Without this
#: cache, each ranking would go through every point. An entry holds the metric's sign and the
#: result.
_best_so_far_cache: WeakKeyDictionary[Series, tuple[int, BestSoFar]] = WeakKeyDictionary()


def best_so_far(series: Series, metric: Metric) -> BestSoFar:
    cached = _best_so_far_cache.get(series)
    if cached is None or cached[0] != metric.sign:
        values = series.true_values
        lowest = np.minimum.accumulate(np.where(np.isfinite(values), metric.sign * values, np.inf))
        better = np.flatnonzero(lowest < np.append(np.inf, lowest[:-1]))
        cached = _best_so_far_cache[series] = (
            metric.sign,
            BestSoFar(series.steps[better], values[better]),
        )
    return cached[1]


def find_series_name(runs: Sequence[Snapshot], label: str) -> str:
    """Returns the series that a label such as `acc` means in most runs.

    Raises `TrainwatchError` if no run has such a series.
    """
    found = Counter(series.name for run in runs if (series := find_metric(run.series, label)))
    if found:
        return found.most_common(1)[0][0]
    fullest = max(runs, key=lambda run: len(run.series.names), default=None)
    nearest = ", ".join(nearest_names(fullest.series, label)) if fullest else ""
    raise TrainwatchError(f"no run has a series {label!r}. The nearest are: {nearest or 'none'}.")


def common_metric(runs: Sequence[Snapshot], label: str | None = None) -> Metric | None:
    """Returns the metric to rank by, or None if no two runs have one in common.

    It is the user's `label` if there is one. Otherwise these are tried in order: objectives that
    can rank checkpoints, other held-out scores, any objectives, and the metrics that the runs train
    on. Within each, the metric that most runs have wins.
    """
    runs = [run for run in runs if run.record.has_metrics]
    if label and runs:
        return _metric_with_direction(runs, find_series_name(runs, label))
    objectives = [run.objective for run in runs if run.objective]
    supervised = [run for run in runs if not run.series.rewards]
    trainer_choices = {one.series.name for one in objectives if one.is_trainers_choice}
    preferences: Sequence[Callable[[], Iterable[str]]] = (
        lambda: (one.series.name for one in objectives if one.ranks_checkpoints),
        lambda: (n for run in supervised for n in score_names(run.series) if _has_direction(n)),
        lambda: (one.series.name for one in objectives),
        lambda: (s.name for run in runs if (s := run.series.headline()) and _has_direction(s.name)),
    )
    for candidates in preferences:
        votes = Counter(candidates())
        run_counts = {name: sum(name in run.series for run in runs) for name in votes}
        name = max(
            votes,
            key=lambda name: (run_counts[name], name in trainer_choices, votes[name]),
            default=None,
        )
        if name and run_counts[name] >= min(2, len(runs)):
            return _metric_with_direction(runs, name)
    return None


def _has_direction(name: str) -> bool:
    return metrics.direction_of(name) is not None


def _metric_with_direction(runs: Sequence[Snapshot], name: str) -> Metric:
    """Each run may have guessed the direction from its own trend, so the majority decides."""
    own = [r.objective.direction for r in runs if r.objective and r.objective.series.name == name]
    direction = Counter(own).most_common(1)[0][0] if own else metrics.direction_of(name)
    return Metric(name, direction or "max")


def choose_test_metric(runs: Sequence[Snapshot], metric: Metric) -> str | None:
    """Returns the test series that matches the ranked metric, or else the main test score."""
    found = Counter(name for run in runs for name in run.series.starting_with(("test/",)))
    own = metrics.main_word_of(metric.name)
    return min(
        (name for name in found if metrics.is_result(name) and name != metric.name),
        key=lambda name: (
            name.partition("/")[2] != metric.name.partition("/")[2],
            metrics.main_word_of(name) != own,
            -found[name],
            metrics.rank_of(name),
        ),
        default=None,
    )


def final_test_score(series: Series | None, best_step: float) -> float | None:
    """Returns the test score at the best validation's step, or else the last one.

    Taking the best of several test scores would select on the test set.
    """
    if series is None:
        return None
    index = series.index_at(best_step)
    value = float(series.true_values[-1 if index is None else index])
    return value if math.isfinite(value) else None

"""Finds the metric by which the trainer itself picks its best checkpoint, if its files show it."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from trainwatch.core.analysis.objective.labels import find_metric
from trainwatch.core.discovery.checkpoint_names import parse_name
from trainwatch.core.runs.agreement import equal_as_printed
from trainwatch.core.runs.record import Record
from trainwatch.core.runs.series import Series
from trainwatch.parsers import metrics, names
from trainwatch.parsers.format import Format
from trainwatch.parsers.metrics import Direction

#: Each setting that names the metric, and the setting beside it that gives the direction.
_DIRECTION_SETTING_OF = {
    "metric_for_best_model": "greater_is_better",
    "best_checkpoint_metric": "maximize_best_checkpoint_metric",
    "save_best": "rule",
    "monitor": "mode",
    "valid_metric": "valid_metric_bigger",
    "eval_metric": "",
}
_DIRECTIONS: dict[str, Direction] = {
    **dict.fromkeys(("true", "max", "greater"), "max"),
    **dict.fromkeys(("false", "min", "less"), "min"),
}
#: Ultralytics' fitness, then the names of the mAP that stands in for it where it is not logged.
_FITNESS_NAMES = (names.FITNESS, "metrics/mAP50-95(B)", "metrics/mAP_0.5:0.95", "val/map50-95")
#: Only this many of the latest saves, and of the latest checkpoints' names, are looked at.
_LATEST_SAVES = 20
#: A stated best may not include the latest validation, so it is also compared with the values
#: before that. Of two values only one would be left, which is both the lowest and the highest.
_MIN_VALUES_TO_SKIP_LAST = 3


class Choice(NamedTuple):
    series: Series
    #: None if the evidence names the metric, but does not say which way is better.
    direction: Direction | None
    why: str


def trainers_choice(run: Record, format: Format, checkpoint_paths: Sequence[str]) -> Choice | None:
    """Returns the choice that has the most explicit evidence, or None if there is no evidence."""
    choice = next(_choices(run, format, checkpoint_paths), None)
    if choice is None or choice.direction or metrics.direction_of(choice.series.name):
        return choice
    # For a metric of an unknown name, a best value that the log states can show the direction.
    directions = {_direction_if_best(choice.series, best) for best in _stated_bests(run)} - {None}
    return choice._replace(direction=directions.pop()) if len(directions) == 1 else choice


def _choices(run: Record, format: Format, checkpoint_paths: Sequence[str]) -> Iterator[Choice]:
    """Yields a choice for each piece of evidence, with the most explicit evidence first."""
    held_out = metrics.held_out(run.series.names)
    if not held_out:
        return
    yield from _from_settings(run)
    if format.ranks_by_first_score and (first := run.series.first_of(*held_out)):
        yield Choice(first, None, "the first of the trainer's validation metrics")
    in_saves = (entry.save.best_of or entry.save.ranked_by for entry in run.saves[-_LATEST_SAVES:])
    yield from _from_labels(run, in_saves, "the trainer saves its best checkpoint by it")
    parsed = (parse_name(posixpath.basename(path)) for path in checkpoint_paths[-_LATEST_SAVES:])
    in_names = (label for name in parsed if name for label in (*name.scores, name.best_of))
    yield from _from_labels(run, in_names, "it is in the checkpoints' names")
    if fitness := run.series.first_of(*_FITNESS_NAMES):
        yield Choice(fitness, "max", "Ultralytics' fitness")
    yield from _from_best_value(run, held_out)


def _from_settings(run: Record) -> Iterator[Choice]:
    """Reads settings such as `checkpoint.monitor: val_acc`, with `checkpoint.mode: max`."""
    # A callback that saves checkpoints counts for more than one that stops the run early.
    keys = sorted(
        (key for key in run.settings if key.endswith(tuple(_DIRECTION_SETTING_OF))),
        key=lambda key: not re.search("checkpoint|best", key),
    )
    for key in keys:
        section, dot, setting = key.rpartition(".")
        # A learning-rate scheduler monitors a metric too, but it picks no checkpoint.
        if setting not in _DIRECTION_SETTING_OF or re.search("sched|plateau", section.lower()):
            continue
        label = _unquote(run.settings[key])
        found = find_metric(run.series, label) if label else None
        if found and metrics.split_of(found.name) != "train":
            direction = run.settings.get(f"{section}{dot}{_DIRECTION_SETTING_OF[setting]}", "")
            yield Choice(found, _DIRECTIONS.get(_unquote(direction).lower()), setting)


def _unquote(value: str) -> str:
    return value.strip("'\", ")


def _from_labels(run: Record, labels: Iterable[str | None], why: str) -> Iterator[Choice]:
    """Yields a choice if the labels stand for exactly one held-out series."""
    found = (find_metric(run.series, label) for label in set(labels) if label)
    scores = {series.name: series for series in found if series and metrics.held_out([series.name])}
    if len(scores) == 1:
        yield Choice(scores.popitem()[1], None, why)


def _from_best_value(run: Record, held_out: Sequence[str]) -> Iterator[Choice]:
    """Yields a choice if a value like `Best so far: 0.91` is the best of exactly one series."""
    bests, why = _stated_bests(run), "the log keeps its best so far"
    if best_metric := _parse_float(run.settings.get("best_metric", "")):
        bests, why = [best_metric], "the trainer's best_metric"
    found = {
        (series.name, direction): Choice(series, direction, why)
        for best in bests
        for series in filter(None, map(run.series.get, held_out))
        if (direction := _direction_if_best(series, best))
    }
    if len(found) == 1:
        yield from found.values()


def _stated_bests(run: Record) -> list[float]:
    """Returns the latest of each value that the log calls its best, in a line or in a column."""
    columns = (run.series.get(name) for name in run.series.names if metrics.is_best_so_far(name))
    return [*run.clues.best_values.values(), *(series.last for series in columns if series)]


def _direction_if_best(series: Series, best: float) -> Direction | None:
    """Returns the one direction in which `best` is the best value of the series, if there is one.

    A log may print its best in percent, and before it has counted the latest validation.
    """
    values = series.values[np.isfinite(series.values)]
    if not len(values) or not np.isfinite(best) or not best:
        return None
    parts = [values, values[:-1]] if len(values) >= _MIN_VALUES_TO_SKIP_LAST else [values]
    extremes: dict[Direction, list[float]] = {
        "min": [float(part.min()) for part in parts],
        "max": [float(part.max()) for part in parts],
    }
    # The rounding removes the digits that the division adds, which were never printed.
    readings = (best, round(best / 100, 10))
    matching = [
        direction
        for direction, candidates in extremes.items()
        if any(equal_as_printed(value, reading) for value in candidates for reading in readings)
    ]
    if by_name := metrics.direction_of(series.name):
        return by_name if by_name in matching else None
    return matching[0] if len(matching) == 1 else None


def _parse_float(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None

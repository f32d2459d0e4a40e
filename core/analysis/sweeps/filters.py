"""Picks runs by conditions such as `lr<0.01`, `state=running` or a part of their name."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Sequence

from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.analysis.sweeps.scores import Metric, best_so_far, find_series_name
from trainwatch.core.analysis.sweeps.settings import (
    Setting,
    Value,
    format_value,
    is_number,
    value_of,
)
from trainwatch.core.errors import TrainwatchError

_CONDITION = re.compile(r"\s*([^<>=!~]*?)\s*(<=|>=|==|!=|<|>|=|~)\s*(.*?)\s*")
_ORDER_OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}

_Getter = Callable[[Snapshot], Value | None]


def filter_runs(runs: Sequence[Snapshot], conditions: Sequence[str], now: float) -> list[Snapshot]:
    """Returns the runs that meet every condition. Raises `TrainwatchError` for an invalid one."""
    predicates = [_parse_condition(condition, runs, now) for condition in conditions]
    return [run for run in runs if all(predicate(run) for predicate in predicates)]


def _parse_condition(
    condition: str, runs: Sequence[Snapshot], now: float
) -> Callable[[Snapshot], bool]:
    parts = _CONDITION.fullmatch(condition)
    label, symbol, text = parts.groups() if parts else ("name", "~", condition.strip())
    wanted = value_of(text)
    if not (label and text) or (symbol in _ORDER_OPERATORS and not is_number(wanted)):
        raise TrainwatchError(f"{condition!r} is no condition. Write, say, lr<0.01 or optim=adam.")
    get_value = _getter_for(label, runs, now)

    def predicate(run: Snapshot) -> bool:
        value = get_value(run)
        if symbol in _ORDER_OPERATORS:
            return is_number(value) and bool(_ORDER_OPERATORS[symbol](value, wanted))  # type: ignore[arg-type]
        if symbol == "~":
            return value is not None and text.lower() in format_value(value).lower()
        return (value == wanted or str(value).lower() == text.lower()) != (symbol == "!=")

    return predicate


def _getter_for(label: str, runs: Sequence[Snapshot], now: float) -> _Getter:
    """Returns a function that gives a run's value for the left side of a condition.

    The label is `name`, `state`, `step` or a setting. Failing those, it is a metric, whose best
    value is used.
    """
    if label == "name":
        return lambda run: run.name
    if label == "state":
        return lambda run: "diverged" if run.diverged else run.status(now).state
    if label == "step":
        return lambda run: run.step
    try:
        return Setting(label, runs).of
    except TrainwatchError as no_setting:
        try:
            name = find_series_name(runs, label)
        except TrainwatchError:
            raise no_setting from None
        # A series such as the learning rate has no best value, so the setting's error stands.
        if not any(run.direction_of(name) for run in runs):
            raise
    return lambda run: _best_value(run, name)


def _best_value(run: Snapshot, name: str) -> float | None:
    series, direction = run.series.get(name), run.direction_of(name)
    best = best_so_far(series, Metric(name, direction)).at() if series and direction else None
    return best[1] if best else None

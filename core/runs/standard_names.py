"""Adds standard names for a run's series, and series that can be computed from its others."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from trainwatch.core.runs.series import Series
from trainwatch.core.runs.series_set import SPEEDS, SeriesSet
from trainwatch.parsers import names
from trainwatch.parsers.aliases import ELAPSED, Alias, aliases_among

#: The weights of the series in Ultralytics' fitness, for the tasks where it is a sum of several.
_FITNESS: tuple[Mapping[str, float], ...] = (
    {"metrics/mAP50-95(B)": 1, "metrics/mAP50-95(M)": 1},
    {"metrics/mAP50-95(B)": 1, "metrics/mAP50-95(P)": 1},
    {"metrics/accuracy_top1": 0.5, "metrics/accuracy_top5": 0.5},
)


def with_standard_names(series: SeriesSet) -> SeriesSet:
    """Gives Lightning's `val/loss_epoch` also as `val/loss`, and so on.

    The old names stay, except that `test/` becomes `val/` in a run that has no validation.
    """
    if has_only_tests(series):
        series = series.renamed(lambda name: re.sub("^test/", "val/", name))
    aliases = aliases_among(tuple(series.names))
    derived = _derived_series(
        series, has_speed=any(n in aliases or n in series.names for n in SPEEDS)
    )
    repeats = [name for name in series.names if f"val/{name}" in series.names]
    if not (aliases or derived or repeats):
        return series

    def build(name: str) -> Series | None:
        if name in derived:
            return derived[name]()
        if name not in aliases:
            return series.get(name)
        found = series.get(aliases[name].name)
        return _under_standard_name(name, aliases[name], found) if found else None

    def superseded(name: str) -> list[Series]:
        alias = aliases.get(name, Alias(name))
        return [_under_standard_name(name, alias, part) for part in series.superseded(alias.name)]

    repeats += [alias.name for alias in aliases.values()]
    return SeriesSet((*aliases, *series.names, *derived), build, superseded, repeats)


def has_only_tests(series: SeriesSet) -> bool:
    """Whether the run has test results and no validation. The tests then count as validation."""
    splits = {name.partition("/")[0] for name in series.names}
    return "test" in splits and "val" not in splits


def _under_standard_name(name: str, alias: Alias, series: Series) -> Series:
    if alias.factor == 1:
        return series.with_name(name)
    history = series.history.derived(name, None)
    # Dividing by 1000 rounds correctly, whereas multiplying by 0.001 may not.
    with np.errstate(over="ignore"):
        values = (
            series.values * alias.factor if alias.factor > 1 else series.values / (1 / alias.factor)
        )
    return replace(series, name=name, values=values, history=history)


def _derived_series(
    series: SeriesSet, *, has_speed: bool
) -> dict[str, Callable[[], Series | None]]:
    found: dict[str, Callable[[], Series | None]] = {}
    weights = next((parts for parts in _FITNESS if parts.keys() <= series.names.keys()), None)
    if weights and names.FITNESS not in series.names:
        found[names.FITNESS] = partial(_weighted_sum, series, weights)
    if not has_speed and any(name in series.names for name in ELAPSED):
        found[names.STEP_TIME] = lambda: _step_times(series.first_of(*ELAPSED))
    return found


def _weighted_sum(series: SeriesSet, weights: Mapping[str, float]) -> Series | None:
    parts = [series[name] for name in weights if name in series]
    if len(parts) < len(weights) or not all(np.array_equal(p.steps, parts[0].steps) for p in parts):
        return None
    values = np.sum([weights[part.name] * part.values for part in parts], axis=0).round(8)
    return Series(names.FITNESS, parts[0].steps, values, derived=True, place=parts[0].place)


def _step_times(elapsed: Series | None) -> Series | None:
    """Computes the seconds per step from the elapsed time, which restarts with each launch."""
    if elapsed is None:
        return None
    with np.errstate(all="ignore"):
        seconds = np.diff(elapsed.values, prepend=np.nan) / np.diff(elapsed.steps, prepend=np.nan)
    times = replace(elapsed, name=names.STEP_TIME, values=seconds, derived=True)
    return times.take(np.flatnonzero(seconds > 0))

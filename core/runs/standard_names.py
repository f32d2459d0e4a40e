"""Adds the series that a run has under another name, or that follow from its others."""

from __future__ import annotations

import re
from collections.abc import Mapping

import numpy as np

from trainwatch.core.runs.series import Series
from trainwatch.core.runs.series_set import SeriesSet
from trainwatch.parsers import names

#: Names that stand for a standard one, in a record that lacks it.
_ALIASES = {
    names.LOSS: ("train/loss_step", *(f"train/{total}" for total in names.TOTAL_LOSSES)),
    names.VAL_LOSS: ("val/loss_epoch", *(f"val/{total}" for total in names.TOTAL_LOSSES)),
}
#: What Ultralytics ranks by, for its tasks where that is more than one series.
_FITNESS: tuple[Mapping[str, float], ...] = (
    {"metrics/mAP50-95(B)": 1, "metrics/mAP50-95(M)": 1},
    {"metrics/mAP50-95(B)": 1, "metrics/mAP50-95(P)": 1},
    {"metrics/accuracy_top1": 0.5, "metrics/accuracy_top5": 0.5},
)


def with_standard_names(series: SeriesSet) -> SeriesSet:
    """Lightning's `val/loss_epoch` is also `val/loss`, and a `train/total_loss` the loss."""
    if has_only_tests(series):
        series = series.renamed(lambda name: re.sub("^test/", "val/", name))
    aliases = {
        standard: name
        for standard, others in _ALIASES.items()
        for name in reversed(others)
        if name in series.names and standard not in series.names
    }
    weights = next((parts for parts in _FITNESS if parts.keys() <= series.names.keys()), None)
    if not (aliases or weights):
        return series

    def build(name: str) -> Series | None:
        if weights and name == names.FITNESS and name not in series:
            return _weighted_sum(series, weights)
        found = series.get(aliases.get(name, name))
        return found.named(name) if found else None

    def superseded(name: str) -> list[Series]:
        return series.superseded(aliases.get(name, name))

    every = (*aliases, *series.names, *([names.FITNESS] if weights else []))
    return SeriesSet(every, build, superseded, aliases.values())


def has_only_tests(series: SeriesSet) -> bool:
    """Test results stand in for validation in a run that has no other held-out results."""
    splits = {name.partition("/")[0] for name in series.names}
    return "test" in splits and "val" not in splits


def _weighted_sum(series: SeriesSet, weights: Mapping[str, float]) -> Series | None:
    parts = [series[name] for name in weights if name in series]
    if len(parts) < len(weights) or not all(np.array_equal(p.steps, parts[0].steps) for p in parts):
        return None
    values = np.sum([weights[part.name] * part.values for part in parts], axis=0).round(8)
    return Series(names.FITNESS, parts[0].steps, values, derived=True, place=parts[0].place)

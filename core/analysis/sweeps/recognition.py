"""Decides whether runs are a sweep, for which the screen opens on the leaderboard."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.analysis.sweeps import run_names, settings
from trainwatch.core.analysis.sweeps.settings import Value
from trainwatch.core.analysis.sweeps.trainings import holds_several_trainings

_MIN_TRAININGS = 3
#: This share of the trainings must have one format, and one objective where they have any.
_ALIKE_SHARE = 0.8
#: Runs that differ in more settings than this are separate experiments.
_MAX_SWEPT_SETTINGS = 12


def is_a_sweep(runs: Sequence[Snapshot]) -> bool:
    """Whether the runs are alike, use the same data, and differ in a seed or a few settings."""
    runs = [run for run in runs if run.record.has_metrics]
    trainings = sum(map(_training_count, runs))
    if trainings < _MIN_TRAININGS or not are_alike(runs):
        return False
    names = settings.differing_names(runs)
    choices = _varying_settings([settings.choices_of(run, names) for run in runs])
    if len(choices) > _MAX_SWEPT_SETTINGS or any(map(settings.is_about_data, choices)):
        return False
    return trainings > len(runs) or bool(swept_settings(runs))


def are_alike(runs: Sequence[Snapshot]) -> bool:
    """Says whether nearly all runs come from one kind of trainer and are judged by one metric."""
    runs = [run for run in runs if run.record.has_metrics]
    formats = [
        {file.reading.format.name for file in run.files if file.record.has_metrics}
        for run in runs
        for _ in range(_training_count(run))
    ]
    objectives = [{run.scores.name} for run in runs if run.scores and _training_count(run) == 1]
    return _mostly_share_one(formats) and _mostly_share_one(objectives)


def swept_settings(runs: Sequence[Snapshot]) -> list[str]:
    """Returns the names of what differs in the runs' settings or names, with seeds last."""
    names = [n for n in settings.differing_names(runs) if settings.kind_of(n) != "incidental"]
    stated: list[dict[str, Value]] = [
        {n: settings.value_of(run.record.settings[n]) for n in names if n in run.record.settings}
        for run in runs
    ]
    named = [run_names.settings_in(name) for name in run_names.long_names(runs).values()]
    for row, in_name in zip(stated, named, strict=True):
        for name, text in in_name.items():
            if settings.kind_of(name) != "incidental":
                row.setdefault(name, settings.value_of(text))
    non_paths = [
        n
        for n in _varying_settings(stated)
        if not any(settings.is_path(n, r.get(n)) for r in stated)
    ]
    return sorted(non_paths, key=lambda name: settings.kind_of(name) == "seed")


def _training_count(run: Snapshot) -> int:
    if not holds_several_trainings(run):
        return 1
    return 1 + sum(not restart.kept for restart in run.record.restarts)


def _mostly_share_one(kinds: Sequence[set[str]]) -> bool:
    counts = Counter(kind for own in kinds for kind in own)
    return max(counts.values(), default=0) >= _ALIKE_SHARE * len(kinds)


def _varying_settings(table: Sequence[dict[str, Value]]) -> list[str]:
    """Returns the settings that differ between the rows, each under one of its names."""
    names = dict.fromkeys(name for row in table for name in row)
    return settings.without_aliases(table, settings.varying_in(table, names))

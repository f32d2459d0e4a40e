"""Finds the runs that repeat one experiment with another seed or fold.

A mean over different experiments would be a wrong answer, and runs with equal settings may still
differ in their code. So runs are grouped only if their settings or names show another seed or fold.

A *choice* is a setting that is part of the experiment, as opposed to a seed or an output path.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import NamedTuple, TypeVar

from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.analysis.sweeps import run_names, settings
from trainwatch.core.analysis.sweeps.settings import Setting, Value

T = TypeVar("T")

_MAX_SETTINGS_IN_A_NAME = 3
_MAX_NAME_LENGTH = 60


class RunGroup(NamedTuple):
    name: str
    #: These are the group's values of the settings that the leaderboard shows.
    settings: Mapping[str, Value]
    runs: Sequence[Snapshot]
    #: Two of its runs have the same seed, so their spread is smaller than the true one.
    repeats_a_seed: bool = False
    #: These are all its choices that differ between any runs, including paths and aliases.
    choices: Mapping[str, Value] = MappingProxyType({})


@dataclass(frozen=True, eq=False)
class _Trial:
    """A run, with what its settings and its name say about its experiment and its seed."""

    run: Snapshot
    choices: Mapping[str, Value]
    stated_seeds: tuple[Value, ...]
    named_seeds: tuple[Value, ...]
    #: This is the run's name without its seed: `lr3e-3` for `lr3e-3_seed1`.
    stem: str

    @property
    def seeds(self) -> tuple[Value, ...]:
        return self.named_seeds + self.stated_seeds


def group_by_seeds(runs: Sequence[Snapshot]) -> list[RunGroup]:
    """Groups the runs that differ only in a seed or fold. Any other run is a group by itself."""
    names = settings.differing_names(runs)
    seed_names = [name for name in names if settings.kind_of(name) == "seed"]
    long_names = run_names.long_names(runs)
    ungrouped = [_trial(run, long_names[run.key], names, seed_names) for run in runs]
    found: list[list[_Trial]] = []
    # Each pass takes the runs that are still ungrouped, and asks less of their names: the same
    # stem, the same stem without job ids, and then any name. The last two are weaker evidence, so
    # they also need all the seeds to differ.
    passes: list[tuple[Callable[[_Trial], Hashable], Callable[[list[_Trial]], bool]]] = [
        (lambda trial: trial.stem, _has_several_seeds),
        (lambda trial: run_names.stem_without_ids(trial.stem), _has_distinct_seeds),
        (_key_ignoring_name, _has_distinct_seeds),
    ]
    for key, is_a_group in passes:
        candidates = [
            part for alike in _partition(ungrouped, key) for part in _partition_by_choices(alike)
        ]
        found += filter(is_a_group, candidates)
        ungrouped = [trial for part in candidates if not is_a_group(part) for trial in part]
    found += ([trial] for trial in ungrouped)
    order = {run.key: index for index, run in enumerate(runs)}
    for part in found:
        part.sort(key=lambda trial: order[trial.run.key])
    found.sort(key=lambda part: order[part[0].run.key])
    return _to_groups(found, names)


def group_by_settings(runs: Sequence[Snapshot], chosen: Sequence[Setting]) -> list[RunGroup]:
    """Groups the runs that have equal values of these settings, whatever else differs."""
    short = settings.short_names([setting.name for setting in chosen])
    groups = []
    for alike in _partition(runs, lambda run: tuple(setting.of(run) for setting in chosen)):
        values = {setting.name: setting.of(alike[0]) for setting in chosen}
        name = " ".join(
            f"(no {short[n]})" if value is None else f"{short[n]}={settings.format_value(value)}"
            for n, value in values.items()
        )
        groups.append(RunGroup(name, {n: v for n, v in values.items() if v is not None}, alike))
    return groups


def varied_within(groups: Sequence[RunGroup]) -> list[str]:
    """Returns the settings, other than seeds, that differ among the runs of some group."""
    varied: dict[str, None] = {}
    for group in groups:
        names = settings.differing_names(group.runs)
        table = [settings.choices_of(run, names) for run in group.runs]
        varied |= dict.fromkeys(settings.without_aliases(table, settings.varying_in(table, names)))
    return list(varied)


def _trial(
    run: Snapshot, long_name: str, names: Sequence[str], seed_names: Sequence[str]
) -> _Trial:
    stated = run.record.settings
    seeds = tuple(settings.value_of(stated[name]) for name in seed_names if name in stated)
    stem, named_seeds = run_names.stem(long_name), run_names.seeds_in(long_name)
    if seeds and not named_seeds:
        stem = run_names.without_number(stem, str(seeds[0]))
    return _Trial(run, settings.choices_of(run, names), seeds, named_seeds, stem)


def _key_ignoring_name(trial: _Trial) -> Hashable:
    """Returns a key that is equal for runs whose settings alone can show that they are repeats.

    That takes a stated seed and at least one other setting. Any other run gets a key of its own. A
    fraction in the name, as in `lr0.1`, is a setting that the run may not state, so it is in the
    key.
    """
    if not 0 < len(trial.stated_seeds) < len(trial.run.record.settings):
        return trial
    in_name = {n: settings.value_of(v) for n, v in run_names.settings_in(trial.stem).items()}
    return frozenset(pair for pair in in_name.items() if isinstance(pair[1], float))


def _partition(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    parts = defaultdict(list)
    for item in items:
        parts[key(item)].append(item)
    return list(parts.values())


def _partition_by_choices(trials: list[_Trial]) -> list[list[_Trial]]:
    """Splits the runs by their choices.

    A run that died early may have stated only some of its settings. It joins a set of other runs if
    exactly one set agrees with those.
    """
    parts = _partition(trials, lambda trial: tuple(trial.choices.items()))
    parts.sort(key=lambda part: -len(part[0].choices))
    kept: list[list[_Trial]] = []
    for part in parts:
        own = part[0].choices
        is_partial = len(own) < len(parts[0][0].choices)
        fuller = [k for k in kept if own.items() <= k[0].choices.items()] if is_partial else []
        if len(fuller) == 1 and not _repeats_a_seed(fuller[0] + part):
            fuller[0] += part
        else:
            kept.append(part)
    return kept


def _has_several_seeds(trials: list[_Trial]) -> bool:
    return len({trial.seeds for trial in trials}) > 1


def _repeats_a_seed(trials: list[_Trial]) -> bool:
    """Says whether two runs share a seed. A failed or stopped run's seed may be used again."""
    seeds = [t.seeds for t in trials if t.run.record.outcome not in ("failed", "stopped")]
    return len(set(seeds)) < len(seeds)


def _has_distinct_seeds(trials: list[_Trial]) -> bool:
    return _has_several_seeds(trials) and not _repeats_a_seed(trials)


def _to_groups(parts: list[list[_Trial]], names: Sequence[str]) -> list[RunGroup]:
    choices = [max((trial.choices for trial in part), key=len) for part in parts]
    shown = _settings_to_show(choices, names)
    table = [{name: row[name] for name in shown if name in row} for row in choices]
    rows = zip(_group_names(parts, table, shown), table, parts, choices, strict=True)
    return [
        RunGroup(name, row, [trial.run for trial in part], _repeats_a_seed(part), own)
        for name, row, part, own in rows
    ]


def _settings_to_show(table: Sequence[Mapping[str, Value]], names: Sequence[str]) -> list[str]:
    """Returns the settings that differ, without paths. Those with the most values come first."""
    non_paths = [
        name
        for name in settings.varying_in(table, names)
        if not any(settings.is_path(name, row.get(name)) for row in table)
    ]
    shown = settings.without_aliases(table, non_paths)
    return sorted(shown, key=lambda name: -len({row[name] for row in table if name in row}))


def _group_names(
    parts: list[list[_Trial]], table: Sequence[Mapping[str, Value]], shown: Sequence[str]
) -> list[str]:
    """Names the groups by their settings if a few tell them all apart, else by their runs."""
    names = [_name_from_runs(part) for part in parts]
    short = settings.short_names(shown[:_MAX_SETTINGS_IN_A_NAME])
    from_settings = [
        " ".join(f"{short[n]}={settings.format_value(row[n])}" for n in short if n in row)
        for row in table
    ]
    stated = list(filter(None, from_settings))
    # A name made of only some of the settings says less than the run's own name. It is used only if
    # that is too long to read.
    prefers_settings = len(shown) == len(short) or max(map(len, names)) > _MAX_NAME_LENGTH
    if (
        prefers_settings
        and len(set(stated)) == len(stated)
        and all(len(n) <= _MAX_NAME_LENGTH for n in stated)
    ):
        names = [own or name for own, name in zip(from_settings, names, strict=True)]
    by_name = _partition(range(len(names)), names.__getitem__)
    # Groups that ended up with the same name are named after their runs instead.
    for index in (index for alike in by_name if len(alike) > 1 for index in alike):
        names[index] = _name_range(parts[index])
    return names


def _name_from_runs(part: list[_Trial]) -> str:
    if len(part) == 1:
        name, stem = part[0].run.name, part[0].stem
        # A name that is only a time says less than the folder above it.
        return name if run_names.stem(name) or not stem else f"{stem}/{name}"
    stems = {trial.stem for trial in part}
    stems = stems if len(stems) == 1 else set(map(run_names.stem_without_ids, stems))
    shared_stem = run_names.without_repeated_folders(stems.pop()) if len(stems) == 1 else ""
    return shared_stem or _name_range(part)


def _name_range(part: list[_Trial]) -> str:
    return part[0].run.name + (f" … {part[-1].run.name}" if len(part) > 1 else "")

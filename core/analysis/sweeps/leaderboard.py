"""Builds the leaderboard. It is a pure function of the snapshots and the time."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from trainwatch.core import wording
from trainwatch.core.analysis.advice import advise
from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.analysis.sweeps import grouping, settings
from trainwatch.core.analysis.sweeps.entries import Contender, Entry, entries_of, equal_step
from trainwatch.core.analysis.sweeps.filters import filter_runs
from trainwatch.core.analysis.sweeps.grouping import RunGroup
from trainwatch.core.analysis.sweeps.remarks import add_remarks, join_names
from trainwatch.core.analysis.sweeps.scores import Metric, choose_test_metric, common_metric
from trainwatch.core.analysis.sweeps.settings import Setting
from trainwatch.core.analysis.sweeps.standings import BestRun, Group, Leaderboard, ScoreStats
from trainwatch.core.analysis.sweeps.trainings import holds_several_trainings
from trainwatch.core.runs.reduction import LARGEST
from trainwatch.parsers import metrics


def leaderboard(
    runs: Sequence[Snapshot],
    now: float,
    *,
    metric: str | None = None,
    group_by: Sequence[str] = (),
    where: Sequence[str] = (),
) -> Leaderboard:
    """Groups and ranks the runs. The options are `--metric`, `--group` and `--where`.

    Raises `TrainwatchError` for a metric, setting or condition that fits no run.
    """
    if not runs:
        return Leaderboard(None, ())
    chosen = [Setting(label, runs) for label in group_by]
    kept = filter_runs(runs, where, now)
    if not kept:
        return Leaderboard(None, (), headline=f"No run meets {join_names(where)}.")
    parts = grouping.group_by_settings(kept, chosen) if chosen else grouping.group_by_seeds(kept)
    ranked_by = common_metric(kept, metric)
    contenders = [
        Contender(run, index, ranked_by, now) for index, p in enumerate(parts) for run in p.runs
    ]
    step = equal_step(contenders)
    test = choose_test_metric(kept, ranked_by) if ranked_by else None
    entries = {entry.key: entry for entry in entries_of(contenders, ranked_by, step, test)}
    sign = ranked_by.sign if ranked_by else 1
    groups = [_group(part, entries, ranked_by, step) for part in parts]
    groups.sort(key=lambda group: _group_key(group, sign))
    groups = [replace(g, rank=n) if g.score else g for n, g in enumerate(groups, start=1)]
    axis = next((one.run.record.axis for one in contenders if one.has_score), "step")
    fairness_notes = _fairness_notes(parts, is_grouped_by_user=bool(chosen))
    notes = list(_grouping_notes(parts))
    if len(kept) < len(runs):
        notes.append(f"The filter leaves {len(kept):,} of {len(runs):,} runs.")
    board = add_remarks(Leaderboard(ranked_by, groups, test, step, axis), contenders, notes)
    return replace(board, notes=(*fairness_notes, *board.notes))


def sorted_groups(board: Leaderboard, runs: Sequence[Snapshot], by: str) -> list[Group]:
    """Sorts by `rank`, `test`, `name`, `progress`, `state` or a setting. Ranks do not change."""
    test_sign = 1 if metrics.direction_of(board.test_metric or "") == "min" else -1
    keys: dict[str, Callable[[Group], Any]] = {
        "rank": lambda group: 0,
        "test": lambda group: (0, test_sign * group.test.mean) if group.test else (1, 0),
        "name": lambda group: group.name,
        "progress": lambda group: -(group.progress or 0),
        "state": lambda group: group.state,
    }
    if by in keys:
        return sorted(board.groups, key=keys[by])
    setting, by_key = Setting(by, runs), {run.key: run for run in runs}
    return sorted(
        board.groups, key=lambda group: settings.sort_key(setting.of(by_key[group.entries[0].key]))
    )


def stats_of(values: Sequence[float | None]) -> ScoreStats | None:
    """Returns the mean and sample standard deviation of the values that are not None."""
    known = [value for value in values if value is not None]
    if len(known) < 2:
        return ScoreStats(known[0], None, 1) if known else None
    # Clipping, and `hypot` in place of squares, keep huge values from overflowing.
    with np.errstate(over="ignore"):
        mean = np.clip(known, -LARGEST, LARGEST).mean()
        std = np.hypot.reduce(np.clip(known, -LARGEST, LARGEST) - mean) / np.sqrt(len(known) - 1)
    return ScoreStats(float(mean), float(std), len(known))


def _entry_key(entry: Entry, sign: int) -> tuple[bool, bool, float]:
    """Sorts the runs that count first, and among them the best first."""
    return entry.left_out is not None, entry.value is None, sign * (entry.value or 0)


def _group_key(group: Group, sign: int) -> tuple[bool, bool, float]:
    """Sorts groups by their mean, and after them those without one by their best run."""
    if group.score:
        return False, False, sign * group.score.mean
    return _entry_key(group.entries[0], sign)


def _group(
    part: RunGroup, entries: Mapping[str, Entry], metric: Metric | None, step: float | None
) -> Group:
    sign = metric.sign if metric else 1
    runs = sorted(part.runs, key=lambda run: _entry_key(entries[run.key], sign))
    own = [entries[run.key] for run in runs]
    counted = [entry for entry in own if entry.left_out is None]
    return Group(
        part.name,
        part.settings,
        own,
        stats_of([entry.value for entry in counted]),
        stats_of([entry.test for entry in counted]),
        _best_run(runs[0], own[0].value, metric, step)
        if metric and own[0].value is not None
        else None,
    )


def _best_run(run: Snapshot, value: float, metric: Metric, step: float | None) -> BestRun:
    checkpoint, caveats = advise(run)
    if checkpoint is None:
        return BestRun(run.name, value, None, ())
    if run.best and run.best.metric != metric.name:
        caveats.insert(0, f"it is the best by {run.best.metric}, not by {metric.name}")
    if step is not None and checkpoint.step > step:
        caveats.insert(0, f"it is from after {run.record.axis} {wording.step(step)}")
    return BestRun(run.name, value, checkpoint.path, caveats)


def _fairness_notes(parts: Sequence[RunGroup], *, is_grouped_by_user: bool) -> Iterator[str]:
    """Yields notes that change what the numbers mean. They come first, to fit a small screen."""
    data = {
        name: {part.choices[name] for part in parts if name in part.choices}
        for name in {name for part in parts for name in part.choices}
        if settings.is_about_data(name)
    }
    if differing := sorted(name for name, values in data.items() if len(values) > 1):
        yield f"The runs differ in {join_names(differing)}, so their scores may not be comparable."
    if is_grouped_by_user and (varied := grouping.varied_within(parts)):
        names = join_names(varied)
        yield f"Runs within a group also differ in {names}, so ± is more than seed noise."
    elif is_grouped_by_user and any(len(grouping.group_by_seeds(part.runs)) > 1 for part in parts):
        yield "Runs within a group may differ in more than their seeds."


def _grouping_notes(parts: Sequence[RunGroup]) -> Iterator[str]:
    if repeating := [part.name for part in parts if part.repeats_a_seed]:
        names = join_names(repeating)
        yield f"A seed counts twice in {names}, so the spread there looks too small."
    alike = Counter(tuple(part.choices.items()) for part in parts if part.settings and part.choices)
    if alike and (duplicates := sum(count for count in alike.values() if count > 1)):
        yield (
            f"{duplicates:,} groups have the settings of another, and stay apart as nothing shows "
            "that only the seed differs. --group SETTING averages them."
        )
    if shared_logs := [
        run.name for part in parts for run in part.runs if holds_several_trainings(run)
    ]:
        yield f"Only the last training in {join_names(shared_logs)} counts. --separate shows each."

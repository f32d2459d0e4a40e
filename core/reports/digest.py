"""Collects the content of `trainwatch report`, which `markdown.py` and `page.py` then render."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from trainwatch.core import wording
from trainwatch.core.analysis.advice import advise, advise_resuming
from trainwatch.core.analysis.incident_text import describe_incident
from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.analysis.sweeps import settings
from trainwatch.core.analysis.sweeps.across import advise_across
from trainwatch.core.analysis.sweeps.chart import Chart
from trainwatch.core.analysis.sweeps.curves import (
    Drawing,
    comparison_chart,
    run_curve,
    setting_chart,
)
from trainwatch.core.analysis.sweeps.entries import Entry
from trainwatch.core.analysis.sweeps.standings import Leaderboard, display_state
from trainwatch.core.reports.leaderboard import Column

_SPARKLINE_BARS = "▁▂▃▄▅▆▇█"
_SPARKLINE_POINTS = 12
_CHART_POINTS = 300
_MAX_SETTING_CHARTS = 2
#: The score is charted against a numeric setting only if that has at least this many values.
_MIN_SETTING_VALUES = 3
#: The report lists the best checkpoints of this many leading groups.
_MAX_GROUP_CHECKPOINTS = 5
#: Runs that are not in trouble are listed under these headings, by their state.
_SECTIONS = {
    "Finished": ("finished",),
    "Still going": ("running", "waiting"),
    "Silent, with no word of an ending": ("silent",),
}


class TroubledRun(NamedTuple):
    name: str
    #: An example is "failed, 4h 10m ago".
    state: str
    description: str


class CheckpointUse(NamedTuple):
    """A checkpoint that the report recommends, such as "To resume sft"."""

    purpose: str
    path: str
    caveat: str


@dataclass(frozen=True)
class Digest:
    title: str
    overview: Sequence[str]
    troubles: Sequence[TroubledRun]
    #: This is None if there is only one run.
    board: Leaderboard | None
    #: These are the tables of the runs that are not in trouble, each with its heading.
    tables: Sequence[tuple[str, Sequence[Column]]]
    checkpoints: Sequence[CheckpointUse]
    #: These are messages about sources that could not be read.
    gaps: Sequence[str]


def active_since(runs: Sequence[Snapshot], seconds: float, now: float) -> list[Snapshot]:
    """Returns the runs that have written in the last `seconds`, or are still running."""
    return [
        run
        for run in runs
        if (run.silence(now) or 0) <= seconds or run.status(now).state == "running"
    ]


def digest_of(
    runs: Sequence[Snapshot],
    board: Leaderboard,
    now: float,
    *,
    scope: Sequence[str] = (),
    gaps: Sequence[str] = (),
) -> Digest:
    """Returns the report on the board's runs. `scope` says in sentences which runs those are."""
    by_key = {run.key: run for run in runs}
    pairs = [(by_key[entry.key], entry) for group in board.groups for entry in group.entries]
    troubled = [(run, entry) for run, entry in pairs if _is_in_trouble(entry)]
    healthy = [(run, entry.state) for run, entry in pairs if not _is_in_trouble(entry)]
    sections = {
        heading: [run for run, state in healthy if state in states]
        for heading, states in _SECTIONS.items()
    }
    return Digest(
        time.strftime("Training report, %Y-%m-%d %H:%M", time.localtime(now)),
        [_state_counts([entry for _, entry in pairs]), *_time_lost(pairs), *scope],
        [_trouble(run, entry, now) for run, entry in troubled],
        board if len(pairs) > 1 else None,
        [(heading, _columns(own, now)) for heading, own in sections.items() if own],
        list(_checkpoints(board, by_key, [run for run, _ in troubled])),
        gaps,
    )


def charts_of(board: Leaderboard, runs: Sequence[Snapshot]) -> list[Chart]:
    """Returns charts of the ranked metric, the training metric, and the score by setting."""
    charts = [
        comparison_chart(board, runs, name, points=_CHART_POINTS)
        for name in _main_metrics(board, runs)
    ]
    for name in board.setting_names[:_MAX_SETTING_CHARTS]:
        values = {group.settings[name] for group in board.ranked if name in group.settings}
        if len(values) >= _MIN_SETTING_VALUES and all(map(settings.is_number, values)):
            charts.append(setting_chart(board, runs, name))
    return [chart for chart in charts if chart.curves]


def _main_metrics(board: Leaderboard, runs: Sequence[Snapshot]) -> list[str]:
    """Returns the metric that ranks the runs, and the one that most of them train on."""
    trained = Counter(series.name for run in runs if (series := run.series.headline()))
    names = [board.metric.name] if board.metric else []
    return list(dict.fromkeys([*names, *(name for name, _ in trained.most_common(1))]))


def _is_in_trouble(entry: Entry) -> bool:
    return entry.not_learning or entry.state in ("failed", "diverged", "stopped", "stalled")


def _state_counts(entries: Sequence[Entry]) -> str:
    states = ", ".join(
        f"{n:,} {state}" for state, n in Counter(map(display_state, entries)).items()
    )
    return f"{wording.counted(len(entries), 'run')}: {states}." if entries else "No runs."


def _seconds_lost(run: Snapshot, entry: Entry) -> float | None:
    """Returns the time lost to restarts, or None if the log has no times.

    A run in trouble has also lost the steps since the checkpoint that it must go back to.
    """
    lost = sum(restart.seconds_lost or 0 for restart in run.record.restarts)
    if not _is_in_trouble(entry):
        return lost
    steps, active, resume = run.timeline.steps, run.timeline.active, run.verdict.resume
    if not len(steps):
        return lost if run.step is None else None
    kept = float(np.interp(resume.step, steps, active)) if resume else 0
    return lost + float(active[-1]) - kept


def _time_lost(pairs: Sequence[tuple[Snapshot, Entry]]) -> Iterator[str]:
    losses = [_seconds_lost(run, entry) for run, entry in pairs]
    if known := [seconds for seconds in losses if seconds and seconds >= 1]:
        yield (
            f"Time lost: {wording.duration(sum(known))} in {wording.counted(len(known), 'run')}, "
            "to restarts and to steps that no checkpoint keeps."
        )
    if unknown := losses.count(None):
        yield f"The time lost by {wording.counted(unknown, 'run')} without times is not known."


def _position(run: Snapshot) -> str:
    total = f" of {run.total_steps:,}" if run.total_steps else ""
    return "" if run.step is None else f"{run.record.axis} {wording.step(run.step)}{total}"


def _trouble(run: Snapshot, entry: Entry, now: float) -> TroubledRun:
    status, description, sentences = run.status(now), describe_incident(run, now), []
    state: str = status.state
    # An incident's description already gives the step, and how long a stall has lasted.
    if description is None and run.step is not None:
        state += f" at {_position(run)}"
    if status.over and (silence := run.silence(now)):
        state += f", {wording.duration(silence)} ago"
    if fault := run.findings.divergence or run.findings.not_learning:
        onset = f"{run.record.axis} {wording.step(fault.step or 0)}"
        verb = "diverged" if run.diverged else "stopped learning"
        sentences.append(f"It {verb} at {onset}: {fault.text.replace('since here', 'since then')}.")
    if description:
        sentences.append(description.text)
    if entry.handle and not status.over:
        sentences.append(f"It is {entry.handle}.")
    return TroubledRun(run.name, state, " ".join(sentences))


def _sparkline(run: Snapshot) -> str:
    objective = run.objective
    curve = objective and run_curve(run, Drawing(objective.series.name, points=_SPARKLINE_POINTS))
    if not curve or len(curve.y) < 2 or not np.isfinite(curve.y).any():
        return ""
    low, high = np.nanmin(curve.y), np.nanmax(curve.y)
    levels = (curve.y - low) / ((high - low) or 1) * (len(_SPARKLINE_BARS) - 1)
    return "".join(
        _SPARKLINE_BARS[round(level)] if level >= 0 else "·" for level in levels.tolist()
    )


def _result(run: Snapshot) -> str:
    objective = run.objective
    if run.best:
        at = f"{run.record.axis} {wording.step(run.best.step)}"
        return f"{run.best.metric} {wording.number(run.best.value)} at {at}"
    return f"{objective.series.name} {wording.number(objective.series.last)}" if objective else "-"


def _remarks(run: Snapshot, now: float) -> str:
    later = run.failure_after_finish(now)
    remarks = (later.text if later else None, run.time_warning(now), run.disk_warning, *run.doubts)
    return "; ".join(filter(None, remarks))


def _wall_seconds(run: Snapshot) -> float | None:
    return run.timeline.elapsed.wall if run.timeline.elapsed else None


def _columns(runs: Sequence[Snapshot], now: float) -> list[Column]:
    """Returns the table of these runs, without the columns that would be empty."""

    def duration(seconds: float | None) -> str:
        return wording.duration(seconds) if seconds else ""

    columns = [
        Column("run", [run.name for run in runs]),
        Column("reached", [_position(run) for run in runs]),
        Column("result", [_result(run) for run in runs]),
        Column("curve", [_sparkline(run) for run in runs]),
        Column("took", [duration(_wall_seconds(run)) for run in runs], is_numeric=True),
        Column("time left", [duration(run.eta(now)) for run in runs], is_numeric=True),
        Column("remarks", [_remarks(run, now) for run in runs]),
    ]
    return [column for column in columns if any(column.cells)]


def _checkpoints(
    board: Leaderboard, runs: dict[str, Snapshot], troubled: Sequence[Snapshot]
) -> Iterator[CheckpointUse]:
    advices = []
    if len(runs) > 1 and board.groups:
        advices.append(("Best of all", advise_across(board, list(runs.values()))))
    for group in board.ranked[:_MAX_GROUP_CHECKPOINTS] or board.groups[:_MAX_GROUP_CHECKPOINTS]:
        advices.append((f"Best of {group.name}", advise(runs[group.entries[0].key])))
    # A checkpoint that is the best of all and the best of its group is listed only once.
    first_by_path = {a.checkpoint.path: (p, a) for p, a in reversed(advices) if a.checkpoint}
    advices = [pair for pair in advices if pair in first_by_path.values()]
    advices += [(f"To resume {run.name}", advise_resuming(run)) for run in troubled]
    for purpose, (checkpoint, caveats) in advices:
        if checkpoint:
            yield CheckpointUse(
                purpose, checkpoint.path, f"Note: {'; '.join(caveats)}." * bool(caveats)
            )

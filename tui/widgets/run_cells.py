"""The cells of a run's row in the table of runs, by the names of their columns."""

from __future__ import annotations

from trainwatch.core import wording
from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.reports.summary import peak_memory, tokens_trained
from trainwatch.core.runs.series_set import SPEEDS
from trainwatch.tui.drawing.labels import (
    STATES,
    badge,
    brief_duration,
    cause_words,
    current_value,
    percent,
    progress_bar,
)
from trainwatch.tui.drawing.rows import Row, gap, join_rows, shorten

_SHORT_UNITS = {
    "tokens/s": "tk/s",
    "tokens/s/gpu": "tk/g",
    "samples/s": "sm/s",
    "steps/s": "it/s",
    "s/step": "s/it",
}
_BAR_WIDTH, _PERCENT_WIDTH = 10, 5
_AGE_STEP = 10
_LONGEST_METRIC, _LONGEST_WIDE_METRIC = 9, 24
#: From this value up, one decimal would round to `10.0`, so the short form has none.
_MIN_WITHOUT_DECIMAL = 9.95


def metric_name(name: str, *, wide: bool) -> str:
    room = _LONGEST_WIDE_METRIC if wide else _LONGEST_METRIC
    return shorten(name if len(name) <= room else name.rpartition("/")[2], room)


def live_cells(run: Snapshot, word: str, now: float, *, wide: bool) -> dict[str, Row]:
    """Returns the cells that change with the time, even if the log does not."""
    eta, idle = run.newest.eta(now), run.idle(now)
    left = "" if eta is None else wording.duration(eta) if wide else brief_duration(eta)
    return {
        "state": badge(word),
        "note": _note(run, now, word, wide=wide),
        "ETA": [(left, "text")],
        "last": [("" if idle is None else _age(idle), "dim")],
    }


def _age(seconds: float) -> str:
    """Rounds the time down to tens of seconds, because each change sends the row again."""
    return (
        f"<{_AGE_STEP}s"
        if seconds < _AGE_STEP
        else brief_duration(seconds // _AGE_STEP * _AGE_STEP)
    )


def _note(run: Snapshot, now: float, word: str, *, wide: bool) -> Row:
    """Says why and where the run died, or else shows its job's time left and nodes."""
    job, nodes = run.job, run.job.nodes if run.job else ""
    if (incident := run.incident(now)) and not incident.is_stall:
        rank = "" if incident.rank is None else f"rank {incident.rank}"
        where = [rank, incident.node or nodes] if wide else [incident.node or rank or nodes]
        repeats = f"×{incident.repeats}" if incident.repeats > 1 else ""
        cause = (cause_words(incident), STATES[word][1])
        parts = [cause, *((text, "dim") for text in (repeats, *where))]
    elif (onset := run.findings.went_wrong_at) is not None:
        parts = [(f"since {wording.step(onset)}", "bad"), (nodes, "dim")]
    elif incident and incident.rank is not None:
        parts = [(f"rank {incident.rank}", "warn"), (incident.node or nodes, "dim")]
    elif job and job.queued:
        parts = [(job.reason, "dim")]
    elif job and job.deadline is not None and not run.status(now).over:
        style = "warn" if run.time_warning(now) else "text"
        parts = [(f"{brief_duration(max(0, job.deadline - now))} left", style), (nodes, "dim")]
    else:
        parts = [(nodes, "dim")]
    return join_rows(([part] for part in parts if part[0]), " ")


def steady_cells(run: Snapshot, style: str, wide: bool, names_metric: bool) -> dict[str, Row]:
    """Returns the cells that change only with the snapshot, and so can be cached."""
    best: Row = [(wording.number(run.best.value), "text")] if run.best else []
    if run.best and names_metric:
        best = [(f"{metric_name(run.best.metric, wide=wide)} ", "dim"), *best]
    newest = run.newest
    return {
        "done": _done(newest, style, wide),
        "loss": _loss(newest),
        "best": best,
        "speed": _speed(newest, wide),
        "mem": _memory(newest, wide),
    }


def _done(run: Snapshot, style: str, wide: bool) -> Row:
    share = run.progress
    if run.step is None:
        return []
    if not wide:
        return [(wording.compact(run.step), "dim")] if share is None else [(percent(share), "text")]
    step = (f"{wording.step(run.step)} ", "dim")
    if share is None:
        return [step, gap(_BAR_WIDTH + _PERCENT_WIDTH)]
    return [
        step,
        *progress_bar(share, _BAR_WIDTH, style),
        (percent(share).rjust(_PERCENT_WIDTH), "text"),
    ]


def _loss(run: Snapshot) -> Row:
    if run.reading.format.counts_tokens:
        tokens = tokens_trained(run)
        return [] if tokens is None else [(wording.compact(tokens), "text bold"), (" tok", "dim")]
    headline = run.series.headline()
    return current_value(headline) if headline else []


def _speed(run: Snapshot, wide: bool) -> Row:
    speed = run.series.first_of(*SPEEDS)
    if speed is None:
        return []
    unit = wording.unit_of(speed.name)
    unit = f"{unit:<9}" if wide else _SHORT_UNITS[unit]
    return [(wording.compact(speed.last), "text"), (f" {unit}", "dim")]


def _memory(run: Snapshot, wide: bool) -> Row:
    peak = peak_memory(run)
    if not peak:
        return []
    scale, unit = wording.memory_unit(peak)
    short = f"{peak / scale:.{0 if peak >= _MIN_WITHOUT_DECIMAL * scale else 1}f}{unit[0]}"
    return [(wording.memory(peak) if wide else short, "text")]

"""Short words for what several widgets show: a series, its value, a run's state, a time."""

from __future__ import annotations

import math
import re
from datetime import datetime

from trainwatch.core import wording
from trainwatch.core.analysis.incidents.incident import Incident
from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.runs.series import Series
from trainwatch.tui.drawing.rows import Row, shorten

#: Each state's symbol and style, with trouble first.
STATES = {
    "failed": ("✖", "bad"),
    "diverged": ("✖", "bad"),
    "not learning": ("✖", "bad"),
    "unreadable": ("✖", "bad"),
    "stalled": ("◆", "warn"),
    "disconnected": ("◌", "warn"),
    "stopped": ("■", "warn"),
    "running": ("●", "good"),
    "loading": ("◌", "dim"),
    "queued": ("○", "dim"),
    "waiting": ("○", "dim"),
    "finished": ("✔", "accent"),
}
#: Short words for each kind of incident. A kind that is not listed is shown by its own name.
_CAUSES = {
    "gpu-memory": "out of GPU memory",
    "host-memory": "out of host memory",
    "disk-full": "disk full",
    "gpu-fault": "GPU fault",
    "network": "network error",
    "hang": "hung",
    "crash": "crashed",
    "exception": "error",
    "time-limit": "time limit",
    "node-failure": "node failure",
}
_EXCEPTION_NAME = re.compile(r"\b[A-Z]\w*(?:Error|Exception)\b")
_STATISTICS = ("mean", "avg", "median", "max", "min", "std", "sum", "total")
#: For each unit of `brief_duration`: the seconds up to which it is used, its length, its letter.
_TIME_UNITS = ((100, 1, "s"), (6000, 60, "m"), (48 * 3600, 3600, "h"))
_DAY, _MAX_DAYS = 86400, 9999


def label(name: str) -> str:
    """Returns a short name for a series: `loss` for `train/loss`."""
    if name.startswith("speed/") and "_per_" in name:
        return wording.unit_of(name)
    short = {"speed/step_time_s": "step time"}.get(name, name.removeprefix("train/"))
    return short.removesuffix("_bytes")


def short_label(name: str, width: int) -> str:
    """Shortens a series' name to this width, first by dropping the groups before its slashes.

    `val/` and `test/` are kept, and so is the name before a statistic, as in `length/mean`.
    """
    text = label(name)
    while len(text) > width and not text.startswith(("val/", "test/")):
        rest = text.partition("/")[2]
        if not rest or rest in _STATISTICS:
            break
        text = rest
    return shorten(text, width)


def current_value(series: Series) -> Row:
    value = float(series.true_values[-1])
    text = wording.value_of(series.name, value) + ("s" if series.name.endswith("_time_s") else "")
    return [(text, "text bold" if math.isfinite(value) else "bad bold")]


def newest_value(run: Snapshot, name: str) -> Row:
    """Returns a series' last value. While a large log loads, it is taken from the log's end."""
    series = run.newest.series.get(name) or run.series.get(name)
    return current_value(series) if series else []


def state_word(run: Snapshot, now: float) -> str:
    """Returns the key of `STATES` that says most about the run at this time."""
    status = run.status(now)
    if run.reading.is_unreadable:
        return "unreadable"
    if run.disconnected and not status.over:
        return "disconnected"
    if run.newest.diverged and status.state != "failed":
        return "diverged"
    if run.findings.not_learning and status.state != "failed":
        return "not learning"
    if status.state == "waiting" and run.job and run.job.queued:
        return "queued"
    is_loading = status.state == "waiting" and run.reading.loaded_share is not None
    return "loading" if is_loading else status.state


def cause_words(incident: Incident) -> str:
    """Says in a few words why a run died. For an exception, that is its class name."""
    if incident.is_stall:
        return "no progress"
    if incident.kind == "exception" and (named := _EXCEPTION_NAME.search(incident.text)):
        return named[0]
    if not (incident.is_explained or incident.place):
        return "cause unknown"
    return _CAUSES.get(incident.kind, incident.kind)


def badge(word: str) -> Row:
    symbol, style = STATES[word]
    return [(f"{symbol} {word}", f"{style} bold" if style != "dim" else style)]


def position(run: Snapshot) -> Row:
    """Returns how far the run is, as in `step 300 / 1,000`."""
    if run.step is None:
        return []
    total = [(f" / {run.total_steps:,}", "dim")] if run.total_steps else []
    return [(f"{run.record.axis} ", "dim"), (wording.step(run.step), "text bold"), *total]


def progress_bar(share: float, width: int, style: str) -> Row:
    whole, half = divmod(int(share * width * 2), 2)
    return [("━" * whole + "╸" * half, style), ("─" * (width - whole - half), "frame")]


def percent(share: float) -> str:
    """Rounds down, so that only a finished run shows 100%."""
    return f"{int(share * 100)}%"


def brief_duration(seconds: float) -> str:
    """Writes a duration in one unit, such as `14m`, so that it is short and seldom changes."""
    for limit, unit, letter in _TIME_UNITS:
        if seconds < limit:
            return f"{int(seconds / unit)}{letter}"
    return f"{min(_MAX_DAYS, int(seconds / _DAY))}d"


def time_of_day(iso_time: str | None, *, dated: bool = False) -> str:
    """Writes the time as the log gives it, without converting its zone. Returns "" without one."""
    try:
        moment = datetime.fromisoformat((iso_time or "").removesuffix("Z"))
    except ValueError:
        return ""
    return moment.strftime("%b %d %H:%M:%S" if dated else "%H:%M")

"""A run's state as a symbol and a word, and the header that is built around it."""

from __future__ import annotations

from trainwatch.core import wording
from trainwatch.core.analysis.snapshot import BUFFERING_HINT, Snapshot
from trainwatch.tui.drawing.rows import (
    Block,
    Row,
    fit,
    gap,
    joined,
    shorten,
    spread,
    width_of,
    wrap,
)

_LOOKS = {
    "running": ("●", "good"),
    "finished": ("✔", "accent"),
    "waiting": ("○", "dim"),
    "queued": ("○", "dim"),
    "loading": ("◌", "dim"),
    "stalled": ("◆", "warn"),
    "disconnected": ("◌", "warn"),
    "stopped": ("■", "warn"),
    "failed": ("✖", "bad"),
    "diverged": ("✖", "bad"),
    "not learning": ("✖", "bad"),
    "unreadable": ("✖", "bad"),
}
#: Trouble first.
STATE_ORDER = (
    *("failed", "diverged", "not learning", "unreadable", "stalled", "disconnected", "stopped"),
    *("running", "loading", "queued", "waiting", "finished"),
)
_WIDEST_BAR = 40


def state_word(run: Snapshot, now: float) -> str:
    """The one word that matters most about the run now."""
    status = run.status(now)
    if run.reading.hopeless:
        return "unreadable"
    if run.disconnected and not status.over:
        return "disconnected"
    if run.now_showing.diverged and status.state != "failed":
        return "diverged"
    if run.findings.not_learning and status.state != "failed":
        return "not learning"
    if status.state == "waiting" and run.job and run.job.queued:
        return "queued"
    return (
        "loading" if status.state == "waiting" and run.reading.loaded is not None else status.state
    )


def badge(word: str) -> Row:
    symbol, ink = _LOOKS[word]
    return [(f"{symbol} {word}", f"{ink} bold" if ink != "dim" else ink)]


def progress_bar(share: float, width: int, ink: str) -> Row:
    whole, half = divmod(int(share * width * 2), 2)
    return [("━" * whole + "╸" * half, ink), ("─" * (width - whole - half), "frame")]


def percent(share: float) -> str:
    """Rounded down: only a finished run is at 100%."""
    return f"{int(share * 100)}%"


def age(seconds: float) -> str:
    """Coarser as it grows, so that a silent run's screen seldom changes."""
    return (
        f"{int(seconds)}s"
        if seconds < 100
        else f"{int(seconds // 60)}m"
        if seconds < 3600
        else wording.duration(seconds)
    )


def position(run: Snapshot) -> Row:
    if run.step is None:
        return []
    total = [(f" / {run.total_steps:,}", "dim")] if run.total_steps else []
    return [(f"{run.record.axis} ", "dim"), (wording.step(run.step), "text bold"), *total]


def header(run: Snapshot, ink: str, now: float, width: int, *, named: bool = True) -> Row:
    """Parts give way, the least needed first, until the row fits."""
    current, word = run.now_showing, state_word(run, now)
    state = badge(word)
    if word == "diverged":
        state += [(f", {run.status(now).state}", "dim")]
    eta, silence = current.eta(now), run.silence(now)
    share = current.progress if run.reading.loaded is None else run.reading.loaded
    share = share if share is not None or not current.total_steps else None
    timing: Row = [] if eta is None else [("ETA ", "dim"), (wording.duration(eta), "text")]
    if run.reading.loaded is not None:
        timing = [("loading", "warn")]
    ago: Row = [] if silence is None else [(age(silence).rjust(3), "text"), (" ago", "dim")]
    last_line: Row = [("last line ", "dim"), *ago] if ago else []
    done: Row = [] if share is None else [(percent(share), "text")]
    name = shorten(run.name, max(12, width // 4))
    left = joined(([(name, f"{ink} bold")] if named else [], state, position(current)))
    for right in (
        (done, timing, last_line),
        (done, timing, ago),
        (done, timing),
        (timing or done,),
        (),
    ):
        room = width - width_of(left) - width_of(joined(right)) - 2
        if room >= (9 if share is not None and right[2:] == (last_line,) else 0):
            break
    if share is not None and room >= 6 and right[:1] == (done,):
        bar = progress_bar(
            share, min(room - 1, _WIDEST_BAR), ink if run.reading.loaded is None else "dim"
        )
        left = joined((left, [*bar, gap(1), *done], *right[1:2]))
        return spread(left, joined(right[2:]), width)
    return spread(left, joined(right), width)


def remarks(run: Snapshot, now: float, width: int) -> Block:
    """What the state leaves unsaid: the cause of an ending, a reading problem, Slurm's view."""
    status, rows = run.status(now), []
    ink = _LOOKS[status.state][1]
    if run.reading.problem and (run.series or run.disconnected):
        rows += wrap(str(run.reading.problem), width, "warn")[:2]
    if status.over and status.state != "finished":
        words = status.end.ending.text if status.end else status.why
        rows.append(
            fit([(f"{status.cause}  " if status.cause else "", f"{ink} bold"), (words, ink)], width)
        )
    if status.stopped_early:
        rows.append(fit([("Early stopping has ended it.", "dim")], width))
    if status.state == "stalled" and run.may_be_buffering(now):
        rows += wrap(BUFFERING_HINT, width, "warn")
    if run.job:
        warning = run.time_warning(now)
        rows.append(
            fit(
                joined(([(run.job.describe(now), "dim")], [(warning, "warn")] if warning else [])),
                width,
            )
        )
    if skipped := [f"{count:,} {what}" for what, count in run.record.skipped.items()]:
        rows.append(fit([("skipped " + ", ".join(skipped), "warn")], width))
    for doubt in run.doubts[:1]:
        rows += wrap(f"doubt: {doubt}", width, "warn")[:2]
    return rows


def why_empty(run: Snapshot, now: float, width: int) -> Block:
    """For a run that has nothing to chart."""
    reading = run.reading
    if run.job and run.job.queued:
        return wrap(f"Waiting in the queue: {run.job.describe(now)}.", width, "dim")
    if reading.problem and reading.hopeless:
        return wrap(str(reading.problem), width, "bad")
    if reading.problem:
        return [
            *wrap(str(reading.problem), width, "text"),
            *wrap("Waiting for it to appear.", width, "dim"),
        ]
    if reading.loaded is not None:
        return wrap("Loading…", width, "dim")
    if not reading.end:
        return wrap("The log is empty so far.", width, "dim") + _buffering(run, now, width)
    hint = f"Press 5 to read it. `trainwatch explain {reading.address}` shows what went unread."
    return [
        *wrap("No metrics in this log yet.", width, "text"),
        *wrap(hint, width, "dim"),
        *_buffering(run, now, width),
    ]


def _buffering(run: Snapshot, now: float, width: int) -> Block:
    return [[], *wrap(BUFFERING_HINT, width, "dim")] if run.may_be_buffering(now) else []

"""Warnings and doubts about a run, and the explanation of why a run has nothing to chart."""

from __future__ import annotations

from trainwatch.core.analysis.ranks import RankRow
from trainwatch.core.analysis.snapshot import BUFFERING_HINT, Snapshot
from trainwatch.tui.drawing.rows import (
    Block,
    Row,
    centre_block,
    hint,
    join_rows,
    left_and_right,
    wrap,
    wrap_at_most,
)
from trainwatch.tui.widgets.base import RowsWidget

#: Doubts may take one row in this many of the screen.
_ROWS_PER_DOUBT_ROW = 8
_MIN_DOUBT_ROWS = _MAX_WARNING_ROWS = 2
_WIDEST_MESSAGE = 72


class Notes(RowsWidget):
    def draw(self, width: int, height: int) -> Block:
        run, now = self.state.run, self.state.now
        rows = status_notes(run, now, width)
        odd = [rank for rank in self.state.ranks() if rank.oddity]
        if odd and run.incident(now) is None:
            rows.append(_odd_ranks(odd, width))
        return rows + _doubts(
            run, width, max(_MIN_DOUBT_ROWS, self.app.size.height // _ROWS_PER_DOUBT_ROW)
        )


def status_notes(run: Snapshot, now: float, width: int) -> Block:
    """Returns what the state alone does not say, such as a read error or Slurm's time limit."""
    status, rows = run.status(now), []
    if run.reading.problem and (run.series or run.disconnected):
        rows += wrap_at_most(str(run.reading.problem), width, "warn", _MAX_WARNING_ROWS)
    if status.stopped_early:
        rows.append([("Early stopping has ended it.", "dim")])
    if run.job:
        warning = run.time_warning(now)
        rows.append([(run.job.describe(now), "dim")])
        rows += wrap_at_most(warning or "", width, "warn", _MAX_WARNING_ROWS)
    if run.disk_warning and not status.over:
        rows += wrap_at_most(run.disk_warning, width, "warn", _MAX_WARNING_ROWS)
    if skipped := [f"{count:,} {what}" for what, count in run.record.skipped.items()]:
        rows.append([("skipped " + ", ".join(skipped), "warn")])
    return rows


def _odd_ranks(odd: list[RankRow], width: int) -> Row:
    first = odd[0]
    where = f" on {first.node}" if first.node else ""
    more: Row = [(f"and {len(odd) - 1} more", "dim")] if len(odd) > 1 else []
    text = [(f"▲ rank {first.rank}{where}: ", "warn bold"), (first.oddity, "warn")]
    return left_and_right(join_rows((text, more)), [("  ", "text"), *hint("R", "ranks")], width)


def _doubts(run: Snapshot, width: int, most: int) -> Block:
    doubts, rows = run.doubts, list[Row]()
    for shown, doubt in enumerate(doubts):
        own = wrap_at_most(f"? doubt: {doubt}", width, "warn", most)
        if shown and len(rows) + len(own) > most:
            return [
                *rows,
                [(f"? and {len(doubts) - shown} more: trainwatch explain lists all", "warn")],
            ]
        rows += own
    return rows


class NothingToChart(RowsWidget):
    def draw(self, width: int, height: int) -> Block:
        why = why_empty(self.state.run, self.state.now, min(width, _WIDEST_MESSAGE))
        return centre_block(why, width, height)


class NoMetricsNote(RowsWidget):
    """Says why there is no chart, above the log that is shown in its place."""

    def draw(self, width: int, height: int) -> Block:
        return list(filter(None, why_empty(self.state.run, self.state.now, width)))


def why_empty(run: Snapshot, now: float, width: int) -> Block:
    reading = run.reading
    if run.job and run.job.queued:
        return wrap(f"Waiting in the queue: {run.job.describe(now)}.", width, "dim")
    if reading.problem and reading.is_unreadable:
        return wrap(str(reading.problem), width, "bad")
    if reading.problem:
        waiting = wrap("Waiting for it to appear.", width, "dim")
        return wrap(str(reading.problem), width, "text") + waiting
    if reading.loaded_share is not None or reading.catching_up:
        return wrap("Loading…", width, "dim")
    buffering = [[], *wrap(BUFFERING_HINT, width, "dim")] if run.may_be_buffering(now) else []
    if not reading.end:
        return wrap("The log is empty so far.", width, "dim") + buffering
    if run.status(now).state in ("failed", "stopped"):
        return wrap("It ended before it printed any metrics.", width, "dim")
    advice = (
        "Press 5 to read it, and there p to pick a number from a line. "
        f"`trainwatch explain {reading.address}` shows what went unread."
    )
    return (
        wrap("No metrics in this log yet.", width, "text") + wrap(advice, width, "dim") + buffering
    )

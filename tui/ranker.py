"""Keeps the leaderboard of one view, and its curves, up to date outside the event loop."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.reports.live_sweep import TrainingSplitter
from trainwatch.tui.background import Background
from trainwatch.tui.charts.groups import GroupCurves, group_curves_of
from trainwatch.tui.standings import Standings, standings_of
from trainwatch.tui.state import Host, SweepQuery

#: The runs are ranked again this often even if no log has grown, because a run may have stalled.
_RERANK_SECONDS = 15


class Ranker:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._splitter = TrainingSplitter(host.monitor.choices.options_of)
        self._standings = Background[Standings](host.request_redraw)
        self._curves = Background[GroupCurves](host.request_redraw)

    @property
    def is_waiting(self) -> bool:
        return self._standings.is_waiting

    @property
    def fault(self) -> Exception | None:
        return self._standings.fault or self._curves.fault

    def standings(self, runs: Sequence[Snapshot], query: SweepQuery) -> Standings | None:
        """Returns the latest standings, which may still be those of an earlier query."""
        monitor, state, runs = self._host.monitor, self._host.state, tuple(runs)
        objective, now = monitor.session.objective, state.now
        query = query._replace(metric=objective.metric if objective else monitor.options.metric)
        # A change in any of these is ranked at once. New lines in a log can wait.
        choices = (query, objective, state.caught_up, frozenset(run.key for run in runs))
        return self._standings.submit(
            choices,
            (runs, now // _RERANK_SECONDS),
            lambda: standings_of(self._splitter.split(runs), query, now),
        )

    def curves(self, standings: Standings, group_index: int, metric: str) -> GroupCurves | None:
        """Returns the latest curves for the page of groups that includes this group."""
        if not standings.runs:
            return self._curves.result
        rows, viewport = standings.page_at(group_index), self._host.state.viewport
        axis, smoothing = viewport.axis, viewport.smoothing
        return self._curves.submit(
            (tuple(row.identity for row in rows), metric, axis, smoothing),
            standings,
            lambda: group_curves_of(rows, standings.runs, metric, axis, smoothing),
        )

    def release(self) -> None:
        """Frees the snapshots when the view closes. The table is kept for when it opens again."""
        last = self._standings.result
        self._standings.release(replace(last, runs=()) if last else None)
        self._curves.release()

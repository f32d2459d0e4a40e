"""Builds the table of a job's ranks: the state of each, and how it differs from the others."""

from __future__ import annotations

import math
from collections import Counter
from typing import NamedTuple

from trainwatch.core import wording
from trainwatch.core.analysis.incidents.incident import Incident
from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.runs.place import Place
from trainwatch.core.runs.series_set import SeriesSet
from trainwatch.parsers import names

#: The state of a rank that an incident of this kind began on. For other kinds it is `failed`.
_STATES = {
    "gpu-memory": "out of memory",
    "host-memory": "out of memory",
    "hang": "hung",
    "killed": "killed",
    "crash": "crashed",
}
#: A rank's memory stands out if it is this many times that of every other rank.
_MORE_MEMORY = 1.25
#: A rank of a running job may be this many reports behind, because its lines arrive a little later.
_REPORTS_BEHIND = 2


class RankRow(NamedTuple):
    rank: int
    #: A word or two, such as `running`, `killed` or `followed`.
    state: str
    #: How it differs from the other ranks; empty if it does not.
    oddity: str = ""
    node: str | None = None
    step: float | None = None
    loss: float | None = None
    step_seconds: float | None = None
    memory_bytes: float | None = None
    #: The line of its last loss, or the line with which it began an incident.
    place: Place | None = None


def rank_rows(run: Snapshot, now: float) -> list[RankRow]:
    """Returns a row for each rank, with those that stand out first. One rank alone gets none."""
    incident, state, own = run.incident(now), run.status(now).state, run.by_rank
    ranks = {*own, *run.record.memory, *(file.rank for file in run.files if file.rank is not None)}
    if incident:
        named = (incident.rank, *incident.followed, *incident.alike)
        ranks |= {rank for rank in named if rank is not None}
    if len(ranks) < 2:
        return []
    rows = [_row(run, rank, own.get(rank), state) for rank in sorted(ranks)]
    oddities = _oddities(run, rows, is_live=state == "running")
    rows = [row._replace(oddity=oddities.get(row.rank, "")) for row in rows]
    if incident:
        rows = [_with_incident(incident, row) for row in rows]
    culprit = incident.rank if incident else None
    return sorted(rows, key=lambda row: (row.rank != culprit, not row.oddity, row.rank))


def _row(run: Snapshot, rank: int, own: SeriesSet | None, state: str) -> RankRow:
    loss = own.get(names.LOSS) if own else None
    seconds = own.get(names.STEP_TIME) if own else None
    logged_memory = own.first_of(names.MEMORY_PEAK, names.MEMORY_ALLOCATED) if own else None
    logged_bytes = logged_memory.last if logged_memory else None
    reported_memory = run.record.memory.get(rank) if len(run.record.memory) > 1 else None
    if own is None and rank == _reporting_rank(run):
        loss, seconds = run.series.get(names.LOSS), run.series.get(names.STEP_TIME)
    return RankRow(
        rank,
        state,
        step=float(loss.steps[-1]) if loss else None,
        loss=loss.last if loss else None,
        step_seconds=seconds.last if seconds else None,
        memory_bytes=reported_memory.fullness if reported_memory else logged_bytes,
        place=loss.place(len(loss) - 1) if loss else None,
    )


def _reporting_rank(run: Snapshot) -> int | None:
    """Returns the rank that prints the steps, in a job where only one does."""
    loss = None if run.by_rank else run.series.get(names.LOSS)
    return run.rank_at(loss.place(len(loss) - 1)) if loss else None


def _oddities(run: Snapshot, rows: list[RankRow], *, is_live: bool) -> dict[int, str]:
    """Says how each rank stands out. A later finding replaces an earlier, less serious one."""
    oddities = {}
    by_memory = sorted((row.memory_bytes, row.rank) for row in rows if row.memory_bytes)
    if len(by_memory) > 1 and by_memory[-1][0] > _MORE_MEMORY * by_memory[-2][0]:
        oddities[by_memory[-1][1]] = "uses the most memory"
    steps = Counter(row.step for row in rows if row.step is not None)
    usual = max(steps, key=lambda step: (steps[step], step), default=0)
    slack = _REPORTS_BEHIND * run.record.stride if is_live else 0
    for row in rows:
        if row.step is not None and row.step < usual - slack:
            oddities[row.rank] = f"{wording.counted(usual - row.step, run.record.axis)} behind"
    for event in run.findings.events:
        if event.rank is not None and event.ongoing:
            is_slow = event.kind == "slowdown"
            oddities[event.rank] = "the others wait for it" if is_slow else "its loss was NaN first"
    broken = [row.rank for row in rows if row.loss is not None and not math.isfinite(row.loss)]
    if len(broken) < steps.total():
        oddities |= dict.fromkeys(broken, "its loss is not finite")
    return oddities


def _with_incident(incident: Incident, row: RankRow) -> RankRow:
    row = row._replace(node=dict(incident.nodes).get(row.rank))
    state = _STATES.get(incident.kind, "failed")
    if row.rank == incident.rank:
        state = "gone" if incident.has_lost_a_peer else state
        place = row.place if incident.kind == "hang" else incident.place
        node = incident.node or row.node
        return row._replace(
            state=state, oddity="it began here", node=node, place=place or incident.place
        )
    if row.rank in incident.alike:
        return row._replace(state=state)
    if row.rank in incident.followed:
        return row._replace(state="waited" if incident.kind == "hang" else "followed")
    return row

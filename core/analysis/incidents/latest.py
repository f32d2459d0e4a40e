"""Builds the incident of the latest launch, from its log, from Slurm, or from its silence."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from trainwatch.core.analysis.health.activity import last_distinct_lines
from trainwatch.core.analysis.health.liveness import Liveness
from trainwatch.core.analysis.health.odd_ranks import lagging_rank
from trainwatch.core.analysis.health.status import Status
from trainwatch.core.analysis.incidents.diagnosis import Diagnosis
from trainwatch.core.analysis.incidents.history import Occurrence, with_repeats
from trainwatch.core.analysis.incidents.incident import Incident
from trainwatch.core.analysis.incidents.signature import Signature
from trainwatch.core.machines.slurm import SlurmJob
from trainwatch.core.runs.record import Record
from trainwatch.core.runs.tail import Quote
from trainwatch.parsers.failures.messages import classify_signal
from trainwatch.parsers.failures.origin import rank_in
from trainwatch.parsers.failures.sign import kind_of_cause

#: These causes of a status say that the job has ended, but not why.
_UNEXPLAINED_CAUSES = (None, "exception", "killed", "interrupted")


def latest_incident(
    status: Status,
    diagnosis: Diagnosis | None,
    liveness: Liveness,
    job: SlurmJob | None,
    past: Sequence[Occurrence],
) -> Incident:
    """`diagnosis` is of the log's own ending. It is used unless Slurm has overruled that ending."""
    run = liveness.run
    if status.end and diagnosis:
        occurrence = Occurrence(diagnosis.incident, diagnosis.signature)
    elif status.state == "stalled":
        occurrence = Occurrence(_stall(liveness), Signature("hang"))
    else:
        reported = _reported_from_outside(status, diagnosis, job, run.last_step)
        occurrence = Occurrence(reported, Signature(reported.kind))
    incident = with_repeats(occurrence, past, run)
    return replace(
        incident,
        is_at_start=liveness.is_starting,
        step=run.step if incident.step is None else incident.step,
        last_lines=_lines_leading_to(incident, run) or liveness.last_lines,
        time=incident.time or (job.ended_at if job else None),
    )


def _lines_leading_to(incident: Incident, run: Record) -> tuple[Quote, ...]:
    """Returns the root cause and the lines before it, without those of other ranks."""
    place = incident.place
    if place is None or incident.is_stall:
        return ()
    lines = [
        line
        for tail in run.tails
        if tail.file == place.file
        for line in tail.lines()
        if line.place.line <= place.line and line.place.position != tail.last_step
        if incident.rank is None or rank_in(line.text) in (None, incident.rank)
    ]
    # The victims may have written so much that the root cause is no longer in the tail.
    return last_distinct_lines(lines) or (Quote(place, incident.text),)


def _stall(liveness: Liveness) -> Incident:
    run, lines = liveness.run, liveness.last_lines
    place_of_last_step = run.clock.place(len(run.clock) - 1) if run.clock else None
    return Incident(
        "hang",
        lines[-1].text if lines else "the log just ends",
        lines[-1].place if lines else place_of_last_step,
        run.last_step,
        lagging_rank(run),
        is_explained=False,
        is_stall=True,
    )


def _reported_from_outside(
    status: Status, diagnosis: Diagnosis | None, job: SlurmJob | None, step: float | None
) -> Incident:
    """Builds the incident for an end known from Slurm, a closed pipe or a process that is gone."""
    # A scheduler watches only the host's memory.
    kind = "host-memory" if status.cause == "out-of-memory" else kind_of_cause(status.cause)
    is_explained = status.cause not in _UNEXPLAINED_CAUSES
    incident = Incident(kind, status.why, step=step, is_explained=is_explained)
    if diagnosis and kind == "host-memory" and diagnosis.incident.kind == "killed":
        # The log knows which rank was killed, and Slurm knows why.
        incident = replace(diagnosis.incident, kind=kind, text=status.why, is_explained=True)
    if job and job.signal and status.cause == "killed":
        signal, _, kind_of_signal = classify_signal(job.signal)
        kind = "crash" if kind_of_signal == "crash" else "killed"
        incident = replace(incident, kind=kind, signal=signal, is_explained=True)
    if job and job.failed_node:
        incident = replace(incident, node=job.failed_node)
    return incident

"""The incidents of a run's earlier launches, and how often one has repeated itself."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from trainwatch.core.analysis.incidents.diagnosis import diagnose_past
from trainwatch.core.analysis.incidents.incident import Incident
from trainwatch.core.analysis.incidents.signature import Signature
from trainwatch.core.runs.launch import End
from trainwatch.core.runs.record import Record

#: Only this many of the latest launches are diagnosed.
MAX_PAST_ENDS = 100
#: A launch has got further than another if it is ahead by more than this many reports.
_REPORTS_FURTHER = 2


class Occurrence(NamedTuple):
    """An incident, with the signature by which a repeat of it is recognised."""

    incident: Incident
    signature: Signature


def past_incidents(run: Record) -> list[Occurrence]:
    """Returns one for each earlier launch that ended badly, oldest first."""
    history: list[Occurrence] = []
    for occurrence in _bad_launches(run):
        history.append(occurrence._replace(incident=with_repeats(occurrence, history, run)))
    return history


def recent_bad_ends(run: Record) -> list[End]:
    """Returns the latest failures and stops that the run got past, with or without a new launch."""
    return [end for end in run.past_ends[-MAX_PAST_ENDS:] if end.ending.state != "finished"]


def _bad_launches(run: Record) -> Iterator[Occurrence]:
    """Walks through the restarts and the ends together, since either can lack the other."""
    ends = [end for end in recent_bad_ends(run) if not end.was_survived]
    for restart in run.restarts[-MAX_PAST_ENDS:]:
        if ends and ends[0].step in (restart.reached, None) and restart.after != "finished":
            yield _occurrence_of(ends.pop(0), run)
        elif restart.after is None and 0 < restart.kept < restart.reached:
            # A launch that was killed may leave no message. It shows in the steps that were lost.
            text = "it left no message"
            incident = Incident("killed", text, step=restart.reached, is_explained=False)
            yield Occurrence(incident, Signature(incident.kind))
    for end in ends:
        yield _occurrence_of(end, run)


def _occurrence_of(end: End, run: Record) -> Occurrence:
    diagnosis = diagnose_past(end, run)
    return Occurrence(diagnosis.incident, diagnosis.signature)


def with_repeats(latest: Occurrence, earlier: Sequence[Occurrence], run: Record) -> Incident:
    """Counts the launches in a row that have ended like this one without getting further."""
    incident = latest.incident

    def is_further_than(step: float | None) -> bool:
        return (incident.step or 0) > (step or 0) + _REPORTS_FURTHER * max(1.0, run.stride)

    if incident.repeats > 1:
        # This count is from an error stream, which cannot tell how far each launch got.
        restarts = run.restarts[1 - incident.repeats :]
        passed_launches = sum(is_further_than(restart.reached) for restart in restarts)
        return replace(incident, repeats=incident.repeats - passed_launches)
    if not earlier or earlier[-1].signature != latest.signature:
        return incident
    previous = earlier[-1].incident
    if is_further_than(previous.step):
        return incident
    return replace(incident, repeats=previous.repeats + 1)

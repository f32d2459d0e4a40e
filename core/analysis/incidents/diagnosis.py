"""Turns the evidence of a launch's end into an incident."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from trainwatch.core.analysis.incidents.cause import find_root_cause, group_by_file
from trainwatch.core.analysis.incidents.culprit import find_culprit
from trainwatch.core.analysis.incidents.error_streams import (
    count_repeats,
    since_the_last_step,
    split_into_launches,
)
from trainwatch.core.analysis.incidents.incident import Incident
from trainwatch.core.analysis.incidents.signature import Signature, signature_of
from trainwatch.core.runs.evidence import EvidenceLine
from trainwatch.core.runs.launch import End
from trainwatch.core.runs.record import Record
from trainwatch.parsers.failures.messages import reports_a_lost_peer
from trainwatch.parsers.failures.sign import Role, Sign, kind_of_cause
from trainwatch.parsers.notes import Ending

#: A cause without a time of its own takes that of a line at most this far below it.
_MAX_LINES_TO_A_TIME = 300


class Diagnosis(NamedTuple):
    #: The launch's end, which points at the root cause instead of the line that was written first.
    end: End
    incident: Incident
    signature: Signature
    #: The root cause states a failure, and is no exception that the program may have caught. Unlike
    #: `Sign.process_has_died`, this is false for a stop and for a bare report of an exit.
    is_certain_failure: bool = False


def diagnose_latest(end: End, run: Record) -> Diagnosis:
    """Diagnoses the end of the latest launch, whose error streams may hold older lines too."""
    step_timestamp = float(run.clock.values[-1]) if run.stamped and run.clock else None
    return _diagnose(end, _stated_world_size(run), step_timestamp, run.launches)


def diagnose_past(end: End, run: Record) -> Diagnosis:
    return _diagnose(end, _stated_world_size(run), step_timestamp=None, launch_count=1)


def _stated_world_size(run: Record) -> int | None:
    size = run.sizes.get("world_size")
    return size.value if size and not size.guess else None


# Every new snapshot of a growing run asks again about all of its earlier ends.
@lru_cache(maxsize=512)
def _diagnose(
    end: End, world_size: int | None, step_timestamp: float | None, launch_count: int
) -> Diagnosis:
    files, repeats = _current_evidence(end, step_timestamp, launch_count)
    cause = find_root_cause(files)
    if cause is None:
        kind = kind_of_cause(end.ending.cause)
        return Diagnosis(end, Incident(kind, end.ending.text, end.place, end.step), Signature(kind))
    sign, lines = cause.sign, list(chain(*files))
    culprit = find_culprit(cause, lines, world_size)
    incident = Incident(
        sign.kind,
        sign.text,
        cause.place,
        end.step,
        rank=culprit.rank,
        node=culprit.node,
        time=sign.origin.time or _borrowed_time(cause, culprit.rank, lines),
        followed=culprit.followed,
        repeats=repeats,
        alike=culprit.alike,
        nodes=culprit.nodes,
        signal=sign.signal,
        is_explained=sign.role not in (Role.UNEXPLAINED, Role.CONSEQUENCE, Role.EXIT),
        has_lost_a_peer=reports_a_lost_peer(sign.text),
    )
    end = end._replace(ending=_ending_for(sign, end.ending), place=cause.place)
    return Diagnosis(end, incident, signature_of(cause), _is_certain_failure(sign))


def _current_evidence(
    end: End, step_timestamp: float | None, launch_count: int
) -> tuple[list[list[EvidenceLine]], int]:
    """Returns each file's lines about this end, and how often in a row error streams show it."""
    files, repeats = [], 1
    for lines in group_by_file(end.evidence):
        if launch_count > 1 and lines[0].is_stepless:
            launches = split_into_launches(lines)
            repeats = max(repeats, min(launch_count, count_repeats(launches)))
            lines = launches[-1]
        if step_timestamp is not None and lines[0].is_stepless:
            lines = since_the_last_step(lines, step_timestamp)
        files.append(lines)
    return files, repeats


def _is_certain_failure(cause: Sign) -> bool:
    may_have_been_caught = cause.is_exception and not cause.is_uncaught
    return cause.role == Role.CAUSE and not cause.is_stop and not may_have_been_caught


def _ending_for(cause: Sign, first_ending: Ending) -> Ending:
    if cause.role != Role.WARNING:
        return cause.ending
    ending = replace(cause, role=Role.CAUSE).ending
    if ending.cause == "exception" and first_ending.state == "failed":
        # A fault of the network or a GPU has no reported cause of its own. It keeps that of the
        # line with which the job ended, such as `collective-timeout`.
        return replace(ending, cause=first_ending.cause)
    return ending


def _borrowed_time(
    cause: EvidenceLine, rank: int | None, lines: Sequence[EvidenceLine]
) -> str | None:
    """Returns the time of another line of the culprit, or else of a line just below the cause."""
    candidates = [line for line in lines if _follows_at_once(line, cause)]
    # The culprit of a hang writes only when the launcher ends it, which is later.
    if rank is not None and cause.sign.kind != "hang":
        candidates = [line for line in lines if line.sign.origin.rank == rank] + candidates
    return next((line.sign.origin.time for line in candidates if line.sign.origin.time), None)


def _follows_at_once(line: EvidenceLine, cause: EvidenceLine) -> bool:
    distance = line.place.line - cause.place.line
    is_near = line.place.file == cause.place.file and 0 <= distance <= _MAX_LINES_TO_A_TIME
    # A job that hangs after its failure times out, or is stopped, much later.
    is_a_later_stop = line.sign.is_stop and not cause.sign.is_stop
    is_a_later_timeout = line.sign.kind == "hang" and cause.sign.kind != "hang"
    return is_near and not (is_a_later_stop or is_a_later_timeout)

"""Decides how a job ended, when its files show different endings or none."""

from __future__ import annotations

from collections.abc import Sequence

from trainwatch.core.runs.evidence import EvidenceLine
from trainwatch.core.runs.launch import End, Launch
from trainwatch.core.runs.record import Record
from trainwatch.parsers.failures.sign import Role

#: Progress that is written this much later than a failure shows that the job got past it. Earlier
#: progress may be only buffered output that was flushed at exit.
_FLUSH_SECONDS = 60.0
#: Ranks wait for a dead one for 10 or 30 minutes by default, and seldom for longer than this.
_LONGEST_TIMEOUT_SECONDS = 7500.0
#: When a job dies, its ranks and files are at most this many reports apart.
_REPORTS_APART = 3
#: A job that is told to stop may go on for some reports while it saves.
_REPORTS_AFTER_A_STOP = 10


def job_ending(
    main: Record, ahead: Record, records: Sequence[tuple[Record, bool, int | None]]
) -> tuple[Launch, list[End]]:
    """Returns the job's latest launch, and the endings in its files that it has got past.

    `main` is the record of the job's main file, and `ahead` is the record with the highest step.
    Each of `records` comes with two facts: whether it counts the same steps as the main file, and
    the rank that its file's name gives.
    """
    ends, past_ends = [], []
    progressed_at = max((r.launch.progressed_at or 0 for r, _, _ in records), default=0) or None
    warnings: list[EvidenceLine] = []
    for record, aligned, rank in records:
        warnings += _with_rank(record.launch.warnings, rank)
        if end := record.launch.end:
            end = end._replace(evidence=_with_rank(end.evidence, rank))
            is_behind = aligned and _is_left_behind(record, end, ahead)
            if record is not main and (is_behind or _is_outlived(record, end, ahead)):
                past_ends.append(_as_past_end(end, record, main))
            else:
                ends.append(end if record is main else end._replace(step=ahead.step))
    first_step = main.launch.first_step if main.step is not None else ahead.launch.first_step
    launch = main.launch._replace(
        first_step=first_step,
        step=ahead.launch.step,
        end=_join_ends(ends, warnings) if ends else None,
        warnings=tuple(warnings),
        goes_on_after_end=all(r.launch.goes_on_after_end for r, _, _ in records if r.launch.end),
        progressed_at=progressed_at,
    )
    return launch, past_ends


def with_report(launch: Launch, report: End | None) -> Launch:
    """Adds a report that stands above the job's output, as LSF's does, but is about its end."""
    if report is None:
        return launch
    if report.ending.state == "finished":
        # The job's script may have exited cleanly after its program had failed.
        return launch if launch.end else launch._replace(end=report._replace(step=launch.step))
    ends = [*filter(None, [launch.end]), report._replace(step=launch.step)]
    return launch._replace(end=_join_ends(ends, launch.warnings), goes_on_after_end=False)


def _join_ends(ends: Sequence[End], warnings: Sequence[EvidenceLine]) -> End:
    """Returns the most informative ending, with the evidence of all of them."""
    evidence = (*(line for end in ends for line in end.evidence), *warnings)
    return min(ends, key=_vagueness)._replace(evidence=evidence)


def _with_rank(lines: tuple[EvidenceLine, ...], rank: int | None) -> tuple[EvidenceLine, ...]:
    if rank is None:
        return lines
    return tuple(line._replace(place=line.place._replace(rank=rank)) for line in lines)


def _as_past_end(end: End, record: Record, main: Record) -> End:
    """Places an ending that the job has got past in the run's history.

    If its file has no steps, it is taken for the end of the previous launch, unless that is known.
    """
    restart = main.restarts[-1] if main.restarts and record.step is None else None
    if restart and restart.after is None:
        return end._replace(step=restart.reached)
    return end._replace(was_survived=True)


def _is_left_behind(record: Record, end: End, ahead: Record) -> bool:
    """Whether the file reports steps of its own, and the job has gone on far beyond its last."""
    if record.step is None or ahead.step is None or not record.stride or ahead.launch.end:
        return False
    reports = _REPORTS_AFTER_A_STOP if end.ending.state == "stopped" else _REPORTS_APART
    return ahead.step - record.step > reports * max(record.stride, ahead.stride)


def _is_outlived(record: Record, end: End, ahead: Record) -> bool:
    """Whether training was still going on well after the ending was written."""
    progressed_at = ahead.launch.progressed_at
    if end.written is None or progressed_at is None or record is ahead:
        return False
    # `progressed_at` is when that file last changed. A victim changes it with its own error, after
    # a long wait.
    if _has_only_waited(ahead) and progressed_at < end.written + _LONGEST_TIMEOUT_SECONDS:
        return False
    if end.ending.cause == "exception" and record.launch.goes_on_after_end:
        return progressed_at >= end.written - _FLUSH_SECONDS and not ahead.launch.end
    return progressed_at > end.written + _FLUSH_SECONDS


def _has_only_waited(record: Record) -> bool:
    """Whether a process has timed out or lost its peers, and has no error of its own."""
    signs = [line.sign for line in record.launch.end.evidence] if record.launch.end else []
    causes = [sign for sign in signs if sign.role == Role.CAUSE and sign.kind != "hang"]
    return not causes and any(s.kind == "hang" or s.role == Role.CONSEQUENCE for s in signs)


def _vagueness(end: End) -> int:
    """Ranks endings, the most informative first. The diagnosis finds which failure came first."""
    ending = end.ending
    if ending.state == "finished":
        # A tracker or launcher may close cleanly after a failure. The trainer's own word is final.
        return 3 if ending.vague else 0
    return 2 if ending.vague else 1

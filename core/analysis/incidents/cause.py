"""Picks the line that began a failure, out of the evidence in all of a job's files.

One process fails, the others fail because of it, and the launcher cleans up. Victims often print
first, so a line's role counts before its position. Among causes the earliest wins, unless another
one is of a kind that explains it.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain, pairwise

from trainwatch.core.analysis.incidents.signature import Signature, signature_of
from trainwatch.core.analysis.times import timestamp_of
from trainwatch.core.runs.evidence import EvidenceLine
from trainwatch.parsers.failures.origin import Writer
from trainwatch.parsers.failures.sign import Role

_RESOURCE_KINDS = ("gpu-fault", "gpu-memory", "host-memory", "disk-full")
_SCHEDULER_KINDS = ("node-failure", "preempted", "requeued", "time-limit")
#: If nothing shows which of two files wrote first, the kind that comes first in this list wins.
_PRECEDENCE = (
    *_RESOURCE_KINDS,
    *("node-failure", "preempted", "requeued", "interrupted", "exception", "crash", "network"),
    *("hang", "time-limit", "killed", "cancelled"),
)
#: For each kind, the kinds that can bring it about. Those win even if their lines come later.
_EXPLAINED_BY = {
    "exception": (*_RESOURCE_KINDS, "interrupted"),
    "crash": _RESOURCE_KINDS,
    "killed": (*_RESOURCE_KINDS, "node-failure", "preempted"),
    "hang": (*_RESOURCE_KINDS, "node-failure", "network"),
    "network": (*_RESOURCE_KINDS, "node-failure", "preempted", "killed", "crash"),
    "interrupted": (*_SCHEDULER_KINDS, "host-memory"),
    "cancelled": (*_SCHEDULER_KINDS, "host-memory"),
    "requeued": ("node-failure", "preempted", "time-limit"),
}
#: A warning of one of these kinds is taken for the cause of a failure that has no better one.
_EXPLAINING_WARNINGS = (*_RESOURCE_KINDS, "network", "node-failure")
#: A program has got past an exception that it caught if it writes this many lines of other text.
_LINES_AFTER_A_CAUGHT_ERROR = 10
#: An uncaught exception has ended its program. If this many lines follow, that program may have
#: been a helper script, after which the training started all the same.
_LINES_AFTER_A_HELPER = 30
#: Times this close count as equal, because nodes differ in their clocks and in how soon they print.
_CLOCK_SLACK_SECONDS = 2


def group_by_file(evidence: Sequence[EvidenceLine]) -> list[list[EvidenceLine]]:
    """Returns the lines of each file, in the order in which they were written."""
    files: dict[str, list[EvidenceLine]] = {}
    for line in evidence:
        files.setdefault(line.place.file, []).append(line)
    return [sorted(lines, key=_position) for lines in files.values()]


def find_root_cause(files: Sequence[Sequence[EvidenceLine]]) -> EvidenceLine | None:
    """Returns the line that began the failure, or None if no line ends the launch."""
    causes = [_remaining_causes(lines) for lines in files]
    first = _earliest([lines[0] for lines in causes if lines]) or _best_guess(files)
    if first is None:
        return None
    cause = next((line for line in chain(*causes) if _explains(line, first)), first)
    warnings = [line for line in chain(*files) if line.sign.role == Role.WARNING]
    return _explaining_warning(cause, warnings) or cause


def _position(line: EvidenceLine) -> int:
    return line.place.position


def _remaining_causes(lines: Sequence[EvidenceLine]) -> list[EvidenceLine]:
    """Returns one file's causes, without the errors that the job got past."""
    by_writer: dict[Writer, dict[Signature, EvidenceLine]] = {}
    was_told_to_stop = False
    # This is the longest stretch of ordinary text since the previous cause.
    longest_gap = 0
    for line, gap in zip(lines, _gaps(lines), strict=True):
        sign = line.sign
        longest_gap = max(longest_gap, gap)
        # A process that is told to stop may be killed, or may crash, while it shuts down.
        is_of_the_shutdown = was_told_to_stop and sign.kind in ("killed", "crash")
        if sign.role == Role.CAUSE and not is_of_the_shutdown:
            own = by_writer.setdefault(sign.origin.writer, {})
            if sign.is_stop:
                for causes in by_writer.values():
                    _drop_survived(causes, line, longest_gap)
            elif longest_gap >= _LINES_AFTER_A_CAUGHT_ERROR:
                _drop_survived(own, line, longest_gap)
            # Thousands of ranks may write the same line without a label. The first is enough.
            own.setdefault(signature_of(line), line)
            longest_gap = 0
        was_told_to_stop |= sign.is_stop and sign.role <= Role.SUSPECT
    return sorted((line for own in by_writer.values() for line in own.values()), key=_position)


def _gaps(lines: Sequence[EvidenceLine]) -> list[int]:
    """Returns each line's distance from the one before it. A traceback's frames count as none."""
    gaps = [0] if lines else []
    for before, after in pairwise(lines):
        ends_a_traceback = after.sign.is_exception and not after.sign.starts_a_traceback
        is_in_a_traceback = before.sign.starts_a_traceback or ends_a_traceback
        gaps.append(0 if is_in_a_traceback else after.place.line - before.place.line)
    return gaps


def _drop_survived(causes: dict[Signature, EvidenceLine], later: EvidenceLine, gap: int) -> None:
    for signature, earlier in list(causes.items()):
        if _was_survived(earlier, later, gap):
            del causes[signature]


def _was_survived(earlier: EvidenceLine, later: EvidenceLine, gap: int) -> bool:
    """Whether a later cause, `gap` lines further on, shows that the job got past an exception."""
    error, next_cause = earlier.sign, later.sign
    if not error.is_exception or error.kind not in ("exception", "gpu-memory"):
        return False
    # A timeout or a network error shows nothing, because the first error can have caused it.
    has_raised_again = (
        next_cause.is_exception
        and next_cause.origin.writer == error.origin.writer
        and next_cause.kind not in ("hang", "network")
    )
    if error.is_uncaught:
        return earlier.is_stepless and has_raised_again and gap >= _LINES_AFTER_A_HELPER
    if next_cause.is_stop:
        # A job that lasts until it is stopped has been training, if its steps are in another file.
        return earlier.is_stepless or gap >= _LINES_AFTER_A_HELPER
    return has_raised_again


def _earliest(candidates: Sequence[EvidenceLine]) -> EvidenceLine | None:
    """Picks the earliest of lines from different files. A line without a time may be the one."""
    times = [_seconds_in_the_year(line) for line in candidates]
    first_time = min((time for time in times if time is not None), default=0)
    early = [
        line
        for line, time in zip(candidates, times, strict=True)
        if time is None or time <= first_time + _CLOCK_SLACK_SECONDS
    ]
    return min(early, key=_tie_breaker, default=None)


def _tie_breaker(line: EvidenceLine) -> tuple[int, bool, bool, bool]:
    """Within a kind, a program's own exception says more than a launcher's or a tracker's copy."""
    sign = line.sign
    is_from_a_tracker = not line.place.line
    return _precedence(line), not sign.is_exception, sign.origin.is_quoted, is_from_a_tracker


def _precedence(line: EvidenceLine) -> int:
    return _PRECEDENCE.index(line.sign.kind)


def _seconds_in_the_year(line: EvidenceLine) -> float | None:
    """Returns a line's time without its year, because some lines, such as glog's, have none."""
    time = line.sign.origin.time
    return timestamp_of("-" + time[time.index("-", 1) :]) if time else None


def _explains(line: EvidenceLine, first: EvidenceLine) -> bool:
    """Whether one cause has brought about the cause that was written first."""
    sign, effect = line.sign, first.sign
    if sign.kind in _EXPLAINED_BY.get(effect.kind, ()):
        return True
    # If the launcher saw a rank die of a signal first, another rank's exception came after that.
    died_first = sign.is_first_exit and sign.kind in ("killed", "crash")
    rank, other_rank = sign.origin.rank, effect.origin.rank
    are_two_ranks = None not in (rank, other_rank) and rank != other_rank
    return died_first and effect.kind == "exception" and are_two_ranks


def _best_guess(files: Sequence[Sequence[EvidenceLine]]) -> EvidenceLine | None:
    """Picks the most informative line of a failure for which no line states a cause."""
    candidates = [
        [line for line in lines if Role.CAUSE < line.sign.role < Role.WARNING] for lines in files
    ]
    has_exceptions = any(line.sign.is_exception for line in chain(*candidates))

    def vagueness(line: EvidenceLine) -> tuple[float, bool]:
        sign = line.sign
        is_notable_exit = sign.role == Role.EXIT and (sign.is_first_exit or sign.kind == "crash")
        level: float = sign.role
        if sign.role == Role.CONSEQUENCE and "ChildFailedError" in sign.text:
            # torchrun raises this after any failure, so it says less than any report of an exit.
            level = Role.EXIT + 0.5
        elif sign.starts_a_traceback and sign.origin.rank is None and has_exceptions:
            # A traceback without its exception says even less than a rank that has lost its peers.
            level = Role.CONSEQUENCE + 0.5
        return level, not is_notable_exit

    bests = [min(lines, key=vagueness) for lines in candidates if lines]
    least = min(map(vagueness, bests), default=None)
    return _earliest([line for line in bests if vagueness(line) == least])


def _explaining_warning(
    cause: EvidenceLine, warnings: Sequence[EvidenceLine]
) -> EvidenceLine | None:
    """Returns a warning that gives the reason which the cause leaves open, if there is one."""
    if cause.sign.kind in ("exception", "crash"):
        # A thread that runs out of a resource leaves the main thread to fail in some other way.
        exceptions = [line for line in warnings if line.sign.is_exception]
        cause = _most_serious(exceptions, _RESOURCE_KINDS) or cause
    if cause.sign.role == Role.CONSEQUENCE:
        return _most_serious(warnings, (*_EXPLAINING_WARNINGS, "killed"))
    if cause.sign.role > Role.SUSPECT or cause.sign.kind == "hang":
        return _most_serious(warnings, _EXPLAINING_WARNINGS)
    return None


def _most_serious(lines: Sequence[EvidenceLine], kinds: Sequence[str]) -> EvidenceLine | None:
    return min((line for line in lines if line.sign.kind in kinds), key=_precedence, default=None)

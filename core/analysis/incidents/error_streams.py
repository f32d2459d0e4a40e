"""Finds the lines about the latest failure in a file that has no steps, such as `job.err`.

In a log with steps, each step clears the evidence before it. An error stream has nothing of the
kind. It still holds the errors that the training got past and, if every launch appends to it, the
ends of earlier launches.
"""

from __future__ import annotations

from collections.abc import Sequence

from trainwatch.core.analysis.incidents.cause import find_root_cause
from trainwatch.core.analysis.incidents.signature import Signature, signature_of
from trainwatch.core.analysis.times import timestamp_of
from trainwatch.core.runs.evidence import EvidenceLine
from trainwatch.parsers.failures.sign import Role, Sign

#: Two libraries in one job may write their times in different zones. Zones differ by a whole
#: number of half hours, so such a difference does not show which line came first.
_ZONE_UNIT_SECONDS = 1800
_MAX_ZONE_DIFFERENCE_SECONDS = 15 * 3600
#: A difference this close to a whole number of half hours may be one of zones alone.
_ZONE_SLACK_SECONDS = 120


def split_into_launches(lines: Sequence[EvidenceLine]) -> list[list[EvidenceLine]]:
    """Starts a new launch at each cause that cannot belong to the launch which has just ended."""
    launches: list[list[EvidenceLine]] = [[]]
    causes: list[Sign] = []
    has_ended = False
    for line in lines:
        sign = line.sign
        if sign.role == Role.CAUSE and not sign.origin.is_quoted:
            if has_ended and _is_of_another_launch(sign, causes):
                launches.append([])
                has_ended, causes = False, []
            causes.append(sign)
            has_ended |= sign.is_stop or sign.is_uncaught
        has_ended |= sign.role == Role.EXIT
        launches[-1].append(line)
    return launches


def _is_of_another_launch(sign: Sign, earlier: Sequence[Sign]) -> bool:
    """Within one launch a process dies only once, and the job is stopped only once."""
    if sign.is_exception:
        writers = [other.origin.writer for other in earlier if other.is_exception]
        return not writers or sign.origin.writer in writers
    if sign.is_stop:
        return sign.origin.time not in [other.origin.time for other in earlier if other.is_stop]
    return sign.is_first_exit and any(other.is_first_exit for other in earlier)


def count_repeats(launches: Sequence[Sequence[EvidenceLine]]) -> int:
    """Returns how many of the last launches in a row have failed in the same way, at least 1."""
    if len(launches) == 1:
        return 1
    signatures = map(_signature_of_launch, reversed(launches))
    last, count = next(signatures), 1
    while last and next(signatures, None) == last:
        count += 1
    return count


def _signature_of_launch(lines: Sequence[EvidenceLine]) -> Signature | None:
    cause = find_root_cause([lines])
    return signature_of(cause) if cause else None


def since_the_last_step(lines: list[EvidenceLine], step_timestamp: float) -> list[EvidenceLine]:
    """Drops the lines that are clearly older than the last step, unless no ending would be left."""
    for index in reversed(range(len(lines) - 1)):
        time = timestamp_of(lines[index].sign.origin.time, near=step_timestamp)
        if time is not None and _is_clearly_older(step_timestamp - time):
            rest = lines[index + 1 :]
            return rest if any(line.sign.ends_the_launch for line in rest) else lines
    return lines


def _is_clearly_older(age: float) -> bool:
    nearest_zone = _ZONE_UNIT_SECONDS * round(age / _ZONE_UNIT_SECONDS)
    is_between_zones = abs(age - nearest_zone) > _ZONE_SLACK_SECONDS
    return age > _MAX_ZONE_DIFFERENCE_SECONDS or (age > 0 and is_between_zones)

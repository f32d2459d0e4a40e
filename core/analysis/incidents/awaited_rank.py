"""Finds the rank that the others were waiting for, when they time out or lose a connection.

That rank has usually written nothing, so it is found by its absence.
"""

from __future__ import annotations

from collections.abc import Sequence

from trainwatch.core.analysis.incidents.line_ranks import RankedLine
from trainwatch.parsers.failures.messages import reports_a_lost_peer
from trainwatch.parsers.failures.sign import Role, Sign

#: This bounds the search for silent ranks, because a log can state any number as a rank.
_MAX_RANKS = 1 << 17


def find_awaited_rank(lines: Sequence[RankedLine], world_size: int | None) -> int | None:
    """Returns the rank that a line blames, else the only silent one, else the only one behind."""
    blamed = {line.sign.blames for _, line in lines} - {None}
    if len(blamed) == 1:
        return blamed.pop()
    seen = {rank for rank, _ in lines if rank is not None}
    silent = _silent_ranks(waiting_ranks(lines), seen, world_size)
    if not silent:
        return _rank_behind(lines)
    if len(silent) == 1 and (world_size or _is_whole_job(seen, silent[0])):
        return silent[0]
    return None


def waiting_ranks(lines: Sequence[RankedLine]) -> set[int]:
    return {rank for rank, line in lines if rank is not None and _was_waiting(line.sign)}


def _was_waiting(sign: Sign) -> bool:
    # "watchdog got stuck" is about the rank's own process, and not about a wait for another.
    has_timed_out = sign.kind == "hang" and sign.role == Role.CAUSE and "got stuck" not in sign.text
    return has_timed_out or reports_a_lost_peer(sign.text)


def _silent_ranks(waiting: set[int], seen: set[int], world_size: int | None) -> list[int]:
    if not waiting:
        return []
    size = max(world_size or 0, max(seen) + 1)
    return [rank for rank in range(min(size, _MAX_RANKS)) if rank not in waiting]


def _is_whole_job(seen: set[int], silent: int) -> bool:
    """Guesses, without a world size, that no rank above the highest seen is silent as well."""
    if silent in seen:
        return True
    # Most jobs have an even number of ranks. Rank 0 often does extra work, in which it can hang.
    return len(seen) > 1 and (silent == 0 or len(seen) % 2 == 1)


def _rank_behind(lines: Sequence[RankedLine]) -> int | None:
    """Returns the only rank that timed out in an earlier collective than the others did."""
    numbers_by_group: dict[str, dict[int, int]] = {}
    for rank, line in lines:
        if line.sign.collective and rank is not None:
            group, number = line.sign.collective
            numbers_by_group.setdefault(group, {}).setdefault(rank, number)
    # Each process group counts its own collectives, so numbers of two groups cannot be compared.
    if len(numbers_by_group) != 1:
        return None
    (numbers,) = numbers_by_group.values()
    highest = max(numbers.values())
    behind = [rank for rank, number in numbers.items() if number < highest]
    return behind[0] if len(behind) == 1 else None

"""Works out which rank each line of evidence is about.

A line may carry a global rank (`[rank9]:`), a rank within its node (`[default1]:`) or the number
of a launcher's task (`1: ` from `srun --label`). Whether the last two equal the global rank can be
seen only from all of the lines together.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from trainwatch.core.runs.evidence import EvidenceLine
from trainwatch.parsers.failures.origin import Origin

#: A job with more ranks than this is taken to span several nodes.
_RANKS_PER_NODE = 8


class RankedLine(NamedTuple):
    #: The global rank, or None where it is not known.
    rank: int | None
    line: EvidenceLine


def assign_ranks(lines: Sequence[EvidenceLine], world_size: int | None) -> list[RankedLine]:
    origins = [line.sign.origin for line in lines]
    tasks_are_ranks = not any(map(_shows_a_launcher_task, origins))
    local_ranks_are_ranks = _is_on_one_node(origins, world_size)

    def rank_of(line: EvidenceLine) -> int | None:
        origin = line.sign.origin
        candidates = (
            origin.rank,
            origin.local_rank if local_ranks_are_ranks else None,
            origin.task if tasks_are_ranks else None,
            line.place.rank,
        )
        return next((rank for rank in candidates if rank is not None), None)

    return [RankedLine(rank_of(line), line) for line in lines]


def _shows_a_launcher_task(origin: Origin) -> bool:
    """Under `srun torchrun`, each of Slurm's tasks is the launcher of a whole node."""
    has_both = origin.rank is not None and origin.task is not None
    return origin.local_rank is not None or (has_both and origin.rank != origin.task)


def _is_on_one_node(origins: Sequence[Origin], world_size: int | None) -> bool:
    has_a_high_rank = any(origin.rank and origin.rank >= _RANKS_PER_NODE for origin in origins)
    has_a_second_launcher = any(origin.task and origin.local_rank is not None for origin in origins)
    is_large = world_size is not None and world_size > _RANKS_PER_NODE
    return not (is_large or has_a_high_rank or has_a_second_launcher)

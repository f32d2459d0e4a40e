"""Names the rank and the node on which a failure began, where the evidence singles them out."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from trainwatch.core.analysis.incidents.awaited_rank import find_awaited_rank, waiting_ranks
from trainwatch.core.analysis.incidents.line_ranks import RankedLine, assign_ranks
from trainwatch.core.analysis.incidents.signature import signature_of
from trainwatch.core.runs.evidence import EvidenceLine
from trainwatch.parsers.failures.messages import reports_a_lost_peer
from trainwatch.parsers.failures.sign import Role, Sign

#: These host names do not tell one node from another.
_ANONYMOUS_HOSTS = ("localhost", "localhost.localdomain")
#: srun reports several tasks on one line, as in `srun: error: n2: tasks 4-7: Killed`.
_SEVERAL_TASKS = re.compile(r"tasks \d")


class Culprit(NamedTuple):
    """Where a failure began. The fields mean the same as those of `Incident`."""

    rank: int | None = None
    node: str | None = None
    alike: tuple[int, ...] = ()
    followed: tuple[int, ...] = ()
    nodes: tuple[tuple[int, str], ...] = ()


def find_culprit(
    cause: EvidenceLine, evidence: Sequence[EvidenceLine], world_size: int | None
) -> Culprit:
    sign = cause.sign
    if sign.is_stop:
        # A stop reaches all ranks, so it does not matter which of them reported it.
        return Culprit(node=sign.origin.node if sign.kind == "node-failure" else None)
    lines = assign_ranks(evidence, world_size)
    nodes = {rank: node for rank, line in lines if rank is not None and (node := _node_of(line))}
    if sign.kind == "hang" or reports_a_lost_peer(sign.text):
        culprit = _culprit_of_a_wait(cause, lines, nodes, world_size)
    else:
        culprit = _culprit_of_an_error(cause, lines, nodes)
    return culprit._replace(nodes=tuple(nodes.items()))


def _culprit_of_a_wait(
    cause: EvidenceLine, lines: Sequence[RankedLine], nodes: dict[int, str], world_size: int | None
) -> Culprit:
    """The rank that wrote the cause was only waiting, so the culprit is another one."""
    rank = find_awaited_rank(lines, world_size)
    affected = waiting_ranks(lines) if cause.sign.kind == "hang" else _ended_ranks(lines)
    node = None if rank is None else nodes.get(rank)
    return Culprit(rank, node, followed=tuple(sorted(affected - {rank})))


def _culprit_of_an_error(
    cause: EvidenceLine, lines: Sequence[RankedLine], nodes: dict[int, str]
) -> Culprit:
    reports = _reports_of(cause, lines)
    ranks = {rank for rank, _ in reports if rank is not None}
    ended = _ended_ranks(lines)
    rank = None if len(ranks) > 1 else _only_failed_rank(cause, reports, lines)
    if rank is not None:
        node = nodes.get(rank) or _only_node(reports)
        return Culprit(rank, node, followed=tuple(sorted(ended - {rank})))
    # An error of the program that no single rank is blamed for is no fault of a node either.
    node = None if cause.sign.kind in ("exception", "gpu-memory") else _only_node(reports)
    alike = ranks if len(ranks) > 1 else set()
    # Otherwise any of the ranks that ended may be the culprit, so none is said to have followed.
    followed = ended - alike if alike or cause.sign.role == Role.WARNING else set()
    return Culprit(None, node, tuple(sorted(alike)), tuple(sorted(followed)))


def _reports_of(cause: EvidenceLine, lines: Sequence[RankedLine]) -> list[RankedLine]:
    """Returns the lines that report the same failure as the cause, including the cause itself."""
    if cause.sign.role == Role.EXIT:
        return [ranked for ranked in lines if _is_the_same_exit(ranked.line.sign, cause.sign)]
    signature = signature_of(cause)
    similar = [ranked for ranked in lines if signature_of(ranked.line) == signature]
    first_exit_times = {line.sign.origin.time for _, line in similar if line.sign.is_first_exit}

    def died_by_itself(sign: Sign) -> bool:
        # A launcher kills the ranks that do not stop when it tells them to, but it does so later.
        died_at_once = sign.origin.time is not None and sign.origin.time in first_exit_times
        return sign.signal == cause.sign.signal and (died_at_once or sign.kind == "crash")

    return [
        ranked
        for ranked in similar
        if ranked.line.sign.role <= cause.sign.role or died_by_itself(ranked.line.sign)
    ]


def _is_the_same_exit(one: Sign, other: Sign) -> bool:
    return (one.role, one.kind, one.signal) == (other.role, other.kind, other.signal)


def _only_failed_rank(
    cause: EvidenceLine, reports: Sequence[RankedLine], lines: Sequence[RankedLine]
) -> int | None:
    """Returns the rank of a failure whose reports name one rank at most."""
    labels = {rank for rank, _ in reports}
    first_exits = {rank for rank, line in lines if line.sign.is_first_exit} - {None}
    exceptions = [line.sign for _, line in reports if line.sign.is_exception]
    deaths = sum(sign.is_uncaught and not sign.origin.is_quoted for sign in exceptions)
    if deaths > 1:
        # Several processes may have died. If started wrongly, they all call themselves rank 0.
        is_undisputed = len(labels) == 1 and (not first_exits or labels <= first_exits)
        return labels.pop() if is_undisputed else None
    if labelled := labels - {None}:
        return labelled.pop()
    may_be_of_several = (
        cause.sign.role == Role.WARNING
        or _SEVERAL_TASKS.search(cause.sign.text)
        or (len(exceptions) > 1 and not cause.sign.is_uncaught)
    )
    # The line has no label, so only the launcher's reports can tell whose it is.
    failed = {rank for rank, line in lines if _reports_an_own_failure(line.sign)} - {None}
    suspects = failed | first_exits
    return suspects.pop() if len(suspects) == 1 and not may_be_of_several else None


def _reports_an_own_failure(sign: Sign) -> bool:
    """Whether a line other than an exception says that a rank failed, and not that it waited."""
    return sign.ends_the_launch and not (sign.is_exception or sign.is_stop or sign.kind == "hang")


def _ended_ranks(lines: Sequence[RankedLine]) -> set[int]:
    return {rank for rank, line in lines if rank is not None and line.sign.role != Role.WARNING}


def _node_of(line: EvidenceLine) -> str | None:
    node = line.sign.origin.node
    return None if node in _ANONYMOUS_HOSTS else node


def _only_node(reports: Sequence[RankedLine]) -> str | None:
    nodes = {node for _, line in reports if (node := _node_of(line))}
    return nodes.pop() if len(nodes) == 1 else None

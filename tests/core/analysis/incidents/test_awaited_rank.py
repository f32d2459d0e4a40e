"""Which rank the others were waiting for."""

import pytest

from support.failures import (
    LOST_PEER,
    incident,
    raised,
    timed_out,
    torchrun_report,
    where,
    with_world_size,
)

STUCK = "[rank2]:[E301 09:10:11.1 a.cpp:1] ProcessGroupNCCL's watchdog got stuck for 600 seconds\n"


def blaming(rank, by):
    return raised(by, f"RuntimeError: Rank {rank} failed to pass monitoredBarrier in 9 ms")


def in_group(group, text):
    return text.replace("Watchdog", f"[PG {group}] Watchdog")


@pytest.mark.parametrize(
    ("text", "rank"),
    [
        (timed_out(0) + timed_out(1) + timed_out(3), 2),
        (timed_out(0) + timed_out(1) + timed_out(2) + torchrun_report([-6, -6, -6, -15], 0), 3),
        (timed_out(0) + timed_out(1, 49) + timed_out(2), 1),
        (timed_out(0) + timed_out(1) + timed_out(2), None),
        (timed_out(0) + timed_out(5), None),
        (timed_out(1), None),
        (timed_out(0) + timed_out(2), None),
        (timed_out(1) + timed_out(2), 0),
        (timed_out(0) + timed_out(1) + timed_out(2) + timed_out(3) + timed_out(5), 4),
        (timed_out(0) + timed_out(1) + STUCK, 2),
        (STUCK, None),
        (timed_out(0) + raised(1, LOST_PEER) + timed_out(3), 2),
        (timed_out(0) + timed_out(1) + timed_out(3) + raised(None, LOST_PEER), 2),
        (raised(0, "RuntimeError: Rank 3 failed to pass monitoredBarrier in 9 ms"), 3),
    ],
)
def test_the_rank_that_hung(text, rank):
    assert where(text)[:2] == ("hang", rank)


def test_a_stated_world_size_shows_which_ranks_are_silent():
    def awaited(world_size, *ranks):
        return incident("".join(map(timed_out, ranks)), with_world_size(world_size)).rank

    assert awaited(4, 0, 1, 2) == 3
    assert awaited(3, 0, 2) == 1
    assert awaited(8, 0, 1, 3) is None


def test_a_rank_that_only_the_launcher_names_can_be_the_silent_one():
    assert incident(timed_out(0) + torchrun_report([-6, -15], 0)).rank == 1


def test_a_blamed_rank_counts_unless_another_is_blamed_too():
    assert incident(blaming(3, by=0) + blaming(3, by=1)).rank == 3
    assert incident(blaming(3, by=0) + blaming(5, by=1)).rank is None


def test_a_rank_that_only_blames_another_has_not_timed_out():
    text = timed_out(0) + "[rank1]: The ranks that caused the desync are: [2]\n"
    found = incident(text)
    assert (found.rank, found.followed) == (2, (0,))


@pytest.mark.parametrize(
    ("text", "rank"),
    [
        (timed_out(0, 49) + timed_out(1, 49) + timed_out(2), None),
        (timed_out(0) + timed_out(1, 49) + timed_out(1, 50), 1),
        (timed_out(0) + in_group(1, timed_out(1, 49)), None),
        (in_group(1, timed_out(0) + timed_out(1, 49)), 1),
        (timed_out(0) + timed_out(1, 49) + timed_out(5), None),
    ],
)
def test_a_rank_is_behind_only_if_it_alone_is_and_all_are_of_one_group(text, rank):
    assert incident(text).rank == rank

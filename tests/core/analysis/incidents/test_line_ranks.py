"""When a local rank or a launcher's task is the global rank."""

import pytest

from support.failures import (
    BAD,
    LOST_PEER,
    incident,
    labelled,
    raised,
    srun,
    torchrun_report,
    where,
    with_world_size,
)


def teed(local_rank, text):
    """The prefix that `torchrun --tee` adds."""
    return labelled(f"[default{local_rank}]:", text)


def test_each_kind_of_label_can_give_the_rank():
    assert incident(raised(3, BAD)).rank == 3
    assert incident(teed(3, raised(None, BAD))).rank == 3
    assert incident(labelled("3: ", raised(None, BAD))).rank == 3
    assert incident(teed(3, raised(5, BAD))).rank == 5


@pytest.mark.parametrize(("world_size", "rank"), [(8, 3), (9, None)])
def test_a_local_rank_is_the_rank_only_in_a_job_that_fits_on_one_node(world_size, rank):
    before = with_world_size(world_size)
    assert incident(teed(3, raised(None, BAD)), before).rank == rank


@pytest.mark.parametrize(("other", "rank"), [(7, 3), (8, None)])
def test_a_high_rank_shows_that_there_are_several_nodes(other, rank):
    assert incident(teed(3, raised(None, BAD)) + raised(other, LOST_PEER)).rank == rank


@pytest.mark.parametrize(("task", "rank"), [(0, 3), (1, None)])
def test_a_second_launcher_shows_that_there_are_several_nodes(task, rank):
    assert incident(labelled(f"{task}: ", teed(3, raised(None, BAD)))).rank == rank


@pytest.mark.parametrize(("rank_of_task_2", "rank"), [(2, 1), (5, None)])
def test_tasks_are_ranks_unless_a_line_has_a_task_and_another_rank(rank_of_task_2, rank):
    victim = labelled("2: ", raised(rank_of_task_2, LOST_PEER))
    assert incident(labelled("1: ", raised(None, BAD)) + victim).rank == rank


def test_a_rank_without_a_task_does_not_discredit_the_tasks():
    assert incident(raised(0, LOST_PEER) + srun("Killed", task=2)).rank == 2


def test_under_torchrun_a_slurm_task_is_no_rank():
    text = labelled("1: ", torchrun_report([-15, -9], 1, offset=2))
    assert where(text + "srun: error: gpu018: task 1: Exited with exit code 1\n")[1] == 3


def test_a_task_that_is_a_whole_torchrun_is_no_rank():
    report = torchrun_report([-15, -15, -15, -9], 3).replace("rank      : ", "rank      : 1")
    report += (
        "slurmstepd: error: Detected 1 oom_kill event. Some of the step tasks have been killed\n"
    )
    found = incident(report + "srun: error: gpu102: task 1: Out Of Memory\n")
    assert (found.kind, found.rank, found.followed) == ("host-memory", 13, (10, 11, 12))

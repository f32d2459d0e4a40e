"""Which rank and node a failure is blamed on, and which ranks followed."""

import pytest

from support.failures import (
    BAD,
    IB_WARNING,
    LOST_PEER,
    OOM,
    RANK_2_KILLED,
    STEPS,
    caught,
    incident,
    job_incident,
    labelled,
    raised,
    srun,
    timed_out,
    torchrun_report,
    where,
)


def blame(text):
    found = incident(text)
    return found.rank, found.node, found.alike, found.followed


def on_node(node, text):
    """The prefix that pdsh adds."""
    return labelled(f"{node}: ", text)


def test_the_killed_rank_is_blamed_and_not_its_victims():
    assert blame(RANK_2_KILLED) == (2, "gpu018", (), (0, 1, 3))
    assert dict(incident(RANK_2_KILLED).nodes) == dict.fromkeys(range(4), "gpu018")


def test_no_rank_is_named_when_several_fail_alike():
    found = incident(raised(0, BAD) + raised(1, BAD) + torchrun_report([1, 1], 0))
    assert (found.rank, found.node, found.alike) == (None, None, (0, 1))
    assert where(raised(None, BAD) * 2 + torchrun_report([1, -15], 0))[1] is None
    assert where(torchrun_report([2, 2], 0))[1] is None
    assert where(torchrun_report([-11, -11, -11], 1)) == ("crash", None, "gpu018")


def test_the_launcher_tells_whose_an_unlabelled_exception_is():
    report = torchrun_report([-15, 1, -15, -15], 1, offset=8)
    assert where(raised(None, BAD) + report) == ("exception", 9, "gpu018")


def test_ranks_that_fail_alike_can_have_followers():
    text = raised(3, BAD) + raised(1, BAD) + raised(2, LOST_PEER) + raised(None, LOST_PEER)
    assert blame(text) == (None, None, (1, 3), (2,))


def test_a_rank_that_only_warns_has_not_followed():
    assert blame(raised(0, BAD) + "[rank1]: " + IB_WARNING) == (0, None, (), ())


def test_nobody_has_followed_while_any_of_the_ranks_may_be_the_culprit():
    assert blame(raised(None, BAD) + raised(1, LOST_PEER)) == (None, None, (), ())


def test_the_ranks_that_time_out_have_followed_a_warning_without_a_rank():
    text = IB_WARNING + timed_out(1) + timed_out(2) + srun("Exited with exit code 1", task=1)
    assert blame(text) == (None, "n12", (), (1, 2))


def test_a_stop_is_blamed_on_no_rank_and_only_a_failed_node_is_named():
    assert blame(on_node("n1", raised(2, "KeyboardInterrupt"))) == (None, None, (), ())
    assert blame("srun: error: Node failure on n2\n") == (None, "n2", (), ())


def test_in_a_hang_only_the_ranks_that_waited_have_followed():
    waiting = timed_out(0) + timed_out(1) + timed_out(2)
    assert blame(waiting + torchrun_report([-6, -6, -6, -15], 0)) == (3, "gpu018", (), (0, 1, 2))
    assert blame(timed_out(0) + torchrun_report([-6, -15, -15], 0)) == (None, None, (), (0,))


def test_a_rank_that_has_lost_its_peer_is_not_the_culprit():
    victims = raised(0, LOST_PEER) + raised(1, LOST_PEER) + raised(3, LOST_PEER)
    assert blame(victims) == (2, None, (), (0, 1, 3))
    assert blame(raised(0, LOST_PEER) + torchrun_report([1, 1, 1], 0))[::3] == (None, (0, 1, 2))


@pytest.mark.parametrize(("error", "node"), [("MemoryError", "n1"), (BAD, None), (OOM, None)])
def test_a_node_is_blamed_for_several_ranks_only_if_the_machine_is_at_fault(error, node):
    assert incident(on_node("n1", raised(0, error) + raised(1, error))).node == node


def test_no_node_is_blamed_if_two_report_the_same():
    assert incident(srun("Killed", 0, "n1") + srun("Killed", 1, "n2")).node is None


def test_the_node_of_a_rank_may_come_from_any_line_about_it():
    exits = srun("Exited with exit code 1", 0, "n1") + srun("Exited with exit code 1", 1, "n2")
    assert blame(raised(1, BAD) + exits)[:2] == (1, "n2")
    oom_kill = "slurmstepd-n7: error: Detected 1 oom_kill event\n"
    assert blame(oom_kill + raised(1, "MemoryError"))[:2] == (1, "n7")


def test_localhost_is_no_name_of_a_node():
    found = incident(torchrun_report([-15, -9], 1, host="localhost"))
    assert (found.rank, found.node, found.nodes) == (1, None, ())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (torchrun_report([-15, 2, -15], 1), (1, ())),
        (torchrun_report([2, 2, -15], 1), (None, (0, 1))),
    ],
)
def test_bare_exits_are_alike_if_they_have_the_same_signal(text, expected):
    found = incident(text)
    assert (found.rank, found.alike) == expected


def test_ranks_that_the_launcher_kills_later_were_not_killed_alike():
    report = torchrun_report([-9, -9, -15], 1)
    assert blame(report) == (1, "gpu018", (), (0, 2))
    assert blame(report.replace("03:12:39", "03:12:09")) == (None, "gpu018", (0, 1), (2,))
    assert blame(report.replace("2026-03-01_", "")) == (1, "gpu018", (), (0, 2))


def test_ranks_that_abort_after_a_segmentation_fault_have_only_followed():
    assert blame(torchrun_report([-6, -11], 1)) == (1, "gpu018", (), (0,))


@pytest.mark.parametrize(
    ("text", "rank"),
    [
        (raised(0, BAD) * 2, 0),
        (raised(0, BAD) * 2 + torchrun_report([1, -15], 0), 0),
        (raised(0, BAD) * 2 + torchrun_report([-15, 1], 1), None),
        (raised(0, BAD) + torchrun_report([-15, 1], 1), 0),
        (raised(0, BAD) * 2 + "['python'] exits with return code = 1\n", 0),
        (raised(0, BAD) + raised(None, BAD), None),
        (raised(0, BAD) + caught(BAD), 0),
        (raised(0, BAD) + labelled("  ", raised(None, BAD)), 0),
    ],
)
def test_a_label_is_doubted_when_several_processes_may_have_died(text, rank):
    assert incident(text).rank == rank


@pytest.mark.parametrize(
    ("text", "rank"),
    [
        (raised(None, BAD) + srun("Exited with exit code 1", 2) + srun("Terminated", 3), 2),
        (raised(None, BAD) + srun("Exited with exit code 1", 2) + raised(3, LOST_PEER), 2),
        (raised(None, BAD) + srun("Exited with exit code 1", 2) + timed_out(3), 2),
        (raised(None, BAD) + srun("Exited with exit code 1", 2) + "[rank3]: " + IB_WARNING, 2),
        (raised(None, BAD) + srun("Exited with exit code 1", 2) + srun("Aborted", 3), None),
        (caught(BAD) + srun("Exited with exit code 1", 2), 2),
        (caught(BAD) * 2 + srun("Exited with exit code 1", 2), None),
        (raised(None, BAD) + caught(BAD) + srun("Exited with exit code 1", 2), 2),
        ("srun: error: n2: tasks 4-7: Killed\n" + srun("Exited with exit code 1", 2), None),
    ],
)
def test_an_unlabelled_error_is_that_of_the_only_task_that_failed(text, rank):
    assert incident(text).rank == rank


def test_the_name_of_a_file_gives_the_rank():
    logs = {f"rank{n}.log": STEPS + raised(None, BAD if n == 2 else LOST_PEER) for n in range(4)}
    found = job_incident(logs)
    assert (found.rank, found.place.file, found.followed) == (2, "rank2.log", (0, 1, 3))


def test_one_doubted_label_is_not_a_group_of_ranks_that_failed_alike():
    assert blame(raised(0, BAD) * 2 + torchrun_report([-15, 1], 1)) == (None, None, (), ())

"""What an incident and the run's status take from the root cause."""

import time
from dataclasses import replace

import pytest

from support.failures import (
    BAD,
    IB_WARNING,
    LOST_PEER,
    OOM,
    STEPS,
    cancelled,
    caught,
    chatter,
    incident,
    job_incident,
    labelled,
    launches,
    raised,
    srun,
    timed_out,
    torchrun_report,
    with_world_size,
)
from support.jobs import log_text
from support.logs import TRACEBACK, mlx_log, run_of
from trainwatch.core.machines.slurm import SlurmJob


def status(text):
    found = run_of(STEPS + text).status(time.time())
    return found.state, found.cause, found.end.place.line


def time_of(text):
    return incident(text).time


def stamped_exit(clock):
    return f"2026-03-01 {clock} ['python'] exits with return code = 1\n"


def test_an_incident_has_the_line_the_step_and_the_signal_of_its_cause():
    found = incident(raised(0, LOST_PEER) + srun("Killed", task=2))
    assert (found.kind, found.text) == ("killed", "srun: error: n1: task 2: Killed")
    assert (found.place.line, found.step, found.signal, found.repeats) == (10, 94, "SIGKILL", 1)
    assert (found.rank, found.node, found.nodes, found.followed) == (2, "n1", ((2, "n1"),), (0,))


@pytest.mark.parametrize(
    ("text", "is_explained", "has_lost_a_peer"),
    [
        (raised(None, BAD), True, False),
        (cancelled(what="STEP 1.0"), True, False),
        (IB_WARNING + timed_out(0), True, False),
        (TRACEBACK, False, False),
        (srun("Exited with exit code 1"), False, False),
        (raised(None, LOST_PEER), False, True),
    ],
)
def test_an_incident_is_explained_if_its_line_says_why(text, is_explained, has_lost_a_peer):
    found = incident(text)
    assert (found.is_explained, found.has_lost_a_peer) == (is_explained, has_lost_a_peer)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (timed_out(0) + raised(1, OOM), ("failed", "out-of-memory", 10)),
        (raised(0, BAD) + raised(1, "KeyboardInterrupt"), ("stopped", "interrupted", 13)),
        (IB_WARNING + timed_out(0), ("failed", "collective-timeout", 6)),
        (timed_out(0) + "Cuda failure 2 'out of memory'\n", ("failed", "out-of-memory", 7)),
        (IB_WARNING + raised(None, LOST_PEER), ("failed", "exception", 6)),
    ],
)
def test_the_status_is_that_of_the_root_cause(text, expected):
    assert status(text) == expected


def test_a_warning_that_is_the_cause_is_precise_enough_to_overrule_slurm():
    run = run_of(STEPS + "Cuda failure 2 'out of memory'\n" + srun("Exited with exit code 1"))
    run = replace(run, job=SlurmJob("7", "llama", "TIMEOUT", None))
    assert run.status(time.time()).cause == "out-of-memory"


@pytest.mark.parametrize(
    ("text", "is_a_death"),
    [
        (raised(None, BAD), True),
        ("Killed\n", True),
        (caught(BAD), False),
        (srun("Exited with exit code 1"), False),
        (cancelled("TIME LIMIT"), False),
        (IB_WARNING, False),
    ],
)
def test_only_a_certain_failure_counts_after_the_finish(text, is_a_death):
    run = run_of(log_text(96, 100) + "Training complete\n" + text)
    assert run.status(time.time()).state == "finished"
    assert (run.failure_after_finish(time.time()) is not None) == is_a_death


def test_a_stated_world_size_is_used_for_earlier_launches_too():
    hang = "".join(map(timed_out, range(3)))
    run = run_of(with_world_size(4) + hang + mlx_log(50) + hang)
    assert [run.past_incidents[0].rank, run.incident(time.time()).rank] == [3, 3]


def test_a_log_with_steps_is_never_cut_into_launches_or_by_time():
    two_deaths = labelled("2020-01-01 00:00:00 ", raised(None, BAD)) + raised(None, "KeyError: 1")
    assert incident(two_deaths, before=launches(44, 44, error="")).text == BAD


def test_an_error_stream_is_cut_into_launches_only_if_there_were_several():
    def diagnosed(log, errors):
        found = job_incident({"job.out": log, "job.err": errors})
        return found.text, found.repeats

    two_launches = launches(44, 44, error="")
    assert diagnosed(STEPS, raised(None, OOM) + raised(None, BAD)) == (OOM, 1)
    assert diagnosed(two_launches, raised(None, OOM) + raised(None, BAD)) == (BAD, 1)
    assert diagnosed(two_launches, raised(None, BAD) * 3) == (BAD, 2)


def test_an_error_stream_is_compared_with_the_last_step_and_not_an_earlier_one():
    log = log_text(1, 5, at=0) + log_text(6, 9, at=900)
    errors = labelled("2023-11-14 22:20:00 ", raised(None, BAD)) + "Killed\n"
    assert job_incident({"job.out": log, "job.err": errors}).kind == "killed"


def test_a_cause_keeps_its_own_time():
    text = labelled("2026-03-01 03:00:00 ", raised(2, BAD)) + torchrun_report([-15, -15, 1], 2)
    assert time_of(text) == "2026-03-01T03:00:00"


def test_a_cause_without_a_time_takes_that_of_its_ranks_exit():
    text = raised(2, BAD) + stamped_exit("03:30:00") + torchrun_report([-15, -15, 1], 2)
    assert time_of(text) == "2026-03-01T03:12:09"


@pytest.mark.parametrize(("lines_between", "found"), [(299, "2026-03-01T03:30:00"), (300, None)])
def test_or_else_that_of_a_line_just_below_it(lines_between, found):
    assert time_of("Killed\n" + chatter(lines_between) + stamped_exit("03:30:00")) == found


def test_a_line_above_the_cause_or_in_another_file_gives_no_time():
    assert time_of(stamped_exit("03:30:00") + raised(None, BAD)) is None
    logs = {"job.out": STEPS + "Killed\n", "job.err": chatter(9) + stamped_exit("03:30:00")}
    assert job_incident(logs).time is None


def test_a_later_stop_or_timeout_does_not_give_the_time_of_an_error():
    assert time_of(raised(None, BAD) + cancelled("TIME LIMIT")) is None
    assert time_of(raised(None, BAD) + timed_out(0)) is None


def test_a_stop_or_a_timeout_may_take_the_time_of_another():
    assert time_of("Received SIGTERM: 15\n" + cancelled()) == "2026-03-01T05:00:00"
    assert time_of(raised(0, "RuntimeError: Socket Timeout") + timed_out(1)).endswith("09:10:11")


def test_a_hang_does_not_take_the_time_at_which_its_culprit_was_ended():
    report = torchrun_report([1, -15], 0)
    assert time_of(raised(0, "RuntimeError: Socket Timeout") + report) == "2026-03-01T03:12:09"

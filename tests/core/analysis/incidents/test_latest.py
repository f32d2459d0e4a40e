"""The incident of the latest launch, from its log, from Slurm or from its silence."""

import time
from dataclasses import replace

import pytest

from support.failures import (
    BAD,
    LOST_PEER,
    RANK_2_KILLED,
    STEPS,
    cancelled,
    chatter,
    incident,
    job_incident,
    raised,
    srun,
    timed_out,
)
from support.jobs import log_text
from support.logs import run_of
from trainwatch.core.machines.slurm import SlurmJob

START_UP = "initialized process group\nloading the dataset\nbuilding the optimizer\n"


def stalled(text):
    return run_of(text).incident(time.time() + 9999)


def under_slurm(state, text="", **details):
    run = replace(run_of(STEPS + text), job=SlurmJob("7", "llama", state, None, **details))
    return run.incident(time.time() + 9999)


def last_lines(found):
    return [(line.place.line, line.text) for line in found.last_lines]


def test_the_last_lines_are_the_culprits_and_not_the_victims():
    found = incident(raised(1, LOST_PEER) + raised(2, BAD) + raised(3, LOST_PEER))
    assert found.last_lines[-1].text.endswith(BAD)
    assert all(line.text.startswith("[rank2]") for line in found.last_lines)


def test_the_last_lines_run_from_the_last_step_to_the_cause():
    text = "loading shard b\n[rank1]: all is well\n[rank2]: Fatal Python error: Bus error\nbye\n"
    assert last_lines(incident(text)) == [
        (6, "loading shard b"),
        (8, "[rank2]: Fatal Python error: Bus error"),
    ]


def test_without_a_culprit_the_lines_of_all_ranks_are_kept():
    found = incident("[rank1]: all is well\nKilled\nbye\n")
    assert last_lines(found) == [(6, "[rank1]: all is well"), (7, "Killed")]


def test_the_last_lines_are_from_the_file_of_the_cause():
    found = job_incident({"job.out": STEPS + "bye\n", "job.err": chatter(7) + "Killed\n"})
    assert {line.place.file for line in found.last_lines} == {"job.err"}


def test_the_cause_is_quoted_even_after_its_victims_have_written_much():
    assert last_lines(incident("Killed\n" + chatter(800))) == [(6, "Killed")]


def test_a_stall_is_a_hang_at_the_last_line():
    found = stalled(STEPS + "the mount is stale\nthe mount is stale\nFATAL: giving up\n")
    assert (found.kind, found.text, found.place.line, found.step) == (
        "hang",
        "FATAL: giving up",
        8,
        94,
    )
    assert (found.is_stall, found.is_explained, found.is_at_start) == (True, False, False)
    assert last_lines(found) == [(7, "the mount is stale"), (8, "FATAL: giving up")]


def test_a_stall_of_a_log_that_just_ends_is_at_its_last_step():
    found = stalled(STEPS)
    assert (found.text, found.place.line, found.last_lines) == ("the log just ends", 5, ())


def test_in_a_stall_the_rank_that_is_behind_is_named():
    def log(*last_steps):
        return "".join(
            log_text(step, step, seed=rank, prefix=f"[rank {rank}] ")
            for step in range(1, 10)
            for rank, last in enumerate(last_steps)
            if step <= last
        )

    assert stalled(log(9, 8, 9)).rank == 1
    assert stalled(log(9, 9, 9)).rank is None
    assert stalled(log(9, 8, 8)).rank is None


def test_a_stall_repeats_an_earlier_timeout_at_the_same_step():
    first = log_text(36, 44) + timed_out(0)
    assert stalled(first + log_text(41, 44)).repeats == 2
    assert stalled(first + log_text(41, 50)).repeats == 1


def test_a_launch_without_a_step_fails_at_its_start():
    found = incident(raised(None, BAD), before=START_UP)
    assert (found.is_at_start, found.step) == (True, None)
    assert stalled(START_UP).is_at_start


@pytest.mark.parametrize(
    ("state", "details", "expected"),
    [
        ("TIMEOUT", {}, ("time-limit", "", True)),
        ("OUT_OF_MEMORY", {}, ("host-memory", "", True)),
        ("OUT_OF_MEMORY", {"signal": 9}, ("host-memory", "", True)),
        ("FAILED", {"exit_code": 1}, ("exception", "", False)),
        ("FAILED", {"exit_code": 137}, ("killed", "", False)),
        ("FAILED", {"signal": 9}, ("killed", "SIGKILL", True)),
        ("FAILED", {"signal": 15}, ("killed", "SIGTERM", True)),
        ("FAILED", {"signal": 11}, ("crash", "SIGSEGV", True)),
        ("GONE", {}, ("interrupted", "", False)),
    ],
)
def test_slurm_tells_how_a_job_with_a_silent_log_ended(state, details, expected):
    found = under_slurm(state, **details)
    assert (found.kind, found.signal, found.is_explained) == expected
    assert (found.step, found.place, "job 7" in found.text) == (94, None, True)


def test_slurm_gives_the_failed_node_and_the_time():
    found = under_slurm("NODE_FAIL", "bye\n", failed_node="n3", ended_at="2026-03-01T05:00:00")
    assert (found.kind, found.node, found.time) == ("node-failure", "n3", "2026-03-01T05:00:00")
    assert last_lines(found) == [(6, "bye")]


def test_slurm_tells_why_the_rank_that_the_log_names_was_killed():
    found = under_slurm("OUT_OF_MEMORY", RANK_2_KILLED)
    assert (found.kind, found.rank, found.is_explained) == ("host-memory", 2, True)
    assert found.text == "Slurm reports job 7 as OUT_OF_MEMORY"


def test_the_logs_rank_is_dropped_when_slurm_gives_an_unrelated_reason():
    assert under_slurm("TIMEOUT", RANK_2_KILLED).rank is None
    assert under_slurm("OUT_OF_MEMORY", srun("Exited with exit code 1", task=2)).rank is None


def test_slurms_ending_repeats_a_logged_one_only_if_the_job_got_no_further():
    def repeats(reached):
        run = run_of(log_text(36, 44) + cancelled("TIME LIMIT") + log_text(41, reached))
        return replace(run, job=SlurmJob("7", "llama", "TIMEOUT", None)).incident(0).repeats

    assert (repeats(44), repeats(50)) == (2, 1)


def test_a_pipe_that_closes_before_the_last_step_is_an_interruption():
    run = run_of(STEPS)
    found = replace(run, reading=replace(run.reading, input_ended=True)).incident(0)
    assert (found.kind, found.text) == ("interrupted", "the pipe closed before the last step")
    assert (found.step, found.is_explained) == (94, False)


def test_a_stall_quotes_the_last_of_several_lines():
    found = stalled(STEPS + "opening a shard\nthe mount is stale\nFATAL: giving up\n")
    assert (found.text, found.place.line) == ("FATAL: giving up", 8)

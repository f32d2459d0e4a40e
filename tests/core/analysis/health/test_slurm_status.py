"""Who is believed when the log and Slurm both tell how a job stands."""

import pytest

from support import jobs, logs
from support.logs import run_of
from trainwatch.core.analysis.health.slurm_status import combine_with_slurm
from trainwatch.core.analysis.health.status import Status
from trainwatch.core.machines.slurm import SlurmJob

STEP_CANCELLED = "slurmstepd: error: *** STEP 7.0 ON n1 CANCELLED AT 2026-01-02T03:04:05 ***\n"
TASK_EXITED = "srun: error: n1: task 0: Exited with exit code 1\n"


def told(status, state, **details):
    status = combine_with_slurm(status, SlurmJob("7", "llama", state, None, **details))
    return status.state, status.cause


@pytest.mark.parametrize(
    ("last_lines", "state", "verdict"),
    [
        ("", "TIMEOUT", ("stopped", "time-limit")),
        (STEP_CANCELLED, "TIMEOUT", ("stopped", "time-limit")),
        (TASK_EXITED, "TIMEOUT", ("stopped", "time-limit")),
        ("Killed\n", "OUT_OF_MEMORY", ("failed", "out-of-memory")),
        (STEP_CANCELLED, "FAILED", ("failed", "exception")),
        ("Killed\n", "FAILED", ("failed", "killed")),
        (jobs.VICTIM, "NODE_FAIL", ("stopped", "node-failure")),
        (logs.OUT_OF_MEMORY, "TIMEOUT", ("failed", "out-of-memory")),
        (logs.OUT_OF_MEMORY, "FAILED", ("failed", "out-of-memory")),
        (jobs.ERROR, "COMPLETED", ("failed", "exception")),
        (jobs.ERROR, "CANCELLED", ("failed", "exception")),
        (jobs.log_text(41, 100), "TIMEOUT", ("finished", None)),
    ],
)
def test_slurm_outranks_a_vague_line_and_no_precise_one(last_lines, state, verdict):
    assert told(run_of(jobs.log_text() + last_lines).status(0), state) == verdict


@pytest.mark.parametrize("state", ["SUSPENDED", "STOPPED", "EXPEDITING", "SPECIAL_EXIT", "PENDING"])
def test_a_job_that_slurm_holds_has_not_stalled(state):
    assert told(Status("stalled"), state) == ("waiting", None)


def test_a_finished_log_is_not_that_of_a_job_that_has_yet_to_start():
    assert told(Status("finished"), "PENDING") == ("waiting", None)
    assert told(Status("finished"), "PENDING", restarts=1) == ("finished", None)


def test_a_script_that_a_signal_has_ended_was_killed():
    assert told(Status("stalled"), "FAILED", signal=9) == ("failed", "killed")
    assert told(Status("stalled"), "FAILED", exit_code=137) == ("failed", "killed")


def test_a_job_that_has_vanished_is_not_waited_for():
    assert told(Status("waiting"), "GONE") == ("stopped", None)

"""Which of the jobs that have ended are shown, and which are excused."""

from pathlib import Path

import pytest

from support import jobs, slurm
from support.logs import trainwatch
from support.slurm import ago, in_sacct, in_squeue, job_log
from trainwatch.core.machines import slurm_history

stand_in = slurm.stand_in


def excused(cluster):
    return {run.job.id: run.job.excused for run in cluster.runs().values()}


@pytest.mark.parametrize(
    ("state", "later", "is_excused"),
    [
        ("FAILED", None, False),
        ("TIMEOUT", None, False),
        ("CANCELLED by 1000", None, True),
        ("CANCELLED by 0", None, False),
        ("FAILED", {}, True),
        ("FAILED", {"Name": "another"}, False),
        ("FAILED", {"WorkDir": "/elsewhere"}, False),
        ("FAILED", {"ArrayTaskID": 2}, False),
        # Submitted along with it: the next job of a sweep, or of a chain.
        ("FAILED", {"SubmitTime": 300}, False),
        ("TIMEOUT", {"SubmitTime": 300}, False),
        ("TIMEOUT", {"SubmitTime": 300, "EligibleTime": "N/A"}, False),
        ("PREEMPTED", {"SubmitTime": 300}, False),
        ("TIMEOUT", {"SubmitTime": 300, "State": "RUNNING", "NodeList": "n"}, False),
        ("TIMEOUT", {"SubmitTime": 300, "EligibleTime": 99}, True),
        ("FAILED", {"SubmitTime": 300, "EligibleTime": 99}, False),
        ("TIMEOUT", {"SubmitTime": 300, "EligibleTime": 30}, False),
        ("TIMEOUT", {"SubmitTime": 300, "Dependency": "afterany:7(unfulfilled)"}, True),
        ("TIMEOUT", {"SubmitTime": 300, "Dependency": "afterany:77(unfulfilled)"}, False),
        ("TIMEOUT", {"SubmitTime": 300, "Dependency": "singleton(unfulfilled)"}, True),
        # Submitted two minutes before the time limit, and long before it.
        ("TIMEOUT", {"SubmitTime": 102}, True),
        ("TIMEOUT", {"SubmitTime": 130}, False),
        (
            "TIMEOUT",
            {
                "SubmitTime": 300,
                "Reason": "DependencyNeverSatisfied",
                "Dependency": "afterok:7(failed)",
            },
            False,
        ),
        (
            "TIMEOUT",
            {"SubmitTime": 300, "State": "RUNNING", "NodeList": "n", "StartTime": 200},
            False,
        ),
    ],
)
def test_which_endings_call_for_no_action(stand_in, state, later, is_excused):
    """The times in `later` are minutes ago."""
    if later:
        later = later | {k: ago(v) for k, v in later.items() if k.endswith("Time") and v != "N/A"}
    job_log("slurm-7.out", jobs.log_text())
    stand_in.accounts(in_sacct(7, state=state))
    stand_in.queue(*([] if later is None else [in_squeue(8, state="PENDING", **later)]))
    assert excused(stand_in)["7"] is is_excused


@pytest.mark.parametrize(
    ("array", "task", "dependency", "is_excused"),
    [
        (7, 2, "(null)", False),
        (8, 1, "(null)", False),
        (8, 1, "afterany:7_*(unfulfilled)", True),
        (8, 1, "afterany:7_2(unfulfilled)", False),
    ],
)
def test_only_an_array_that_waits_for_a_task_continues_it(
    stand_in, array, task, dependency, is_excused
):
    job_log("slurm-7_1.out", jobs.log_text())
    stand_in.accounts(in_sacct("7_1", state="TIMEOUT", JobIDRaw=9))
    fields = {"ArrayTaskID": task, "SubmitTime": ago(300), "Dependency": dependency}
    stand_in.queue(in_squeue(array, state="PENDING", **fields))
    assert excused(stand_in)["7_1"] is is_excused


@pytest.mark.parametrize(
    ("line", "is_excused"),
    [("sbatch job.sh --seed 1 --resume", True), ("sbatch --export=ALL,SEED=2 job.sh", False)],
)
def test_another_seed_that_is_submitted_later_is_no_excuse(stand_in, line, is_excused):
    job_log("slurm-7.out", jobs.log_text())
    stand_in.accounts(
        in_sacct(7, state="TIMEOUT", SubmitLine="sbatch job.sh --seed 1"),
        in_sacct(8, state="PENDING", SubmitLine=line),
    )
    stand_in.queue(in_squeue(8, state="PENDING"))
    assert excused(stand_in)["7"] is is_excused


def test_jobs_that_never_had_a_log_are_shown_only_when_named(stand_in):
    stand_in.accounts(
        in_sacct(7, "shell", "TIMEOUT", SubmitLine="srun --pty bash"),
        in_sacct(8, "withdrawn", "CANCELLED by 1000", NodeList="None assigned", Start="None"),
    )
    assert [str(problem) for problem in stand_in.read().problems] == [
        "Slurm lists no such jobs of yours."
    ]
    stand_in.fail("squeue", "slurm_load_jobs error: Invalid job id specified")
    outcome = stand_in.read("7", "8", "9")
    assert [(run.name, run.job.excused) for run in outcome.runs] == [
        ("shell", False),
        ("withdrawn", False),
    ]
    assert [gap.message for gap in outcome.gaps] == ["Slurm lists no job 9."]


def test_of_very_many_jobs_the_failed_and_the_latest_are_shown(stand_in, monkeypatch):
    monkeypatch.setattr(slurm_history, "MAX_ENDED_JOBS", 3)
    done = (in_sacct(id, f"prepare{id}", "COMPLETED", End=ago(50 - id)) for id in (2, 3, 4))
    stand_in.accounts(in_sacct(1), *done, in_sacct(5, state="COMPLETED"))
    outcome = stand_in.read()
    assert [run.job.id for run in outcome.runs] == ["1", "5", "4"]
    assert outcome.gaps[0].message.startswith("2 more jobs ended in the last day")


def test_a_job_that_the_user_has_cancelled_is_shown_and_is_no_trouble(stand_in):
    job_log("slurm-7.out", jobs.log_text())
    stand_in.accounts(in_sacct(7, state="CANCELLED by 1000"))
    done = trainwatch("check", "--slurm", "--on-alert", "touch paged")
    assert "; job 7 cancelled on node1. " in done.stdout
    assert (done.returncode, Path("paged").exists()) == (0, False)
    assert trainwatch("check", "--slurm", "7").returncode == 1

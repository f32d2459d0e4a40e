"""Which files belong to which Slurm job, and what a log adds to its job's state."""

import time
from pathlib import Path

import pytest

from support import jobs, slurm
from support.logs import trainwatch, write
from support.slurm import ago, in_sacct, in_squeue, job_log

stand_in = slurm.stand_in


def test_a_requeued_job_with_a_file_for_each_launch_is_one_run(stand_in):
    stand_in.queue(in_squeue(7, STDOUT="slurm-%j-try%r.out", RestartCnt=2))
    jobs.files({"slurm-7-try0.out": jobs.ERROR, "slurm-7-try1.out": jobs.log_text()})
    jobs.files({"slurm-7-try2.out": jobs.log_text(31, 60)})
    runs = stand_in.runs()
    assert [(name, len(run.series["train/loss"])) for name, run in runs.items()] == [("llama", 60)]


def test_a_job_in_the_queue_does_not_show_the_log_of_one_that_runs(stand_in):
    stand_in.queue(in_squeue(8, state="PENDING", STDOUT="a.log"), in_squeue(7, STDOUT="a.log"))
    write(Path("a.log"), jobs.log_text())
    assert {run.job.id: run.step for run in stand_in.runs().values()} == {"7": 40, "8": None}


def test_a_file_belongs_to_the_last_job_that_wrote_it(stand_in):
    write(Path("a.log"), jobs.log_text())
    stand_in.accounts(in_sacct(7, SubmitLine="sbatch -o a.log job.sh"))
    stand_in.queue(in_squeue(8, STDOUT="a.log"))
    assert [(run.name, run.job.id) for run in stand_in.runs().values()] == [("llama", "8")]


def test_the_job_that_goes_on_keeps_its_plain_name(stand_in):
    jobs.files({"slurm-7.out": jobs.log_text(), "slurm-8.out": jobs.log_text(seed=1)})
    stand_in.accounts(in_sacct(7))
    stand_in.queue(in_squeue(8))
    assert list(stand_in.runs()) == ["llama", "llama/7"]


@pytest.mark.parametrize(("text", "status"), [("loading\n", 0), (jobs.log_text(seed=1), 1)])
def test_a_job_that_has_waited_and_then_starts_anew_is_no_excuse(stand_in, text, status):
    job_log("slurm-7.out", jobs.log_text())
    write(Path("slurm-8.out"), text)
    stand_in.accounts(in_sacct(7, state="TIMEOUT"))
    stand_in.queue(in_squeue(8, SubmitTime=ago(300), EligibleTime=ago(99)))
    done = trainwatch("check", "--slurm")
    assert (done.returncode, "followed by job 8" in done.stdout) == (status, not status)


def test_a_notebook_that_has_timed_out_is_excused_and_a_failed_start_is_not(stand_in):
    job_log("slurm-7.out", "Jupyter Server is running\n")
    job_log("slurm-8.out", jobs.ERROR)
    stand_in.accounts(in_sacct(7, "notebook", "TIMEOUT"), in_sacct(8))
    assert {run.job.id: run.job.excused for run in stand_in.runs().values()} == {
        "7": True,
        "8": False,
    }


def test_a_log_that_is_gone_or_has_changed_is_said_to_be(stand_in):
    write(Path("slurm-9.out"), jobs.log_text())
    stand_in.accounts(
        in_sacct(7, "deleted", SubmitLine="sbatch -o a.log job.sh"),
        in_sacct(8, "unknown"),
        in_sacct(9, "changed"),
    )
    runs, now = stand_in.runs(), time.time()
    assert {name: run.job.describe(now).rpartition(", ")[2] for name, run in runs.items()} == {
        "deleted": f"{Path.cwd()}/a.log is missing",
        "unknown": "log not found",
        "changed": "its log has changed since",
    }
    assert {run.status(now).state for run in runs.values()} == {"failed"}


def test_watching_forever_does_not_wait_for_an_ended_jobs_deleted_log(stand_in):
    stand_in.accounts(in_sacct(7, SubmitLine="sbatch -o a.log job.sh"))
    done = trainwatch("check", "--forever", "--slurm", "--timeout", "0.1")
    assert "watching llama" in done.stdout and "a.log is missing" in done.stdout
    assert done.stderr == ""

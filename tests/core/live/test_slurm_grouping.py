"""Jobs are one run only if they ran one after the other."""

import time
from pathlib import Path

import pytest

from support import jobs, slurm
from support.logs import write
from support.slurm import ago, in_sacct, in_squeue, job_log

stand_in = slurm.stand_in


@pytest.mark.parametrize(
    ("first", "runs"),
    [
        ({"state": "FAILED", "EndTime": ago(4.5)}, {"8": 60}),
        ({"state": "COMPLETING"}, {"8": 60}),
        ({"state": "RUNNING"}, {"7": 40, "8": 30}),
        ({"state": "FAILED", "EndTime": ago(-600)}, {"7": 40, "8": 30}),
    ],
)
def test_a_job_resumes_only_one_that_had_ended_when_it_started(stand_in, first, runs):
    jobs.files({"slurm-7.out": jobs.log_text(), "slurm-8.out": jobs.log_text(31, 60)})
    stand_in.queue(in_squeue(7, StartTime=ago(90), **first), in_squeue(8))
    found = stand_in.runs().values()
    assert {run.job.id: len(run.series["train/loss"]) for run in found} == runs


def test_a_rerun_does_not_take_the_place_of_the_job_that_it_repeats(stand_in):
    job_log("slurm-5.out", jobs.log_text())
    job_log("slurm-6.out", jobs.log_text(41, 100))
    write(Path("slurm-1.out"), jobs.log_text(last=50))
    stand_in.accounts(in_sacct(5), in_sacct(6, state="COMPLETED", Start=ago(99), End=ago(98)))
    stand_in.queue(in_squeue(9, STDOUT="slurm-1.out"))
    assert {name: run.step for name, run in stand_in.runs().items()} == {
        "llama": 50,
        "llama/6": 100,
    }


def test_a_chain_is_one_run_whatever_its_jobs_are_called(stand_in):
    saved, loaded = "Saved checkpoint to c/step_{}.pt\n", "Resuming from c/step_{}.pt\n"
    job_log("slurm-6.out", jobs.log_text() + saved.format(40) + jobs.ERROR)
    job_log("slurm-7.out", loaded.format(40) + jobs.log_text(41, 60) + saved.format(60))
    write(Path("slurm-8.out"), loaded.format(60) + jobs.log_text(61, 80))
    stand_in.accounts(in_sacct(6, "first", End=ago(201)), in_sacct(7, "second", "TIMEOUT"))
    stand_in.queue(in_squeue(8, "third"))
    (run,) = stand_in.runs().values()
    assert (run.job.id, run.record.launches, run.status(time.time()).state) == ("8", 3, "running")

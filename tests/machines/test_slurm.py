"""Against a stand-in for squeue, which replays an answer recorded from a real one."""

import json
import os
from pathlib import Path

import pytest

from support import logs
from support.logs import trainwatch, write
from trainwatch.core.machines import slurm

RECORDED = (Path(__file__).parent.parent / "logs" / "squeue.txt").read_text()
OUTPUTS = ("slurm-1.out", "my run-0002-user.log", "slurm-3_3.out", "slurm-3_4.out")


@pytest.fixture
def answer(monkeypatch):
    """The file whose text squeue prints. Without it, squeue fails."""
    here = Path.cwd()
    write(
        here / "bin" / "squeue",
        f"#!/bin/sh\necho >> '{here}/asked'\n"
        f"cat '{here}/answer' 2>/dev/null || {{ echo 'Unable to contact slurm' >&2; exit 1; }}\n",
    ).chmod(0o755)
    monkeypatch.setenv("PATH", f"{here / 'bin'}{os.pathsep}{os.environ['PATH']}")
    for name in OUTPUTS:
        write(here / name, logs.megatron_log([5.0] * 100))
    return write(here / "answer", RECORDED.replace("/scratch/runs", str(here)))


def jobs_by_name():
    runs = json.loads(trainwatch("summary", "--json", "--slurm").stdout)
    return {run["name"]: run for run in runs}


def test_each_job_is_a_run_with_its_own_file(answer):
    runs = jobs_by_name()
    assert {name: run["step"] for name, run in runs.items()} == {
        **dict.fromkeys(("plain", "my run", "sweep/3_3", "sweep/3_4"), 100),
        "later": None,
    }
    assert runs["later"]["slurm"] == {"job_id": "4", "state": "PENDING", "time_left_s": None}
    assert runs["plain"]["slurm"]["time_left_s"] == pytest.approx(599, abs=30)


@pytest.mark.parametrize(
    ("left", "saved", "warning"),
    [
        ("9:59", False, "will not finish"),
        ("0:30", True, "will not reach its next checkpoint (200)"),
        ("30-00:00:00", True, None),
    ],
)
def test_the_time_limit_is_held_against_the_pace(answer, left, saved, warning):
    answer.write_text(answer.read_text().replace("9:59", left))
    if saved:
        logs.append("slurm-1.out", "  successfully saved checkpoint from iteration 100 to ckpt\n")
    line = next(row for row in trainwatch("check", "--slurm").stdout.splitlines() if "plain" in row)
    assert (warning in line) if warning else ("will not" not in line)


def test_a_queued_job_is_just_waiting(answer):
    lines = trainwatch("check", "--slurm").stdout.splitlines()
    assert "later: waiting; job 4 pending (JobHeldUser)" in lines


def test_slurm_explains_a_log_that_just_ends(answer):
    answer.write_text(answer.read_text().replace("RUNNING", "TIMEOUT"))
    done = trainwatch("summary", "--json", "--slurm", "1")
    assert {run["cause"] for run in json.loads(done.stdout) if run["step"]} == {"time-limit"}


def test_the_controller_is_asked_seldom_and_may_fall_silent(answer, monkeypatch):
    cluster = slurm.Slurm([])
    jobs = cluster.jobs()
    assert [cluster.jobs() for _ in range(5)] == [jobs] * 5
    assert Path("asked").read_text() == "\n"
    answer.unlink()
    monkeypatch.setattr(slurm, "ASK_EVERY_SECONDS", 0)
    assert cluster.jobs() == jobs
    assert "Unable to contact slurm" in str(cluster.problem)


def test_without_slurm(tmp_path):
    done = trainwatch("summary", "--slurm", env={**os.environ, "PATH": str(tmp_path)})
    assert (done.returncode, "squeue is not on PATH" in done.stderr) == (2, True)

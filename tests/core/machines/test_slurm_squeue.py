"""The jobs in the queue, from a stand-in for squeue that replays a real one's answer."""

import json
import time

import pytest

from support import logs, slurm
from support.logs import trainwatch
from support.slurm import (
    in_squeue,
    queue_the_recorded_jobs,
)

stand_in = slurm.stand_in


@pytest.fixture
def cluster(stand_in):
    return queue_the_recorded_jobs(stand_in)


def test_each_job_is_a_run_with_its_own_file(cluster):
    done = trainwatch("summary", "--json", "--slurm")
    runs = {run["name"]: run for run in json.loads(done.stdout)}
    assert {name: run["step"] for name, run in runs.items()} == {
        **dict.fromkeys(("plain", "my run", "sweep/3_3", "sweep/3_4"), 100),
        "later": None,
    }
    released = {"job_id": "4", "state": "PENDING", "time_left_s": None}
    assert runs["later"]["slurm"].items() >= released.items()
    assert runs["plain"]["slurm"]["time_left_s"] == pytest.approx(599, abs=30)
    assert done.stderr == ""


@pytest.mark.parametrize(
    ("left", "saved", "warning"),
    [
        ("9:59", False, "will not finish"),
        ("0:30", True, "will not reach its next checkpoint (200)"),
        ("30-00:00:00", True, None),
    ],
)
def test_the_time_limit_is_held_against_the_pace(cluster, left, saved, warning):
    cluster.queue(in_squeue(1, TimeLeft=left))
    if saved:
        logs.append("slurm-1.out", "  successfully saved checkpoint from iteration 100 to ckpt\n")
    said = cluster.runs()["llama"].time_warning(time.time())
    assert said.startswith(warning) if warning else said is None


def test_a_line_tells_the_nodes_and_the_time_left_or_why_a_job_waits(cluster):
    lines = trainwatch("check", "--slurm").stdout
    assert "later: waiting; job 4 pending (JobHeldUser)\n" in lines
    assert "; job 1 running on node1, 9m " in lines

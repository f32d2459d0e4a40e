"""`make test-slurm`: against a real one-node Slurm on loopback."""

import json
import os
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from support import logs, servers
from support.logs import eventually, trainwatch, write
from trainwatch.core.config.options import ReadOptions
from trainwatch.core.live.monitor import Monitor
from trainwatch.core.live.watchlist import Watchlist
from trainwatch.core.machines import slurm

pytestmark = pytest.mark.slurm

# Each launch takes up after the last step of the one before.
TRAINER = f"""#!/bin/sh
step=$(cat step-$SLURM_JOB_ID 2>/dev/null || echo 0)
while true; do
  step=$((step + 1)); echo $step > step-$SLURM_JOB_ID
  echo "{logs.megatron_line(777, total=100_000).strip().replace("777", "$step")}"
  sleep 0.3
done
"""


@pytest.fixture(scope="module")
def cluster():
    # A short path, as a socket's may not be long.
    with tempfile.TemporaryDirectory() as folder, servers.slurm(Path(folder)) as environment:
        yield environment


@pytest.fixture(autouse=True)
def in_the_cluster(cluster, monkeypatch):
    monkeypatch.setenv("SLURM_CONF", cluster["SLURM_CONF"])
    monkeypatch.setattr(slurm, "ASK_EVERY_SECONDS", 1)
    write(Path("job.sh"), TRAINER)
    yield
    say("scancel", "--me")
    eventually(lambda: not say("squeue", "--noheader"))


def say(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


def submit(*options):
    return say("sbatch", "--parsable", "--time=10", *options, "job.sh")


def test_output_files_are_found_however_they_are_named():
    ids = [submit("-J", "plain"), submit("-J", "my run", "-o", "%x-%4j-%u.log", "-e", "errors-%j")]
    array = submit("-J", "sweep", "--array=3-4")
    held = submit("-J", "later", "--hold")
    eventually(lambda: len(list(Path().glob("step-*"))) == 4 and time.sleep(1) is None)
    if recording := os.environ.get("RECORD_SQUEUE"):
        answer = slurm.Slurm([])._ask().replace(os.getcwd(), "/scratch/runs")
        Path(recording).write_text(answer.replace(socket.gethostname().split(".")[0], "node1"))
    runs = {
        run["name"]: run for run in json.loads(trainwatch("summary", "--json", "--slurm").stdout)
    }
    assert {name: run["state"] for name, run in runs.items()} == {
        **dict.fromkeys(("plain", "my run", f"sweep/{array}_3", f"sweep/{array}_4"), "running"),
        "later": "waiting",
    }
    assert runs["later"]["slurm"] == {"job_id": held, "state": "PENDING", "time_left_s": None}
    assert 500 < runs["plain"]["slurm"]["time_left_s"] <= 600
    assert "will not finish" in trainwatch("check", "--slurm", ids[0]).stdout


def test_an_error_in_a_separate_file_ends_the_run():
    lines = "".join(logs.megatron_line(step) for step in range(1, 6))
    write(
        Path("job.sh"),
        f"#!/bin/sh\nprintf '{lines}'\nprintf '{logs.OUT_OF_MEMORY}' >&2\nsleep 99\n",
    )
    job = submit("-J", "split", "-o", "a-%j.txt", "-e", "b-%j.txt")
    eventually(lambda: Path(f"b-{job}.txt").exists() and Path(f"b-{job}.txt").read_text())
    (run,) = json.loads(trainwatch("summary", "--json", "--slurm", job).stdout)
    assert (run["name"], run["step"], run["cause"]) == ("split", 5, "out-of-memory")
    assert run["cause_file"].endswith(f"/b-{job}.txt")


def test_submit_requeue_and_cancel():
    with Monitor(Watchlist([], slurm_jobs=[]), ReadOptions()) as monitor:
        eventually(lambda: monitor.caught_up)
        job = submit("-J", "llama", "--requeue")

        def run():
            return next((run for run in monitor.snapshots() if run.name == "llama"), None)

        eventually(lambda: run() and (run().step or 0) >= 5)
        say("scontrol", "requeue", job)
        eventually(lambda: run().job.queued and run().status(time.time()).state == "waiting")
        reached = run().step
        say("scontrol", "update", f"job={job}", "StartTime=now")
        eventually(
            lambda: run().step >= reached + 3 and run().status(time.time()).state == "running",
            seconds=150,
        )
        assert (run().reading.replacements, run().series["train/loss"].steps[0]) == (1, 1)
        say("scancel", job)
        eventually(lambda: run().job.state == "CANCELLED")
        assert run().status(time.time()).cause == "cancelled"
    assert trainwatch("check", "--slurm", job).returncode == 1

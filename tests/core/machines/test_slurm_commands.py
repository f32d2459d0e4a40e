"""Running Slurm's commands, here and on a login node."""

import json
import os
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from support import jobs, logs, servers, slurm, ssh_site
from support.logs import trainwatch, write
from support.slurm import (
    in_sacct,
    in_squeue,
    job_log,
    queue_the_recorded_jobs,
)
from trainwatch.core.live.watchlist import Watchlist

stand_in = slurm.stand_in


@pytest.fixture
def cluster(stand_in):
    return queue_the_recorded_jobs(stand_in)


def test_the_users_own_filters_and_hidden_partitions_hide_nothing(cluster, monkeypatch):
    monkeypatch.setenv("SQUEUE_PARTITION", "debug")
    cluster.runs()
    assert cluster.questions("squeue")[0].startswith("--noheader --all ")


def test_without_slurm(tmp_path):
    for command in (["summary"], ["check", "--follow"]):
        done = trainwatch(*command, "--slurm", env={**os.environ, "PATH": str(tmp_path)})
        assert (done.returncode, "squeue is not on PATH" in done.stderr) == (2, True)


@ssh_site.needs_sshd
def test_a_login_node_is_asked_over_ssh(stand_in, tmp_path_factory, monkeypatch):
    """Slurm is on its PATH only after a talkative profile has run."""
    home = tmp_path_factory.mktemp("sshd")
    write(home / ".profile", f"printf Welcome; export PATH={stand_in.folder}:{home}/bin\n")
    (home / "bin").mkdir()
    for tool in ("sh", "bash", "cat", "id", "date", "stat", "head", "tail", "dd", "timeout"):
        (home / "bin" / tool).symlink_to(shutil.which(tool))
    stand_in.queue(in_squeue(8, "going"))
    stand_in.accounts(in_sacct(7, "it's; over"))
    write(Path("job.sh"), "#!/bin/sh\n#SBATCH -o %x.log\n")
    write(Path("slurm-8.out"), jobs.log_text(last=20))
    job_log("it's; over.log", jobs.log_text() + jobs.ERROR)
    with servers.sshd(home, PATH=home / "bin", SQUEUE_PARTITION="debug") as (_, ssh):
        monkeypatch.setenv("TRAINWATCH_SSH", ssh)
        done = trainwatch("summary", "--json", "--slurm-host", "gpu1")
        assert [(r["state"], r["step"], r["source"]) for r in json.loads(done.stdout)] == [
            ("running", 20, f"gpu1:{Path.cwd()}/slurm-8.out"),
            ("failed", 40, f"gpu1:{Path.cwd()}/it's; over.log"),
        ]
        assert stand_in.questions("squeue")[0].startswith("--noheader")
        with closing(Watchlist([], slurm_jobs=[], slurm_host="gpu1")) as watchlist:
            going, ended = (target.location for target in watchlist.search().targets)
            for location, is_looked_at_again in ((going, True), (ended, False)):
                before = location.files.open(location.path).state()
                logs.append(location.path, "more\n")
                assert (location.files.open(location.path).state() != before) is is_looked_at_again
        stand_in.fail("squeue", "first\nUnable to contact slurm")
        (problem,) = stand_in.read(slurm_host="gpu1").problems
        assert str(problem).startswith("gpu1: squeue failed: Unable to contact slurm.")
    done = trainwatch("check", "--slurm-host", "gpu1")
    assert (done.returncode, "Try `ssh gpu1`" in done.stderr) == (2, True)

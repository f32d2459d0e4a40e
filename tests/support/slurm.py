"""Stand-ins for squeue and sacct, which answer with recorded rows or with rows made like them."""

import os
import time
from pathlib import Path

import pytest

from support import jobs, logs
from support.logs import CAPTURED, write
from trainwatch.core.config.options import ReadOptions
from trainwatch.core.live.once import read_once
from trainwatch.core.live.watchlist import Watchlist
from trainwatch.core.machines import slurm_watch
from trainwatch.core.machines.slurm_commands import LocalCommands
from trainwatch.core.machines.slurm_squeue import FIELDS
from trainwatch.core.sources.files import LOCAL

#: What sacct offers in Slurm 22.05, of which there is a recording, and what 24.11 adds.
OLD_FIELDS = (
    *("JobID", "JobIDRaw", "State", "ExitCode", "Submit", "Eligible", "Start", "End"),
    *("UID", "User", "NodeList", "WorkDir", "JobName", "SubmitLine"),
)
NEW_FIELDS = (*OLD_FIELDS[:-1], "FailedNode", "Restarts", "SLUID", "StdOut", "StdErr", "SubmitLine")

_STAND_IN = """#!/bin/sh
[ "$1" = --helpformat ] && exec cat '{folder}/fields'
echo "$SQUEUE_PARTITION$*" >> '{folder}/{name}.asked'
cat '{folder}/{name}.answer' 2>/dev/null || {{ cat '{folder}/{name}.complaint' >&2; exit 1; }}
"""


def ago(minutes):
    return time.strftime("%Y-%m-%dT%H:%M:%S%z", time.localtime(time.time() - 60 * minutes))


def recorded(name):
    return (CAPTURED / name).read_text().replace("/scratch/runs", os.getcwd())


def in_squeue(id, name="llama", state="RUNNING", **fields):
    first = recorded("squeue.txt").splitlines()[0].split("\x1f")
    node = "" if state == "PENDING" else "node1"
    own = {
        "JobID": id,
        "ArrayJobID": id,
        "ArrayTaskID": "N/A",
        "Name": name,
        "State": state,
        "Reason": "None",
        "NodeList": node,
        "BatchHost": node,
        "STDOUT": "",
        "STDERR": "",
        "SubmitTime": ago(5),
        "EligibleTime": fields.get("SubmitTime", ago(5)),
        "Dependency": "(null)",
        "StartTime": ago(4),
        "EndTime": ago(1),
    }
    return dict(zip(FIELDS, first, strict=False)) | own | fields


def in_sacct(id, name="llama", state="FAILED", **fields):
    first = recorded("sacct.txt").splitlines()[0].split("\x1f")
    own = {
        "JobID": id,
        "JobIDRaw": id,
        "JobName": name,
        "State": state,
        "UID": 1000,
        "Submit": ago(300),
        "Eligible": fields.get("Submit", ago(300)),
        "Start": ago(200),
        "End": ago(100),
        "SubmitLine": "sbatch job.sh",
    }
    return dict(zip(OLD_FIELDS, first, strict=True)) | own | fields


def job_log(path, text):
    """Last written before any job of `in_sacct` ended."""
    write(Path(path), text)
    jobs.age(path, 101 * 60)


class Cluster:
    """It starts with no jobs and no accounting. Its commands lie in `folder`."""

    def __init__(self, folder):
        self.folder = folder
        for name in ("squeue", "sacct"):
            write(folder / name, _STAND_IN.format(folder=folder, name=name)).chmod(0o755)
        write(folder / "fields", " ".join(OLD_FIELDS))
        self.queue()
        self.fail("sacct", "Slurm accounting storage is disabled")

    def answer(self, command, text):
        write(self.folder / f"{command}.answer", text)

    def fail(self, command, complaint):
        (self.folder / f"{command}.answer").unlink(missing_ok=True)
        write(self.folder / f"{command}.complaint", complaint)

    def queue(self, *rows):
        self.answer("squeue", _text(rows, (*FIELDS, "SLUID")))

    def accounts(self, *rows, fields=OLD_FIELDS):
        write(self.folder / "fields", " ".join(fields))
        self.answer("sacct", _text(rows, fields))

    def questions(self, command):
        asked = self.folder / f"{command}.asked"
        return asked.read_text().splitlines() if asked.exists() else []

    def read(self, *ids, **options):
        return read_once(Watchlist([], slurm_jobs=ids, **options), ReadOptions())

    def runs(self, *ids, **options):
        outcome = self.read(*ids, **options)
        assert not outcome.problems
        return {run.name: run for run in outcome.runs}


@pytest.fixture
def stand_in(tmp_path_factory, monkeypatch):
    """A cluster whose squeue and sacct come first on the PATH."""
    cluster = Cluster(tmp_path_factory.mktemp("slurm"))
    monkeypatch.setenv("PATH", f"{cluster.folder}{os.pathsep}{os.environ['PATH']}")
    return cluster


@pytest.fixture
def watch(stand_in, monkeypatch):
    """A watch that queries the stand-in on every call."""
    monkeypatch.setattr(slurm_watch, "ASK_EVERY_SECONDS", 0)
    monkeypatch.setattr(slurm_watch, "ACCOUNTING_EVERY_SECONDS", 0)
    return slurm_watch.SlurmWatch(LocalCommands(), LOCAL, [])


def queue_the_recorded_jobs(cluster):
    """Four of them are running, and get a log of 100 steps. One is held in the queue."""
    cluster.answer("squeue", recorded("squeue.txt"))
    for name in ("slurm-1.out", "my run-0002-user.log", "slurm-3_3.out", "slurm-3_4.out"):
        write(Path(name), logs.megatron_log([5.0] * 100))
    return cluster


def _text(rows, fields):
    return "".join("\x1f".join(str(row.get(f, "")) for f in fields) + "\n" for row in rows)

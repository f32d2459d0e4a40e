"""The jobs in the queue, from a stand-in for squeue that replays a real one's answer."""

import json
import os
import shutil
import time
from contextlib import closing
from pathlib import Path

import pytest

from support import jobs, logs, servers
from support.logs import trainwatch, write
from support.slurm import in_sacct, in_squeue, job_log, recorded
from trainwatch.core.live.watchlist import Watchlist
from trainwatch.core.machines import slurm_watch
from trainwatch.core.machines.slurm_commands import LocalCommands
from trainwatch.core.machines.slurm_watch import SlurmWatch
from trainwatch.core.sources.files import LOCAL

OUTPUTS = ("slurm-1.out", "my run-0002-user.log", "slurm-3_3.out", "slurm-3_4.out")


@pytest.fixture
def cluster(stand_in):
    stand_in.answer("squeue", recorded("squeue.txt"))
    for name in OUTPUTS:
        write(Path(name), logs.megatron_log([5.0] * 100))
    return stand_in


@pytest.fixture
def watch(stand_in, monkeypatch):
    """It asks whenever it is asked."""
    monkeypatch.setattr(slurm_watch, "ASK_EVERY_SECONDS", 0)
    monkeypatch.setattr(slurm_watch, "ACCOUNTING_EVERY_SECONDS", 0)
    return SlurmWatch(LocalCommands(), LOCAL, [])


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


@pytest.mark.parametrize(
    ("pattern", "fields", "name"),
    [
        ("%x.%J.%s.%n%2t.%u", {}, "llama.7.batch.000.user"),
        ("%N/%20j", {}, "node1/0000000007"),
        ("%A_%3a.%b-%j", {"ArrayJobID": 5, "ArrayTaskID": 12}, "5_012.2-7"),
        ("%A_%a", {}, "7_4294967294"),
        ("%4x", {"Name": "12"}, "12"),
        ("%j.%r", {"RestartCnt": 2}, "7.2"),
        ("%S.out", {"SLUID": "s8FKM1QCSGSP00"}, "s8FKM1QCSGSP00.out"),
        ("100%%j-%q", {}, "100%j-%q"),
        (r"\%j-%x", {}, "%j-%x"),
        ("", {"ArrayJobID": 5, "ArrayTaskID": 1}, "slurm-5_1.out"),
        ("%N.out", {"State": "PENDING"}, None),
        ("%j.out", {"State": "PENDING", "ArrayTaskID": 1}, None),
        ("/dev/null", {}, None),
        ("", {"BatchFlag": 0}, None),
    ],
)
def test_patterns_are_expanded_as_sbatch_does(stand_in, watch, pattern, fields, name):
    stand_in.queue(in_squeue(7, STDOUT=pattern, **fields))
    assert [job.output for job in watch.jobs()] == [name and str(Path.cwd() / name)]


def test_a_heterogeneous_job_is_one_job(stand_in):
    stand_in.queue(
        in_squeue(16, HetJobID=15, HetJobOffset=1, NodeList="gpu[2-3]"),
        in_squeue(15, HetJobID=15, HetJobOffset=0, NodeList="cpu1"),
    )
    write(Path("slurm-15.out"), jobs.log_text())
    done = trainwatch("check", "--slurm", "15+0")
    assert done.stdout.startswith(
        "llama: running at step 40 of 100; job 15 running on cpu1,gpu[2-3]"
    )
    assert (done.stdout.count("\n"), "--jobs=15 " in stand_in.questions("squeue")[0]) == (1, True)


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


def test_the_users_own_filters_and_hidden_partitions_hide_nothing(cluster, monkeypatch):
    monkeypatch.setenv("SQUEUE_PARTITION", "debug")
    cluster.runs()
    assert cluster.questions("squeue")[0].startswith("--noheader --all ")


def test_the_controller_is_asked_seldom_and_may_fall_silent(cluster, monkeypatch):
    watchlist = Watchlist([], slurm_jobs=[])
    search = watchlist.search()
    assert [watchlist.search() for _ in range(5)] == [search] * 5
    assert len(cluster.questions("squeue")) == 1
    cluster.fail("squeue", "Unable to contact slurm")
    monkeypatch.setattr(slurm_watch, "ASK_EVERY_SECONDS", 0)
    later = watchlist.search()
    assert later.targets == search.targets
    (gap,) = later.gaps
    assert (gap.message.startswith("squeue failed: Unable to contact"), gap.serious) == (True, True)


def test_accounting_is_asked_again_only_for_what_squeue_cannot_tell(stand_in, watch):
    stand_in.accounts()
    stand_in.queue(in_squeue(7, STDOUT="own.log"), in_squeue(8))
    for _ in range(3):
        watch.jobs()
    assert len(stand_in.questions("sacct")) == 1
    stand_in.queue()
    stand_in.accounts(in_sacct(7, state="TIMEOUT"))
    for _ in range(3):
        assert [(job.state, Path(job.output).name) for job in watch.jobs()] == [
            ("TIMEOUT", "own.log"),
            ("GONE", "slurm-8.out"),
        ]
    assert len(stand_in.questions("sacct")) == 2


def test_a_job_that_is_cancelled_under_watch_is_not_excused(stand_in, watch):
    stand_in.queue(in_squeue(7), in_squeue(6, "before", "CANCELLED"))
    watch.jobs()
    stand_in.queue(in_squeue(7, state="CANCELLED"), in_squeue(6, "before", "CANCELLED"))
    assert {job.id: job.excused for job in watch.jobs()} == {"7": False, "6": True}


def test_without_slurm(tmp_path):
    for command in (["summary"], ["check", "--follow"]):
        done = trainwatch(*command, "--slurm", env={**os.environ, "PATH": str(tmp_path)})
        assert (done.returncode, "squeue is not on PATH" in done.stderr) == (2, True)


@pytest.mark.skipif(not servers.SSHD, reason="needs sshd (Debian: openssh-server)")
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

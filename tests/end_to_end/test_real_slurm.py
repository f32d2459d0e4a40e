"""`make test-slurm`: against a real one-node Slurm on loopback."""

import json
import os
import re
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, nullcontext
from datetime import datetime
from pathlib import Path

import pytest

from support import jobs, logs, servers
from support.logs import eventually, trainwatch, write
from trainwatch.core.config.options import ReadOptions
from trainwatch.core.ingest.log_text import GONE
from trainwatch.core.live.monitor import Monitor
from trainwatch.core.live.watchlist import Watchlist
from trainwatch.core.machines import slurm_watch
from trainwatch.core.machines.slurm_commands import LocalCommands
from trainwatch.core.machines.slurm_sacct import Sacct
from trainwatch.core.machines.slurm_squeue import Squeue
from trainwatch.core.sources.files import LOCAL

pytestmark = pytest.mark.slurm
needs_accounting = pytest.mark.skipif(
    not servers.HAS_ACCOUNTING, reason="needs slurmdbd and MariaDB (Debian: mariadb-server)"
)

NODE = socket.gethostname().partition(".")[0]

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
    monkeypatch.setattr(slurm_watch, "ASK_EVERY_SECONDS", 1)
    write(Path("job.sh"), TRAINER)
    yield
    say("scancel", "--me")
    wait_for_all_to_end()


def say(*command):
    return subprocess.run(
        command, capture_output=True, text=True, check=True, timeout=60
    ).stdout.strip()


def submit(*options):
    return say("sbatch", "--parsable", "--time=10", *options, "job.sh")


def submit_script(name, text, then, *options, header=""):
    """A job that prints `text`, and then runs the command `then`."""
    write(Path(f"{name}.txt"), text)
    script = write(Path(f"{name}.sh"), f"#!/bin/sh\n{header}\ncat {name}.txt\n{then}\n")
    return say("sbatch", "--parsable", "--time=10", "-J", name, *options, script.name)


def wait_for_all_to_end():
    eventually(lambda: not say("squeue", "--all", "--noheader"))


def logs_with_a_step():
    """The logs of `TRAINER` that have at least four lines, from which a pace can be told."""
    paths = [*Path().glob("*.out"), *Path().glob("*.log")]
    return [path for path in paths if path.read_text().count("lm loss") >= 4]


def runs_by_name(*arguments):
    done = trainwatch("summary", "--json", *(arguments or ["--slurm"]))
    assert done.stderr == ""
    return {run["name"]: run for run in json.loads(done.stdout)}


def record(name, ask):
    """With RECORD_SLURM, keeps the last answer to `ask` for the tests that replay it."""

    class Recorder(LocalCommands):
        def run(self, *command):
            answer = super().run(*command)
            kept = answer.replace(os.getcwd(), "/scratch/runs")
            for own, neutral in ((NODE, "node1"), (self.user, "user")):
                kept = re.sub(rf"(?<=\x1f){re.escape(own)}(?=\x1f)", neutral, kept)
            Path(folder, name).write_text(kept)
            return answer

    if folder := os.environ.get("RECORD_SLURM"):
        ask(Recorder())


@contextmanager
def controller_forgetting(cluster):
    """Within it, the jobs that have ended are known to the accounting database alone."""
    settings = Path(cluster["SLURM_CONF"])
    usual = settings.read_text()
    settings.write_text(usual + "MinJobAge=2\n")
    say("scontrol", "reconfigure")
    try:
        eventually(lambda: not say("squeue", "--all", "--noheader", "--states=all"), seconds=90)
        yield
    finally:
        settings.write_text(usual)
        say("scontrol", "reconfigure")


def test_output_files_are_found_however_they_are_named(monkeypatch):
    ids = [submit("-J", "plain"), submit("-J", "my run", "-o", "%x-%4j-%u.log", "-e", "errors-%j")]
    array = submit("-J", "sweep", "--array=3-4")
    held = submit("-J", "later", "--hold")
    eventually(lambda: len(logs_with_a_step()) == 4)
    record("squeue.txt", lambda commands: Squeue(commands, []).jobs())
    with monkeypatch.context() as users_own:
        for variable in ("SQUEUE_PARTITION", "SQUEUE_NAMES", "SQUEUE_ACCOUNT", "SQUEUE_QOS"):
            users_own.setenv(variable, "other")
        runs = runs_by_name()
    going = ("plain", "my run", f"sweep/{array}_3", f"sweep/{array}_4")
    assert [runs[name]["state"] for name in (*going, "later")] == ["running"] * 4 + ["waiting"]
    assert (runs["later"]["slurm"]["job_id"], runs["later"]["slurm"]["nodes"]) == (held, None)
    assert 500 < runs["plain"]["slurm"]["time_left_s"] <= 600
    assert runs["plain"]["slurm"]["nodes"] == NODE
    assert "will not finish" in trainwatch("check", "--slurm", ids[0]).stdout


def test_an_error_in_a_separate_file_ends_the_run():
    then = f"printf '{logs.OUT_OF_MEMORY}' >&2; sleep 99"
    job = submit_script("split", jobs.log_text(last=5), then, "-o", "a-%j.txt", "-e", "b-%j.txt")
    eventually(lambda: Path(f"b-{job}.txt").exists() and Path(f"b-{job}.txt").read_text())
    run = runs_by_name("--slurm", job)["split"]
    assert (run["step"], run["cause"]) == (5, "out-of-memory")
    assert run["cause_file"].endswith(f"/b-{job}.txt")


@pytest.mark.parametrize("is_forgotten", [False, pytest.param(True, marks=needs_accounting)])
def test_jobs_that_have_ended(cluster, is_forgotten):
    mark, text = "old" if is_forgotten else "new", jobs.log_text()
    Path("logs").mkdir()
    header = '#SBATCH -o logs/%x-%j.out\n#SBATCH --error="logs/%x-%j.err"  # apart'
    ids = [
        submit_script(
            f"oom-{mark}", text, f"printf '{logs.OUT_OF_MEMORY}' >&2; exit 1", header=header
        ),
        submit_script(f"mute-{mark}", text, "exit 3", "--output=mute.log", "-p", "hidden"),
        submit_script(f"shot-{mark}", text, "kill -9 $$"),
        submit_script(f"done-{mark}", jobs.log_text(last=100), "", "--array=1"),
    ]
    say("srun", "-J", f"shell-{mark}", "--immediate=30", "true")
    wait_for_all_to_end()
    with controller_forgetting(cluster) if is_forgotten else nullcontext():
        runs = {name: run for name, run in runs_by_name().items() if name.endswith(mark)}
        if is_forgotten:
            record("sacct.txt", lambda commands: Sacct(commands, LOCAL, ids).ended_jobs())
        statuses = [trainwatch("check", "--slurm", id).returncode for id in ids]
    assert {name: (run["step"], run["state"], run["cause"]) for name, run in runs.items()} == {
        f"oom-{mark}": (40, "failed", "out-of-memory"),
        f"mute-{mark}": (40, "failed", "exception"),
        f"shot-{mark}": (40, "failed", "killed"),
        f"done-{mark}": (100, "finished", None),
    }
    assert statuses == [1, 1, 1, 0]
    mute = runs[f"mute-{mark}"]["slurm"]
    assert (mute["state"], mute["exit_code"], mute["nodes"]) == ("FAILED", 3, NODE)
    assert time.time() - datetime.fromisoformat(mute["ended_at"]).timestamp() == pytest.approx(
        0, abs=300
    )


@pytest.mark.parametrize("output", ["slurm-%j.out", "%x-%j.out", "shared.log"])
def test_a_chain_whose_second_job_resumes_the_first_is_one_run(output):
    name, options = f"chain-{output[:2]}".replace("%", ""), ("-o", output, "--open-mode=append")
    first = submit_script(name, jobs.log_text(last=40) + jobs.ERROR, "exit 1", *options)
    write(Path("next.txt"), jobs.log_text(31, 100))
    after = f"--dependency=afterany:{first}"
    second = say("sbatch", "--parsable", "-J", name, *options, after, "-H", "--wrap=cat next.txt")
    eventually(lambda: say("squeue", "-ht", "failed", "-j", first))
    assert trainwatch("check", "--slurm", first, second).returncode == 1
    say("scontrol", "release", second)
    followed = trainwatch("check", "--follow", "--slurm", second)
    assert followed.returncode == 0, followed.stdout
    wait_for_all_to_end()
    (run,) = (run for own, run in runs_by_name().items() if own.startswith(name))
    assert (run["name"], run["state"], run["step"]) == (name, "finished", 100)
    assert (run["slurm"]["job_id"], run["launches"]) == (second, 2)
    assert trainwatch("check", "--slurm", first, second).returncode == 0


def test_slurm_tells_when_a_job_was_released_by_anothers_end():
    first = submit_script("link", jobs.log_text(), "while [ ! -e go ]; do sleep 0.2; done")
    second = submit("-J", "link", f"--dependency=afterany:{first}")

    def job(id):
        return Squeue(LocalCommands(), [id]).jobs()[0]

    assert (job(second).dependency, job(second).eligible) == (
        f"afterany:{first}(unfulfilled)",
        None,
    )
    Path("go").touch()
    eventually(lambda: job(second).has_run)
    assert (job(second).dependency, job(second).eligible >= job(first).ended) == ("", True)


def test_a_suspended_job_has_not_stalled():
    job = submit_script("paused", jobs.log_text(), "sleep 99")
    eventually(lambda: (log := Path(f"slurm-{job}.out")).exists() and log.read_text())
    jobs.age(f"slurm-{job}.out", 7200)
    assert trainwatch("check", "--slurm", job).returncode == 1
    say("scontrol", "suspend", job)
    done = trainwatch("check", "--slurm", job)
    assert (done.returncode, f"job {job} suspended" in done.stdout) == (0, True)


def test_a_heterogeneous_job_is_one_run():
    job = submit("-J", "mixed", "--hold", "-n1", ":", "-n1")
    for id in (job, f"{job}+0", f"{job}+1"):
        assert [run["slurm"]["job_id"] for run in runs_by_name("--slurm", id).values()] == [job]


@pytest.mark.skipif(not servers.SSHD, reason="needs sshd (Debian: openssh-server)")
def test_from_another_machine(cluster, tmp_path_factory, monkeypatch):
    ended = submit_script("far-ended", jobs.log_text(), "exit 3", "-e", "errors-%j")
    wait_for_all_to_end()
    going = submit("-J", "far-going")
    eventually(lambda: Path(f"slurm-{going}.out") in logs_with_a_step())
    folder = tmp_path_factory.mktemp("sshd")
    with servers.sshd(folder, SLURM_CONF=cluster["SLURM_CONF"]) as (_, ssh):
        monkeypatch.setenv("TRAINWATCH_SSH", ssh)
        runs = runs_by_name("--slurm-host", "gpu1")
    assert (runs["far-going"]["state"], runs["far-ended"]["state"]) == ("running", "failed")
    assert runs["far-ended"]["source"] == f"gpu1:{Path.cwd()}/slurm-{ended}.out"
    assert runs["far-ended"]["step"] == 40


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
        assert next(run().reading.text.lines_from(0)).text == GONE
        assert run().series["train/loss"].steps[0] == 1
        say("scancel", job)
        eventually(lambda: run().job.state == "CANCELLED")
        assert run().status(time.time()).cause == "cancelled"
    assert trainwatch("check", "--slurm", job).returncode == 1

"""The process that writes a log, among real shells, pipelines and forked workers."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from support.logs import eventually, write
from trainwatch.core.machines import log_holders, writer
from trainwatch.core.machines.writer import Writers

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="follows pipes through /proc")

BALLAST = 40 << 20
#: It forks three workers, and then writes its own ID and theirs into NAME.pids.
TRAINER = f"""
import os, signal, sys, time
name, *habits = sys.argv[1:]
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
ballast, pids = b"x" * {BALLAST}, [os.getpid()]
print("step 1 loss 2.0", flush=True)
for _ in range(3):
    if not (pid := os.fork()):
        own = b"y" * {BALLAST} if "hungry" in habits else b""
        open(f"{{os.getpid()}}.ready", "w").close()
        while True:
            time.sleep(0.02 if "chatty" in habits else 600)
            print("step 2 loss 1.0", flush=True)
    pids.append(pid)
while not all(os.path.exists(f"{{pid}}.ready") for pid in pids[1:]):
    time.sleep(0.01)
open(name + ".draft", "w").write(" ".join(map(str, pids)))
os.rename(name + ".draft", name + ".pids")
time.sleep(600)
"""


@pytest.fixture
def start(monkeypatch):
    """Starts a bash script, in which `$TRAIN NAME` is a trainer."""
    monkeypatch.setattr(writer, "_LEFT_BEHIND_SECONDS", 0.3)
    write(Path("train.py"), TRAINER)
    environment = os.environ | {"TRAIN": f"{sys.executable} -S train.py"}
    shells = []

    def start(script):
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        command = ["bash", "-c", script]
        shells.append(subprocess.Popen(command, env=environment, start_new_session=True, **quiet))

    yield start
    for shell in shells:
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
        shell.wait()


def pids_of(name):
    """The trainer's, and then its workers'."""
    eventually(Path(f"{name}.pids").exists)
    log = Path(f"{name}.log")
    eventually(lambda: log.exists() and log.stat().st_size)
    return list(map(int, Path(f"{name}.pids").read_text().split()))


def kill(*pids):
    def has_ended(pid):
        with suppress(psutil.NoSuchProcess):
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        return True

    for pid in pids:
        os.kill(pid, signal.SIGKILL)
    eventually(lambda: all(map(has_ended, pids)))


def watching(*logs):
    """A function that samples the logs. It has done so twice, as one sighting is not trusted."""
    writers = Writers()
    for _ in range(2):
        writers.sample(logs)
    return lambda: writers.sample(logs)


@pytest.mark.parametrize(
    "script",
    [
        "$TRAIN a > a.log",
        "$TRAIN a > >(tee a.log)",
        "$TRAIN a > >(tee a.log) 2>&1; sleep 600",
        "$TRAIN a 2>&1 | grep --line-buffered -v noise | tee a.log; sleep 600",
        "sleep 600 & $TRAIN a | tee a.log; sleep 600",
        "sleep 600 | $TRAIN a | tee a.log",
        "mkfifo pipe; tee a.log < pipe & $TRAIN a > pipe; sleep 600",
        "exec 7> >(tee a.log); $TRAIN a >&7; read < <(exec sleep 600 7>&-)",
    ],
)
def test_the_trainer_is_the_writer_and_its_workers_are_not(start, script):
    start(script)
    trainer, *workers = pids_of("a")
    sample = watching("a.log")
    assert sample()["a.log"].pid == trainer
    kill(*workers)
    assert (sample()["a.log"].pid, sample()["a.log"].gone_at) == (trainer, None)
    kill(trainer)
    eventually(lambda: sample()["a.log"].gone_at, seconds=10)


def test_of_two_pipelines_in_one_script_only_the_killed_one_is_gone(start):
    start("$TRAIN a | tee a.log & $TRAIN b | tee b.log & wait")
    first, second = pids_of("a"), pids_of("b")
    sample = watching("a.log", "b.log")
    kill(*first)
    eventually(lambda: sample()["a.log"].gone_at, seconds=10)
    assert (sample()["b.log"].pid, sample()["b.log"].gone_at) == (second[0], None)


@pytest.mark.parametrize("redirection", ["> a.log", "| tee a.log"])
def test_workers_that_a_killed_trainer_leaves_behind_do_not_hide_its_death(start, redirection):
    start(f"$TRAIN a {redirection}")
    trainer, *_ = pids_of("a")
    sample = watching("a.log")
    kill(trainer)
    gone_at = eventually(lambda: sample()["a.log"].gone_at, seconds=10)
    assert [sample()["a.log"].gone_at for _ in range(3)] == [gone_at] * 3


def test_workers_that_go_on_writing_are_the_writers_now(start):
    start("$TRAIN a chatty > a.log")
    trainer, *workers = pids_of("a")
    sample, size = watching("a.log"), Path("a.log").stat
    kill(trainer)
    assert sample()["a.log"].gone_at is None
    before = size().st_size
    eventually(lambda: size().st_size > before)
    time.sleep(0.3)
    assert sample()["a.log"].pid in workers


def test_the_next_stage_of_a_script_is_no_death(start):
    start("$TRAIN a | tee a.log; $TRAIN b more | tee -a a.log b.log")
    first = pids_of("a")
    sample = watching("a.log")
    kill(*first)
    second = pids_of("b")
    assert (sample()["a.log"].pid, sample()["a.log"].gone_at) == (second[0], None)


def test_a_copy_in_progress_is_no_writer(start):
    write(Path("far.log"), "step 1 loss 2.0\n")
    start("$TRAIN b > b.log & tail -f far.log | tee a.log")
    pids_of("b")
    eventually(lambda: Path("a.log").exists() and Path("a.log").stat().st_size)
    assert watching("a.log")() == {}


@pytest.mark.parametrize(
    ("script", "is_found"),
    [
        ("$TRAIN a > a.log", True),
        ("$TRAIN a | tee a.log", True),
        ("$TRAIN a > >(tee a.log)", False),
        ("sleep 600 & $TRAIN a | tee a.log", False),
    ],
)
def test_where_pipes_cannot_be_seen_no_writer_is_guessed(start, monkeypatch, script, is_found):
    monkeypatch.setattr(log_holders, "_PROC", "nowhere")
    start(script)
    trainer, *_ = pids_of("a")
    assert [use.pid for use in watching("a.log")().values()] == [trainer] * is_found


def test_summing_memory_keeps_to_its_allowance_and_the_runs_take_turns(start, monkeypatch):
    monkeypatch.setattr(writer, "_SUMMING_BURST_SECONDS", 1e-9)
    monkeypatch.setattr(writer, "_SUMMING_SHARE", 1e9)
    start("$TRAIN a hungry > a.log & $TRAIN b hungry > b.log")
    pids_of("a"), pids_of("b")
    writers = Writers()

    def copies():
        return sorted(
            use.resident // BALLAST for use in writers.sample(["a.log", "b.log"]).values()
        )

    assert copies() == [1, 4]
    monkeypatch.setattr(writer, "_MEASURE_SECONDS", 1e-6)
    assert copies() == [4, 4]


@pytest.mark.parametrize(("habit", "copies"), [("", 1), ("hungry", 4)])
def test_memory_that_workers_share_is_counted_once(start, habit, copies):
    start(f"$TRAIN a {habit} | tee a.log")
    pids_of("a")
    assert copies <= watching("a.log")()["a.log"].resident / BALLAST < copies + 0.75

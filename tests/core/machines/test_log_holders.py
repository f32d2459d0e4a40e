"""Which process is taken for a log's writer, among real shells and pipelines."""

from pathlib import Path

import pytest

from support import processes
from support.logs import eventually, write
from support.processes import kill, pids_of, watching
from trainwatch.core.machines import log_holders

pytestmark = processes.needs_proc
start = processes.start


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

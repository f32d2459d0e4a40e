"""When a log's writer counts as gone, and how much memory it is said to hold."""

import itertools
import time
from types import SimpleNamespace

import psutil
import pytest

from support import jobs, processes
from support.following import Clock
from support.logs import append
from support.processes import kill, pids_of, watching
from trainwatch.core.machines import writer
from trainwatch.core.machines.writer import Writers

pytestmark = processes.needs_proc
start = processes.start


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """The clock of `writer.py`. Each reading of its CPU time costs 0.11 s."""
    clock, cpu_time = Clock(), itertools.count(step=0.11)
    stand_in = SimpleNamespace(monotonic=clock, time=time.time, thread_time=cpu_time.__next__)
    monkeypatch.setattr(writer, "time", stand_in)
    return clock


@pytest.fixture
def memory(monkeypatch):
    """Each process has 100 resident bytes. Its share of them, Linux's PSS, can be set."""
    memory = SimpleNamespace(rss=100, pss=100)
    for name in ("memory_info", "memory_full_info"):
        monkeypatch.setattr(psutil.Process, name, lambda process: memory)
    return memory


@pytest.mark.parametrize("redirection", ["> a.log", "| tee a.log"])
def test_idle_workers_hide_their_trainers_death_for_only_ten_seconds(start, clock, redirection):
    start(f"$TRAIN a {redirection}")
    trainer, *_ = pids_of("a")
    sample = watching("a.log")
    kill(trainer)
    for seconds in (0, 9):
        clock.now += seconds
        assert sample()["a.log"].gone_at is None
    clock.now += 1
    gone_at = sample()["a.log"].gone_at
    assert gone_at is not None
    assert [sample()["a.log"].gone_at for _ in range(3)] == [gone_at] * 3


def test_workers_that_go_on_writing_are_the_writers_now(start, clock):
    start("$TRAIN a > a.log")
    trainer, *workers = pids_of("a")
    jobs.age("a.log", 60)
    sample = watching("a.log")
    kill(trainer)
    assert sample()["a.log"].gone_at is None
    append("a.log", "step 2 loss 1.0\n")
    clock.now += 10
    assert sample()["a.log"].pid in workers


def test_the_next_stage_of_a_script_is_no_death(start):
    start("$TRAIN a | tee a.log; $TRAIN b more | tee -a a.log b.log")
    first = pids_of("a")
    sample = watching("a.log")
    kill(*first)
    second = pids_of("b")
    assert (sample()["a.log"].pid, sample()["a.log"].gone_at) == (second[0], None)


def test_summing_memory_keeps_to_its_allowance_and_the_runs_take_turns(start, clock, memory):
    start("$TRAIN a > a.log & $TRAIN b > b.log")
    pids_of("a"), pids_of("b")
    writers = Writers()

    def sizes():
        return sorted(use.resident for use in writers.sample(["a.log", "b.log"]).values())

    assert sizes() == [100, 400]
    clock.now += 5
    assert sizes() == [400, 400]


@pytest.mark.parametrize(("share", "resident"), [(30, 120), (100, 400), (10, 100)])
def test_shared_memory_counts_once_but_the_trainers_own_is_the_least(
    start, memory, share, resident
):
    memory.pss = share
    start("$TRAIN a | tee a.log")
    pids_of("a")
    assert watching("a.log")()["a.log"].resident == resident

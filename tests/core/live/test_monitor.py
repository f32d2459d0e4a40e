"""Following in the background: many sources, none of which may hold up another."""

import os
import signal
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path

import pytest
import watchfiles

from support import jobs, logs
from support.logs import append, eventually, mlx_line, mlx_log, write
from trainwatch.core.config.options import ReadOptions
from trainwatch.core.live import monitor as monitor_module
from trainwatch.core.live.monitor import Monitor
from trainwatch.core.live.watchlist import Watchlist
from trainwatch.core.machines.writer import Writers
from trainwatch.core.sources.files import LocalFiles


@pytest.fixture(autouse=True)
def quick_rounds(monkeypatch):
    monkeypatch.setattr(monitor_module, "_SEARCH_SECONDS", 0.05)
    monkeypatch.setattr(monitor_module, "_LONGEST_SEARCH_SECONDS", 0.05)
    monkeypatch.setattr(monitor_module, "_POLL_SECONDS", 0.05)


def watching(*sources, join=False):
    return Monitor(Watchlist([str(source) for source in sources], join=join), ReadOptions())


def steps(monitor):
    return {run.name: run.step for run in monitor.snapshots()}


def test_notifications_alone_bring_new_lines(log, monkeypatch):
    monkeypatch.setattr(monitor_module, "_POLL_SECONDS", 3600)
    write(log, mlx_log(10))
    with watching(log) as monitor:
        eventually(lambda: monitor.caught_up)
        eventually(lambda: append(log, mlx_line(20)) or monitor.snapshots()[0].step == 20)


def test_polling_alone_does_too_so_nothing_is_lost_before_or_without_a_watch(log, monkeypatch):
    def exhausted(*_, **__):
        raise OSError(24, "Too many open files")

    monkeypatch.setattr(watchfiles, "watch", exhausted)
    write(log, mlx_log(10))
    with watching(log) as monitor:
        eventually(lambda: monitor.caught_up)
        append(log, mlx_line(20))
        eventually(lambda: monitor.snapshots()[0].step == 20)


def test_a_read_that_hangs_holds_up_neither_other_runs_nor_closing(monkeypatch):
    released, real_open = threading.Event(), LocalFiles.open

    def open_on_a_dead_mount(self, path):
        if "dead" in path:
            released.wait()
        return real_open(self, path)

    monkeypatch.setattr(LocalFiles, "open", open_on_a_dead_mount)
    dead, live = (write(Path(name), mlx_log(10)) for name in ("dead.log", "live.log"))
    try:
        with watching(dead, live) as monitor:
            append(live, mlx_line(20))
            eventually(lambda: steps(monitor).get("live") == 20)
    finally:
        released.set()


def test_new_logs_in_a_folder_are_picked_up_and_a_bad_one_harms_no_other():
    write(Path("runs/a/train.log"), mlx_log(10))
    with watching("runs", write(Path("weights.log"), os.urandom(5000))) as monitor:
        eventually(lambda: steps(monitor) == {"a": 10, "weights": None})
        write(Path("runs/b/train.log"), mlx_log(20))
        eventually(lambda: steps(monitor) == {"a": 10, "b": 20, "weights": None})
        assert "binary file" in str(monitor.snapshots()[-1].reading.problem)


def test_a_list_is_read_again_while_running():
    write(Path("a/model/train.log"), mlx_log(10))
    jobs = write(Path("jobs.txt"), "# tonight\na\nb.log\n")
    with watching("@jobs.txt") as monitor:
        eventually(lambda: list(steps(monitor).values()) == [10, None])
        write(Path("b.log"), mlx_log(20))
        write(jobs, "b.log\n")
        eventually(lambda: steps(monitor) == {"b": 20})


def test_joined_logs_gain_a_file_while_running():
    write(Path("slurm-999.out"), logs.megatron_line(10) + logs.megatron_line(20))
    with watching("slurm-*.out", join=True) as monitor:
        eventually(lambda: list(steps(monitor).values()) == [20])
        write(Path("slurm-1000.out"), logs.megatron_line(20, 4.0) + logs.megatron_line(30, 3.0))
        eventually(lambda: list(steps(monitor).values()) == [30])
        assert logs.points(monitor.snapshots()[0]) == [(10, 5), (20, 4), (30, 3)]


def test_a_named_pipe(log):
    os.mkfifo(log)
    with watching(log) as monitor:
        with open(log, "w") as pipe:
            print(mlx_log(10), file=pipe, flush=True)
            eventually(lambda: list(steps(monitor).values()) == [10])
        eventually(lambda: monitor.snapshots()[0].status(time.time()).state == "stopped")


@pytest.mark.parametrize("redirection", ["> train.log", "| tee train.log > /dev/null"])
def test_a_writer_is_measured_and_its_death_is_told(log, monkeypatch, redirection):
    sightings, sample = [], Writers.sample

    def noting_the_writers(writers, paths):
        uses = sample(writers, paths)
        sightings.extend(uses)
        return uses

    monkeypatch.setattr(Writers, "sample", noting_the_writers)
    monkeypatch.setattr(monitor_module, "_SAMPLE_SECONDS", (0.05, 0.05))
    write(Path("lines"), mlx_log(10))
    command = f"(cat lines; exec sleep 600) {redirection}"
    job = subprocess.Popen(command, shell=True, start_new_session=True)
    try:
        eventually(lambda: log.exists() and log.read_text())
        with watching(log) as monitor:
            eventually(lambda: any(run.writer and run.writer.pid for run in monitor.snapshots()))
            eventually(lambda: len(sightings) > 1)  # One sighting alone is not trusted.
            os.killpg(job.pid, signal.SIGKILL)
            eventually(lambda: monitor.snapshots()[0].status(time.time()).cause == "killed")
    finally:
        with suppress(ProcessLookupError):
            os.killpg(job.pid, signal.SIGKILL)
        job.wait()


def the_one(monitor):
    """The only run's step, state, launches and number of files."""
    runs = monitor.snapshots()
    if len(runs) != 1:
        return None
    return (
        runs[0].step,
        runs[0].status(time.time()).state,
        runs[0].record.launches,
        len(runs[0].files),
    )


def test_a_job_stays_one_run_while_its_files_appear_and_grow():
    jobs.events("job/tb", {"train/loss": jobs.curve(last=10)})
    with watching("job") as monitor:
        eventually(lambda: the_one(monitor) == (10, "running", 1, 1))
        key = monitor.snapshots()[0].key
        jobs.files({"job/slurm-1.out": jobs.log_text(last=20), "job/slurm-1.err": ""})
        eventually(lambda: the_one(monitor) == (20, "running", 1, 3))
        jobs.events("job/tb", {"train/loss": jobs.curve(11, 40)})
        append("job/slurm-1.out", jobs.log_text(21, 40))
        append("job/slurm-1.err", jobs.ERROR)
        eventually(lambda: the_one(monitor) == (40, "failed", 1, 3))
        jobs.files({"job/slurm-2.out": jobs.log_text(31, 100), "job/slurm-2.err": ""})
        jobs.events("job/tb", {"train/loss": jobs.curve(31, 100)}, opened=1_700_000_100)
        eventually(lambda: the_one(monitor) == (100, "finished", 2, 6))
        (live,) = monitor.snapshots()
    assert (live.key, logs.points(live)) == (key, logs.points(jobs.the_run("job")))


def test_a_run_of_checkpoints_alone_follows_the_newest():
    jobs.files({"sft/checkpoint-20/trainer_state.json": jobs.state_text(20)})
    with watching("sft") as monitor:
        eventually(lambda: steps(monitor) == {"sft": 20})
        jobs.files({"sft/checkpoint-40/trainer_state.json": jobs.state_text(40)})
        eventually(lambda: steps(monitor) == {"sft": 40})


def test_an_earlier_launchs_ending_raises_no_alert():
    jobs.files({"slurm-1.out": jobs.log_text() + jobs.ERROR, "slurm-2.out": jobs.log_text(31, 100)})
    done = logs.trainwatch("check", ".", "--follow")
    assert (done.returncode, done.stdout) == (0, "slurm-1: finished at step 100 of 100\n")


@pytest.mark.parametrize("stage", ["search", "group"])
def test_a_fault_in_the_background_is_told_and_the_work_goes_on(log, monkeypatch, stage):
    real, is_broken = getattr(Watchlist, stage), [True]

    def breaking(*arguments):
        if is_broken[0]:
            raise RuntimeError("a fault")
        return real(*arguments)

    monkeypatch.setattr(Watchlist, stage, breaking)
    with watching(write(log, mlx_log(10))) as monitor:
        (gap,) = eventually(lambda: monitor.gaps)
        assert (gap.serious, "RuntimeError('a fault')" in gap.message) == (True, True)
        is_broken[0] = False
        eventually(lambda: steps(monitor) == {log.parent.name: 10} and not monitor.gaps)

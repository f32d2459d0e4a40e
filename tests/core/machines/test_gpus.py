"""NVML as its documentation describes it, through the real bindings' own types and errors."""

import subprocess
import threading
import time
from dataclasses import replace

import pynvml
import pytest

from support import jobs
from support.logs import eventually, mlx_log, write
from trainwatch.core.analysis.story import story_of
from trainwatch.core.config.options import ReadOptions
from trainwatch.core.live import stalled_gpus
from trainwatch.core.live.monitor import Monitor
from trainwatch.core.live.stalled_gpus import with_gpus_of_stalled_runs
from trainwatch.core.live.watchlist import Watchlist
from trainwatch.core.machines import writer
from trainwatch.core.machines.gpu_history import MOST_SAMPLES, GpuSample, extended
from trainwatch.core.machines.gpus import Gpu, Gpus
from trainwatch.core.machines.writer import WriterUse

NOT_SUPPORTED = pynvml.NVMLError(pynvml.NVML_ERROR_NOT_SUPPORTED)


@pytest.fixture
def devices(monkeypatch):
    """The machine's GPUs. Each answer in them is a value, an error, or a function to call."""
    devices = []

    def answer(number, name):
        value = devices[number][name]
        if isinstance(value, Exception):
            raise value
        return value() if callable(value) else value

    calls = {
        "nvmlInit": lambda: None,
        "nvmlDeviceGetCount": lambda: len(devices),
        "nvmlDeviceGetHandleByIndex": lambda n: answer(n, "handle") or n,
        "nvmlDeviceGetComputeRunningProcesses_v3": lambda n: [
            pynvml.nvmlFriendlyObject({"pid": pid, "usedGpuMemory": size})
            for pid, size in answer(n, "processes").items()
        ],
        "nvmlDeviceGetMemoryInfo": lambda n: pynvml.c_nvmlMemory_t(**answer(n, "memory")),
        "nvmlDeviceGetUtilizationRates": lambda n: pynvml.c_nvmlUtilization_t(answer(n, "use")),
    }
    for name, call in calls.items():
        monkeypatch.setattr(pynvml, name, call)
    return devices


def device(**answers):
    usual = {"handle": None, "processes": {7: 20}, "memory": {"total": 80, "used": 30}, "use": 97}
    return usual | answers


def test_without_a_driver_there_are_no_gpus(monkeypatch):
    def fail():
        raise pynvml.NVMLError(pynvml.NVML_ERROR_LIBRARY_NOT_FOUND)

    monkeypatch.setattr(pynvml, "nvmlInit", fail)
    assert Gpus().used_by([{1}]) == [[]]


@pytest.mark.parametrize(
    ("answers", "figures"),
    [
        ({}, (30, 80, 97)),
        ({"use": NOT_SUPPORTED}, (30, 80, None)),
        ({"memory": NOT_SUPPORTED, "processes": {6: 1, 7: 20, 8: 9}}, (21, 0, 97)),
        ({"memory": NOT_SUPPORTED, "processes": {7: None}}, (0, 0, 97)),
        ({"memory": {"total": 0, "used": 0}}, (20, 0, 97)),
        ({"processes": {8: 20}}, None),
        ({"handle": pynvml.NVMLError(pynvml.NVML_ERROR_GPU_IS_LOST)}, None),
        ({"processes": pynvml.NVMLError(pynvml.NVML_ERROR_FUNCTION_NOT_FOUND)}, None),
    ],
)
def test_a_gpu_gives_what_it_can_and_never_hides_the_next(devices, answers, figures):
    devices += [device(**answers), device()]
    first = [Gpu(0, *figures)] if figures else []
    assert Gpus().used_by([{6, 7}, {5}]) == [[*first, Gpu(1, 30, 80, 97)], []]


def test_the_history_is_bounded():
    history = {1: (GpuSample(0, 0, 0),)}
    for second in range(500):
        history = extended(history, [Gpu(0, second, 80, 97)], second)
    assert history == {0: tuple(GpuSample(n, 97, n) for n in range(500 - MOST_SAMPLES, 500))}


def stalled_run(log):
    jobs.age(write(log, mlx_log()), 3600)
    return jobs.the_run(log)


@pytest.mark.parametrize(
    ("uses", "age", "sentence"),
    [
        ([[90] * 5 + [0] * 13], 0, "GPU idle: 0% use in the last 1m 00s."),
        ([[0] * 13, [0] * 10], 0, "GPU idle: 0% use in the last 45s, on all 2."),
        ([[100] * 10, [0] * 10], 0, "GPU idle: 0% use in the last 45s, on GPU 1 of the 2 that"),
        ([[0] * 9], 0, None),
        ([[0] * 20 + [3] + [0] * 5], 0, None),
        ([[None] * 20], 0, None),
        ([[100] * 20], 0, None),
        ([[0] * 20], 60, None),
    ],
)
def test_a_stall_says_gpu_idle_only_on_enough_fresh_samples(log, uses, age, sentence):
    now = time.time()
    history = {
        number: tuple(
            GpuSample(now - age - 5 * (len(own) - n), use, 1) for n, use in enumerate(own)
        )
        for number, own in enumerate(uses)
    }
    run = replace(stalled_run(log), writer=WriterUse(gpu_history=history))
    for text in (story_of(run, now).what, run.notable_events(now)[-1].text):
        assert sentence in text if sentence else "GPU" not in text


@pytest.fixture
def trainer(log):
    """A process that holds the log open, and writes nothing."""
    with log.open("a") as file, subprocess.Popen(["sleep", "600"], stdout=file) as process:
        yield process
        process.kill()


def test_the_monitor_keeps_the_history_and_tells_of_the_idle_gpu(
    devices, trainer, log, monkeypatch
):
    monkeypatch.setattr(writer, "_MEASURE_SECONDS", 0)
    monkeypatch.setattr("trainwatch.core.machines.gpu_history.SAMPLES_FOR_IDLE", 2)
    devices.append(device(processes={trainer.pid: 20}, use=0))
    stalled_run(log)
    with Monitor(Watchlist([str(log)]), ReadOptions()) as monitor:
        eventually(
            lambda: any("GPU idle" in story_of(r, time.time()).what for r in monitor.snapshots())
        )
        assert monitor.snapshots()[0].writer.gpu_history[0][-1][1:] == (0, 30)


@pytest.mark.parametrize(("uses", "is_idle"), [([0] * 10, True), ([0, 0, 0, 40], False)])
def test_a_single_look_samples_a_stalled_runs_gpu(
    devices, trainer, log, monkeypatch, uses, is_idle
):
    monkeypatch.setattr(stalled_gpus, "_SECONDS_BETWEEN_SAMPLES", 0)
    devices.append(device(processes={trainer.pid: 20}, use=iter(uses).__next__))
    (run,) = with_gpus_of_stalled_runs([stalled_run(log)])
    assert len(run.writer.gpu_history[0]) == len(uses)
    assert ("GPU idle" in story_of(run, time.time()).what) is is_idle


def test_a_driver_that_hangs_does_not_hold_up_a_single_look(devices, trainer, log, monkeypatch):
    monkeypatch.setattr(stalled_gpus, "_LONGEST_LOOK_SECONDS", 0.2)
    devices.append(device(processes=threading.Event().wait))
    (run,) = with_gpus_of_stalled_runs([stalled_run(log)])
    assert (run.writer, run.status(time.time()).state) == (None, "stalled")

"""Stands in for NVML as its documentation describes it, with the real bindings' own types."""

import subprocess

import pynvml
import pytest

from support import jobs
from support.logs import mlx_log, write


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


@pytest.fixture
def trainer(log):
    """A process that holds the log open, and writes nothing."""
    with log.open("a") as file, subprocess.Popen(["sleep", "600"], stdout=file) as process:
        yield process
        process.kill()


def stalled_run(log):
    jobs.age(write(log, mlx_log()), 3600)
    return jobs.the_run(log)

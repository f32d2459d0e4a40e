"""NVML as its documentation describes it, through the real bindings' own types and errors."""

from types import SimpleNamespace

import pynvml

from trainwatch.core.machines.gpus import Gpu, Gpus


def fail(code):
    raise pynvml.NVMLError(code)


def test_without_a_driver_there_are_no_gpus(monkeypatch):
    monkeypatch.setattr(pynvml, "nvmlInit", lambda: fail(pynvml.NVML_ERROR_LIBRARY_NOT_FOUND))
    assert Gpus().used_by({1}) == []


def test_only_the_writers_gpus_are_listed_and_a_faulty_one_is_passed_over(monkeypatch):
    mine, mig, lost, others = range(4)
    calls = {
        "nvmlInit": lambda: None,
        "nvmlDeviceGetCount": lambda: 4,
        "nvmlDeviceGetHandleByIndex": lambda n: (
            fail(pynvml.NVML_ERROR_GPU_IS_LOST) if n == lost else n
        ),
        "nvmlDeviceGetComputeRunningProcesses": lambda n: [
            SimpleNamespace(pid=8 if n == others else 7)
        ],
        "nvmlDeviceGetMemoryInfo": lambda n: pynvml.c_nvmlMemory_t(total=80, free=50, used=30),
        "nvmlDeviceGetUtilizationRates": lambda n: (
            fail(pynvml.NVML_ERROR_NOT_SUPPORTED)
            if n == mig
            else pynvml.c_nvmlUtilization_t(gpu=97)
        ),
    }
    for name, call in calls.items():
        monkeypatch.setattr(pynvml, name, call)
    assert Gpus().used_by({7}) == [Gpu(mine, 30, 80, 97), Gpu(mig, 30, 80, None)]

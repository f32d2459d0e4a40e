"""The NVIDIA GPUs that a set of processes uses. Without a driver there are simply none."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, NamedTuple


class Gpu(NamedTuple):
    number: int
    used: int
    total: int
    #: Percent of the time that it was busy; MIG devices do not tell.
    utilisation: int | None


class Gpus:
    def __init__(self) -> None:
        self._nvml: Any = None
        self._tried = False

    def used_by(self, pids: Collection[int]) -> list[Gpu]:
        nvml = self._library()
        if nvml is None:
            return []
        try:
            count = nvml.nvmlDeviceGetCount()
        except nvml.NVMLError:
            return []
        return [gpu for number in range(count) if (gpu := self._read(nvml, number, pids))]

    def _read(self, nvml: Any, number: int, pids: Collection[int]) -> Gpu | None:
        try:
            device = nvml.nvmlDeviceGetHandleByIndex(number)
            if not any(p.pid in pids for p in nvml.nvmlDeviceGetComputeRunningProcesses(device)):
                return None
            memory = nvml.nvmlDeviceGetMemoryInfo(device)
        except nvml.NVMLError:
            return None
        try:
            utilisation = int(nvml.nvmlDeviceGetUtilizationRates(device).gpu)
        except nvml.NVMLError:
            utilisation = None
        return Gpu(number, int(memory.used), int(memory.total), utilisation)

    def _library(self) -> Any:
        if not self._tried:
            self._tried = True
            import pynvml

            try:
                pynvml.nvmlInit()
            except pynvml.NVMLError:
                return None
            self._nvml = pynvml
        return self._nvml

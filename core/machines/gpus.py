"""Asks NVIDIA's driver which GPUs some processes use. Without a driver, the answer is none."""

from __future__ import annotations

from collections.abc import Callable, Sequence, Set
from functools import cached_property
from typing import Any, NamedTuple


class Gpu(NamedTuple):
    #: The index that nvidia-smi shows, whatever `CUDA_VISIBLE_DEVICES` says.
    number: int
    #: The whole device's memory, in bytes. A GPU that shares the host's memory reports no total.
    #: `total` is then 0, and `used` is what the run's own processes hold, or 0 if that is unknown.
    used: int
    total: int
    #: The percentage of the time that it was busy. MIG devices do not report it.
    utilisation: int | None


class Gpus:
    @property
    def has_a_driver(self) -> bool:
        return self._nvml is not None

    def used_by(self, families: Sequence[Set[int]]) -> list[list[Gpu]]:
        """Returns the GPUs of each set of process IDs. Each GPU is queried only once."""
        found: list[list[Gpu]] = [[] for _ in families]
        if not families or not self.has_a_driver:
            return found
        for number in range(self._query(self._nvml.nvmlDeviceGetCount) or 0):
            for index, gpu in self._read(number, families).items():
                found[index].append(gpu)
        return found

    def _read(self, number: int, families: Sequence[Set[int]]) -> dict[int, Gpu]:
        """Returns this GPU's figures for each family that uses it, keyed by the family's index."""
        nvml = self._nvml
        device = self._query(nvml.nvmlDeviceGetHandleByIndex, number)
        if device is None:
            return {}
        processes = self._query(nvml.nvmlDeviceGetComputeRunningProcesses, device) or ()
        held = {process.pid: process.usedGpuMemory or 0 for process in processes}
        held_by_family = {
            index: sum(held[pid] for pid in own)
            for index, family in enumerate(families)
            if (own := held.keys() & family)
        }
        if not held_by_family:
            return {}
        memory = self._query(nvml.nvmlDeviceGetMemoryInfo, device)
        rates = self._query(nvml.nvmlDeviceGetUtilizationRates, device)
        total = 0 if memory is None else int(memory.total)
        utilisation = None if rates is None else int(rates.gpu)
        return {
            index: Gpu(number, int(memory.used) if total else size, total, utilisation)
            for index, size in held_by_family.items()
        }

    def _query(self, function: Callable[..., Any], *arguments: object) -> Any:
        """Calls NVML, and returns None if the GPU does not support the call or has been lost."""
        try:
            return function(*arguments)
        # The second error is raised if the driver is older than the bindings expect.
        except (self._nvml.NVMLError, self._nvml.NVMLLibraryMismatchError):
            return None

    @cached_property
    def _nvml(self) -> Any:
        import pynvml

        try:
            pynvml.nvmlInit()
        except pynvml.NVMLError:
            return None
        return pynvml

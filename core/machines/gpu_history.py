"""The latest readings of a run's GPUs, and whether they show a GPU to be idle."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import NamedTuple

from trainwatch.core.machines.gpus import Gpu

#: This is ten minutes of samples, as one is taken every 5 s.
MAX_SAMPLES = 120
#: The driver measures utilisation over as little as a sixth of a second. So a GPU is called idle
#: only after this many samples in a row were 0%.
SAMPLES_FOR_IDLE = 10
#: Samples that are further apart than this, or this old, do not show that a GPU stayed idle.
_LONGEST_GAP_SECONDS = 20.0


class GpuSample(NamedTuple):
    #: In seconds since 1970.
    time: float
    #: These two fields mean the same as in `Gpu`.
    utilisation: int | None
    used: int


#: Maps each GPU's number to its samples, oldest first.
GpuHistory = Mapping[int, tuple[GpuSample, ...]]


def with_new_samples(history: GpuHistory, gpus: Sequence[Gpu], now: float) -> GpuHistory:
    """Returns the history with a new sample for each GPU. Other GPUs are dropped from it."""
    return {
        gpu.number: (
            *history.get(gpu.number, ())[1 - MAX_SAMPLES :],
            GpuSample(now, gpu.utilisation, gpu.used),
        )
        for gpu in gpus
    }


def idle_seconds(samples: Sequence[GpuSample], now: float) -> float | None:
    """Returns for how long a GPU has been seen idle, or None unless the samples prove that."""
    since, count = now, 0
    for sample in takewhile(lambda sample: sample.utilisation == 0, reversed(samples)):
        if since - sample.time > _LONGEST_GAP_SECONDS:
            break
        since, count = sample.time, count + 1
    return samples[-1].time - since if count >= SAMPLES_FOR_IDLE else None

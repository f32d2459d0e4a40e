"""Samples the GPUs of stalled runs for a moment, for the commands that read only once."""

from __future__ import annotations

import threading
import time
from collections.abc import Collection, Sequence
from dataclasses import replace

from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.machines.gpu_history import SAMPLES_FOR_IDLE
from trainwatch.core.machines.gpus import Gpus
from trainwatch.core.machines.writer import Writers, WriterUse

_SECONDS_BETWEEN_SAMPLES = 0.25
#: A faulty GPU that stalls a run can also make the calls to its driver hang.
_TIMEOUT_SECONDS = 8.0


def with_gpus_of_stalled_runs(runs: Sequence[Snapshot]) -> list[Snapshot]:
    """Adds the samples to the snapshots. If a stalled run's GPU is idle, it takes about 2 s."""
    now = time.time()
    # A remote log's address is not a path on this machine, so no writer will be found for it.
    stalled = {run.reading.address for run in runs if run.status(now).state == "stalled"}
    if not stalled:
        return list(runs)
    answers: list[dict[str, WriterUse]] = []
    sampler = threading.Thread(target=lambda: answers.append(_sample_gpus(stalled)), daemon=True)
    sampler.start()
    sampler.join(_TIMEOUT_SECONDS)
    uses = answers[0] if answers else {}
    return [replace(run, writer=uses.get(run.reading.address, run.writer)) for run in runs]


def _sample_gpus(paths: Collection[str]) -> dict[str, WriterUse]:
    if not Gpus().has_a_driver:
        return {}
    writers = Writers()
    uses = writers.sample(paths)
    for _ in range(SAMPLES_FOR_IDLE - 1):
        if not any(gpu.utilisation == 0 for use in uses.values() for gpu in use.gpus):
            break
        time.sleep(_SECONDS_BETWEEN_SAMPLES)
        uses = writers.sample_gpus()
    return uses

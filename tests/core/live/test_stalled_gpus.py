"""Commands that read once sample the GPUs of a stalled run."""

import threading
import time

import pytest

from support import gpus
from support.gpus import device, stalled_run
from trainwatch.core.analysis.incident_text import describe_incident
from trainwatch.core.live import stalled_gpus
from trainwatch.core.live.stalled_gpus import with_gpus_of_stalled_runs

devices, trainer = gpus.devices, gpus.trainer


@pytest.mark.parametrize(("uses", "is_idle"), [([0] * 10, True), ([0, 0, 0, 40], False)])
def test_a_single_look_samples_a_stalled_runs_gpu(
    devices, trainer, log, monkeypatch, uses, is_idle
):
    monkeypatch.setattr(stalled_gpus, "_SECONDS_BETWEEN_SAMPLES", 0)
    monkeypatch.setattr(stalled_gpus, "_TIMEOUT_SECONDS", 600)
    devices.append(device(processes={trainer.pid: 20}, use=iter(uses).__next__))
    (run,) = with_gpus_of_stalled_runs([stalled_run(log)])
    assert len(run.writer.gpu_history[0]) == len(uses)
    assert ("GPU idle" in describe_incident(run, time.time()).what) is is_idle


def test_a_driver_that_hangs_does_not_hold_up_a_single_look(devices, trainer, log, monkeypatch):
    monkeypatch.setattr(stalled_gpus, "_TIMEOUT_SECONDS", 0.01)
    released, threads = threading.Event(), set(threading.enumerate())
    devices.append(device(processes=lambda: released.wait() and {}))
    (run,) = with_gpus_of_stalled_runs([stalled_run(log)])
    released.set()
    for thread in set(threading.enumerate()) - threads:
        thread.join()
    assert (run.writer, run.status(time.time()).state) == (None, "stalled")

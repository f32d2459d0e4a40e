"""When the samples of a GPU prove it idle."""

import time
from dataclasses import replace

import pytest

from support import gpus
from support.gpus import device, stalled_run
from support.logs import eventually
from trainwatch.core.analysis.incident_text import describe_incident
from trainwatch.core.config.options import ReadOptions
from trainwatch.core.live import monitor as monitor_module
from trainwatch.core.live.monitor import Monitor
from trainwatch.core.live.watchlist import Watchlist
from trainwatch.core.machines import writer
from trainwatch.core.machines.gpu_history import MAX_SAMPLES, GpuSample, with_new_samples
from trainwatch.core.machines.gpus import Gpu
from trainwatch.core.machines.writer import WriterUse

devices, trainer = gpus.devices, gpus.trainer


def test_the_history_is_bounded():
    history = {1: (GpuSample(0, 0, 0),)}
    for second in range(500):
        history = with_new_samples(history, [Gpu(0, second, 80, 97)], second)
    assert history == {0: tuple(GpuSample(n, 97, n) for n in range(500 - MAX_SAMPLES, 500))}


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
    for text in (describe_incident(run, now).what, run.notable_events(now)[-1].text):
        assert sentence in text if sentence else "GPU" not in text


def test_the_monitor_keeps_the_history_and_tells_of_the_idle_gpu(
    devices, trainer, log, monkeypatch
):
    monkeypatch.setattr(writer, "_MEASURE_SECONDS", 0)
    monkeypatch.setattr(monitor_module, "_SAMPLE_SECONDS", (0.05, 0.05))
    monkeypatch.setattr("trainwatch.core.machines.gpu_history.SAMPLES_FOR_IDLE", 2)
    devices.append(device(processes={trainer.pid: 20}, use=0))
    stalled_run(log)
    with Monitor(Watchlist([str(log)]), ReadOptions()) as monitor:
        eventually(
            lambda: any(
                "GPU idle" in describe_incident(r, time.time()).what for r in monitor.snapshots()
            )
        )
        assert monitor.snapshots()[0].writer.gpu_history[0][-1][1:] == (0, 30)

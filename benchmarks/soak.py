"""Twenty runs, a thousand lines a second in all, rotation and random keys, for ten minutes.

python benchmarks/soak.py [SECONDS]

The application runs in this process, so that its points can be counted at the end.
"""

import asyncio
import gc
import multiprocessing
import os
import random
import sys
import tempfile
import time
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import generated
import psutil

from trainwatch.core.config.options import ReadOptions
from trainwatch.core.live.monitor import Monitor
from trainwatch.core.live.watchlist import Watchlist
from trainwatch.tui.app import MonitorApp

RUNS, LINES_A_SECOND, ROTATIONS_A_SECOND = 20, 1000, 0.5
#: Two seconds' worth. A file that comes and goes between two polls cannot be followed by name.
LEAST_LINES_A_FILE = 100
KEYS = [*"123456789HL+-sSxyXnNbf0[]upmt", "left", "right", "up", "down"]
KEYS += ["enter", "escape", "space", "tab"]


def train(logs, steps):
    dice, started, rotated_at = random.Random(0), time.monotonic(), dict.fromkeys(logs, 0)
    for step in range(1, steps + 1):
        for log in logs:
            due = dice.random() < ROTATIONS_A_SECOND / LINES_A_SECOND
            if due and step - rotated_at[log] >= LEAST_LINES_A_FILE:
                log.rename(log.with_suffix(".old"))
                rotated_at[log] = step
            with log.open("a") as file:
                file.write(generated.megatron(step, dice))
        time.sleep(max(0, started + step * RUNS / LINES_A_SECOND - time.monotonic()))


def points(monitor):
    return [len(run.series.get("train/loss", ())) for run in monitor.snapshots()]


def report(monitor, started):
    gc.collect()
    process = psutil.Process()
    print(
        f"{time.monotonic() - started:>8.0f}{sum(points(monitor)):>10,}{process.num_threads():>9}"
        f"{process.num_fds():>13}{process.memory_info().rss / 1e6:>7.0f}",
        file=sys.__stdout__,
        flush=True,
    )


async def watch(monitor, trainer, seconds):
    dice, started, reports = random.Random(1), time.monotonic(), 0
    async with MonitorApp(monitor).run_test(size=(160, 45)) as pilot:
        while trainer.is_alive():
            await pilot.press(dice.choice(KEYS))
            await asyncio.sleep(0.2)
            if time.monotonic() - started > (reports + 1) * seconds / 10:
                reports += 1
                report(monitor, started)
        await asyncio.sleep(3)
        report(monitor, started)


def main(seconds=600):
    steps = int(seconds) * LINES_A_SECOND // RUNS
    print(f"{'seconds':>8}{'points':>10}{'threads':>9}{'descriptors':>13}{'MB':>7}", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        logs = [Path(folder, f"run-{number}.log") for number in range(RUNS)]
        for log in logs:
            log.touch()
        trainer = multiprocessing.Process(target=train, args=(logs, steps), daemon=True)
        trainer.start()
        with Monitor(Watchlist([str(log) for log in logs]), ReadOptions()) as monitor:
            asyncio.run(watch(monitor, trainer, int(seconds)))
            found = points(monitor)
    print(f"{sum(found):,} of {RUNS * steps:,} points")
    sys.exit(found != [steps] * RUNS)


if __name__ == "__main__":
    main(*sys.argv[1:])

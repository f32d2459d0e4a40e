"""Twenty jobs, a thousand records a second in all, crashes and random keys, for ten minutes.

python benchmarks/soak.py [SECONDS]

The application runs in this process, so that its runs can be compared at the end with what the jobs
wrote. It fails unless each job is one run, with all its steps and launches.
"""

import asyncio
import gc
import multiprocessing
import os
import random
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import psutil
from soak_jobs import KINDS, PAUSE_STEPS, STEPS_A_SECOND

from trainwatch.core.config.options import ReadOptions
from trainwatch.core.live.allocator import share_one_heap
from trainwatch.core.live.monitor import Monitor
from trainwatch.core.live.watchlist import Watchlist
from trainwatch.tui.app import MonitorApp

JOBS, REPORTS = 20, 10
#: Longer than the lines of a run that is not on the screen may wait.
SECONDS_TO_CATCH_UP = 40
KEYS = [*"123456789HL+-sSxyXnNbf0[]upmtR", "left", "right", "up", "down"]
KEYS += ["enter", "escape", "space", "tab"]
COLUMNS = ("seconds", "runs", "files", "points", "threads", "descriptors", "allocations", "MB")


def train(folder, seconds, parent):
    """Sends the sources to watch, and at the end each one's steps and launches."""
    jobs = [KINDS[seed % len(KINDS)](folder, seed) for seed in range(JOBS)]
    parent.send([str(job.source) for job in jobs])
    started, rounds = time.monotonic(), seconds * STEPS_A_SECOND
    for done in range(1, rounds + 1):
        for job in jobs:
            job.advance(may_crash=rounds - done > 2 * PAUSE_STEPS)
        time.sleep(max(0, started + done / STEPS_A_SECOND - time.monotonic()))
    parent.send({str(job.source): (job.step, job.launches) for job in jobs})


def points(run):
    return len(run.series.get("train/loss", ()))


def print_row(cells):
    print("".join(f"{cell:>12}" for cell in cells), file=sys.__stdout__, flush=True)


def report(monitor, started):
    gc.collect()
    process, runs = psutil.Process(), monitor.snapshots()
    figures = (
        *(time.monotonic() - started, len(runs), sum(len(run.files) for run in runs)),
        *(sum(map(points, runs)), process.num_threads(), process.num_fds()),
        *(sys.getallocatedblocks(), process.memory_info().rss / 1e6),
    )
    print_row(f"{figure:,.0f}" for figure in figures)


async def watch(monitor, trainer, seconds):
    rng, started, reports = random.Random(1), time.monotonic(), 1
    async with MonitorApp(monitor).run_test(size=(160, 45)) as pilot:
        while trainer.is_alive():
            await pilot.press(rng.choice(KEYS))
            await asyncio.sleep(0.2)
            if reports < REPORTS and time.monotonic() - started > reports * seconds / REPORTS:
                reports += 1
                report(monitor, started)
        await asyncio.sleep(SECONDS_TO_CATCH_UP)
        report(monitor, started)


def differences(written, runs):
    for source, wanted in written.items():
        own = [run for run in runs if f"{run.reading.address}/".startswith(f"{source}/")]
        found = [(points(run), run.record.launches) for run in own]
        if found != [wanted]:
            yield f"{Path(source).name} wrote (steps, launches) {wanted}, and reads as {found}"
            for run in own:
                steps = run.series["train/loss"].steps.tolist() if points(run) else []
                gaps = [pair for pair in pairwise([0, *steps]) if pair[1] - pair[0] != 1]
                yield f"  {run.name} is at step {run.step}, with gaps between {gaps}"


def main(seconds=600):
    share_one_heap()
    print_row(COLUMNS)
    from_trainer, to_parent = multiprocessing.Pipe(duplex=False)
    with tempfile.TemporaryDirectory() as folder:
        arguments = (Path(folder), int(seconds), to_parent)
        trainer = multiprocessing.Process(target=train, args=arguments, daemon=True)
        trainer.start()
        to_parent.close()
        with Monitor(Watchlist(from_trainer.recv()), ReadOptions()) as monitor:
            asyncio.run(watch(monitor, trainer, int(seconds)))
            written, runs = from_trainer.recv(), monitor.snapshots()
    steps, launches = map(sum, zip(*written.values(), strict=True))
    print(f"{sum(map(points, runs)):,} of {steps:,} points, in {launches} launches")
    sys.exit("\n".join(differences(written, runs)) or None)


if __name__ == "__main__":
    main(*sys.argv[1:])

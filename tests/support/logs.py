"""Small logs for tests, and short ways to read them."""

import math
import os
import random
import time
from itertools import islice
from pathlib import Path

import pytest

from support import fork_server
from trainwatch.core.config.options import ReadOptions
from trainwatch.core.demo.trainers import with_timestamp
from trainwatch.core.ingest.ingest import Ingest
from trainwatch.core.ingest.reading import Reading
from trainwatch.core.live.once import read_once
from trainwatch.core.live.snapshot_builder import snapshot_of_record
from trainwatch.core.live.watchlist import Watchlist
from trainwatch.parsers.format import Reread

CAPTURED = Path(__file__).parent.parent / "logs"
TRACEBACK = 'Traceback (most recent call last):\n  File "train.py", line 9, in <module>\n'
OUT_OF_MEMORY = TRACEBACK + "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2 GiB\n"


def mlx_line(step, loss=None):
    loss = 1 + 20 / (step + 10) if loss is None else loss
    return (
        f"Iter {step}: Train loss {loss:.3f}, Learning Rate 1.000e-05, It/sec 2.000, "
        f"Tokens/sec 800.000, Trained Tokens {step * 400}, Peak mem 8.100 GB\n"
    )


def mlx_log(last=100, total=1000, *, scores=None, saves=(), first=10):
    """`scores` maps steps to validation losses."""
    text = f"Starting training..., iters: {total}\n"
    for step in range(first, last + 1, 10):
        if step in (scores or {}):
            text += f"Iter {step}: Val loss {scores[step]:.3f}, Val took 1.000s\n"
        text += mlx_line(step)
        if step in saves:
            files = f"adapters/adapters.safetensors and adapters/{step:07d}_adapters.safetensors"
            text += f"Iter {step}: Saved adapter weights to {files}.\n"
    return text


def megatron_line(step, loss=5.0, *, ms=900.0, total=1000, skipped=0, scale=1.0, at=None):
    stamp = "" if at is None else with_timestamp("[{time}]", 1_700_000_000 + at)
    loss_field = "" if loss is None else f" lm loss: {loss:.6E} |"
    return (
        f"{stamp} iteration {step:8d}/{total:8d} | consumed samples: {step * 32:10d} | "
        f"elapsed time per iteration (ms): {ms} | learning rate: 1.000000E-04 | "
        f"global batch size:    32 |{loss_field} loss scale: {scale} | grad norm: 1.200 | "
        f"number of skipped iterations: {skipped:3d} | number of nan iterations:   0 |\n"
    )


def noisy_losses(count, seed=0, noise=0.01):
    rng = random.Random(seed)
    return [2 + 8 / math.sqrt(step + 1) + rng.gauss(0, noise) for step in range(count)]


def megatron_log(losses, **options):
    lines = enumerate(losses, start=1)
    return "".join(megatron_line(step, loss, total=10**6, **options) for step, loss in lines)


def simulated(script, beats):
    clock, text = 1_700_000_000, ""
    for beat in islice(script, beats):
        clock += beat.seconds
        text += with_timestamp(beat.text, clock)
    return text


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path


def append(path, text):
    with open(path, "ab") as file:
        file.write(text.encode() if isinstance(text, str) else text)


def ingested(chunks, *, previews=False, **options):
    wanted = ReadOptions(**options)
    ingest = Ingest(wanted.first_format(), detect=wanted.format is None)
    arrived = 0
    while True:
        try:
            for number, chunk in enumerate(chunks):
                arrived = max(arrived, number)
                ingest.feed(chunk, None)
                if previews and number == arrived:  # a follower previews only at the file's end
                    ingest.preview(None)
            arrived = math.inf
            ingest.finish()
            return ingest
        except Reread:
            continue


def snapshot_of(ingest, key=""):
    reading = Reading(
        ingest.format, end=ingest.fed, modified=time.time(), diagnostics=ingest.diagnostics()
    )
    return snapshot_of_record(ingest.runs[key].frozen(ingest.fed), reading)


def run_of(text, **options):
    """The snapshot of a log that is given as text."""
    return snapshot_of(ingested([text.encode() if isinstance(text, str) else text], **options))


def runs_in(*sources, join=False, **options):
    watchlist = Watchlist([*map(str, sources)], join=join, separate=options.get("separate", False))
    outcome = read_once(watchlist, ReadOptions(**options))
    assert not outcome.is_partial
    return outcome.runs


def points(run, name="train/loss"):
    series = run.series[name]
    return list(zip(series.steps.tolist(), series.values.tolist(), strict=True))


def last_values(run):
    return {name: series.last for name, series in run.series.items()}


def trainwatch(*arguments, **options):
    """Runs the command in a process of its own. `fork_server.run` has the options."""
    if "MUTANT_UNDER_TEST" in os.environ:
        pytest.skip("another process would have none of mutmut's changes")
    return fork_server.run([*map(str, arguments)], **options)


def eventually(condition, seconds=30):
    """The condition's first true result."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return result

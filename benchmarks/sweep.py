"""The processor time and memory of `trainwatch compare` on a large sweep, start-up included."""

import json
import math
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from support.logs import runs_in, write
from support.terminal import TRAINWATCH
from trainwatch.core.analysis.sweeps.leaderboard import leaderboard

RUNS, SEEDS, STEPS = 500, 5, 2000
MAX_SECONDS, MAX_MEGABYTES = 5, 300
ROUNDS = 3


def write_sweep():
    """Each run is a folder with a log that only the general reader knows, and its settings."""
    for number in range(RUNS):
        rng, (point, seed) = random.Random(number), divmod(number, SEEDS)
        rate, decay = 1e-5 * 2 ** (point % 10), 0.01 * (point // 10)
        floor, lines = 1 + abs(math.log10(rate) + 3.5) / 5 + decay + rng.gauss(0, 0.01), []
        for step in range(1, STEPS + 1):
            level = floor + 8 / math.sqrt(step + 4)
            lines.append(f"step {step}/{STEPS} | loss {rng.gauss(level, 0.05):.4f} | lr {rate:.2e}")
            if step % 100 == 0:
                lines.append(f"step {step}/{STEPS} | val_loss {rng.gauss(level, 0.01):.4f}")
        folder = Path(f"lr{rate:g}_wd{decay:g}_seed{seed}")
        settings = {"lr": rate, "weight_decay": decay, "seed": seed, "output_dir": str(folder)}
        settings |= {f"option_{n}": n for n in range(30)}
        write(folder / "train.log", "\n".join(lines) + "\n")
        write(folder / "config.json", json.dumps(settings))


def measured():
    """Seconds of processor time, and megabytes at the peak."""
    with tempfile.TemporaryFile() as output:
        child = subprocess.Popen([TRAINWATCH, "compare", ".", "--json"], stdout=output)
        _, status, use = os.wait4(child.pid, 0)
        output.seek(0)
        assert status == 0
        assert [group["n"] for group in json.load(output)["groups"]] == [SEEDS] * (RUNS // SEEDS)
    unit = 1 if sys.platform == "darwin" else 1024
    return use.ru_utime + use.ru_stime, use.ru_maxrss * unit / 1e6


def seconds_to_rank_again():
    """What a live screen pays on each refresh."""
    runs, times = runs_in("."), []
    for _ in range(ROUNDS + 1):
        started = time.process_time()
        leaderboard(runs, time.time())
        times.append(time.process_time() - started)
    return min(times)


def main():
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        write_sweep()
        seconds, megabytes = min(measured() for _ in range(ROUNDS))
        again = seconds_to_rank_again()
        os.chdir("/")
    print(f"compare, {RUNS} runs of {STEPS:,} steps: {seconds:.2f} s of CPU, {megabytes:.0f} MB")
    print(f"ranking them again: {1000 * again:.0f} ms")
    if seconds >= MAX_SECONDS or megabytes >= MAX_MEGABYTES:
        sys.exit(f"That misses the target of {MAX_SECONDS} s and {MAX_MEGABYTES} MB.")


if __name__ == "__main__":
    main()

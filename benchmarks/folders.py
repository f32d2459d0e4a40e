"""The processor time of `trainwatch summary --json` on large folders, start-up included."""

import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from support import jobs
from support.terminal import TRAINWATCH

ROUNDS = 3


def one_log():
    jobs.files({"run/train.log": jobs.log_text()})
    return 1


def labels_beside_a_run():
    rng = random.Random(0)
    for number in range(10_000):
        boxes = (
            f"{rng.randrange(80)} {rng.random():.6f} {rng.random():.6f} 0.1 0.2\n"
            for _ in range(rng.randint(1, 9))
        )
        jobs.files({f"data/labels/{number:012d}.txt": "".join(boxes)})
    return one_log()


def runs_with_sub_folders():
    for number in range(800):
        jobs.files({f"{number}/logs/train.log": jobs.log_text(seed=number)})
        for name in ("plots", "weights"):
            os.mkdir(f"{number}/{name}")
    return 800


def logs_and_events_in_two_trees():
    """No name tells which go together, so each log is compared with many event files."""
    for number in range(50):
        jobs.files({f"logs/slurm-{1000 + number}.out": jobs.log_text(seed=number)})
        jobs.events(f"boards/trial_{number}", {"loss": jobs.curve(seed=number)})
    return 50


def processor_seconds(runs):
    before = sum(os.times()[2:4])
    done = subprocess.run([TRAINWATCH, "summary", "--json"], capture_output=True, check=True)
    assert len(json.loads(done.stdout)) == runs
    return sum(os.times()[2:4]) - before


def main():
    for make in (one_log, labels_beside_a_run, runs_with_sub_folders, logs_and_events_in_two_trees):
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            runs = make()
            seconds = min(processor_seconds(runs) for _ in range(ROUNDS))
            os.chdir("/")
        print(f"{make.__name__.replace('_', ' '):<30}{runs:>5} runs{seconds:>7.2f} s of CPU")


if __name__ == "__main__":
    main()

"""Reading a log whole, health included, against the plain loop that a user would write."""

import os
import re
import sys
import time

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import generated

from trainwatch.core.config.options import ReadOptions
from trainwatch.core.live.once import read_once
from trainwatch.core.live.watchlist import Watchlist

STEPS = 300_000
ROUNDS = 7


def three_fields_by_find(path):
    rows = []
    with open(path, encoding="utf-8") as file:
        for line in file:
            if (loss := line.find("lm loss: ")) >= 0:
                step, rate = line.find("iteration ") + 10, line.find("(ms): ") + 6
                rows.append(
                    (
                        int(line[step : line.find("/", step)]),
                        float(line[rate : line.find("|", rate)]),
                        float(line[loss + 9 : line.find("|", loss)]),
                    )
                )
    return len(rows)


def by_regex(pattern):
    def loop(path):
        with open(path, encoding="utf-8") as file:
            matches = filter(None, map(re.compile(pattern).search, file))
            return len([tuple(map(float, match.groups())) for match in matches])

    return loop


def bars_and_records_by_regex(path):
    bar, rows, step = re.compile(r"\| (\d+)/(\d+) \["), [], 0
    record = re.compile(
        r"'loss': ([^,]+), 'grad_norm': ([^,]+), 'learning_rate': ([^,]+), 'epoch': ([^}]+)"
    )
    with open(path, encoding="utf-8") as file:
        for line in file:
            if match := bar.search(line):
                step = int(match[1])
            elif match := record.search(line):
                rows.append((step, *map(float, match.groups())))
    return len(rows)


def key_values_by_regex(path):
    pair = re.compile(r"([a-z_]+): ([-+.\de]+)")
    with open(path, encoding="utf-8") as file:
        rows = [{key: float(value) for key, value in pair.findall(line)} for line in file]
    return sum("acc" in row for row in rows)


def trainwatch(path):
    (run,) = read_once(Watchlist([str(path)]), ReadOptions()).runs
    return len(run.series["train/loss"])


MLX_LINE = (
    r"Iter (\d+): Train loss (\S+), Learning Rate (\S+), It/sec (\S+), Tokens/sec (\S+),"
    r" Trained Tokens (\d+), Peak mem (\S+)"
)
CASES = (
    (generated.megatron, three_fields_by_find, 1.5),
    (generated.mlx, by_regex(MLX_LINE), 5),
    (generated.huggingface, bars_and_records_by_regex, 3),
    (generated.home_made, key_values_by_regex, 3),
)


def seconds(read, path, steps):
    generated.bring_into_memory(path)
    started = time.perf_counter()
    assert read(path) == steps
    return time.perf_counter() - started


def best_seconds(*jobs):
    """The jobs take turns, so that a slow spell of the machine falls on all of them."""
    times = [[seconds(*job) for job in jobs] for _ in range(ROUNDS)]
    return map(min, zip(*times, strict=True))


def main():
    print(f"{'log':<14}{'MB':>6}{'loop MB/s':>11}{'ours MB/s':>11}{'ratio':>8}{'target':>8}")
    for style, loop, target in CASES:
        path = generated.log_of(style, STEPS)
        size = path.stat().st_size / 1e6
        theirs, ours = best_seconds((loop, path, STEPS), (trainwatch, path, STEPS))
        print(
            f"{style.__name__:<14}{size:>6.0f}{size / theirs:>11.0f}"
            f"{size / ours:>11.0f}{theirs / ours:>8.2f}{target:>8}"
        )
    if "--quick" not in sys.argv:
        small, large = best_seconds(
            *((trainwatch, generated.log_of(generated.megatron, n), n) for n in (STEPS, 10 * STEPS))
        )
        print(f"ten times the size: {large:.2f} s, {large / small:.1f} times the time (target 11)")


if __name__ == "__main__":
    main()

"""`trainwatch summary`, start-up included, on kinds of log whose lines are all unlike each other.

Each is set against the plain loop that a user would write, run as a program of its own.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

ROUNDS = 3
TRAINWATCH = str(Path(sys.executable).with_name("trainwatch"))
GROUPS = ("actor", "critic", "timing", "response", "perf")
SAMPLED_TEXT = (
    "we add the apples and then take away what is left over so the total cost of each box is "
    "the answer to the first part while the next number has more to do with how many were sold"
)
WORDS = SAMPLED_TEXT.split()

JSON_LOOP = "import json, sys; rows = [json.loads(line) for line in open(sys.argv[1])]"
CSV_LOOP = (
    "import csv, sys; lines = csv.reader(open(sys.argv[1])); next(lines)\n"
    "rows = [list(map(float, cells)) for cells in lines]"
)
REGEX_LOOP = (
    "import re, sys; pair = re.compile(r'([a-z_/]+)[: ] ?(-?\\d+\\.?\\d*(?:e[-+]\\d+)?)')\n"
    "rows = [{k: float(v) for k, v in pair.findall(line)} for line in open(sys.argv[1])]"
)


def metric(index):
    return f"{GROUPS[index % len(GROUPS)]}/{chr(97 + index // 26)}{chr(97 + index % 26)}_avg"


def noisy_loss(rng, step):
    return 0.8 + 900 / (step + 400) + rng.uniform(0, 0.05)


def records(rng, rows, width):
    names = [metric(index) for index in range(width)]
    for step in range(1, rows + 1):
        values = (rng.gauss(0, 10.0 ** (index % 7 - 4)) for index in range(width))
        yield {
            "step": step,
            "loss": noisy_loss(rng, step),
            **dict(zip(names, values, strict=True)),
        }


def json_lines(rng, rows, width=8):
    return map(json.dumps, records(rng, rows, width))


def table(rng, rows, width=8):
    yield ",".join(["step", "loss", *map(metric, range(width))])
    yield from (",".join(map(repr, record.values())) for record in records(rng, rows, width))


def printed_floats(rng, rows):
    for step in range(1, rows + 1):
        accuracy, norm = rng.random(), rng.expovariate(1)
        yield f"Step {step}, loss: {noisy_loss(rng, step)}, acc: {accuracy}, grad_norm: {norm}"


def rl_lines(rng, rows):
    for step in range(1, rows + 1):
        pairs = (f"{metric(n)}:{rng.gauss(0, 10 ** (n % 4)):.3f}" for n in range(150))
        yield " - ".join([f"step:{step}", f"actor/pg_loss:{rng.gauss(0, 0.1):.3f}", *pairs])


def sampled_text(rng, rows):
    for step in range(1, rows + 1):
        yield f"step {step} | loss {noisy_loss(rng, step):.4f} | lr 1.0e-05"
        for _ in range(19):
            words = rng.choices(WORDS, k=rng.randint(8, 30))
            yield (
                " ".join(w if rng.random() > 0.1 else str(rng.randint(1, 500)) for w in words) + "."
            )


def restarts(rng, launches):
    """Each launch makes 20 steps, and the next one takes up 5 steps before its end."""
    for step in (15 * launch + n for launch in range(launches) for n in range(1, 21)):
        loss = noisy_loss(rng, step)
        yield f"Iter {step}: Train loss {loss:.3f}, It/sec 1.200, Tokens/sec 300.000"


#: The name, the lines, how many rows the larger size has, and the loop.
SHAPES = (
    ("JSON Lines, 10 keys", json_lines, 500_000, JSON_LOOP),
    ("JSON Lines, 202 keys", lambda rng, rows: json_lines(rng, rows, 200), 25_000, JSON_LOOP),
    ("CSV, 10 columns", table, 500_000, CSV_LOOP),
    ("CSV, 202 columns", lambda rng, rows: table(rng, rows, 200), 25_000, CSV_LOOP),
    ("Floats printed whole", printed_floats, 1_000_000, REGEX_LOOP),
    ("RL lines, 152 values", rl_lines, 30_000, REGEX_LOOP),
    ("Sampled text", sampled_text, 60_000, REGEX_LOOP),
    ("Restarts", restarts, 10_000, REGEX_LOOP),
)


def measured(command):
    """The least CPU time of a few runs, the peak memory in MB, and the output."""
    results = []
    for _ in range(ROUNDS):
        with tempfile.TemporaryFile() as output:
            process = subprocess.Popen(command, stdout=output)
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
            assert process.returncode == 0, command
            output.seek(0)
            results.append((usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000, output.read()))
    return min(results)


def main():
    print(f"{'log':<22}{'MB':>5}{'loop s':>8}{'ours s':>8}{'MB/s':>6}{'ratio':>7}", end="")
    print(f"{'x10':>6}{'peak MB':>9}{'limit':>7}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "train.log"
        for name, lines, rows, loop in SHAPES:
            seconds = []
            for count in (rows // 10, rows):
                with path.open("w") as file:
                    file.writelines(line + "\n" for line in lines(random.Random(1), count))
                cpu, peak, output = measured([TRAINWATCH, "summary", "--json", str(path)])
                seconds.append(cpu)
            values = sum(series["count"] for series in json.loads(output)[0]["series"].values())
            assert values >= 2 * rows
            theirs, size = (
                measured([sys.executable, "-c", loop, str(path)])[0],
                path.stat().st_size / 1e6,
            )
            print(
                f"{name:<22}{size:>5.0f}{theirs:>8.2f}{cpu:>8.2f}{size / cpu:>6.0f}"
                f"{theirs / cpu:>7.2f}{cpu / seconds[0]:>6.1f}{peak:>9.0f}"
                f"{100 + 16e-6 * values:>7.0f}",
                flush=True,
            )


if __name__ == "__main__":
    main()

"""The real command in a pseudo-terminal of 160×45, beside toolong and lnav where they are at hand.

python benchmarks/live.py [following] [keys] [many] [sweep] [--against ANOTHER_TRAINWATCH]

With `--against`, another installed version takes the place of the peers, in turns with this one.
"""

import argparse
import compileall
import itertools
import math
import operator
import random
import re
import shutil
import statistics
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import generated
import psutil

import trainwatch.core

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from support.logs import append
from support.terminal import TRAINWATCH, Terminal

SIZE = (160, 45)
STEPS = 300_000
SECONDS = 20
QUIET = 6
TOOLONG = Path(__file__).parent.parent / ".venv-toolong" / "bin" / "tl"


class Tool(NamedTuple):
    name: str
    command: str
    is_trainwatch: bool = True

    def shows(self, step):
        return f"step {step:,} /" if self.is_trainwatch else f"iteration {step:8d}/"


OURS = Tool("trainwatch", TRAINWATCH)
PEERS = [
    Tool(name, command, is_trainwatch=False)
    for name, command in (("toolong", TOOLONG), ("lnav", "lnav"))
    if shutil.which(command)
]


def processor_seconds(terminal):
    process = psutil.Process(terminal.process.pid)
    return sum(sum(one.cpu_times()[:2]) for one in (process, *process.children(recursive=True)))


def drawing_seconds(terminal):
    """The processor time of the main thread, which imports, draws and answers keys."""
    pid = terminal.process.pid
    threads = psutil.Process(pid).threads()
    return next((one.user_time + one.system_time for one in threads if one.id == pid), math.nan)


class Cost:
    """What a block cost: shares of a core in percent, and bytes a second to the terminal."""

    def __init__(self, terminal):
        self._terminal = terminal

    def __enter__(self):
        self._before = self._counters()
        return self

    def __exit__(self, *_):
        seconds, whole, drawing, sent = map(operator.sub, self._counters(), self._before)
        self.cpu, self.drawing = 100 * whole / seconds, 100 * drawing / seconds
        self.output = sent / seconds

    def _counters(self):
        terminal = self._terminal
        used = processor_seconds(terminal), drawing_seconds(terminal)
        return time.monotonic(), *used, len(terminal.output)


@contextmanager
def growing_copy(steps):
    """The generated log, which is cut back to its size afterwards."""
    path = generated.log_of(generated.megatron, steps)
    size = path.stat().st_size
    path.touch()
    generated.bring_into_memory(path)
    try:
        yield path
    finally:
        with path.open("r+b") as file:
            file.truncate(size)


def seconds_until(terminal, wanted, since):
    terminal.wait_for(wanted, seconds=120)
    return terminal.read_at - since


def is_whole(text):
    return "loading" not in text and "best checkpoint" in text and "└" in text


def launch(tool, log, steps, home):
    """Seconds to the last step, the main thread's processor time by then, and to the chart."""
    generated.bring_into_memory(log)
    started = time.monotonic()
    with Terminal(tool.command, log, size=SIZE, env={"HOME": home}) as terminal:
        first = seconds_until(terminal, tool.shows(steps), started)
        used = drawing_seconds(terminal)
        whole = seconds_until(terminal, is_whole, started) if tool.is_trainwatch else first
    return first, used, whole


def line_latencies(terminal, tool, log, steps, pause):
    rng, latencies = random.Random(steps[0]), []
    for step in steps:
        written = time.monotonic()
        append(log, generated.megatron(step, rng))
        latencies.append(seconds_until(terminal, tool.shows(step), written))
        terminal.idle(written + pause(rng) - time.monotonic())
    return statistics.median(latencies)


def follow(tool, steps, home):
    with (
        growing_copy(steps) as log,
        Terminal(tool.command, log, size=SIZE, env={"HOME": home}) as terminal,
    ):
        terminal.wait_for(is_whole if tool.is_trainwatch else tool.shows(steps), seconds=120)
        terminal.idle(8)
        coming = range(steps + 1, steps + SECONDS + 6)
        with Cost(terminal) as busy:
            usual = line_latencies(terminal, tool, log, coming[:SECONDS], lambda rng: 1)
        terminal.idle(QUIET)
        with Cost(terminal) as idle:
            terminal.idle(SECONDS)
        rare = line_latencies(terminal, tool, log, coming[SECONDS:], lambda d: QUIET + d.random())
        memory = psutil.Process(terminal.process.pid).memory_info().rss / 1e6
    return (
        f"{usual:>8.3f}{rare:>8.3f}{busy.cpu:>7.1f}{busy.drawing:>8.1f}{idle.cpu:>8.2f}"
        f"{busy.output:>9,.0f}{memory:>6.0f}"
    )


def following(tools, steps, launches):
    with tempfile.TemporaryDirectory() as home:
        with growing_copy(steps) as log:
            # In turns, so that a busy moment of the machine falls on all alike.
            rounds = [[launch(tool, log, steps, home) for tool in tools] for _ in range(launches)]
        for tool, times in zip(tools, zip(*rounds, strict=True), strict=True):
            first, used, whole = map(statistics.median, zip(*times, strict=True))
            start = f"{tool.name:<11}{steps:>10,}{first:>8.2f}{used:>8.2f}{whole:>8.2f}"
            print(start + follow(tool, steps, home), flush=True)


def cursor_and_axis(text):
    """The step at the cursor, and the labels of the main chart's x axis."""
    rows = text.splitlines()
    axis = next((number for number, row in enumerate(rows) if "└" in row[:12]), 0)
    return re.findall(r"╭ step [\d,]+", text), rows[axis + 1][:110]


def key_latencies(terminal, count):
    """Each key moves the cursor or zooms, so each must change the screen."""
    latencies = []
    for key in (["left", "H", "right", "+", "L", "-"] * count)[:count]:
        before = cursor_and_axis(terminal.text)
        latencies.append(
            terminal.seconds_to_answer(key, lambda text, old=before: cursor_and_axis(text) != old)
        )
    return latencies


def keys(tool):
    steps = 10 * STEPS
    with growing_copy(steps) as log, Terminal(tool.command, log, size=SIZE) as terminal:
        terminal.wait_for(lambda text: "loading" in text and "└" in text)
        loading = []
        while "loading" in terminal.text:
            loading += key_latencies(terminal, 6)
        terminal.idle(2)
        before, loaded = drawing_seconds(terminal), key_latencies(terminal, 120)
        each = 1000 * (drawing_seconds(terminal) - before) / len(loaded)
    for name, times in (("while loading", loading), (f"loaded ({each:.0f} ms of CPU)", loaded)):
        high = statistics.quantiles(times, n=20, method="inclusive")[-1]
        print(
            f"{tool.name}: key to screen, {steps:,} steps, {name}: median "
            f"{1000 * statistics.median(times):.0f} ms, 95th percentile {1000 * high:.0f} ms, "
            f"of {len(times)}"
        )


def many(tool, runs=200):
    rng = random.Random(2)
    with tempfile.TemporaryDirectory() as folder:
        history = "".join(generated.megatron(step, rng) for step in range(1, 1001))
        logs = [Path(folder, f"run-{number:03d}", "train.log") for number in range(runs)]
        for log in logs:
            log.parent.mkdir()
            log.write_text(history)

        def write_lines(steps):
            started = time.monotonic()
            for number, (step, log) in enumerate(itertools.product(steps, logs), start=1):
                append(log, generated.megatron(step, rng))
                terminal.idle(started + number * 5 / runs - time.monotonic())

        with Terminal(tool.command, folder, size=SIZE) as terminal:
            terminal.wait_for(f"{runs} running", seconds=120)
            write_lines(range(1001, 1008))  # until the reading has found its rhythm
            with Cost(terminal) as cost:
                write_lines(range(1008, 1020))
            terminal.wait_for("1,019")
    print(
        f"{tool.name}: {runs} runs, a line every 5 s each: {cost.cpu:.1f}% of a core, "
        f"{cost.drawing:.1f}% for the screen, {cost.output:,.0f} bytes/s"
    )


def sweep(runs=500):
    """Keys on the leaderboard. A new order is asked for each time, so a ranking is under way."""
    rng, moves, rankings = random.Random(3), [], []
    with tempfile.TemporaryDirectory() as folder:
        for number in range(runs):
            log = Path(folder, f"lr{1 + number // 4}e-5_seed{number % 4}", "train.log")
            log.parent.mkdir()
            log.write_text("".join(generated.home_made(step, rng) for step in range(1, 2001)))
        with Terminal(TRAINWATCH, folder, size=SIZE) as terminal:
            terminal.wait_for(f"1 of {runs // 4}", seconds=180)
            terminal.idle(10)
            for turn in range(20):
                asked = time.monotonic()
                terminal.press("S")
                terminal.idle(0.02)
                moves.append(terminal.seconds_to_answer("space", lambda text: "selected" in text))
                terminal.wait_for(lambda text, turn=turn: ("reversed" in text) != turn % 2)
                rankings.append(seconds_until(terminal, lambda text: "ranking" not in text, asked))
                terminal.press("a")
                terminal.wait_for(lambda text: "selected" not in text)
                terminal.idle(1)
    usual = 1000 * statistics.median(moves)
    print(
        f"leaderboard of {runs} runs: a key while ranking takes {usual:.0f}"
        f" ms, at most {1000 * max(moves):.0f} ms; a new order {statistics.median(rankings):.2f} s"
    )


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", default=["following", "keys", "many", "sweep"])
    parser.add_argument("--against", metavar="ANOTHER_TRAINWATCH")
    arguments = parser.parse_args()
    # As pip does for a usual install, and has done for toolong.
    compileall.compile_dir(Path(trainwatch.core.__file__).parent.parent, quiet=1)
    versions = [OURS, *([Tool("the other", arguments.against)] if arguments.against else [])]
    if "following" in arguments.parts:
        print(
            f"{'tool':<11}{'steps':>10}{'first s':>8}{'its CPU':>8}{'whole s':>8}{'line s':>8}"
            f"{'rare s':>8}{'CPU %':>7}{'screen':>8}{'idle %':>8}{'bytes/s':>9}{'MB':>6}"
        )
        following(versions if arguments.against else [OURS, *PEERS], STEPS, launches=5)
        if not arguments.against:
            following([OURS], 10 * STEPS, launches=1)
    for part in (keys, many):
        for tool in versions if part.__name__ in arguments.parts else ():
            part(tool)
    if "sweep" in arguments.parts:
        sweep()


if __name__ == "__main__":
    main()

"""The real command in a pseudo-terminal of 160×45, beside toolong and lnav where they are at hand.

python benchmarks/live.py [following] [keys] [many]
"""

import compileall
import random
import re
import shutil
import statistics
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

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


class Tool:
    def __init__(self, name, command, shows):
        self.name, self.command, self.shows = name, command, shows


OURS = Tool("trainwatch", [TRAINWATCH], lambda step: f"step {step:,} /")
PEERS = [
    Tool(name, command, lambda step: f"iteration {step:8d}/")
    for name, command in (("toolong", [TOOLONG]), ("lnav", ["lnav"]))
    if shutil.which(command[0])
]


def processor_seconds(terminal):
    process = psutil.Process(terminal.process.pid)
    return sum(sum(one.cpu_times()[:2]) for one in (process, *process.children(recursive=True)))


@contextmanager
def measuring(terminal, figures):
    """Adds the share of a core and the bytes a second that the block cost."""
    started, used, sent = time.monotonic(), processor_seconds(terminal), len(terminal.output)
    yield
    seconds = time.monotonic() - started
    figures += [
        100 * (processor_seconds(terminal) - used) / seconds,
        (len(terminal.output) - sent) / seconds,
    ]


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


def launch(tool, log, steps, home):
    generated.bring_into_memory(log)
    started = time.monotonic()
    terminal = Terminal(*tool.command, log, size=SIZE, env={"HOME": home})
    first = seconds_until(terminal, tool.shows(steps), started)
    whole = (
        seconds_until(
            terminal, lambda text: "loading" not in text and "best checkpoint" in text, started
        )
        if tool is OURS
        else first
    )
    return terminal, first, whole


def following(tool, steps):
    dice, latencies, after_quiet, figures, starts = random.Random(1), [], [], [], []
    with growing_copy(steps) as log, tempfile.TemporaryDirectory() as home:
        for _ in range(4 if steps == STEPS else 0):
            terminal, *times = launch(tool, log, steps, home)
            with terminal:
                starts.append(times)
        terminal, *times = launch(tool, log, steps, home)
        with terminal:
            first, whole = map(statistics.median, zip(*starts, times, strict=True))
            terminal.idle(8)
            with measuring(terminal, figures):
                for step in range(steps + 1, steps + SECONDS + 1):
                    written = time.monotonic()
                    append(log, generated.megatron(step, dice))
                    latencies.append(seconds_until(terminal, tool.shows(step), written))
                    terminal.idle(written + 1 - time.monotonic())
            terminal.idle(QUIET)
            with measuring(terminal, figures):
                terminal.idle(SECONDS)
            for step in range(steps + SECONDS + 1, steps + SECONDS + 6):
                written = time.monotonic()
                append(log, generated.megatron(step, dice))
                after_quiet.append(seconds_until(terminal, tool.shows(step), written))
                terminal.idle(QUIET + dice.random())
            memory = psutil.Process(terminal.process.pid).memory_info().rss / 1e6
    busy, output, idle, _ = figures
    print(
        f"{tool.name:<11}{steps:>10,}{first:>8.2f}{whole:>8.2f}{statistics.median(latencies):>9.3f}"
        f"{statistics.median(after_quiet):>9.3f}{busy:>8.1f}{idle:>8.2f}{output:>9,.0f}{memory:>8.0f}"
    )


def cursor_and_axis(text):
    """The step at the cursor, and the labels of the main chart's x axis."""
    rows = text.splitlines()
    axis = next(number for number, row in enumerate(rows) if "└" in row[:12])
    return re.findall(r"╭ step [\d,]+", text), rows[axis + 1][:110]


def key_latencies(terminal, count):
    """Each key moves the cursor or zooms, so each must change the screen."""
    latencies = []
    for key in (["left", "H", "right", "+", "L", "-"] * count)[:count]:
        before, pressed = cursor_and_axis(terminal.text), time.monotonic()
        terminal.press(key)
        terminal.wait_for(lambda text, before=before: cursor_and_axis(text) != before, seconds=5)
        latencies.append(terminal.read_at - pressed)
        terminal.idle(0.03)
    return latencies


def keys():
    steps = 10 * STEPS
    with growing_copy(steps) as log, Terminal(TRAINWATCH, log, size=SIZE) as terminal:
        terminal.wait_for(lambda text: "loading" in text and "└" in text)
        loading = []
        while "loading" in terminal.text:
            loading += key_latencies(terminal, 6)
        for name, times in (("while loading", loading), ("loaded", key_latencies(terminal, 120))):
            high = statistics.quantiles(times, n=20, method="inclusive")[-1]
            print(
                f"key to screen, {steps:,} steps, {name}: median "
                f"{1000 * statistics.median(times):.0f} ms, 95th percentile {1000 * high:.0f} ms, "
                f"of {len(times)}"
            )


def many(runs=200):
    dice, figures = random.Random(2), []
    with tempfile.TemporaryDirectory() as folder:
        history = "".join(generated.megatron(step, dice) for step in range(1, 1001))
        logs = [Path(folder, f"run-{number:03d}", "train.log") for number in range(runs)]
        for log in logs:
            log.parent.mkdir()
            log.write_text(history)
        with Terminal(TRAINWATCH, folder, size=SIZE) as terminal:
            terminal.wait_for(f"{runs} running", seconds=120)
            terminal.idle(5)
            with measuring(terminal, figures):
                started = time.monotonic()
                for number in range(runs * 6):
                    append(logs[number % runs], generated.megatron(1001 + number // runs, dice))
                    terminal.idle(started + (number + 1) * 5 / runs - time.monotonic())
            terminal.wait_for("1,006")
    print(
        f"{runs} runs, a line every 5 s each: {figures[0]:.1f}% of a core, {figures[1]:,.0f} "
        "bytes/s"
    )


def main():
    # As pip does for a usual install, and has done for toolong.
    compileall.compile_dir(Path(trainwatch.core.__file__).parent.parent, quiet=1)
    wanted = sys.argv[1:] or ["following", "keys", "many"]
    if "following" in wanted:
        print(
            f"{'tool':<11}{'steps':>10}{'first s':>8}{'whole s':>8}{'line s':>9}"
            f"{'rare s':>9}{'CPU %':>8}{'idle %':>8}{'bytes/s':>9}{'MB':>8}"
        )
        for tool in (OURS, *PEERS):
            following(tool, STEPS)
        following(OURS, 10 * STEPS)
    if "keys" in wanted:
        keys()
    if "many" in wanted:
        many()


if __name__ == "__main__":
    main()

"""Makes every picture in this folder from the real command, on the demo's simulated runs."""

import random
import sys
import tempfile
from pathlib import Path

from paint import paint

from trainwatch.core.demo.simulation import Simulation

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent / "tests"))
from support.terminal import TRAINWATCH, Terminal  # noqa: E402 - found through the path above

SMALL, LARGE = (80, 24), (200, 50)
TWO = "llama-1b/train.log llama-1b-low-lr/train.log"
SWEEP = "bert-*"
#: Each picture's size, arguments and keys.
PICTURES = {
    "megatron": (SMALL, "llama-1b", ""),
    "megatron-large": (LARGE, "llama-1b", ""),
    "incident": (SMALL, "pretrain-7b", ""),
    "ranks": (SMALL, "pretrain-7b", "R"),
    "rewards": (SMALL, "math-grpo", ""),
    "leaderboard": (SMALL, SWEEP, ""),
    "by-setting": (SMALL, SWEEP, "v enter"),
    "mlx": (SMALL, "mistral-lora", ""),
    "marian": (SMALL, "marian-en-de", ""),
    "deepspeed": (SMALL, "gpt-pipeline", ""),
    "light": (SMALL, "llama-1b --theme light", ""),
    "ascii": (SMALL, "llama-1b --theme terminal --ascii", ""),
    "metrics": (SMALL, "llama-1b", "2"),
    "events": (SMALL, "llama-1b", "3"),
    "checkpoints": (SMALL, "llama-1b", "4"),
    "log": (SMALL, "llama-1b", "N N N enter"),
    "runs": (SMALL, ".", ""),
    "panes": (SMALL, TWO, ""),
    "panes-large": (LARGE, ".", "9"),
    "compare": (SMALL, TWO, "8 x p"),
    "compare-large": (LARGE, TWO, "8 x p"),
    "timings": (SMALL, "run_timelog.csv", ""),
}
#: The groups of keys for `tour.gif`, which has a frame after each group.
TOUR = ("", "/ l l a m a enter", "a", "8", "x p", "1", "N N N", "+ +", "enter", "1 0 esc 2", "4")
TOUR += ("7 esc a / p r e enter enter", "R", "B / b e r t enter")


def write_timelog(path):
    rng, text = random.Random(0), ""
    for label, milliseconds in (("gcc-15M", 9), ("clang-15M", 7), ("gcc-42M", 21)):
        clock = 1_700_000_000_000
        text += f"\n{label}-{clock},"
        for position in range(256):
            clock += round(rng.gauss(milliseconds * (1 + position / 500), 0.7))
            text += f"{clock},"
    path.write_text(text)


def frames(folder, size, arguments, key_groups):
    with Terminal(TRAINWATCH, *arguments.split(), size=size, cwd=folder) as terminal:
        terminal.wait_for("help")
        terminal.idle(2)
        for keys in key_groups:
            for key in keys.split():
                terminal.press(key)
                terminal.idle(0.2)
            terminal.idle(0.3)
            terminal.wait_for(lambda text: "loading" not in text and not text.endswith("\n"))
            terminal.idle(0.5)
            assert "failed on this run" not in terminal.text
            yield paint(terminal.screen)


def record_tour():
    """Leaves out the run that crashes during the tour, as its alert would cover the last frames."""
    with tempfile.TemporaryDirectory() as folder, Simulation(Path(folder)) as simulation:
        calm = " ".join(
            log.parent.name for log in simulation.logs if log.parent.name != "gpt-pipeline"
        )
        first, *rest = frames(folder, SMALL, calm, TOUR)
        first.save(HERE / "tour.gif", save_all=True, append_images=rest, duration=1600, loop=0)


def main():
    record_tour()
    with tempfile.TemporaryDirectory() as folder, Simulation(Path(folder)):
        for name, (size, arguments, keys) in PICTURES.items():
            if name == "timings":
                write_timelog(Path(folder, arguments))
            (picture,) = frames(folder, size, arguments, [keys])
            picture.save(HERE / f"{name}.png", optimize=True)


if __name__ == "__main__":
    main()

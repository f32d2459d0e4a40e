"""Runs for the tests of the screen, most of them from the demo."""

import math
from pathlib import Path

from support.logs import OUT_OF_MEMORY, mlx_log, write
from support.sweeps import rising, trial
from trainwatch.core.demo.simulation import Simulation

#: One run of each trainer: four are running, one has diverged and one has finished.
TRAINERS = (
    "llama-1b",
    "llama-1b-low-lr",
    "mistral-lora",
    "marian-en-de",
    "gpt-pipeline",
    "qwen-sft",
)
SWEEP = tuple(f"bert-lr{rate}-seed{seed}" for rate in ("5e-6", "2e-5", "1e-4") for seed in (1, 2))


def staged(folder, *names, now=None):
    """Writes the past of these runs, and returns the paths of their logs."""
    return Simulation(folder, names, now).logs


def llama_run():
    """A Megatron run with a spike at 4,212, a resume at 6,004, and its best at 11,000."""
    return staged(Path.cwd(), "llama-1b")[0]


def seven_runs():
    """Returns a folder of seven runs, of which one has diverged and one has failed."""
    staged(Path("runs"), *TRAINERS)
    write(Path("runs/crashed/train.log"), mlx_log() + OUT_OF_MEMORY)
    return "runs"


def optimiser_sweep():
    """Returns a folder in which Adam beats SGD, the middle rate wins, and one run has diverged."""
    for lr, top in ((0.001, 0.6), (0.01, 0.9), (0.1, 0.4)):
        for optim, share in (("adam", 1), ("sgd", 0.5)):
            for seed in (1, 2):
                scores = rising(top * share + seed / 100)
                scores[-1] = math.nan if (lr, optim, seed) == (0.1, "sgd", 2) else scores[-1]
                trial(f"{optim}{lr}_s{seed}", scores, saves=True, lr=lr, optim=optim, seed=seed)
    return "."


def epochs_log(count=12):
    """A log that counts epochs. It has a constant and a counter among its values."""
    return "".join(
        f"Epoch {n}/20 train_loss: {3 / n:.4f} val_loss: {1 + abs(n - 5) / 9:.4f} "
        f"val_acc: {1 - 1 / (n + 1):.4f} val_instances: 929 kimg: {40 * n}\n"
        for n in range(1, count + 1)
    )

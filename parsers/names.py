"""The standard names of series, and how a printed label becomes a name."""

from __future__ import annotations

import re
from collections.abc import Collection

from trainwatch.parsers.metrics import SPLITS, direction_of, is_loss_like

LOSS = "train/loss"
LR = "train/lr"
GRAD_NORM = "train/grad_norm"
EPOCH = "train/epoch"
TOKENS = "train/tokens"
SAMPLES = "train/samples"
LOSS_SCALE = "train/loss_scale"
SKIPPED = "train/number_of_skipped_iterations"
VAL_LOSS = "val/loss"
FITNESS = "metrics/fitness"
TOKENS_PER_S = "speed/tokens_per_s"
TOKENS_PER_S_PER_GPU = "speed/tokens_per_s_per_gpu"
SAMPLES_PER_S = "speed/samples_per_s"
STEPS_PER_S = "speed/steps_per_s"
STEP_TIME = "speed/step_time_s"
MEMORY_ALLOCATED = "memory/allocated_bytes"
MEMORY_PEAK = "memory/peak_bytes"
MEMORY_RESERVED = "memory/reserved_bytes"
MEMORY_PEAK_RESERVED = "memory/peak_reserved_bytes"
#: Only exports have this tag. Its values are the timestamps of the steps.
WALL_CLOCK = "train/wall-clock"

MIB = 2.0**20
GIB = 2.0**30

#: Labels for the sum of a model's losses.
TOTAL_LOSSES = ("total_loss", "loss_total", "tot_loss", "loss_all", "all_loss", "loss_sum")

_TRAINING_ALIASES = {
    "lr": LR,
    "learning_rate": LR,
    "grad_norm": GRAD_NORM,
    "gnorm": GRAD_NORM,
    "it/s": STEPS_PER_S,
    "it/sec": STEPS_PER_S,
    "tok/s": TOKENS_PER_S,
    "tok/sec": TOKENS_PER_S,
    "tokens/s": TOKENS_PER_S,
    "tokens/sec": TOKENS_PER_S,
    "tokens_per_second": TOKENS_PER_S,
    "samples/s": SAMPLES_PER_S,
    "samples/sec": SAMPLES_PER_S,
    "samples_per_second": SAMPLES_PER_S,
}
_UNIT = re.compile(r"\([^()]*\)")


def series_name(label: str, split: str = "train") -> str:
    """Return the series for a printed label. In a validation, `Val Acc` is `val/acc`.

    A label with a slash is kept as it is, unless the slash is part of a unit in brackets.
    """
    words = [word for word in re.split(r"[\s_]+", label.strip().lower()) if word]
    key = "_".join([word for word in words if word not in SPLITS] or words)
    if split == "train" and key in _TRAINING_ALIASES:
        return _TRAINING_ALIASES[key]
    if "/" in _UNIT.sub("", label):
        return label.strip()
    return f"{split}/{key}"


def main_loss(names: Collection[str], split: str = "train") -> str | None:
    """Return the name that is a line's loss, or None if that is not clear.

    It is the plain loss, else a total, else the only name that mentions a loss.
    """
    for name in (f"{split}/{label}" for label in ("loss", *TOTAL_LOSSES)):
        if name in names:
            return name
    candidates = [name for name in names if name.startswith(f"{split}/") and is_loss_like(name)]
    return candidates[0] if len(candidates) == 1 else None


def lower_is_better(name: str) -> bool:
    return direction_of(name) == "min"

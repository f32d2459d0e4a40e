"""Works out which step of the log a numbered name stands for.

A name may hold a step (`step_500.pt`), an epoch (`epoch_3.pth`), a number that may be either
(`model_12.pt`), or a score (`epoch=3-val_f1=0.81.ckpt`).
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from trainwatch.core.analysis.checkpoints.epoch_numbers import has_fractions, numbering_of
from trainwatch.core.analysis.objective.labels import find_metric
from trainwatch.core.discovery.checkpoint_names import CheckpointName
from trainwatch.core.runs.agreement import equal_as_printed
from trainwatch.core.runs.record import Record
from trainwatch.parsers import names

_EPOCH_CAVEAT = "its name may count epochs from 0 or from 1; it is taken to be the log's epoch {}"
#: A record with this many steps or more is not taken to count epochs.
_MAX_EPOCHS = 2000
#: Bare numbers are taken for epochs only if an epoch has more than this many steps.
_MIN_STEPS_PER_EPOCH = 2
#: Among this many validations, a rounded score no longer points to one step.
_MAX_SCORES = 2000
#: A score in a name has at least one decimal, so rounding has moved it by less than this share of
#: the score, or of 1. Testing that with numpy spares most calls of the slower exact comparison.
_MAX_ROUNDING = 0.06


class NamedStep(NamedTuple):
    step: float
    caveat: str | None = None


def steps_of(
    files: Mapping[str, CheckpointName], run: Record, reached: float
) -> dict[str, NamedStep]:
    """Returns the step of each numbered file of one folder that can be matched with the log.

    `reached` is the furthest step in the log.
    """
    numbers = [name.number for name in files.values() if name.number is not None]
    numbers_are_epochs = _are_epochs(numbers, run, reached)
    epochs = {name.epoch for name in files.values() if name.epoch is not None}
    numbering = numbering_of(epochs.union(numbers if numbers_are_epochs else ()), min(files), run)
    restarting_epochs = run.series.get(names.EPOCH) if _steps_restart_each_epoch(files) else None
    steps = {}
    for file, name in files.items():
        step = _stated_step(name, run, numbers_are_epochs=numbers_are_epochs)
        epoch = None if name.as_epoch is None else name.as_epoch - numbering.shift
        if step is not None and epoch is not None and restarting_epochs:
            # The step counts from the end of the epoch before, which the log must have reached.
            if epoch - 1 <= restarting_epochs.last:
                steps[file] = NamedStep(step + (_end_of_epoch(epoch - 1, run, reached) or 0))
        elif step is not None:
            steps[file] = NamedStep(step)
        elif epoch is not None and (end := _end_of_epoch(epoch, run, reached)) is not None:
            steps[file] = NamedStep(end, None if numbering.is_sure else _EPOCH_CAVEAT.format(epoch))
    return steps


def _are_epochs(numbers: list[int], run: Record, reached: float) -> bool:
    """timm's `checkpoint-12.pth.tar` counts epochs, but nanochat's `model_000100.pt` counts steps.

    Bare numbers are epochs if they fit the log's epochs, and those are far fewer than its steps.
    """
    if run.axis == "epoch":
        return True
    epochs = run.series.get(names.EPOCH)
    return bool(
        numbers
        and epochs
        and epochs.last
        and max(numbers) <= epochs.last + 1 < reached / _MIN_STEPS_PER_EPOCH
    )


def _steps_restart_each_epoch(files: Mapping[str, CheckpointName]) -> bool:
    """Whether one step occurs in several epochs, as in `epoch1_step500` and `epoch2_step500`."""
    pairs = {(name.step, name.epoch) for name in files.values() if name.step is not None}
    return len(pairs) > len({step for step, _ in pairs})


def _stated_step(name: CheckpointName, run: Record, *, numbers_are_epochs: bool) -> float | None:
    if run.axis == "step" and name.step is not None:
        return name.step
    if name.number is not None and not numbers_are_epochs:
        return name.number
    return _step_with_score(name, run)


def _step_with_score(name: CheckpointName, run: Record) -> float | None:
    """Returns the step of the one validation that has the score in the name, if just one has."""
    for label, value in name.scores.items():
        if (scores := find_metric(run.series, label)) and len(scores) < _MAX_SCORES:
            is_close = np.abs(scores.values - value) <= _MAX_ROUNDING * max(1, abs(value))
            close = np.flatnonzero(is_close)
            equal = [i for i in close if equal_as_printed(float(scores.values[i]), value)]
            if len(equal) == 1:
                return float(scores.steps[equal[0]])
    return None


def _end_of_epoch(epoch: int, run: Record, reached: float) -> float | None:
    """Returns the last step of an epoch, or None if the log does not show it."""
    if run.axis == "epoch":
        return epoch
    epochs = run.series.get(names.EPOCH)
    if epochs is None:
        # An event file's steps are often epochs, though nothing in it says so.
        return epoch if run.stride == 1 and reached < _MAX_EPOCHS else None
    # A fractional count reaches N as epoch N ends. A whole count is N all through epoch N.
    if has_fractions(epochs):
        ends = epochs.steps[epochs.values >= epoch][:1]
    else:
        ends = epochs.steps[epochs.values == epoch][-1:]
    return float(ends[0]) if len(ends) else None

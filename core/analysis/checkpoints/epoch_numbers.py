"""Whether checkpoints' names count epochs as the log does. Either may begin at 0 or at 1."""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import NamedTuple

from trainwatch.core.analysis.objective.choice import best_index_by_name, score_names
from trainwatch.core.runs.record import Record
from trainwatch.parsers import names

#: Keras always numbers its files from 1.
_KERAS_FILES = (".keras", ".h5", ".hdf5")


class Numbering(NamedTuple):
    #: The number in a name, less the log's number for that epoch.
    shift: int = 0
    is_sure: bool = True


class _Epochs(NamedTuple):
    first: float
    #: The last that was validated, else the last that was begun.
    last: float
    begun: float
    best: float | None


def numbering_of(numbers: Collection[int], file_name: str, run: Record) -> Numbering:
    log = _epochs_of(run) if numbers else None
    if log is None or log.first not in (0, 1):
        return Numbering()
    from_zero, from_one = -int(log.first), 1 - int(log.first)
    other, highest = from_zero or from_one, max(numbers)
    if highest in (log.last, log.begun) and log.first == 1:
        return Numbering()  # a file 0 among these holds the untrained weights
    if 0 in numbers:
        return Numbering(from_zero)
    if file_name.endswith(_KERAS_FILES) or highest == log.begun + from_one:
        return Numbering(from_one)
    if highest > log.begun + from_one:  # a longer training has left files here
        return Numbering(from_one) if 1 in numbers else Numbering(is_sure=False)
    # Saves at every fifth epoch are named 5, 10 if counted from 1, and 4, 9 if from 0.
    is_regular = len(numbers) > 1 and math.gcd(*numbers) > 1
    if highest in (log.last, log.begun, log.best) or (is_regular and log.first == 1):
        return Numbering()
    if highest - other == log.last:
        # The last save may be under way. After a NaN, the later reading is the safe one.
        losses = run.series.get(names.LOSS)
        is_broken = losses is not None and not math.isfinite(losses.last)
        return Numbering(other if run.outcome == "finished" or is_broken else 0, is_sure=False)
    if highest - other == log.best:
        return Numbering(other, is_sure=False)
    is_from_zero = len(numbers) > 1 and math.gcd(*(number + 1 for number in numbers)) > 1
    return Numbering(from_zero, is_sure=log.first == 0) if is_from_zero else Numbering(0, False)


def _epochs_of(run: Record) -> _Epochs | None:
    """An event file's steps are often epochs, so they stand in where there are none."""
    epochs = run.series.get(names.EPOCH) if run.axis != "epoch" else None
    if run.first is None or (epochs and (epochs.values % 1 != 0).any()):
        return None

    def at(step: float) -> float:
        if epochs is None:
            return float(step)
        return float(epochs.values[max(0, int(epochs.steps.searchsorted(step, "right")) - 1)])

    first = float(epochs.values[0]) if epochs else run.first.step
    scores = run.series.first_of(*score_names(run.series)[:1])
    begun = at(run.last_step or 0)
    if scores is None:
        return _Epochs(first, begun, begun, None)
    best = best_index_by_name(scores)
    return _Epochs(
        first, at(scores.steps[-1]), begun, None if best is None else at(scores.steps[best])
    )

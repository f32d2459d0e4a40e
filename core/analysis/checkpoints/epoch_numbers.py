"""Decides whether checkpoints' names count epochs as the log does. Either may begin at 0 or at 1.

A script may print `Epoch 1/10` and save `epoch_0.pth` for it. A wrong reading offers the
neighbour of the best checkpoint, so a reading that the numbers leave open is marked as not sure.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable
from typing import NamedTuple

from trainwatch.core.analysis.objective.choice import best_index_by_name, score_names
from trainwatch.core.runs.record import Record
from trainwatch.core.runs.series import Series
from trainwatch.parsers import names

#: Keras always numbers its files from 1.
_KERAS_FILES = (".keras", ".h5", ".hdf5")


class Numbering(NamedTuple):
    #: The number in a name, minus the log's number for the same epoch.
    shift: int = 0
    is_sure: bool = True


class _LogEpochs(NamedTuple):
    """Epochs by the numbers that the log has for them."""

    first: int
    #: The last that was validated, or the last that was begun if the log has no validation.
    validated: float
    #: The last that was begun.
    begun: float
    best: float | None

    @property
    def shift_from_zero(self) -> int:
        """The shift of names that count from 0."""
        return -self.first

    @property
    def shift_from_one(self) -> int:
        return 1 - self.first


def numbering_of(numbers: Collection[int], file_name: str, run: Record) -> Numbering:
    """`numbers` are the epochs in the names of one folder, and `file_name` is one such name."""
    log = _log_epochs(run) if numbers else None
    if log is None:
        return Numbering()
    return _by_range(numbers, file_name, log) or _by_likelihood(numbers, log, run)


def has_fractions(epochs: Series) -> bool:
    """Whether the log counts epochs as Hugging Face does, with values such as 1.25."""
    return bool((epochs.values % 1 != 0).any())


def _by_range(numbers: Collection[int], file_name: str, log: _LogEpochs) -> Numbering | None:
    """Decides by the lowest and highest numbers, or returns None if both readings fit them."""
    highest, highest_possible = max(numbers), log.begun + log.shift_from_one
    if log.first == 1 and highest in (log.validated, log.begun):
        return Numbering()  # A file 0 among these holds the untrained weights.
    if 0 in numbers:
        return Numbering(log.shift_from_zero)
    if file_name.endswith(_KERAS_FILES) or highest == highest_possible:
        return Numbering(log.shift_from_one)
    if highest > highest_possible:  # A longer training has left its files here.
        return Numbering(log.shift_from_one) if 1 in numbers else Numbering(is_sure=False)
    return None


def _by_likelihood(numbers: Collection[int], log: _LogEpochs, run: Record) -> Numbering:
    """A trainer's latest file is usually of its last or best epoch, or it saves at an interval."""
    highest = max(numbers)
    # Saves at every fifth epoch are named 5, 10 if counted from 1, and 4, 9 if counted from 0.
    if highest in (log.validated, log.begun, log.best) or (
        log.first == 1 and _are_multiples(numbers)
    ):
        return Numbering()
    other_shift = log.shift_from_zero or log.shift_from_one
    if highest - other_shift == log.validated:
        # An unfinished run may not have saved its last epoch yet, so its names are not shifted.
        # After a NaN they are. Otherwise, in a log that counts from 1, the file of the first broken
        # epoch could be offered as sound.
        losses = run.series.get(names.LOSS)
        is_broken = losses is not None and not math.isfinite(losses.last)
        return Numbering(
            other_shift if run.outcome == "finished" or is_broken else 0, is_sure=False
        )
    if highest - other_shift == log.best:
        return Numbering(other_shift, is_sure=False)
    if _are_multiples(number + 1 for number in numbers):
        return Numbering(log.shift_from_zero, is_sure=log.first == 0)
    return Numbering(is_sure=False)


def _are_multiples(numbers: Iterable[int]) -> bool:
    """Whether there are several numbers, and all are multiples of one interval above 1."""
    listed = list(numbers)
    return len(listed) > 1 and math.gcd(*listed) > 1


def _log_epochs(run: Record) -> _LogEpochs | None:
    """Returns None unless the log counts whole epochs from 0 or from 1.

    An event file's steps are often epochs, so steps stand in for a missing series of epochs.
    """
    epochs = run.series.get(names.EPOCH) if run.axis != "epoch" else None
    if run.first is None or (epochs and has_fractions(epochs)):
        return None
    first = epochs.values[0] if epochs else run.first.step
    if first not in (0, 1):
        return None
    begun = _epoch_at(run.last_step or 0, epochs)
    scores = run.series.first_of(*score_names(run.series))
    if scores is None:
        return _LogEpochs(int(first), begun, begun, None)
    index = best_index_by_name(scores)
    best = None if index is None else _epoch_at(scores.steps[index], epochs)
    return _LogEpochs(int(first), _epoch_at(scores.steps[-1], epochs), begun, best)


def _epoch_at(step: float, epochs: Series | None) -> float:
    if epochs is None:
        return float(step)
    return float(epochs.values[max(0, int(epochs.steps.searchsorted(step, "right")) - 1)])

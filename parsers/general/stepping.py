"""Turns the counters on the main line into steps and totals, by the plan's step scheme."""

from __future__ import annotations

import copy
import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from trainwatch.parsers.batch import Rows
from trainwatch.parsers.columns import Flags, Floats, carried_forward, finite_only, missing
from trainwatch.parsers.general.family import (
    COUNT,
    COUNT_TOTAL,
    EPOCH,
    EPOCH_TOTAL,
    INNER_COUNT,
    INNER_TOTAL,
    STATED_LENGTH,
    STATED_TOTAL,
)
from trainwatch.parsers.general.planning.step_scheme import StepScheme, StepSource

#: Epochs may differ in length, so the lower bound of an epoch's length may exceed the upper bound
#: by this factor.
_EPOCH_LENGTH_SLACK = 1.1
#: This keeps a rounding error from raising a whole number to the next.
_ROUNDING_MARGIN = 1e-9


class Steps(NamedTuple):
    steps: Floats
    totals: Floats
    #: Totals that rest on a guess about the epochs. They are used where there is no sure total.
    estimates: Floats


class Stepper:
    """Computes the steps of the main line's rows, which it must be given in file order."""

    def __init__(self, scheme: StepScheme) -> None:
        self._scheme = scheme
        self._count = self._epoch = self._first_total = self._last_step = math.nan
        self._records = self._wraps = 0.0
        self._starts = _EpochStarts(scheme)
        self._lengths = _EpochLengthBounds()

    def copy(self) -> Stepper:
        clone = copy.copy(self)
        clone._starts, clone._lengths = self._starts.copy(), copy.copy(self._lengths)
        return clone

    def normalise(self, rows: Rows) -> Rows:
        """Return the rows with the epoch and the count in the right columns."""
        if self._scheme.has_epoch_first:
            swapped = {EPOCH: rows.get(COUNT), COUNT: rows.get(COUNT_TOTAL)}
            return rows.adding({**swapped, COUNT_TOTAL: missing(len(rows))})
        if math.isfinite(self._scheme.opening_epoch):
            epochs = rows.get(EPOCH)
            return rows.adding(
                {EPOCH: np.where(np.isnan(epochs), self._scheme.opening_epoch, epochs)}
            )
        return rows

    def training_rows(self, rows: Rows) -> Flags:
        """Flag the rows that are training.

        A pass over test data may print the same line. It is known by a total that is smaller than
        the one with which the epoch began.
        """
        scheme, totals = self._scheme, rows.get(COUNT_TOTAL)
        is_per_epoch = scheme.source != StepSource.STATED or not scheme.total_is_final
        says_train = all(family.split == "train" for family in scheme.families)
        names_its_epoch = all(f.has_epoch or not f.counts_steps for f in scheme.families)
        is_per_epoch &= names_its_epoch or scheme.source != StepSource.STATED
        if not is_per_epoch or says_train or scheme.source == StepSource.EPOCH:
            return np.ones(len(rows), bool)
        opens = np.abs(np.diff(rows.get(EPOCH), prepend=self._epoch)) > 0
        opens[0] |= np.isnan(self._first_total)
        usual = carried_forward(totals, opens, self._first_total)
        self._first_total = float(usual[-1])
        return ~(totals < usual)

    def steps_of(self, rows: Rows) -> Steps:
        with np.errstate(all="ignore"):
            match self._scheme.source:
                case StepSource.STATED:
                    found = self._as_printed(rows)
                case StepSource.EPOCH:
                    found = self._by_epoch(rows)
                case StepSource.ORDINAL:
                    steps = self._records + np.arange(1.0, len(rows) + 1)
                    self._records += len(rows)
                    found = Steps(steps, missing(len(rows)), self._estimate_totals(rows, steps))
                case _:
                    found = self._across_epochs(rows)
        self._count, self._epoch = float(rows.get(COUNT)[-1]), float(rows.get(EPOCH)[-1])
        return Steps(*map(finite_only, found))

    def _as_printed(self, rows: Rows) -> Steps:
        scheme, steps, totals = self._scheme, rows.get(COUNT), rows.get(COUNT_TOTAL)
        epoch_totals = rows.get(EPOCH_TOTAL)
        if scheme.total_is_final:
            # A counter that goes on across epochs may be shown beside one epoch's length.
            is_epoch_length = (steps > totals) & (rows.get(EPOCH) > 0) & (epoch_totals > 0)
            totals = np.where(is_epoch_length, epoch_totals * totals, totals)
            return Steps(steps, totals, self._estimate_totals(rows, steps))
        # Either the log is in its first epoch, or its counter spans the whole run.
        counts_epochs = (totals == epoch_totals) & np.isnan(rows.get(EPOCH))
        is_confirmed = (totals == rows.get(STATED_TOTAL)) | counts_epochs
        has_no_epochs = np.isnan(rows.get(EPOCH)) | all(f.epoch_trails for f in scheme.families)
        whole_run = np.where(
            has_no_epochs & np.isnan(epoch_totals), totals, self._estimate_totals(rows, steps)
        )
        return Steps(steps, np.where(is_confirmed, totals, epoch_totals * totals), whole_run)

    def _by_epoch(self, rows: Rows) -> Steps:
        epochs, totals = rows.get(EPOCH), rows.get(EPOCH_TOTAL)
        if not self._scheme.from_zero:
            return Steps(epochs, totals, missing(len(rows)))
        # Counted from 0, the last of ten epochs may be `9/10` or `9/9`.
        return Steps(epochs, missing(len(rows)), totals + (epochs == totals))

    def _across_epochs(self, rows: Rows) -> Steps:
        """Add the lengths of the earlier epochs to a counter that restarts with each epoch."""
        scheme, counts, printed = self._scheme, rows.get(COUNT), np.floor(rows.get(EPOCH))
        totals = rows.get(COUNT_TOTAL)
        lengths = np.where(totals > 0, totals + scheme.extra_length, np.nan)
        epochs = (
            printed if scheme.source == StepSource.BY_EPOCH_AND_COUNT else self._count_wraps(rows)
        )
        starts, last_lengths = self._starts.advance(epochs, counts, lengths)
        epoch_totals = rows.get(EPOCH_TOTAL)
        left = np.maximum(epoch_totals - (epochs - scheme.first_epoch), printed == epoch_totals)
        is_sure = np.isfinite(lengths) & (scheme.first_epoch == 1 or epochs is not printed)
        whole = starts + left * np.where(np.isnan(lengths), last_lengths, lengths)
        return Steps(starts + counts, np.where(is_sure, whole, np.nan), whole)

    def _count_wraps(self, rows: Rows) -> Floats:
        """Return how often the counter has fallen since the training last started over."""
        falls = np.diff(rows.get(COUNT), prepend=self._count) < 0
        wraps = self._wraps + np.cumsum(falls, dtype=np.float64)
        started_over = np.diff(rows.get(EPOCH), prepend=self._epoch) < 0
        epochs: Floats = wraps - carried_forward(wraps, started_over, 0)
        self._wraps = float(epochs[-1])
        return epochs

    def _estimate_totals(self, rows: Rows, steps: Floats) -> Floats:
        """Estimate the total as the number of epochs times an epoch's inferred length."""
        totals = missing(len(rows))
        if np.isnan(rows.get(EPOCH)).all():
            return totals
        goes_back = np.diff(steps, prepend=self._last_step) < 0
        self._last_step = float(steps[-1])
        for first, stop in pairwise(sorted({0, *np.flatnonzero(goes_back).tolist(), len(rows)})):
            # A new launch may have epochs of another length.
            self._lengths = self._lengths.without_bounds() if goes_back[first] else self._lengths
            part = rows.take(slice(first, stop))
            totals[first:stop] = self._lengths.totals(
                steps[first:stop] + self._scheme.from_zero, part
            )
        return totals


class _EpochStarts:
    """Tracks where each epoch starts, which is after the sum of the earlier epochs' lengths."""

    def __init__(self, scheme: StepScheme) -> None:
        self._scheme = scheme
        self._starts: dict[float, float] = {}
        self._epoch = self._stated_length = self._last_length = math.nan
        self._start = self._highest = 0.0

    def copy(self) -> _EpochStarts:
        clone = copy.copy(self)
        clone._starts = dict(self._starts)
        return clone

    def advance(self, epochs: Floats, counts: Floats, lengths: Floats) -> tuple[Floats, Floats]:
        """Return, for each row, the start of its epoch and the length of the last whole epoch."""
        starts, last_lengths = np.empty(len(epochs)), np.empty(len(epochs))
        changes = np.flatnonzero(np.diff(np.nan_to_num(epochs, nan=-1))) + 1
        for first, stop in pairwise([0, *changes.tolist(), len(epochs)]):
            epoch = float(epochs[first])
            if epoch != self._epoch and not math.isnan(epoch):
                self._begin(epoch, float(lengths[first]))
            self._highest = float(np.fmax.reduce(counts[first:stop], initial=self._highest))
            self._stated_length = float(lengths[stop - 1])
            starts[first:stop] = math.nan if math.isnan(epoch) else self._start
            last_lengths[first:stop] = self._last_length
        return starts, last_lengths

    def _begin(self, epoch: float, stated_length: float) -> None:
        """Enter an epoch: a later one, one that is run again, or one that was never seen."""
        scheme = self._scheme
        if epoch > self._epoch:
            seen_length = self._highest + scheme.from_zero
            self._last_length = self._stated_length if self._stated_length > 0 else seen_length
            self._start += self._last_length * (epoch - self._epoch)
        elif epoch in self._starts:
            self._start = self._starts[epoch]
        else:
            known = (stated_length, self._last_length, scheme.epoch_length)
            self._start = (epoch - scheme.first_epoch) * next((n for n in known if n > 0), 0)
        self._starts[epoch] = self._start
        self._epoch, self._highest = epoch, 0


class _EpochLengthBounds:
    """Infers the number of steps in an epoch from where the epochs fall among the steps.

    With `n` steps in an epoch, step `s` of the `e`-th epoch shows that `s / e <= n < s / (e - 1)`.
    """

    def __init__(self, lowest_epoch: float = 1) -> None:
        self._lowest_epoch, self._at_most, self._at_least = lowest_epoch, math.inf, 0.0

    def without_bounds(self) -> _EpochLengthBounds:
        return _EpochLengthBounds(self._lowest_epoch)

    def totals(self, steps: Floats, rows: Rows) -> Floats:
        epochs, epoch_totals = np.floor(rows.get(EPOCH)), rows.get(EPOCH_TOTAL)
        lowest = np.fmin.accumulate(np.append(self._lowest_epoch, epochs))[1:]
        ordinals = epochs - lowest + 1
        at_least = np.fmax.accumulate(np.append(self._at_least, steps / ordinals))[1:]
        at_most = np.fmin.accumulate(np.append(self._at_most, steps / (ordinals - 1)))[1:]
        self._lowest_epoch, self._at_least, self._at_most = lowest[-1], at_least[-1], at_most[-1]
        count = np.where(epochs <= epoch_totals, np.maximum(epoch_totals, ordinals), np.nan)
        # Another counter on the line may give the length, unless several batches make a step.
        batches = rows.get(INNER_TOTAL)
        counts_along = (ordinals > 1) | (np.abs(rows.get(INNER_COUNT) - steps) <= 1)
        counts_along |= np.isnan(batches)
        batches = np.where(np.isnan(batches), rows.get(STATED_LENGTH), batches)
        is_stated = counts_along & (at_least <= batches) & (batches <= at_most)
        is_bounded = (ordinals > 1) & (at_least <= _EPOCH_LENGTH_SLACK * at_most)
        inferred = np.where(is_bounded, np.ceil(at_least - _ROUNDING_MARGIN), np.nan)
        totals: Floats = np.where(is_stated, batches, inferred) * count
        return totals

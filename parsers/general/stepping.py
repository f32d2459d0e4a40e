"""Turns the counters on the main line into steps, as the plan's clock says."""

from __future__ import annotations

import copy

import numpy as np

from trainwatch.parsers.batch import Rows
from trainwatch.parsers.columns import Flags, Floats, finite_only, missing
from trainwatch.parsers.general.meaning import COUNT, COUNT_TOTAL, EPOCH, EPOCH_TOTAL
from trainwatch.parsers.general.plan import Clock, Stepping


def carried_forward(values: Floats, known: Flags, before: float) -> Floats:
    """For each row, the value at the latest row so far where `known` holds."""
    latest = np.maximum.accumulate(np.where(known, np.arange(len(values)), -1))
    return np.where(latest >= 0, values[latest], before)


class Stepper:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._count = self._epoch = self._epoch_total = np.nan
        self._base = 0.0

    def copy(self) -> Stepper:
        return copy.copy(self)

    def own_rows(self, rows: Rows) -> Flags:
        """False for a pass over other data, which has the same line but a length of its own."""
        totals, epochs = rows.get(COUNT_TOTAL), rows.get(EPOCH)
        per_epoch = self._clock.stepping != Stepping.STATED or not self._clock.total_is_final
        if (
            not per_epoch
            or all(family.split == "train" for family in self._clock.families)
            or COUNT_TOTAL not in rows.columns
            or self._clock.stepping == Stepping.EPOCH
        ):
            return np.ones(len(rows), bool)
        opens = np.abs(np.diff(epochs, prepend=self._epoch)) > 0
        opens[0] |= np.isnan(self._epoch_total)
        usual = carried_forward(totals, opens, self._epoch_total)
        self._epoch_total = float(usual[-1])
        return ~(totals < usual)

    def steps_and_totals(self, rows: Rows) -> tuple[Floats, Floats]:
        clock = self._clock
        counts, epochs, epoch_totals = rows.get(COUNT), rows.get(EPOCH), rows.get(EPOCH_TOTAL)
        totals = rows.get(COUNT_TOTAL)
        with np.errstate(all="ignore"):
            lengths = np.where(
                totals > 0, totals + clock.extra_length, clock.epoch_length or np.nan
            )
            match clock.stepping:
                case Stepping.STATED:
                    steps, totals = (
                        counts,
                        totals if clock.total_is_final else epoch_totals * lengths,
                    )
                case Stepping.BY_EPOCH_AND_COUNT:
                    steps = (np.floor(epochs) - clock.first_epoch) * np.nan_to_num(lengths) + counts
                    totals = epoch_totals * lengths
                case Stepping.WRAPPING:
                    steps, totals = self._wrapped(counts, epochs, lengths), epoch_totals * lengths
                case Stepping.EPOCH:
                    steps, totals = epochs, epoch_totals
                case Stepping.ORDINAL:
                    steps, totals = self._base + np.arange(1.0, len(rows) + 1), missing(len(rows))
                    self._base += len(rows)
        self._count, self._epoch = float(counts[-1]), float(epochs[-1])
        return finite_only(steps), finite_only(totals)

    def _wrapped(self, counts: Floats, epochs: Floats, lengths: Floats) -> Floats:
        wraps = np.diff(counts, prepend=self._count) < 0
        bases = self._base + np.cumsum(np.where(wraps, np.nan_to_num(lengths), 0))
        started_over = np.diff(epochs, prepend=self._epoch) < 0
        bases -= carried_forward(bases, started_over, 0)
        self._base = float(bases[-1])
        steps: Floats = bases + counts
        return steps

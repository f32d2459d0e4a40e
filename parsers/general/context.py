"""Completes rows from the lines above them: a table's header, a heading, the epoch and totals."""

from __future__ import annotations

import copy

import numpy as np

from trainwatch.parsers.batch import TIME, Batch, Rows
from trainwatch.parsers.carried import CarriedValue
from trainwatch.parsers.columns import Floats, Ints, finite_only, first_present, only_where
from trainwatch.parsers.general.dialect import Dialect
from trainwatch.parsers.general.family import (
    EPOCH,
    EPOCH_TOTAL,
    STATED_LENGTH,
    STATED_TOTAL,
    Family,
    Heading,
)
from trainwatch.parsers.general.headings import Headings
from trainwatch.parsers.general.implied_splits import ScoreEvidence
from trainwatch.parsers.general.statements import EpochLength, Epochs
from trainwatch.parsers.general.tables import Tables
from trainwatch.parsers.notes import Total

#: The range of plausible timestamps, in seconds since 1970. A smaller number is not a date, and a
#: larger one is in milliseconds.
_EARLIEST_SECONDS, _LATEST_SECONDS = 1e8, 1e11


class Context:
    """Carries what earlier lines have said from one batch to the next."""

    def __init__(self, dialect: Dialect) -> None:
        self._correct_rows = copy.copy(dialect.correct_rows)
        self._tables = Tables(dialect)
        self._headings = Headings()
        self._carried = {
            name: CarriedValue() for name in (EPOCH, EPOCH_TOTAL, STATED_TOTAL, STATED_LENGTH)
        }

    def copy(self) -> Context:
        clone = copy.copy(self)
        clone._tables, clone._headings = self._tables.copy(), self._headings.copy()
        clone._correct_rows = copy.copy(self._correct_rows)
        clone._carried = {name: copy.copy(value) for name, value in self._carried.items()}
        return clone

    def complete(self, batch: Batch, scores: ScoreEvidence) -> list[Rows]:
        """Take the general reader's rows out of the batch, and return them by family."""
        found, families = Batch(), Batch()
        for rows in self._tables.named_rows(batch):
            found.add(rows)
        headings = [batch.rows.pop(kind) for kind in list(batch.rows) if isinstance(kind, Heading)]
        for kind in [kind for kind in batch.rows if isinstance(kind, Family)]:
            found.add(self._correct_rows(_with_time_in_seconds(batch.rows.pop(kind))))
        for rows in self._headings.with_splits(list(found.rows.values()), headings, scores):
            families.add(rows)
        return self._with_epochs_and_totals(list(families.rows.values()), batch)

    def _with_epochs_and_totals(self, families: list[Rows], batch: Batch) -> list[Rows]:
        """Give each row the latest epoch and totals that the log has stated."""

        def changes(name: str) -> list[tuple[Ints, Floats]]:
            printed = ((r, np.isfinite(r.columns[name])) for r in families if name in r.columns)
            return [(rows.offsets[known], rows.columns[name][known]) for rows, known in printed]

        epoch_at = self._carried[EPOCH].update_from_rows(changes(EPOCH))
        stated = [(np.array([at]), np.array([note.count])) for at, note in batch.notes_of(Epochs)]
        epochs_at = self._carried[EPOCH_TOTAL].update_from_rows(changes(EPOCH_TOTAL) + stated)
        total_at = self._carried[STATED_TOTAL].update_from_pairs(
            (at, n.steps) for at, n in batch.notes_of(Total) if not n.is_estimate
        )
        lengths = ((at, note.steps) for at, note in batch.notes_of(EpochLength))
        length_at = self._carried[STATED_LENGTH].update_from_pairs(lengths)
        # The `+ 1` makes a row's own epoch count for it.
        return [
            rows.adding(
                {
                    EPOCH: first_present(rows.get(EPOCH), finite_only(epoch_at(rows.offsets + 1))),
                    EPOCH_TOTAL: epochs_at(rows.offsets + 1),
                    STATED_TOTAL: total_at(rows.offsets),
                    STATED_LENGTH: length_at(rows.offsets),
                }
            )
            for rows in families
        ]


def _with_time_in_seconds(rows: Rows) -> Rows:
    times = rows.columns.get(TIME)
    if times is None or ((times >= _EARLIEST_SECONDS) & (times < _LATEST_SECONDS)).all():
        return rows
    seconds = np.where(times >= _LATEST_SECONDS, times / 1000, times)
    is_a_date = (seconds >= _EARLIEST_SECONDS) & (seconds < _LATEST_SECONDS)
    return rows.adding({TIME: only_where(is_a_date, seconds)})

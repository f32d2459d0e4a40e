"""Builds series from the tables of one file, as views that share their memory where possible."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from trainwatch.core.runs.place import Place
from trainwatch.core.runs.series import Series, concatenated, last_of_each_step
from trainwatch.core.runs.series_set import SeriesSet
from trainwatch.core.runs.store import Store
from trainwatch.core.runs.table import LINE, POSITION, Table
from trainwatch.parsers import names
from trainwatch.parsers.batch import DERIVED, STEP, TIME, WRITER
from trainwatch.parsers.columns import Ints, present


class StoredSeries:
    """The series are valid only while nothing is added to `store`, so pass a copy to keep them."""

    def __init__(self, store: Store, file: str) -> None:
        self._store = store
        self._file = file
        order = store.first_seen
        self._names = [name.removesuffix(DERIVED) for name in sorted(order, key=order.__getitem__)]

    def series(self) -> SeriesSet:
        return SeriesSet(self._names, partial(self._build, self._store.tables), self._superseded)

    def clock(self) -> Series | None:
        """Returns the time of each step, with NaN where it is not known."""
        table = self._store.clock()
        if table is None:
            return None
        steps = table.column(STEP)
        times = table.column(TIME) if TIME in table else np.broadcast_to(math.nan, len(steps))
        place = partial(self._place, table, None)
        return Series("time", steps, times, place=place, history=table.history)

    def by_rank(self) -> dict[int, SeriesSet]:
        """Returns each rank's own series, or nothing unless several ranks print their values."""
        own: dict[int, list[tuple[Table, Ints]]] = {}
        for table in self._store.by_rank.values():
            writers = table.column(WRITER)
            order = np.argsort(writers, kind="stable")[: np.count_nonzero(np.isfinite(writers))]
            for rows in np.split(order, np.flatnonzero(np.diff(writers[order])) + 1):
                if len(rows):
                    own.setdefault(int(writers[rows[0]]), []).append((table, rows))
        return {
            rank: SeriesSet(self._names, partial(self._build_for_rank, own[rank]))
            for rank in sorted(own)
        }

    def _build(self, tables: Sequence[Table], name: str) -> Series | None:
        """Prefers a printed series to a derived one, and then goes by each kind's precedence."""
        for column in (name, name + DERIVED):
            holders = [table for table in tables if column in table]
            for precedence in sorted({table.kind.precedence for table in holders}):
                equals = [table for table in holders if table.kind.precedence == precedence]
                if parts := [view for t in equals if (view := self._view(name, t, column))]:
                    return parts[0] if len(parts) == 1 else _interleaved(parts, equals, column)
        return None

    def _build_for_rank(self, own: Sequence[tuple[Table, Ints]], name: str) -> Series | None:
        series = self._build([table.only(rows) for table, rows in own if name in table], name)
        if series is None:
            return None
        order = np.argsort(series.steps, kind="stable")
        return series.take(last_of_each_step(series.steps, order))

    def _superseded(self, name: str) -> list[Series]:
        tables = (*self._store.tables, *self._store.abandoned)
        column = name if any(name in table for table in tables) else name + DERIVED
        parts = (self._view(name, t, column) for t in self._store.abandoned if column in t)
        return [part for part in parts if part]

    def _view(self, name: str, table: Table, column: str) -> Series:
        values = table.column(column)
        rows = np.flatnonzero(present(values)) if table.has_gaps(column) else None
        which = slice(None) if rows is None else rows
        hidden_nans = None
        if column == names.LOSS and table.kind.zero_hides_nan and not values.all():
            hidden_nans = values == 0
            if names.GRAD_NORM in table:
                # A loss can round to 0 in a healthy run, but then the gradient is finite.
                hidden_nans &= ~np.isfinite(table.column(names.GRAD_NORM))
            hidden_nans = hidden_nans[which]
        steps, place = table.column(STEP)[which], partial(self._place, table, rows)
        derived = column.endswith(DERIVED)
        return Series(name, steps, values[which], derived, hidden_nans, place, table.history)

    def _place(self, table: Table, rows: Ints | None, index: int) -> Place:
        row = index if rows is None else rows[index]
        writer = table.column(WRITER)[row] if WRITER in table else math.nan
        rank = int(writer) if math.isfinite(writer) else None
        return Place(
            self._file, int(table.column(POSITION)[row]), int(table.column(LINE)[row]), rank
        )


def _interleaved(parts: list[Series], tables: Sequence[Table], column: str) -> Series:
    """Makes one series from several kinds of line. At a shared step, the later line wins."""
    whole = concatenated(parts)
    positions = np.concatenate([t.column(POSITION)[present(t.column(column))] for t in tables])
    return whole.take(last_of_each_step(whole.steps, np.lexsort((positions, whole.steps))))

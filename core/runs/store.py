"""All the points of a run, live and superseded."""

from __future__ import annotations

import copy
from collections.abc import Callable

import numpy as np

from trainwatch.core.runs.series import SeriesSet
from trainwatch.core.runs.table import LINE, POSITION, Table
from trainwatch.parsers.batch import MAX_SERIES, RANK, STEP, TIME, Kind, Rows, is_series
from trainwatch.parsers.columns import Floats, present

#: A series that is seldom printed gets a table of its own, which has no gaps to pay for. So do
#: those of a kind beyond this many, as it is unlikely to print all of them on every line.
_SHARED_COLUMNS = 96


class Store:
    def __init__(self) -> None:
        self.abandoned: tuple[Table, ...] = ()
        self.skipped_values = 0
        #: The position that the log is known to reach, read or not.
        self.log_end = 0
        self._tables: dict[tuple[Kind, str], Table] = {}
        #: Where each series was first seen. The fraction keeps a line's own order.
        self._first_seen: dict[str, float] = {}

    @property
    def tables(self) -> list[Table]:
        return list(self._tables.values())

    @property
    def series_count(self) -> int:
        return len(self._first_seen)

    @property
    def row_count(self) -> int:
        return sum(table.length for table in self._tables.values())

    def series(self) -> SeriesSet:
        return SeriesSet(self.tables, self.abandoned, self._first_seen)

    def clock(self) -> Table | None:
        """The table that best tells when each step was reached."""
        filled = [table for table in self._tables.values() if table.length]
        return min(
            filled,
            key=lambda t: (not t.kind.counts, not t.stamped, t.kind.precedence, -t.length),
            default=None,
        )

    def copy(self) -> Store:
        twin = copy.copy(self)
        twin._tables = {key: table.copy() for key, table in self._tables.items()}
        twin._first_seen = dict(self._first_seen)
        return twin

    def mark(self) -> Callable[[], None]:
        """For a copy: gives a function that undoes what its original goes on to overwrite."""
        saved = [(table, table.open_rows()) for table in self._tables.values()]

        def restore() -> None:
            for table, rows in saved:
                table.restore(rows)

        return restore

    def add(self, rows: Rows, steps: Floats, base: int, arrival: float | None) -> None:
        positions = (rows.offsets + base).astype(np.float64)
        shared = {STEP: steps, POSITION: positions, LINE: rows.lines.astype(np.float64)}
        stamped = TIME in rows.columns and bool(present(rows.columns[TIME]).any())
        table = self._table(rows.kind, "")
        table.stamped |= stamped
        table.growth = max(1.0, self.log_end / (positions[-1] + 1))
        for name, own in table.pop_sparse().items():
            self._table(rows.kind, name).insert(own)
        if stamped:
            shared[TIME] = rows.columns[TIME]
        elif arrival is not None and not table.stamped:
            shared[TIME] = np.full(len(rows), arrival)
        columns, room = {}, _SHARED_COLUMNS - len(table.names)
        for number, (name, values) in enumerate(rows.columns.items()):
            if not is_series(name) or not self._admit(name, values, positions, number):
                continue
            if name in table or (room > 0 and (rows.kind, name) not in self._tables):
                room -= name not in table
                columns[name] = values
            elif (given := present(values)).any():
                own = {key: column[given] for key, column in {**shared, name: values}.items()}
                self._table(rows.kind, name).insert(own)
        if columns or rows.kind.counts:
            table.insert({**shared, **columns}, across_ranks=RANK in rows.columns)

    def supersede(self, from_step: float, before_position: int) -> None:
        cuts = (table.cut(from_step, before_position) for table in self._tables.values())
        self.abandoned += tuple(table for table in cuts if table)

    def _table(self, kind: Kind, series: str) -> Table:
        if (kind, series) not in self._tables:
            self._tables[kind, series] = Table(kind)
        return self._tables[kind, series]

    def _admit(self, name: str, values: Floats, positions: Floats, number: int) -> bool:
        known = self._first_seen.get(name)
        if known is not None and known < positions[0]:
            return True
        given = present(values)
        if not given.any():
            return False
        if known is None and len(self._first_seen) >= MAX_SERIES:
            self.skipped_values += int(given.sum())
            return False
        seen = float(positions[given.argmax()]) + number / (number + 1)
        self._first_seen[name] = seen if known is None else min(seen, known)
        return True

"""Holds all the points that one file gives of a run, including the superseded ones.

Each kind of line has a main table, in which its series share the columns for step, time and
position. A series that few of those lines have gets a table of its own, so that its gaps take no
memory.
"""

from __future__ import annotations

import copy
import math

import numpy as np

from trainwatch.core.runs.table import LINE, POSITION, Table, is_sparse
from trainwatch.parsers.batch import MAX_SERIES, RANK, STEP, TIME, WRITER, Kind, Rows, is_series
from trainwatch.parsers.columns import Flags, Floats, present
from trainwatch.parsers.names import LOSS

#: A main table takes more columns than this only for series that at least half of its rows have.
_SHARED_COLUMNS = 96
#: This many loss records for each step suggest that the step was misread. It is more than the eight
#: ranks of a node, which may all print without a label.
_MANY_RECORDS_A_STEP = 10


class Store:
    def __init__(self) -> None:
        #: The rows that restarts have superseded.
        self.abandoned: list[Table] = []
        self.skipped_values = 0
        #: The position of the log's end, which may not have been read yet.
        self.log_end = 0
        #: By the kind of line and the name of the series, which is empty for the main table.
        self._tables: dict[tuple[Kind, str], Table] = {}
        #: The position at which each series was first seen. A fraction orders those of one line.
        self.first_seen: dict[str, float] = {}
        #: For each kind of line that several ranks print, a table with the rows of all of them.
        self.by_rank: dict[Kind, Table] = {}

    @property
    def tables(self) -> list[Table]:
        return list(self._tables.values())

    @property
    def series_count(self) -> int:
        return len(self.first_seen)

    @property
    def row_count(self) -> int:
        return sum(table.length for table in self._tables.values())

    def clock(self) -> Table | None:
        """Returns the table that best tells when each step was reached."""
        filled = [table for table in self._tables.values() if table.length]
        return min(
            filled,
            key=lambda t: (not t.kind.counts, not t.stamped, t.kind.precedence, -t.length),
            default=None,
        )

    def crowding(self) -> tuple[int, int] | None:
        """Returns the numbers of records and of steps, if the loss came many times for each step.

        A progress bar does that anyway, and so do ranks, so they do not count.
        """
        for table in self._tables.values():
            is_explained = table.kind.redrawn or WRITER in table
            if (
                LOSS in table
                and not is_explained
                and table.received >= _MANY_RECORDS_A_STEP * table.length > 0
            ):
                return table.received, table.length
        return None

    def copy(self) -> Store:
        copied = copy.copy(self)
        copied._tables = {key: table.copy() for key, table in self._tables.items()}
        copied.by_rank = {kind: table.copy() for kind, table in self.by_rank.items()}
        copied.first_seen, copied.abandoned = dict(self.first_seen), list(self.abandoned)
        return copied

    def add(self, rows: Rows, steps: Floats, base: int, arrival: float | None) -> None:
        """`base` is the position from which the rows' offsets count."""
        table = self._table(rows.kind, "")
        shared = _shared_columns(rows, steps, base)
        if TIME in shared:
            table.stamped = True
        elif arrival is not None and not table.stamped:
            shared[TIME] = np.full(len(rows), arrival)
        table.growth = max(1.0, self.log_end / (shared[POSITION][-1] + 1))
        for name, own in table.pop_sparse().items():
            self._table(rows.kind, name).insert(own)
        columns = self._add_sparse_series(table, rows, shared)
        if columns and WRITER in shared:
            self._keep_by_rank(table, {**shared, **columns})
        if columns or rows.kind.counts:
            table.insert({**shared, **columns}, across_ranks=RANK in rows.columns)

    def supersede(self, from_step: float, before_position: int, lead_in: float = math.inf) -> None:
        """Sets aside the points from a step on that were read before a position.

        `lead_in` is the position of the old launch's last step. A validation at `from_step` that
        was read after that position belongs to the new launch, and stays.
        """
        for table in self._tables.values():
            if abandoned := table.remove_read_before(before_position, from_step, lead_in):
                self.abandoned.append(abandoned)
        for kind, table in self.by_rank.items():
            if (gone := table.read_before(before_position, from_step)).any():
                self.by_rank[kind] = table.only(~gone)

    def forget_before(self, position: int) -> None:
        self.supersede(-math.inf, position)
        self.abandoned = []

    def _add_sparse_series(
        self, table: Table, rows: Rows, shared: dict[str, Floats]
    ) -> dict[str, Floats]:
        """Adds series to tables of their own, and returns those that belong in the main `table`."""
        columns, room = {}, _SHARED_COLUMNS - len(table.names)

        def may_share(given: Flags) -> bool:
            is_dense = 2 * int(np.count_nonzero(given)) >= table.length + len(given)
            return is_dense or (room > 0 and not is_sparse(given))

        for number, (name, values) in enumerate(rows.columns.items()):
            if not (
                is_series(name) and self._register_series(name, values, shared[POSITION], number)
            ):
                continue
            has_own_table = (rows.kind, name) in self._tables
            if name in table or (not has_own_table and may_share(present(values))):
                room -= name not in table
                columns[name] = values
            elif (given := present(values)).any():
                own = {key: column[given] for key, column in {**shared, name: values}.items()}
                self._table(rows.kind, name).insert(own)
        return columns

    def _keep_by_rank(self, table: Table, rows: dict[str, Floats]) -> None:
        """Keeps every rank's rows. Until a second rank writes, the main table has them all."""
        if table.kind not in self.by_rank:
            earlier = table.column(WRITER)[-1:] if WRITER in table else ()
            writers = np.concatenate((earlier, rows[WRITER]))
            if not np.fmax.reduce(writers) > np.fmin.reduce(writers):
                return
            self.by_rank[table.kind] = table.only(np.ones(table.length, bool))
        self.by_rank[table.kind].growth = table.growth
        self.by_rank[table.kind].append(rows)

    def _table(self, kind: Kind, series: str) -> Table:
        if (kind, series) not in self._tables:
            self._tables[kind, series] = Table(kind)
        return self._tables[kind, series]

    def _register_series(self, name: str, values: Floats, positions: Floats, number: int) -> bool:
        """Notes where a series was first seen. Returns False if it is empty or over the limit."""
        known = self.first_seen.get(name)
        if known is not None and known < positions[0]:
            return True
        given = present(values)
        if not given.any():
            return False
        if known is None and len(self.first_seen) >= MAX_SERIES:
            self.skipped_values += int(given.sum())
            return False
        seen = float(positions[given.argmax()]) + number / (number + 1)
        self.first_seen[name] = seen if known is None else min(seen, known)
        return True


def _shared_columns(rows: Rows, steps: Floats, base: int) -> dict[str, Floats]:
    """Returns the columns that all series of these rows have in common."""
    positions = (rows.offsets + base).astype(np.float64)
    shared = {STEP: steps, POSITION: positions, LINE: rows.lines.astype(np.float64)}
    if WRITER in rows.columns:
        shared[WRITER] = rows.columns[WRITER]
    if TIME in rows.columns and present(rows.columns[TIME]).any():
        shared[TIME] = rows.columns[TIME]
    return shared

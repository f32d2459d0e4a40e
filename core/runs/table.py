"""The points of one kind of record, in columns that share their step, time and position.

A copy of a table shares its memory, and never changes. Rows are appended beyond what any copy
sees, and a column is copied before a row that some copy sees is given another value.
"""

from __future__ import annotations

import copy
import mmap
from collections.abc import Mapping

import numpy as np

from trainwatch.core.runs.history import OPEN_ROWS, History
from trainwatch.parsers.batch import STEP, WRITER, Kind, is_series
from trainwatch.parsers.columns import MISSING, Flags, Floats, Ints, missing, present

POSITION = "position"
LINE = "line"

#: A series is sparse if less than this share of the rows have it.
_SPARSE_SHARE = 0.05
#: A column of this many rows gets its own memory map, which goes back to the system when the column
#: is outgrown. malloc would keep that memory.
_MAPPED_ROWS = 1 << 12
#: Room is reserved for at most this many times the rows so far. Login nodes limit even unused
#: address space, and the start of a log may say little about the rest.
_MAX_GROWTH = 100
#: A table has room for at least this many rows, and for this many times the rows it expects.
_MIN_ROWS, _HEADROOM = 16, 1.5


def is_sparse(given: Flags) -> bool:
    return bool(np.count_nonzero(given) < _SPARSE_SHARE * len(given))


def _capacity_for(rows: int, growth: float) -> int:
    """Spare room costs no memory until it is used, whereas moving to a larger array is a copy."""
    expected = rows * min(growth, _MAX_GROWTH) if rows >= _MAPPED_ROWS else rows
    return max(_MIN_ROWS, int(_HEADROOM * expected))


class _Column:
    def __init__(self, capacity: int, values: Floats | None = None) -> None:
        self.array: Floats = (
            np.empty(capacity)
            if capacity < _MAPPED_ROWS
            else np.frombuffer(mmap.mmap(-1, 8 * capacity, flags=mmap.MAP_PRIVATE), np.float64)
        )
        #: How many rows some copy of the table sees.
        self.shared = 0
        if values is not None:
            self.array[: len(values)] = values

    def would_change(self, start: int, values: Floats) -> bool:
        """Whether writing the values would alter a shared row. NaNs are compared by their bits."""
        count = min(len(values), self.shared - start)
        return count > 0 and self.array[start : start + count].tobytes() != values[:count].tobytes()


class Table:
    """Has one row for each step, in rising order, unless the rows were added by `append`."""

    def __init__(self, kind: Kind) -> None:
        self.kind = kind
        self.length = 0
        #: How many rows it was given, including those that a later row at their step replaced.
        self.received = 0
        self.stamped = False
        self.history = History()
        #: How many times longer it is likely to get, going by how much of the log is still unread.
        self.growth = 1.0
        self._capacity = self._length_at_review = 0
        self._columns: dict[str, _Column] = {}
        self._with_gaps: frozenset[str] = frozenset()

    def __contains__(self, name: str) -> bool:
        return name in self._columns

    @property
    def names(self) -> list[str]:
        return list(self._columns)

    def column(self, name: str) -> Floats:
        column = self._columns.get(name)
        view = missing(self.length) if column is None else column.array[: self.length]
        view.flags.writeable = False
        return view

    def has_gaps(self, name: str) -> bool:
        return name in self._with_gaps

    def copy(self) -> Table:
        copied = copy.copy(self)
        copied._columns = dict(self._columns)
        for column in self._columns.values():
            column.shared = max(column.shared, self.length)
        self.history.longest = max(self.history.longest, self.length)
        return copied

    def only(self, rows: Flags | Ints) -> Table:
        """Returns a table with a copy of some of the rows."""
        part = copy.copy(self)
        part.length = part._capacity = part.received = len(self.column(STEP)[rows])
        part._columns = {name: _Column(part.length, self.column(name)[rows]) for name in self.names}
        part.history = History()
        return part

    def append(self, rows: Mapping[str, Floats]) -> None:
        """Adds rows as they come, whatever their steps."""
        self._write(self.length, rows)

    def insert(self, rows: Mapping[str, Floats], *, across_ranks: bool = False) -> None:
        """Adds rows in file order. A later value at the same step replaces the earlier one.

        A non-finite value is not replaced by another rank's. With `across_ranks`, the larger of two
        memory values at one step stays.
        """
        steps = rows[STEP]
        self.received += len(steps)
        known_steps = self.column(STEP)
        start = int(np.searchsorted(known_steps, steps.min())) if self.length else 0
        if start < self.length or (steps[1:] <= steps[:-1]).any():
            rows = self._merge_with_rows_from(start, rows, across_ranks)
        self._write(start, rows)

    def pop_sparse(self) -> dict[str, dict[str, Floats]]:
        """Removes the series that few rows have, and returns the rows of each.

        It checks only when the table has doubled, so the cost for each row stays constant.
        """
        if self.length < max(_MIN_ROWS, 2 * self._length_at_review):
            return {}
        self._length_at_review = self.length
        shared = [name for name in self._columns if not is_series(name)]
        popped = {}
        for name in sorted(self._with_gaps.difference(shared)):
            given = present(self.column(name))
            if is_sparse(given):
                popped[name] = {key: self.column(key)[given] for key in (*shared, name)}
                del self._columns[name]
        self._with_gaps -= popped.keys()
        return popped

    def remove_read_before(self, position: float, from_step: float, lead_in: float) -> Table | None:
        """Removes and returns the rows from a step on that were read before a position.

        A row at exactly that step stays if it was read after `lead_in`. The table must be in order
        of step. Only the rows from that step on are touched, so a restart is cheap in a long run.
        """
        start = int(np.searchsorted(self.column(STEP), from_step))
        positions, steps = self.column(POSITION)[start:], self.column(STEP)[start:]
        is_gone = (positions < position) & ((positions <= lead_in) | (steps > from_step))
        if not is_gone.any():
            return None
        gone = self.only(start + np.flatnonzero(is_gone))
        kept = {name: self.column(name)[start:][~is_gone] for name in self._columns}
        self.received = self.received * (self.length - gone.length) // self.length
        self.history = History()
        if is_gone.all():
            self.length = start
        else:
            self._write(start, kept)
        return gone

    def read_before(self, position: float, from_step: float) -> Flags:
        """Marks the rows from a step on that were read before a position."""
        return (self.column(STEP) >= from_step) & (self.column(POSITION) < position)

    def _merge_with_rows_from(
        self, start: int, rows: Mapping[str, Floats], across_ranks: bool
    ) -> dict[str, Floats]:
        """Merges new rows with the table's own from index `start` on, into one for each step."""
        absent = missing(len(rows[STEP]))

        def joined(name: str) -> Floats:
            known = self.column(name)[start:] if name in self else missing(self.length - start)
            return np.concatenate((known, rows.get(name, absent)))

        steps, names = joined(STEP), list({**self._columns, **rows})
        order = np.argsort(steps, kind="stable")
        firsts = np.flatnonzero(np.concatenate(([True], np.diff(steps[order]) != 0)))
        lasts = order[np.append(firsts[1:], len(steps)) - 1]
        merged = {}
        for name in names:
            values = joined(name)
            largest = across_ranks and name.startswith("memory/")
            if not largest and present(values).all():
                merged[name] = values[lasts]
                continue
            values = values[order]
            latest = np.maximum.reduceat(
                np.where(present(values), np.arange(len(steps)), -1), firsts
            )
            chosen = np.fmax.reduceat(values, firsts) if largest else values[latest]
            merged[name] = np.where(latest >= 0, chosen, MISSING)
        if WRITER in merged:
            _keep_non_finite({name: joined(name) for name in names}, merged)
        return merged

    def _write(self, start: int, rows: Mapping[str, Floats]) -> None:
        """Writes rows from index `start` on, and ends the table after them."""
        count = len(rows[STEP])
        stop = start + count
        # If settled points change, the work that was cached for them no longer holds.
        if start < self.history.longest - OPEN_ROWS:
            self.history = History()
        if stop > self._capacity:
            self._grow(stop)
        gaps = set()
        for name in [name for name in rows if name not in self._columns]:
            self._columns[name] = _Column(self._capacity, missing(start))
            if start:
                gaps.add(name)
        for name, column in self._columns.items():
            values = rows[name] if name in rows else missing(count)
            if column.would_change(start, values):
                column = self._columns[name] = _Column(self._capacity, column.array[:start])
            column.array[start:stop] = values
            if name not in self._with_gaps and not present(values).all():
                gaps.add(name)
        self._with_gaps |= gaps
        self.length = stop

    def _grow(self, length: int) -> None:
        self._capacity = _capacity_for(length, self.growth)
        for name in self.names:
            self._columns[name] = _Column(self._capacity, self.column(name))


def _keep_non_finite(rows: Mapping[str, Floats], merged: dict[str, Floats]) -> None:
    """Puts back each non-finite value that another rank has replaced, with its rank and line."""
    writers = merged[WRITER].copy()
    # The first series, usually the loss, is restored last, so that the row leads to its line.
    for name in reversed([name for name in rows if is_series(name)]):
        broken: Ints = np.flatnonzero(~np.isfinite(rows[name]) & present(rows[name]))
        targets = merged[STEP].searchsorted(rows[STEP][broken])
        from_another = np.abs(rows[WRITER][broken] - writers[targets]) > 0
        for restored in (name, POSITION, LINE, WRITER):
            merged[restored][targets[from_another]] = rows[restored][broken[from_another]]

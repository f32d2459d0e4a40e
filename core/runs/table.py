"""The points of one kind of record, in columns that share their step, time and position."""

from __future__ import annotations

import copy
import mmap
from collections.abc import Mapping

import numpy as np

from trainwatch.parsers.batch import STEP, Kind, is_series
from trainwatch.parsers.columns import MISSING, Floats, missing, present

POSITION = "position"
LINE = "line"

#: Only this many last rows ever change in place. A change further back moves the table to new
#: memory, so copies share their arrays with it, and readers can keep what they worked out.
OPEN_ROWS = 64
_SPARSE = 0.05
_MAPPED_ROWS = 1 << 12
#: Login nodes limit even unused address space, and a log's start may say little of the rest.
_MOST_GROWTH = 100


def _room_for(rows: int, growth: float) -> int:
    """Spare room costs no memory until it is written to, while each move costs a copy."""
    expected = rows * min(growth, _MOST_GROWTH) if rows >= _MAPPED_ROWS else rows
    return max(16, int(1.5 * expected))


def _blank_column(rows: int) -> Floats:
    """A long one is mapped on its own: malloc would keep its memory once it has been outgrown."""
    if rows < _MAPPED_ROWS:
        return np.empty(rows)
    return np.frombuffer(mmap.mmap(-1, 8 * rows, flags=mmap.MAP_PRIVATE), np.float64)


class Table:
    """Rows in rising order of step, one row a step."""

    def __init__(self, kind: Kind) -> None:
        self.kind = kind
        self.length = 0
        self.stamped = False
        #: Stays the same object for as long as only the open rows change.
        self.lineage = object()
        #: How many times longer it is likely to get, going by how much of the log is still unread.
        self.growth = 1.0
        self._capacity = self._length_at_review = 0
        self._columns: dict[str, Floats] = {}
        self._with_gaps: frozenset[str] = frozenset()

    def __contains__(self, name: str) -> bool:
        return name in self._columns

    @property
    def names(self) -> list[str]:
        return list(self._columns)

    def column(self, name: str) -> Floats:
        column = self._columns.get(name)
        return missing(self.length) if column is None else column[: self.length]

    def has_gaps(self, name: str) -> bool:
        return name in self._with_gaps

    def copy(self) -> Table:
        twin = copy.copy(self)
        twin._columns = dict(self._columns)
        return twin

    def open_rows(self) -> dict[str, Floats]:
        start = max(0, self.length - OPEN_ROWS)
        return {name: column[start : self.length].copy() for name, column in self._columns.items()}

    def restore(self, open_rows: Mapping[str, Floats]) -> None:
        """Undo what the table that this is a copy of has since written over."""
        for name, values in open_rows.items():
            self._columns[name][self.length - len(values) : self.length] = values

    def detach(self) -> None:
        """Stop sharing memory with earlier copies."""
        self._reallocate(self._capacity)
        self.lineage = object()

    def insert(self, rows: Mapping[str, Floats], *, across_ranks: bool = False) -> None:
        """Add rows in file order. A value at a step that has one replaces it.

        With `across_ranks`, the larger of two memory values at one step stays.
        """
        steps = rows[STEP]
        known_steps = self.column(STEP)
        start = int(np.searchsorted(known_steps, steps.min())) if self.length else 0
        if start < self.length or (steps[1:] <= steps[:-1]).any():
            rows = self._merged_from(start, rows, across_ranks)
            if start < self.length - OPEN_ROWS:
                self.detach()
        self._write(start, rows)

    def pop_sparse(self) -> dict[str, dict[str, Floats]]:
        """Remove the series that few rows have, and give each one's own rows.

        It looks only when the table has doubled, so the cost for a row stays the same.
        """
        if self.length < max(16, 2 * self._length_at_review):
            return {}
        self._length_at_review = self.length
        shared = [name for name in self._columns if not is_series(name)]
        popped = {}
        for name in sorted(self._with_gaps.difference(shared)):
            given = present(self.column(name))
            if np.count_nonzero(given) < _SPARSE * self.length:
                popped[name] = {key: self.column(key)[given] for key in (*shared, name)}
                del self._columns[name]
        self._with_gaps -= popped.keys()
        return popped

    def cut(self, from_step: float, before_position: float) -> Table | None:
        """Remove, and give back, the rows from a step on that were read before a position."""
        gone = (self.column(STEP) >= from_step) & (self.column(POSITION) < before_position)
        if not gone.any():
            return None
        removed = self.copy()
        for table, rows in ((removed, gone), (self, ~gone)):
            table._columns = {name: table.column(name)[rows] for name in table._columns}
            table.length = table._capacity = int(rows.sum())
            table.lineage = object()
        return removed

    def _merged_from(
        self, start: int, rows: Mapping[str, Floats], across_ranks: bool
    ) -> dict[str, Floats]:
        absent = missing(len(rows[STEP]))
        steps = np.concatenate((self.column(STEP)[start:], rows[STEP]))
        order = np.argsort(steps, kind="stable")
        steps = steps[order]
        firsts = np.flatnonzero(np.concatenate(([True], steps[1:] != steps[:-1])))
        lasts = order[np.append(firsts[1:], len(steps)) - 1]
        merged = {}
        for name in {**self._columns, **rows}:
            known = self.column(name)[start:] if name in self else missing(self.length - start)
            values = np.concatenate((known, rows.get(name, absent)))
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
        return merged

    def _write(self, start: int, rows: Mapping[str, Floats]) -> None:
        stop = start + len(rows[STEP])
        if stop > self._capacity:
            self._reallocate(_room_for(stop, self.growth))
        gaps = set()
        for name in [name for name in rows if name not in self._columns]:
            self._columns[name] = _blank_column(self._capacity)
            self._columns[name][:start] = MISSING
            if start:
                gaps.add(name)
        for name, column in self._columns.items():
            values = rows.get(name)
            column[start:stop] = MISSING if values is None else values
            if name not in self._with_gaps and (values is None or not present(values).all()):
                gaps.add(name)
        self._with_gaps |= gaps
        self.length = stop

    def _reallocate(self, capacity: int) -> None:
        for name, column in self._columns.items():
            self._columns[name] = _blank_column(capacity)
            self._columns[name][: self.length] = column[: self.length]
        self._capacity = capacity

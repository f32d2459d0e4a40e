"""Follows a table by row id, a bounded page at a time."""

from __future__ import annotations

import sqlite3
from typing import Any, NamedTuple

from trainwatch.core.sources.source import Replaced
from trainwatch.core.sources.trackers.database import Transaction

#: A page is read in some milliseconds. A writer may have to wait that long for its lock.
PAGE_ROWS = 5000
_PAGE_CHARACTERS = 4 << 20
#: At most this many row ids are tried one by one, to get past a damaged part of the file.
_MAX_PROBES = 50_000
#: SQLite's row ids are signed 64-bit integers.
_LOWEST_ROW_ID, _ROW_ID_LIMIT = -(2**63), 2**63


class Page(NamedTuple):
    #: Each row begins with its row id.
    rows: list[Any]
    #: There may be more rows after these.
    full: bool
    #: The last row id that was tried.
    reached: int
    #: The number of rows up to it that could not be read.
    lost: int


def text_sql(column: str, longest: int) -> str:
    """The SQL for a column as text of a bounded length, whatever was stored in it."""
    return f"substr(CAST({column} AS TEXT), 1, {longest})"


def number_sql(column: str) -> str:
    """The SQL for a column's number, or NULL if something else was stored in it."""
    return f"CASE WHEN typeof({column}) IN ('integer', 'real') THEN {column} END"


class TableTail:
    """Reads the rows that are added to a table, as `tail -f` does with a file.

    SQLite can give a deleted row's id to a new row, so the first two columns must tell the two
    apart. The last column must be the text whose length limits a page.
    """

    def __init__(self, table: str, *columns: str) -> None:
        self._table = table
        self._select = f"SELECT rowid, {', '.join(columns)} FROM {table} WHERE rowid"
        self._reached = _LOWEST_ROW_ID
        self._last: Any = None
        self._count = self._lost = 0

    def check(self, transaction: Transaction, *, recount: bool) -> None:
        """Raises `Replaced` if the last row that was read is gone or has changed.

        With `recount`, it also does so if the number of rows up to that one has changed.
        """
        if self._last is None:
            return
        execute, last_id = transaction.connection.execute, self._last[0]
        row = execute(f"{self._select} = ?", (last_id,)).fetchone()
        if row is None or row[:3] != self._last[:3]:
            raise Replaced
        count = f"SELECT count(*) FROM {self._table} WHERE rowid <= ?"
        if recount and not self._lost and execute(count, (last_id,)).fetchone()[0] != self._count:
            raise Replaced

    def fetch(self, transaction: Transaction) -> Page:
        """The next page. Only `advance` moves on, because the caller may discard this read."""
        rows: list[Any] = []
        reached, characters = self._reached, 0
        execute = transaction.connection.execute
        try:
            for row in execute(f"{self._select} > ? ORDER BY rowid LIMIT {PAGE_ROWS}", (reached,)):
                rows.append(row)
                characters += len(row[-1] or "")
                if characters > _PAGE_CHARACTERS:
                    break
        except sqlite3.DatabaseError as error:
            if not transaction.consistent or "malformed" not in str(error):
                raise
            if not rows:
                return self._past_damage(transaction, error)
            characters = _PAGE_CHARACTERS + 1  # The page counts as full, so that reading goes on.
        if rows and rows[-1][0] <= reached:
            raise sqlite3.DatabaseError(f"the rows of {self._table} are out of order")
        full = len(rows) == PAGE_ROWS or characters > _PAGE_CHARACTERS
        return Page(rows, full, rows[-1][0] if rows else reached, lost=0)

    def advance(self, page: Page) -> None:
        self._reached = page.reached
        self._last = page.rows[-1] if page.rows else self._last
        self._count += len(page.rows)
        self._lost += page.lost

    def _past_damage(self, transaction: Transaction, error: sqlite3.DatabaseError) -> Page:
        """A page with the next row that can be read by its id. Raises `error` if there is none."""
        first = max(self._reached, 0) + 1
        for row_id in range(first, min(first + _MAX_PROBES, _ROW_ID_LIMIT)):
            try:
                row = transaction.connection.execute(f"{self._select} = ?", (row_id,)).fetchone()
            except sqlite3.DatabaseError:
                continue
            return Page([row] if row else [], True, row_id, row_id - first)
        raise error

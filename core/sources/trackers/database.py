"""Reads an SQLite database that its writer is still using, and creates no file beside it.

Even to read a database that uses a write-ahead log, SQLite creates or changes its `-wal` and `-shm`
files. So such a database is opened as an immutable file while it has no log, and is read from a
copy while it has one. A database with a rollback journal is read in place, under a short shared
lock.
"""

from __future__ import annotations

import os
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing
from typing import NamedTuple, TypeVar
from urllib.parse import quote

from trainwatch.core.errors import TrainwatchError
from trainwatch.core.sources.files import Files
from trainwatch.core.sources.trackers.changes import ChangeDetector, Stamp
from trainwatch.core.sources.trackers.companions import companion_path
from trainwatch.core.sources.trackers.database_copy import DatabaseCopy
from trainwatch.core.sources.trackers.feed import BusyError

Result = TypeVar("Result")

#: This byte of the header is 2 in a database that uses a write-ahead log.
_READ_VERSION_AT = 19
#: A damaged or crafted schema can make any query endless, so queries are stopped after this long.
_LONGEST_READ_SECONDS = 30.0
#: SQLite checks the deadline after this many of its instructions.
_INSTRUCTIONS_PER_CHECK = 100_000
_CHANGING = "is being changed"


class Transaction(NamedTuple):
    """A connection within one read transaction."""

    connection: sqlite3.Connection
    #: No writer can have been half way through a change, so any damage that is found is real.
    consistent: bool


class Database:
    def __init__(self, files: Files, path: str, *, live: bool) -> None:
        self._files = files
        self._path = path
        self._log = companion_path(files, path, "-wal")
        self._live = live
        self._changes = ChangeDetector(files)
        self._copy = DatabaseCopy(files, path)
        #: True once a copy was read that was made during a write, as such a copy may lack rows.
        self.may_have_missed_rows = False

    def stamp(self) -> Stamp:
        return self._changes.stamp(self._path, self._log)

    def read(
        self, stamp: Stamp, query: Callable[[Transaction], Result], *, continuing: bool
    ) -> tuple[Result, Stamp]:
        """Runs the query. Returns its result, and the stamp of the files that it has read.

        A read that is `continuing` asks for the next page of the last one, and may use the same
        copy.
        """
        try:
            if self._files.local and not (continuing and self._copy.stamp):
                found = self._read_in_place(stamp, query)
                if found:
                    self._copy.close()
                    return found[0], stamp
            return self._read_copy(stamp, query, continuing)
        except sqlite3.Error as error:
            raise TrainwatchError(
                f"{self._files.address(self._path)}: the database cannot be read ({error})."
            ) from None

    def close(self) -> None:
        self._copy.close()

    def _read_in_place(
        self, stamp: Stamp, query: Callable[[Transaction], Result]
    ) -> tuple[Result] | None:
        """The query's result in a tuple, or None if the database must be read from a copy."""
        if (log := stamp.states[1]) and log.size:
            return None
        with closing(self._files.open(self._path)) as handle:
            uses_log = handle.read(_READ_VERSION_AT, 1) == b"\2"
        if uses_log or log:
            try:
                result = _run_query(self._path, "immutable=1", query, consistent=stamp.settled)
            except sqlite3.Error:
                if stamp.settled and self.stamp().states == stamp.states:
                    raise
                raise BusyError(_CHANGING) from None
            # An immutable file is read without a lock, so the result is void if it has changed.
            return (result,) if self.stamp().states == stamp.states else None
        try:
            return (_run_query(self._path, "mode=ro", query, consistent=True),)
        except sqlite3.OperationalError as error:
            if "is locked" in str(error):
                raise BusyError("is locked by its writer") from None
            if "interrupted" in str(error):
                raise
            return None  # A crash has left a journal, or the file system has no locks.

    def _read_copy(
        self, stamp: Stamp, query: Callable[[Transaction], Result], continuing: bool
    ) -> tuple[Result, Stamp]:
        copy = self._copy
        if copy.stamp is None or not (continuing or copy.stamp.covers(stamp)):
            if self._live and copy.is_throttled:
                raise BusyError(_CHANGING)
            copy.refresh(stamp)
        assert copy.stamp is not None
        consistent = copy.stamp.settled
        self.may_have_missed_rows |= not consistent
        try:
            mode = "mode=rw" if copy.has_journal else "mode=ro"
            return _run_query(copy.path, mode, query, consistent=consistent), copy.stamp
        except sqlite3.Error:
            if consistent:
                raise
            raise BusyError(_CHANGING) from None


def _run_query(
    path: str, option: str, query: Callable[[Transaction], Result], *, consistent: bool
) -> Result:
    uri = f"file://{quote(os.fsencode(os.path.abspath(path)))}?{option}"
    deadline = time.monotonic() + _LONGEST_READ_SECONDS
    with closing(sqlite3.connect(uri, uri=True, timeout=0, isolation_level=None)) as connection:
        connection.text_factory = lambda raw: raw.decode(errors="replace")
        connection.set_progress_handler(
            lambda: time.monotonic() > deadline, _INSTRUCTIONS_PER_CHECK
        )
        for pragma in ("trusted_schema = OFF", "cell_size_check = ON", "query_only = ON"):
            connection.execute(f"PRAGMA {pragma}")
        connection.execute("BEGIN")
        return query(Transaction(connection, consistent))

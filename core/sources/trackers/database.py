"""Reads an SQLite database that its writer is still using, and leaves no trace beside it.

SQLite creates or changes the `-wal` and `-shm` files of a database with a write-ahead log even to
read it. So such a database is read as an immutable file while it has no log, and from a copy while
it has one. A database with a rollback journal is read in place, under a short shared lock.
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
from trainwatch.core.sources.trackers.changes import Changes, Look
from trainwatch.core.sources.trackers.companions import companion
from trainwatch.core.sources.trackers.database_copy import DatabaseCopy
from trainwatch.core.sources.trackers.feed import BusyError

Result = TypeVar("Result")

#: The byte of the header that is 2 for a database with a write-ahead log.
_READ_VERSION_AT = 19
#: A schema can make any query endless.
_LONGEST_READ_SECONDS = 30.0
_CHANGING = "is being changed"


class View(NamedTuple):
    """The database within one transaction."""

    connection: sqlite3.Connection
    #: No writer can have been half way through a change, so any damage is real.
    exact: bool


class Database:
    def __init__(self, files: Files, path: str, *, patient: bool) -> None:
        self._files = files
        self._path = path
        self._log = companion(files, path, "-wal")
        self._patient = patient
        self._changes = Changes(files)
        self._copy = DatabaseCopy(files, path)
        #: Some read was of a copy that may have been torn by a writer.
        self.may_have_missed_rows = False

    def look(self) -> Look:
        return self._changes.look(self._path, self._log)

    def read(
        self, look: Look, query: Callable[[View], Result], *, going_on: bool
    ) -> tuple[Result, Look]:
        """The query's result, and the look that it is as recent as.

        A read that is `going_on` from the last one needs no newer copy than that one had.
        """
        try:
            if self._files.local and not (going_on and self._copy.look):
                found = self._read_in_place(look, query)
                if found:
                    self._copy.close()
                    return found[0], look
            return self._read_copy(look, query, going_on)
        except sqlite3.Error as error:
            raise TrainwatchError(
                f"{self._files.address(self._path)}: the database cannot be read ({error})."
            ) from None

    def close(self) -> None:
        self._copy.close()

    def _read_in_place(self, look: Look, query: Callable[[View], Result]) -> tuple[Result] | None:
        if (log := look.states[1]) and log.size:
            return None
        with closing(self._files.open(self._path)) as handle:
            has_log = handle.read(_READ_VERSION_AT, 1) == b"\2"
        if has_log or log:
            try:
                result = _run(self._path, "immutable=1", query, exact=look.settled)
            except sqlite3.Error:
                if look.settled and self.look().states == look.states:
                    raise
                raise BusyError(_CHANGING) from None
            # A copy takes over from a writer that is too quick for this.
            return (result,) if self.look().states == look.states else None
        try:
            return (_run(self._path, "mode=ro", query, exact=True),)
        except sqlite3.OperationalError as error:
            if "is locked" in str(error):
                raise BusyError("is locked by its writer") from None
            if "interrupted" in str(error):
                raise
            return None  # a crash has left a journal, or the file system has no locks

    def _read_copy(
        self, look: Look, query: Callable[[View], Result], going_on: bool
    ) -> tuple[Result, Look]:
        copy = self._copy
        if copy.look is None or not (going_on or copy.look.covers(look)):
            if self._patient and copy.is_resting:
                raise BusyError(_CHANGING)
            copy.refresh(look)
        assert copy.look is not None
        exact = copy.look.settled
        self.may_have_missed_rows |= not exact
        try:
            mode = "mode=rw" if copy.has_journal else "mode=ro"
            return _run(copy.path, mode, query, exact=exact), copy.look
        except sqlite3.Error:
            if exact:
                raise
            raise BusyError(_CHANGING) from None


def _run(path: str, option: str, query: Callable[[View], Result], *, exact: bool) -> Result:
    uri = f"file://{quote(os.fsencode(os.path.abspath(path)))}?{option}"
    deadline = time.monotonic() + _LONGEST_READ_SECONDS
    with closing(sqlite3.connect(uri, uri=True, timeout=0, isolation_level=None)) as connection:
        connection.text_factory = lambda raw: raw.decode(errors="replace")
        connection.set_progress_handler(lambda: time.monotonic() > deadline, 100_000)
        for pragma in ("trusted_schema = OFF", "cell_size_check = ON", "query_only = ON"):
            connection.execute(f"PRAGMA {pragma}")
        connection.execute("BEGIN")
        return query(View(connection, exact))

"""Follows an SQLite database, whose schema tells whether it is MLflow's or trackio's."""

from __future__ import annotations

from typing import Any, NamedTuple

from trainwatch.core.errors import TrainwatchError
from trainwatch.core.sources.files import Files
from trainwatch.core.sources.source import Replaced
from trainwatch.core.sources.trackers.changes import Stamp
from trainwatch.core.sources.trackers.database import Database, Transaction
from trainwatch.core.sources.trackers.feed import BusyError
from trainwatch.core.sources.trackers.mlflow_tables import MlflowTables
from trainwatch.core.sources.trackers.recognition import likely_tracker
from trainwatch.core.sources.trackers.table_tail import Page, text_sql
from trainwatch.core.sources.trackers.trackio_tables import TrackioTables
from trainwatch.parsers.lines.text import printable
from trainwatch.parsers.structured.tracker_lines import first_line

Tables = MlflowTables | TrackioTables

_READ_TABLES = ("runs", "metrics", "params", "tags", "configs", "alembic_version")
#: An error message lists at most this many tables or columns.
_MAX_NAMED = 12
#: These bound what is read of a damaged or crafted schema.
_MAX_TABLES, _LONGEST_TABLE_NAME, _LONGEST_VERSION = 10_000, 80, 40


class _Schema(NamedTuple):
    #: Every table's name. Only those in `_READ_TABLES` have their columns filled in.
    tables: dict[str, set[str]]
    version: str

    @property
    def used_tables(self) -> dict[str, set[str]]:
        return {name: columns for name, columns in self.tables.items() if columns}


class DatabaseFeed:
    def __init__(self, files: Files, path: str, *, live: bool) -> None:
        self.modified: float | None = None
        self._address = files.address(path)
        self._live = live
        self._database = Database(files, path, live=live)
        self._schema = _Schema({}, "")
        self._tables: Tables | None = None
        #: The stamp of the database when all of its rows had last been read.
        self._caught_up_with: Stamp | None = None
        #: The last read gave a full page, so more rows may follow.
        self._continuing = False
        #: The error for an unknown schema. It is raised again, with no query, until the file
        #: changes.
        self._schema_error: tuple[Stamp, TrainwatchError] | None = None

    def read_lines(self) -> bytes | None:
        if self._caught_up_with and not self._live:
            return None  # A one-shot read stops here, or a busy writer could keep it going.
        stamp = self._database.stamp()
        self.modified = stamp.modified
        if self._caught_up_with and self._caught_up_with.covers(stamp):
            return None
        if self._schema_error and self._schema_error[0].covers(stamp):
            raise self._schema_error[1].with_traceback(None)
        continuing, self._continuing = self._continuing, False
        (schema, tables, fetched), read_stamp = self._database.read(
            stamp, lambda transaction: self._fetch(transaction, continuing), continuing=continuing
        )
        if tables is None:
            if self._live and not stamp.settled:
                raise BusyError("is being set up")
            self._schema_error = (
                read_stamp,
                TrainwatchError(f"{self._address}: {_unknown_schema_message(schema)}"),
            )
            raise self._schema_error[1]
        opening = b"" if self._tables else first_line(tables.tracker)
        self._schema, self._tables = schema, tables
        lines = opening + b"".join(tables.lines(*fetched))
        self._continuing = any(isinstance(page, Page) and page.full for page in fetched)
        self._caught_up_with = None if self._continuing else read_stamp
        return lines if lines or self._continuing else None

    def rewind(self) -> None:
        # Format detection rewinds just after the first read. Continuing reuses that read's copy.
        self._tables, self._caught_up_with, self._continuing = None, None, True

    def close(self) -> None:
        self._database.close()

    def _fetch(
        self, transaction: Transaction, continuing: bool
    ) -> tuple[_Schema, Tables | None, Any]:
        schema = _schema_of(transaction)
        if self._tables and schema.used_tables != self._schema.used_tables:
            raise Replaced  # The tracker has migrated its tables.
        tables = self._tables or _tables_for(schema)
        recount = self._database.may_have_missed_rows and not continuing
        return schema, tables, tables.fetch(transaction, recount=recount) if tables else None


def _schema_of(transaction: Transaction) -> _Schema:
    """The ordinary tables. Views and virtual tables would run the file's own code if read."""
    execute = transaction.connection.execute
    listed = execute(
        f"SELECT lower({text_sql('name', _LONGEST_TABLE_NAME)}) FROM sqlite_master "
        f"WHERE type = 'table' AND rootpage > 0 AND name NOT LIKE 'sqlite_%' LIMIT {_MAX_TABLES}"
    )
    tables: dict[str, set[str]] = {name: set() for (name,) in listed}
    for name in tables.keys() & _READ_TABLES:
        tables[name] = {column[1].lower() for column in execute(f"PRAGMA table_info({name})")}
    (version,) = execute("PRAGMA user_version").fetchone()
    if "version_num" in tables.get("alembic_version", ()):
        version_sql = text_sql("version_num", _LONGEST_VERSION)
        row = execute(f"SELECT {version_sql} FROM alembic_version").fetchone()
        version = row[0] if row else version
    return _Schema(tables, str(version or ""))


def _missing_columns(kind: type[Tables], schema: _Schema) -> list[str]:
    return [
        f"{table}.{column}"
        for table, columns in kind.required_columns.items()
        for column in sorted(columns - schema.tables.get(table, set()))
    ]


def _tables_for(schema: _Schema) -> Tables | None:
    for kind in (MlflowTables, TrackioTables):
        if not _missing_columns(kind, schema):
            return kind(schema.tables)
    return None


def _unknown_schema_message(schema: _Schema) -> str:
    found = f"the tables {_name_list(sorted(schema.tables))}" if schema.tables else "no tables"
    found += f", and schema version {schema.version}" if schema.version else ""
    tracker = likely_tracker(schema.tables)
    if tracker is None:
        return printable(f"a database that is neither MLflow's nor trackio's. It has {found}.")
    missing = _missing_columns(MlflowTables if tracker == "mlflow" else TrackioTables, schema)
    return printable(
        f"an unknown schema of {tracker}'s database. It has {found}, but lacks "
        f"{_name_list(missing)}. A newer trainwatch may read it."
    )


def _name_list(names: list[str]) -> str:
    rest = len(names) - _MAX_NAMED
    return ", ".join(names[:_MAX_NAMED]) + (f" and {rest} more" if rest > 0 else "")

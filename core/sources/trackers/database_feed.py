"""Follows a tracker's database, whichever tracker's it turns out to be."""

from __future__ import annotations

from typing import Any, NamedTuple

from trainwatch.core.errors import TrainwatchError
from trainwatch.core.sources.files import Files
from trainwatch.core.sources.source import Replaced
from trainwatch.core.sources.trackers.changes import Look
from trainwatch.core.sources.trackers.database import Database, View
from trainwatch.core.sources.trackers.feed import BusyError
from trainwatch.core.sources.trackers.mlflow_tables import MlflowTables
from trainwatch.core.sources.trackers.recognition import likely_tracker
from trainwatch.core.sources.trackers.table_tail import Page, text_of
from trainwatch.core.sources.trackers.trackio_tables import TrackioTables
from trainwatch.parsers.lines.text import printable
from trainwatch.parsers.structured.tracker_lines import first_line

Tables = MlflowTables | TrackioTables

_READ_TABLES = ("runs", "metrics", "params", "tags", "configs", "alembic_version")
_MOST_NAMED = 12


class _Schema(NamedTuple):
    #: The columns of the tables that we read, and of no others.
    tables: dict[str, set[str]]
    version: str

    @property
    def read_part(self) -> dict[str, set[str]]:
        return {name: columns for name, columns in self.tables.items() if columns}


class DatabaseFeed:
    def __init__(self, files: Files, path: str, *, patient: bool) -> None:
        self.modified: float | None = None
        self._address = files.address(path)
        self._patient = patient
        self._database = Database(files, path, patient=patient)
        self._schema = _Schema({}, "")
        self._tables: Tables | None = None
        self._caught_up_with: Look | None = None
        self._going_on = False
        #: The error that a database of this look gave, and will give again.
        self._refusal: tuple[Look, TrainwatchError] | None = None

    def more(self) -> bytes | None:
        if self._caught_up_with and not self._patient:
            return None  # a one-shot read does not chase a writer
        look = self._database.look()
        self.modified = look.modified
        if self._caught_up_with and self._caught_up_with.covers(look):
            return None
        if self._refusal and self._refusal[0].covers(look):
            raise self._refusal[1].with_traceback(None)
        going_on, self._going_on = self._going_on, False
        (schema, tables, fetched), seen = self._database.read(
            look, lambda view: self._fetch(view, going_on), going_on=going_on
        )
        if tables is None:
            if self._patient and not look.settled:
                raise BusyError("is being set up")
            self._refusal = seen, TrainwatchError(f"{self._address}: {_unknown(schema)}")
            raise self._refusal[1]
        opening = b"" if self._tables else first_line(tables.tracker)
        self._schema, self._tables = schema, tables
        lines = opening + b"".join(tables.lines(*fetched))
        self._going_on = any(isinstance(page, Page) and page.full for page in fetched)
        self._caught_up_with = None if self._going_on else seen
        return lines if lines or self._going_on else None

    def rewind(self) -> None:
        # Detection rewinds at once, and the copy that was just made will do for that.
        self._tables, self._caught_up_with, self._going_on = None, None, True

    def close(self) -> None:
        self._database.close()

    def _fetch(self, view: View, going_on: bool) -> tuple[_Schema, Tables | None, Any]:
        schema = _schema_of(view)
        if self._tables and schema.read_part != self._schema.read_part:
            raise Replaced  # the tracker has migrated its tables
        tables = self._tables or _tables_for(schema)
        recount = self._database.may_have_missed_rows and not going_on
        return schema, tables, tables.fetch(view, recount=recount) if tables else None


def _schema_of(view: View) -> _Schema:
    """Views and virtual tables are left out, as reading them would run the file's own code."""
    execute = view.connection.execute
    listed = execute(
        f"SELECT lower({text_of('name', 80)}) FROM sqlite_master WHERE type = 'table' "
        "AND rootpage > 0 AND name NOT LIKE 'sqlite_%' LIMIT 10000"
    )
    tables: dict[str, set[str]] = {name: set() for (name,) in listed}
    for name in tables.keys() & _READ_TABLES:
        tables[name] = {column[1].lower() for column in execute(f"PRAGMA table_info({name})")}
    (version,) = execute("PRAGMA user_version").fetchone()
    if "version_num" in tables.get("alembic_version", ()):
        row = execute(f"SELECT {text_of('version_num', 40)} FROM alembic_version").fetchone()
        version = row[0] if row else version
    return _Schema(tables, str(version or ""))


def _lacking(kind: type[Tables], schema: _Schema) -> list[str]:
    return [
        f"{table}.{column}"
        for table, columns in kind.needs.items()
        for column in sorted(columns - schema.tables.get(table, set()))
    ]


def _tables_for(schema: _Schema) -> Tables | None:
    for kind in (MlflowTables, TrackioTables):
        if not _lacking(kind, schema):
            return kind(schema.tables)
    return None


def _unknown(schema: _Schema) -> str:
    found = f"the tables {_listed(sorted(schema.tables))}" if schema.tables else "no tables"
    found += f", and schema version {schema.version}" if schema.version else ""
    tracker = likely_tracker(schema.tables)
    if tracker is None:
        return printable(f"a database that is neither MLflow's nor trackio's. It has {found}.")
    lacking = _lacking(MlflowTables if tracker == "mlflow" else TrackioTables, schema)
    return printable(
        f"an unknown schema of {tracker}'s database. It has {found}, but lacks "
        f"{_listed(lacking)}. A newer trainwatch may read it."
    )


def _listed(names: list[str]) -> str:
    rest = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {rest} more" if rest > 0 else "")

"""Tells a tracker's database from any other by the definitions of its tables."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from contextlib import closing, suppress

from trainwatch.core.errors import MissingError
from trainwatch.core.sources.files import Files
from trainwatch.core.sources.trackers.companions import companion_path, open_if_present

SQLITE_MAGIC = b"SQLite format 3\0"
#: Tables are created first, so their definitions lie in a database's first pages.
_SCANNED_BYTES = 1 << 20
_DEFINITION = re.compile(rb"""CREATE TABLE ["`'\[]?(\w{1,80})["`'\]]?\s*\((?=([\s -~]{0,2000}))""")


def likely_tracker(tables: Mapping[str, Iterable[str]]) -> str | None:
    """The tracker whose tables these resemble, if any. They are given as names and columns."""
    if (
        any("run_uuid" in tables.get(name, ()) for name in ("runs", "metrics", "params", "tags"))
        or {"experiments", "runs", "alembic_version"} <= tables.keys()
        or {"experiments", "runs", "metrics", "params"} <= tables.keys()
    ):
        return "mlflow"
    if {"metrics", "configs"} <= tables.keys() or "run_name" in tables.get("metrics", ()):
        return "trackio"
    return None


def holds_tracker_tables(files: Files, path: str) -> bool:
    """Searches the file's first bytes for `CREATE TABLE`, so that it need not be locked."""
    with closing(files.open(path)) as handle:
        if handle.read(0, len(SQLITE_MAGIC)) != SQLITE_MAGIC:
            return False
        pages = handle.read(0, _SCANNED_BYTES)
    # The tables of a young database may still be only in its write-ahead log.
    if log := open_if_present(files, companion_path(files, path, "-wal")):
        with suppress(MissingError), closing(log):
            pages += log.read(0, _SCANNED_BYTES)
    tables = {
        name.decode().lower(): re.findall(r"\w+", columns.decode().partition("CREATE ")[0])
        for name, columns in _DEFINITION.findall(pages)
    }
    return likely_tracker(tables) is not None

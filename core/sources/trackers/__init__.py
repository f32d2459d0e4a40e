"""Trackers that keep their runs in a database or a tree of files, as sources of bytes."""

from __future__ import annotations

import posixpath
from contextlib import closing

from trainwatch.core.errors import MissingError
from trainwatch.core.sources.files import Files
from trainwatch.core.sources.source import Source
from trainwatch.core.sources.trackers.recognition import SQLITE_MAGIC, holds_tracker_tables

__all__ = ["is_tracker_database", "tracker_source"]


def tracker_source(files: Files, path: str, *, patient: bool) -> Source | None:
    """For any SQLite database, and the `meta.yaml` of an MLflow run. None for other files.

    Raises `MissingError`, or another `TrainwatchError` for a file that cannot be opened.
    """
    with closing(files.open(path)) as handle:
        is_database = handle.read(0, len(SQLITE_MAGIC)) == SQLITE_MAGIC
    if not is_database and posixpath.basename(path) != "meta.yaml":
        return None
    # Most runs have no tracker, and need not wait for sqlite3 to load.
    from trainwatch.core.sources.trackers.database_feed import DatabaseFeed
    from trainwatch.core.sources.trackers.feed import FeedSource
    from trainwatch.core.sources.trackers.mlflow_folder import MlflowFolder

    feed = DatabaseFeed if is_database else MlflowFolder
    return FeedSource(files, path, feed(files, path, patient=patient), patient=patient)


def is_tracker_database(files: Files, path: str) -> bool:
    """Whether its tables look like MLflow's or trackio's, of any version. Takes no lock.

    False for a missing file. One that cannot be opened raises `TrainwatchError`.
    """
    try:
        return holds_tracker_tables(files, path)
    except MissingError:
        return False

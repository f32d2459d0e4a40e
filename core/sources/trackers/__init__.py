"""Turns a tracker's database or folder into a source of bytes, like a log file.

In goes the path of an MLflow or trackio database, or of the `meta.yaml` of an MLflow run. Out come
the lines that `parsers.structured.tracker_lines` describes and reads. W&B needs nothing here, as
its file is only ever appended to.

Invariants:

- No file of the tracker is created or changed, and no lock is held between two reads.
- Each row is given once. If rows that were given have since gone, the source raises `Replaced` and
  starts again from the beginning.
- A run's status comes after its points, and is given again after any later ones.
- Each read does a bounded amount of work on the metrics: one page of rows or of bytes.
"""

from __future__ import annotations

import posixpath
from contextlib import closing

from trainwatch.core.errors import MissingError
from trainwatch.core.sources.files import Files
from trainwatch.core.sources.source import Source
from trainwatch.core.sources.trackers.recognition import SQLITE_MAGIC, holds_tracker_tables

__all__ = ["is_tracker_database", "tracker_source"]


def tracker_source(files: Files, path: str, *, live: bool) -> Source | None:
    """The source for any SQLite database or `meta.yaml`, and None for other files.

    Raises `MissingError`, or another `TrainwatchError` for a file that cannot be opened.
    """
    with closing(files.open(path)) as handle:
        is_database = handle.read(0, len(SQLITE_MAGIC)) == SQLITE_MAGIC
    if not is_database and posixpath.basename(path) != "meta.yaml":
        return None
    # These are imported late, so that a job without a tracker does not wait for sqlite3 to load.
    from trainwatch.core.sources.trackers.database_feed import DatabaseFeed
    from trainwatch.core.sources.trackers.feed import FeedSource
    from trainwatch.core.sources.trackers.mlflow_folder import MlflowFolder

    feed = DatabaseFeed if is_database else MlflowFolder
    return FeedSource(files, path, feed(files, path, live=live), live=live)


def is_tracker_database(files: Files, path: str) -> bool:
    """Whether the file's tables look like MLflow's or trackio's, of any version.

    It takes no lock. A missing file gives False, and one that cannot be opened raises
    `TrainwatchError`.
    """
    try:
        return holds_tracker_tables(files, path)
    except MissingError:
        return False

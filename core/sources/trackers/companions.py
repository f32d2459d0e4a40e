"""The write-ahead log and the rollback journal, which SQLite keeps beside a database."""

from __future__ import annotations

import os
from contextlib import suppress

from trainwatch.core.errors import DisconnectedError, MissingError, TrainwatchError
from trainwatch.core.sources.files import Files, Handle


def companion_path(files: Files, path: str, ending: str) -> str:
    """The path of the `-wal` or `-journal` file. For a link, SQLite puts it beside the target."""
    return (os.path.realpath(path) if files.local else path) + ending


def open_if_present(files: Files, path: str) -> Handle | None:
    """Opens a file that SQLite may delete at any moment, or returns None if it is missing.

    Over ssh, a file that vanishes while it is being opened gives some other error. A second try
    then tells whether it is missing.
    """
    with suppress(MissingError):
        try:
            return files.open(path)
        except (MissingError, DisconnectedError):
            raise
        except TrainwatchError:
            return files.open(path)
    return None

"""The log and the journal that SQLite keeps beside a database."""

from __future__ import annotations

import os
from contextlib import suppress

from trainwatch.core.errors import DisconnectedError, MissingError, TrainwatchError
from trainwatch.core.sources.files import Files, Handle


def companion(files: Files, path: str, ending: str) -> str:
    """They lie beside the file that a link leads to."""
    return (os.path.realpath(path) if files.local else path) + ending


def open_if_present(files: Files, path: str) -> Handle | None:
    """A log comes and goes, and over ssh one that goes while it is opened gives another error."""
    with suppress(MissingError):
        try:
            return files.open(path)
        except (MissingError, DisconnectedError):
            raise
        except TrainwatchError:
            return files.open(path)
    return None

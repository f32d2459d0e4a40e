"""A private copy of a database that cannot be opened where it lies."""

from __future__ import annotations

import os
import tempfile
import time
from contextlib import closing, suppress

from trainwatch.core.errors import MissingError, TrainwatchError
from trainwatch.core.sources.files import Files, Handle
from trainwatch.core.sources.trackers.changes import Changes, Look
from trainwatch.core.sources.trackers.companions import companion, open_if_present

_PIECE_BYTES = 8 << 20
_SHORTEST_REST_SECONDS = 1.0
#: Copying takes at most about a tenth of the time.
_REST_FACTOR = 10
#: Where the header holds the number of pages. If that is 0, SQLite goes by the file's size.
_PAGE_COUNT_AT = 28


class DatabaseCopy:
    def __init__(self, files: Files, path: str) -> None:
        self._files = files
        self._original = path
        self._changes = Changes(files)
        self._folder: tempfile.TemporaryDirectory[str] | None = None
        self._main: Look | None = None
        self._next_at = 0.0
        #: How the database and its log looked just before they were copied.
        self.look: Look | None = None
        #: It has a journal, which SQLite must be allowed to roll back.
        self.has_journal = False

    @property
    def path(self) -> str:
        self._folder = self._folder or tempfile.TemporaryDirectory(prefix="trainwatch-")
        return os.path.join(self._folder.name, "copy.db")

    @property
    def is_resting(self) -> bool:
        return self.look is not None and time.monotonic() < self._next_at

    def refresh(self, look: Look) -> None:
        """If the writer goes on meanwhile, the copy's later pages are newer than its first."""
        started, self.look = time.monotonic(), None
        main, known, self._main = self._changes.look(self._original), self._main, None
        try:
            if known is None or not known.covers(main) or self.has_journal:
                _fetch(self._files.open(self._original), self.path)
                with open(self.path, "r+b") as file:
                    file.seek(_PAGE_COUNT_AT)
                    file.write(bytes(4))
            for ending in ("-shm", "-wal", "-journal"):
                with suppress(FileNotFoundError):
                    os.remove(self.path + ending)
            # While the writer is at work, the journal is that of a later change than we copied.
            for ending in ("-wal", "-journal") if look.settled else ("-wal",):
                path = companion(self._files, self._original, ending)
                if handle := open_if_present(self._files, path):
                    with suppress(MissingError):
                        _fetch(handle, self.path + ending)
            self.has_journal = os.path.exists(self.path + "-journal")
        except OSError as error:
            raise TrainwatchError(
                f"{self._files.address(self._original)}: no temporary copy of it can be made "
                f"({error.strerror or error}). Set TMPDIR to a folder with room."
            ) from None
        undisturbed = self._changes.state_if_present(self._original) == look.states[0]
        self._main, self.look = main, look._replace(settled=look.settled and undisturbed)
        now = time.monotonic()
        self._next_at = now + max(_SHORTEST_REST_SECONDS, _REST_FACTOR * (now - started))

    def close(self) -> None:
        if self._folder:
            self._folder.cleanup()
        self._folder = self._main = self.look = None


def _fetch(handle: Handle, target: str) -> None:
    with closing(handle), open(target, "wb") as file:
        while file.write(handle.read(file.tell(), _PIECE_BYTES)) == _PIECE_BYTES:
            pass

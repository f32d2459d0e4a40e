"""A temporary copy of a database that cannot be read where it is."""

from __future__ import annotations

import os
import tempfile
import time
from contextlib import closing, suppress

from trainwatch.core.errors import MissingError, TrainwatchError
from trainwatch.core.sources.files import Files, Handle
from trainwatch.core.sources.trackers.changes import ChangeDetector, Stamp
from trainwatch.core.sources.trackers.companions import companion_path, open_if_present

_PIECE_BYTES = 8 << 20
_SHORTEST_PAUSE_SECONDS = 1.0
#: The pause after a copy is this many times as long as the copy took.
_PAUSE_FACTOR = 10
#: The header holds the number of pages here. It is set to 0 in the copy, which makes SQLite use the
#: file's size. The number could be stale, as the writer may add pages while the file is copied.
_PAGE_COUNT_AT = 28


class DatabaseCopy:
    def __init__(self, files: Files, path: str) -> None:
        self._files = files
        self._original = path
        self._changes = ChangeDetector(files)
        self._folder: tempfile.TemporaryDirectory[str] | None = None
        #: The stamp of the main file alone, which is not copied again if only the log has changed.
        self._main_stamp: Stamp | None = None
        self._next_at = 0.0
        #: The stamp of the database and its log just before they were copied.
        self.stamp: Stamp | None = None
        #: The copy has a rollback journal, so SQLite must open it for writing to roll that back.
        self.has_journal = False

    @property
    def path(self) -> str:
        self._folder = self._folder or tempfile.TemporaryDirectory(prefix="trainwatch-")
        return os.path.join(self._folder.name, "copy.db")

    @property
    def is_throttled(self) -> bool:
        return self.stamp is not None and time.monotonic() < self._next_at

    def refresh(self, stamp: Stamp) -> None:
        """Copy the database again.

        If the writer goes on meanwhile, the copy's later pages are newer than its first ones. Its
        stamp is then not `settled`.
        """
        started, self.stamp = time.monotonic(), None
        main, known, self._main_stamp = self._changes.stamp(self._original), self._main_stamp, None
        try:
            if known is None or not known.covers(main) or self.has_journal:
                _copy_file(self._files.open(self._original), self.path)
                with open(self.path, "r+b") as file:
                    file.seek(_PAGE_COUNT_AT)
                    file.write(bytes(4))
            for ending in ("-shm", "-wal", "-journal"):
                with suppress(FileNotFoundError):
                    os.remove(self.path + ending)
            # The journal of an active writer belongs to a later change than the one just copied.
            for ending in ("-wal", "-journal") if stamp.settled else ("-wal",):
                path = companion_path(self._files, self._original, ending)
                if handle := open_if_present(self._files, path):
                    with suppress(MissingError):
                        _copy_file(handle, self.path + ending)
            self.has_journal = os.path.exists(self.path + "-journal")
        except OSError as error:
            raise TrainwatchError(
                f"{self._files.address(self._original)}: no temporary copy of it can be made "
                f"({error.strerror or error}). Set TMPDIR to a folder with room."
            ) from None
        undisturbed = self._changes.state_if_present(self._original) == stamp.states[0]
        self._main_stamp, self.stamp = main, stamp._replace(settled=stamp.settled and undisturbed)
        now = time.monotonic()
        self._next_at = now + max(_SHORTEST_PAUSE_SECONDS, _PAUSE_FACTOR * (now - started))

    def close(self) -> None:
        if self._folder:
            self._folder.cleanup()
        self._folder = self._main_stamp = self.stamp = None


def _copy_file(handle: Handle, target: str) -> None:
    with closing(handle), open(target, "wb") as file:
        while file.write(handle.read(file.tell(), _PIECE_BYTES)) == _PIECE_BYTES:
            pass

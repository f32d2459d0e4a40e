"""Tells from sizes and times alone whether some files may have changed."""

from __future__ import annotations

import os
import time
from contextlib import closing
from typing import NamedTuple

from trainwatch.core.errors import MissingError
from trainwatch.core.sources.files import Files, FileState, explain
from trainwatch.core.sources.trackers.companions import open_if_present

#: File times can be as coarse as a second, so a file this young may change without showing it.
_TICK_SECONDS = 1.5


class Look(NamedTuple):
    #: None for a file that is missing.
    states: tuple[FileState | None, ...]
    #: Any later change will show in the states.
    settled: bool

    @property
    def modified(self) -> float:
        return max((state.modified for state in self.states if state), default=0)

    def covers(self, later: Look) -> bool:
        """Whether what was read after this look is still all that there is."""
        return self.settled and self.states == later.states


class Changes:
    def __init__(self, files: Files) -> None:
        self._files = files
        self._states: tuple[FileState | None, ...] = ()
        self._since = 0.0

    def look(self, path: str, *optional: str) -> Look:
        """Raises `MissingError` only for the first file."""
        states = (self._state(path), *map(self.state_if_present, optional))
        if states != self._states:
            self._states, self._since = states, time.monotonic()
        # The second measure is for a file whose time lies in our future.
        age = max(time.time() - Look(states, False).modified, time.monotonic() - self._since)
        return Look(states, settled=age > _TICK_SECONDS)

    def state_if_present(self, path: str) -> FileState | None:
        if not self._files.local:
            if (handle := open_if_present(self._files, path)) is None:
                return None
            with closing(handle):
                return handle.state()
        try:
            return self._state(path)
        except MissingError:
            return None

    def _state(self, path: str) -> FileState:
        if not self._files.local:
            with closing(self._files.open(path)) as handle:
                return handle.state()
        # Closing a file would release the locks that SQLite holds on it anywhere in this process.
        try:
            status = os.stat(path)
        except OSError as error:
            raise explain(error, path) from None
        return FileState((status.st_dev, status.st_ino), status.st_size, status.st_mtime)

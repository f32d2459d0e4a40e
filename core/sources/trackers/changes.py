"""Tells from sizes and times alone whether some files may have changed."""

from __future__ import annotations

import os
import time
from contextlib import closing
from typing import NamedTuple

from trainwatch.core.errors import MissingError
from trainwatch.core.sources.files import Files, FileState, file_error
from trainwatch.core.sources.trackers.companions import open_if_present

#: File times can be as coarse as a second. So a file that is younger than this can change again and
#: keep its time.
_TICK_SECONDS = 1.5


class Stamp(NamedTuple):
    """The sizes and times of some files at one moment."""

    #: None for a file that is missing.
    states: tuple[FileState | None, ...]
    #: The files are old enough that any later change will give them another time.
    settled: bool

    @property
    def modified(self) -> float:
        return max((state.modified for state in self.states if state), default=0)

    def covers(self, later: Stamp) -> bool:
        """Whether the files are sure not to have changed between this stamp and a later one."""
        return self.settled and self.states == later.states


class ChangeDetector:
    def __init__(self, files: Files) -> None:
        self._files = files
        self._states: tuple[FileState | None, ...] = ()
        self._since = 0.0

    def stamp(self, path: str, *optional: str) -> Stamp:
        """The stamp of these files. Only the first must exist, or `MissingError` is raised."""
        states = (self._state(path), *map(self.state_if_present, optional))
        if states != self._states:
            self._states, self._since = states, time.monotonic()
        # A server's clock may be ahead of ours, so the time since we saw a change also counts.
        age = max(time.time() - Stamp(states, False).modified, time.monotonic() - self._since)
        return Stamp(states, settled=age > _TICK_SECONDS)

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
        # The file is not opened, because closing it would release every lock that SQLite holds on
        # it in this process.
        try:
            status = os.stat(path)
        except OSError as error:
            raise file_error(error, path) from None
        return FileState((status.st_dev, status.st_ino), status.st_size, status.st_mtime)

"""A `Source` of the lines that a tracker's store is turned into."""

from __future__ import annotations

import time
from typing import Protocol

from trainwatch.core.errors import TrainwatchError
from trainwatch.core.sources.files import Files
from trainwatch.core.sources.source import Extent, Replaced

#: How long a one-shot read waits for a store that is busy.
WAIT_SECONDS = 5.0
_RETRY_SECONDS = 0.05


class BusyError(Exception):
    """The store cannot be read just now. The message completes "the database ..."."""


class Feed(Protocol):
    @property
    def modified(self) -> float | None: ...

    def more(self) -> bytes | None:
        """Whole lines for a bounded amount of what is new, and None when nothing is.

        Raises `BusyError`, `Replaced` or `TrainwatchError`, and keeps its place when it does.
        """

    def rewind(self) -> None: ...

    def close(self) -> None: ...


class FeedSource:
    """A `patient` source leaves a busy store until the next poll."""

    def __init__(self, files: Files, path: str, feed: Feed, *, patient: bool) -> None:
        self.files = files
        self.path = path
        self._feed = feed
        self._patient = patient
        self._pending = memoryview(b"")
        self._offset = 0

    @property
    def extent(self) -> Extent:
        return Extent(self._offset, self._offset + len(self._pending), self._feed.modified)

    def read(self, limit: int) -> bytes:
        while not self._pending:
            lines = self._more()
            if lines is None:
                return b""
            self._pending = memoryview(lines)
        data, self._pending = bytes(self._pending[:limit]), self._pending[limit:]
        self._offset += len(data)
        return data

    def rewind(self) -> None:
        self._pending, self._offset = memoryview(b""), 0
        self._feed.rewind()

    def read_at(self, offset: int, size: int) -> bytes:
        """The lines are not kept, as they hold no text to show."""
        return b""

    def close(self) -> None:
        self._feed.close()

    def _more(self) -> bytes | None:
        deadline = time.monotonic() + WAIT_SECONDS
        while True:
            try:
                return self._feed.more()
            except Replaced:
                self.rewind()
                raise
            except BusyError as reason:
                if self._patient:
                    return None
                if time.monotonic() >= deadline:
                    raise TrainwatchError(
                        f"{self.files.address(self.path)}: the database {reason}, and has been "
                        f"for {WAIT_SECONDS:g} seconds. Try again, or watch it live."
                    ) from None
                time.sleep(_RETRY_SECONDS)

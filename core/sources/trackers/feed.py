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
    """The store cannot be read just now. The message follows the words "the database"."""


class Feed(Protocol):
    """Turns one kind of store into lines."""

    @property
    def modified(self) -> float | None: ...

    def read_lines(self) -> bytes | None:
        """Whole lines for a bounded part of what is new, or None if nothing is new.

        It may raise `BusyError`, `Replaced` or `TrainwatchError`. No row is lost when it does.
        """

    def rewind(self) -> None: ...

    def close(self) -> None: ...


class FeedSource:
    """Gives a feed's lines as bytes.

    If the store is busy, a `live` source returns nothing, and tries again at the next poll. Any
    other waits for up to `WAIT_SECONDS`.
    """

    def __init__(self, files: Files, path: str, feed: Feed, *, live: bool) -> None:
        self.files = files
        self.path = path
        self._feed = feed
        self._live = live
        self._pending = memoryview(b"")
        self._offset = 0

    @property
    def extent(self) -> Extent:
        return Extent(self._offset, self._offset + len(self._pending), self._feed.modified)

    def read(self, limit: int) -> bytes:
        while not self._pending:
            lines = self._next_lines()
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
        """Returns nothing. The lines are not kept, as they hold no text for the log view."""
        return b""

    def close(self) -> None:
        self._feed.close()

    def _next_lines(self) -> bytes | None:
        deadline = time.monotonic() + WAIT_SECONDS
        while True:
            try:
                return self._feed.read_lines()
            except Replaced:
                self.rewind()
                raise
            except BusyError as reason:
                if self._live:
                    return None
                if time.monotonic() >= deadline:
                    raise TrainwatchError(
                        f"{self.files.address(self.path)}: the database {reason}, and has been "
                        f"for {WAIT_SECONDS:g} seconds. Try again, or watch it live."
                    ) from None
                time.sleep(_RETRY_SECONDS)

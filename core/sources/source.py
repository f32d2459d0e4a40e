"""The interface through which the rest of trainwatch gets a log's bytes."""

from __future__ import annotations

from typing import NamedTuple, Protocol

from trainwatch.core.sources.files import Files


class Replaced(Exception):  # noqa: N818 - it reports an event, and is no error
    """The file was truncated or replaced. Reading goes on at the start of the new one."""


class Extent(NamedTuple):
    """How far a source has been read, and how large it is, in bytes."""

    read: int
    size: int
    #: When it last changed, by this machine's clock. It is None before the first read.
    modified: float | None
    #: No more bytes can come, as with a closed pipe.
    ended: bool = False


class Source(Protocol):
    """A stream of bytes. Its methods raise `TrainwatchError`, and it keeps its place if they do."""

    @property
    def path(self) -> str: ...

    @property
    def files(self) -> Files: ...

    @property
    def extent(self) -> Extent: ...

    def read(self, limit: int) -> bytes:
        """Returns up to `limit` new bytes, or b"" if there are none. It may raise `Replaced`."""

    def rewind(self) -> None: ...

    def read_at(self, offset: int, size: int) -> bytes:
        """Reads part of the current file again. It is safe to call from another thread."""

    def close(self) -> None: ...

"""What the rest of trainwatch asks of a log's bytes."""

from __future__ import annotations

from typing import NamedTuple, Protocol

from trainwatch.core.sources.files import Files


class Replaced(Exception):  # noqa: N818 - news, not a fault
    """The file was truncated or replaced. Reading goes on at the start of the new one."""


class Extent(NamedTuple):
    read: int
    size: int
    #: When it last changed, by this machine's clock.
    modified: float | None
    #: No more bytes can come, as with a closed pipe.
    ended: bool = False


class Source(Protocol):
    """Methods raise `TrainwatchError`, and keep their place when they do."""

    @property
    def path(self) -> str: ...

    @property
    def files(self) -> Files: ...

    @property
    def extent(self) -> Extent: ...

    def read(self, limit: int) -> bytes:
        """The next bytes, or none if there is nothing new. May raise `Replaced`."""

    def rewind(self) -> None: ...

    def read_at(self, offset: int, size: int) -> bytes:
        """Bytes of the current file again. Safe to call from another thread."""

    def close(self) -> None: ...

"""Follows a file by its name, through truncation, rotation and replacement.

An inode cannot tell whether a path still leads to the same log: inodes are reused, and rsync gives
the same log a new one. So the file is recognised by its content. It is the same file as long as it
has the same first bytes, and the same bytes just before the offset that reading has reached.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import closing
from enum import Enum, auto

from trainwatch.core.errors import MissingError, TrainwatchError
from trainwatch.core.sources.files import Files, FileState, Handle
from trainwatch.core.sources.source import Extent, Replaced

#: How many bytes are compared at each of the two places. The start alone would not do, because
#: two runs of one trainer print the same banner.
_FINGERPRINT_BYTES = 1024
#: A file is held open only to catch late writes after a rotation. It is closed once it has not
#: changed for this long, so that a folder of old runs does not use up the file descriptors.
_QUIET_SECONDS = 600.0
#: File times are coarse, so a rewrite this soon after a write can leave size and time unchanged.
_MTIME_RESOLUTION_SECONDS = 1.0
#: A run of NULs in a text log.
_HOLE = b"\0\0\0\0"


class _Anomaly(Enum):
    """A state of the file that may pass by itself, and so is acted on only once it has lasted."""

    #: The file is shorter but starts the same. It may be a copy in progress, or a stale cache.
    SHRUNK = auto()
    #: The new bytes have a hole. Network file systems show NULs where data is still on its way.
    HOLE = auto()
    #: The file is gone. Its writer may still add to it, but holding it open keeps its disk space.
    DELETED = auto()


_GRACE_SECONDS = {_Anomaly.SHRUNK: 2.0, _Anomaly.HOLE: 3.0, _Anomaly.DELETED: 5.0}


class FileSource:
    """A `Source` for a regular file, on this machine or another.

    A `live` source gives each `_Anomaly` time to pass. Commands that read once are not `live`,
    and take the file as it is.
    """

    def __init__(
        self,
        files: Files,
        path: str,
        *,
        live: bool = True,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.files = files
        self.path = path
        self._live = live
        self._clock = clock
        #: The file that was read last. It stays open, as it may be renamed before the next read.
        self._handle: Handle | None = None
        self._state: FileState | None = None
        self._anomalies_since: dict[_Anomaly, float] = {}
        self.rewind()

    @property
    def extent(self) -> Extent:
        if self._state is None:
            return Extent(0, 0, None)
        return Extent(self._offset, max(self._state.size, self._offset), self._state.modified)

    def rewind(self) -> None:
        self._offset = 0
        #: The fingerprint: the file's first bytes, and the last ones that were read.
        self._head = self._tail = b""
        #: While the file has this state, it has nothing new and need not be read.
        self._state_when_caught_up: FileState | None = None
        self._anomalies_since.clear()

    def read(self, limit: int) -> bytes:
        # The file is opened for every read, because that makes NFS ask its server again.
        try:
            handle = self.files.open(self.path)
        except MissingError:
            if data := self._read_late_writes(limit):
                return data
            if self._handle and self._has_lasted(_Anomaly.DELETED):
                self.close()
            raise
        self._anomalies_since.pop(_Anomaly.DELETED, None)
        try:
            return self._read_from(handle, limit)
        finally:
            if handle is not self._handle:
                handle.close()

    def read_at(self, offset: int, size: int) -> bytes:
        with closing(self.files.open(self.path)) as handle:
            return handle.read(offset, size)

    def close(self) -> None:
        if self._handle:
            self._handle.close()
            self._handle = None

    def _read_from(self, handle: Handle, limit: int) -> bytes:
        state = handle.state()
        if state == self._state_when_caught_up:
            if time.time() - state.modified > _QUIET_SECONDS:
                self.close()
            return b""
        data = self._read_continuation(handle, limit)
        if data is None:
            return self._switch_to(handle, state, limit)
        self._anomalies_since.pop(_Anomaly.SHRUNK, None)
        self._hold_open(handle, state)
        is_at_end = len(data) < limit
        if is_at_end and self._has_hole(data) and not self._has_lasted(_Anomaly.HOLE):
            self._advance_past(before_hole := data[: data.index(_HOLE)])
            return before_hole
        self._anomalies_since.pop(_Anomaly.HOLE, None)
        self._advance_past(data)
        if is_at_end and time.time() - state.modified > _MTIME_RESOLUTION_SECONDS:
            self._state_when_caught_up = state
        return data

    def _switch_to(self, handle: Handle, state: FileState, limit: int) -> bytes:
        """Raises `Replaced`, unless the old file has more to give or may yet come back."""
        if self._handle and self._state and state.identity != self._state.identity:
            if late := self._read_late_writes(limit):
                return late
            if not state.size:
                return b""  # The writer may not have moved on to the new file yet.
        if self._could_be_a_copy(handle, state) and not self._has_lasted(_Anomaly.SHRUNK):
            return b""
        self._hold_open(handle, state)
        self.rewind()
        raise Replaced

    def _hold_open(self, handle: Handle, state: FileState) -> None:
        self.close()
        self._handle, self._state = handle, state

    def _read_continuation(self, handle: Handle, limit: int) -> bytes | None:
        """Returns the bytes after those read so far, or None if the fingerprint does not match."""
        # One read fetches the tail and the new data, so no truncation can come between the two.
        data = handle.read(self._offset - len(self._tail), len(self._tail) + limit)
        if not data.startswith(self._tail):
            return None
        if self._offset > len(self._tail) and handle.read(0, len(self._head)) != self._head:
            return None
        return data[len(self._tail) :]

    def _read_late_writes(self, limit: int) -> bytes:
        """Returns what was added to the open file after it was renamed or deleted."""
        try:
            data = self._read_continuation(self._handle, limit) if self._handle else None
        except TrainwatchError:
            return b""
        if not data:
            return b""
        self._anomalies_since.pop(_Anomaly.HOLE, None)
        self._advance_past(data)
        return data

    def _could_be_a_copy(self, handle: Handle, state: FileState) -> bool:
        return state.size < self._offset and self._head.startswith(handle.read(0, len(self._head)))

    def _has_hole(self, data: bytes) -> bool:
        # NULs are ordinary in UTF-16, gzip and event files, whose first bytes all have some.
        is_plain_text = b"\0" not in (self._head or data[:_FINGERPRINT_BYTES])
        return is_plain_text and _HOLE in data

    def _advance_past(self, data: bytes) -> None:
        self._state_when_caught_up = None
        self._offset += len(data)
        self._head += data[: _FINGERPRINT_BYTES - len(self._head)]
        self._tail = (self._tail + data[-_FINGERPRINT_BYTES:])[-_FINGERPRINT_BYTES:]

    def _has_lasted(self, anomaly: _Anomaly) -> bool:
        """Whether the anomaly's grace period is over. The first call starts that period."""
        since = self._anomalies_since.setdefault(anomaly, self._clock())
        return not self._live or self._clock() - since >= _GRACE_SECONDS[anomaly]

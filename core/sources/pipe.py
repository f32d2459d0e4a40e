"""Reads standard input and named pipes, and spools them to a temporary file for rereading."""

from __future__ import annotations

import os
import select
import tempfile
import threading
import time
from collections.abc import Callable

from trainwatch.core.errors import TrainwatchError
from trainwatch.core.sources.files import LOCAL, file_error
from trainwatch.core.sources.source import Extent

STDIN = "-"
_BLOCK_BYTES = 1 << 16
#: While the pipe is silent, the thread checks this often whether it should stop.
_STOP_CHECK_SECONDS = 0.2
_STOP_WAIT_SECONDS = 1.0


class PipeSource:
    """A `Source` for a pipe. A thread keeps emptying it, so that the trainer never waits.

    A `live` source gives what has come so far. Otherwise `read` waits until the pipe is closed.
    """

    files = LOCAL

    def __init__(self, path: str, descriptor: int | None = None, *, live: bool = True) -> None:
        self.path = path
        #: Called from the spooling thread when bytes have come.
        self.on_data: Callable[[], None] = lambda: None
        self._live = live
        self._descriptor = descriptor
        self._spool = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 - closed by `close`
        self._offset = self._size = 0
        self._modified = time.time()
        self._error: TrainwatchError | None = None
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._spool_input, name="pipe", daemon=True)
        self._thread.start()

    @property
    def extent(self) -> Extent:
        ended = not self._thread.is_alive()
        return Extent(
            self._offset, self._size, self._modified, ended and self._offset == self._size
        )

    def read(self, limit: int) -> bytes:
        if not self._live:
            self._thread.join()
        data = self.read_at(self._offset, min(limit, self._size - self._offset))
        self._offset += len(data)
        if self._error and not data:
            raise self._error
        return data

    def rewind(self) -> None:
        self._offset = 0

    def read_at(self, offset: int, size: int) -> bytes:
        return os.pread(self._spool.fileno(), size, offset)

    def close(self) -> None:
        """Stops reading. What has not been read yet stays in the pipe."""
        self._closing.set()
        self._thread.join(_STOP_WAIT_SECONDS)
        self._spool.close()

    def _spool_input(self) -> None:
        named = self._descriptor is None
        try:
            descriptor = (
                os.open(self.path, os.O_RDONLY | os.O_NONBLOCK)
                if self._descriptor is None
                else self._descriptor
            )
        except OSError as error:
            self._error = file_error(error, self.path)
            return
        try:
            while not self._closing.is_set():
                if select.select([descriptor], [], [], _STOP_CHECK_SECONDS)[0]:
                    if not (data := os.read(descriptor, _BLOCK_BYTES)):
                        break
                    self._write_to_spool(data)
        except OSError as error:
            self._error = file_error(error, self.path)
        finally:
            if named:
                os.close(descriptor)
            self.on_data()

    def _write_to_spool(self, data: bytes) -> None:
        # If the spool's disk is full, the pipe must still be emptied, or the trainer would block.
        try:
            while data and not self._error:
                written = self._spool.write(data)
                self._size, data = self._size + written, data[written:]
        except OSError as error:
            self._error = TrainwatchError(
                f"cannot keep the piped log ({error.strerror}). Set TMPDIR to a folder with room."
            )
        self._modified = time.time()
        self.on_data()

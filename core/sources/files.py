"""The little that trainwatch needs from a file system, here or on another machine."""

from __future__ import annotations

import glob
import os
import stat
from collections.abc import Hashable
from typing import NamedTuple, Protocol

from trainwatch.core.errors import MissingError, TrainwatchError

#: A folder with more entries is a data set, not a place for logs or checkpoints.
MAX_ENTRIES = 20_000


class Entry(NamedTuple):
    name: str
    is_folder: bool
    size: int


class FileState(NamedTuple):
    identity: Hashable
    size: int
    modified: float


class Handle(Protocol):
    """An open file. Reads give fewer bytes than asked for only at its end."""

    def state(self) -> FileState: ...

    def read(self, offset: int, size: int) -> bytes: ...

    def close(self) -> None: ...


class Files(Protocol):
    @property
    def local(self) -> bool: ...

    def open(self, path: str) -> Handle:
        """Raises `MissingError`, or another `TrainwatchError`."""

    def entries(self, folder: str) -> list[Entry]:
        """Nothing, for a folder that is missing or closed to us."""

    def is_folder(self, path: str) -> bool: ...

    def glob(self, pattern: str) -> list[str]: ...

    def address(self, path: str) -> str:
        """The path as a user would name it from the current folder."""


def explain(error: OSError, path: str) -> TrainwatchError:
    if isinstance(error, FileNotFoundError | NotADirectoryError):
        return MissingError(f"{path}: no such file. Check the path.")
    if isinstance(error, PermissionError):
        return TrainwatchError(f"{path}: permission denied. Ask its owner for read access.")
    return TrainwatchError(f"{path}: cannot be read ({error.strerror or error}).")


class _LocalHandle:
    def __init__(self, path: str) -> None:
        self._path = path
        try:
            # Without O_NONBLOCK, a path that has become a named pipe would block for good.
            self._descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        except OSError as error:
            raise explain(error, path) from None
        if not stat.S_ISREG(os.fstat(self._descriptor).st_mode):
            self.close()
            raise TrainwatchError(f"{path}: not a regular file. Name the log file itself.")

    def state(self) -> FileState:
        try:
            status = os.fstat(self._descriptor)
        except OSError as error:
            raise explain(error, self._path) from None
        return FileState((status.st_dev, status.st_ino), status.st_size, status.st_mtime)

    def read(self, offset: int, size: int) -> bytes:
        try:
            return os.pread(self._descriptor, size, offset)
        except OSError as error:
            raise explain(error, self._path) from None

    def close(self) -> None:
        os.close(self._descriptor)


class LocalFiles:
    local = True

    def open(self, path: str) -> Handle:
        return _LocalHandle(path)

    def entries(self, folder: str) -> list[Entry]:
        found = []
        try:
            with os.scandir(folder or ".") as listing:
                for _, entry in zip(range(MAX_ENTRIES), listing, strict=False):
                    try:
                        status = entry.stat()
                    except OSError:  # a broken link, or a file deleted just now
                        continue
                    if stat.S_ISDIR(status.st_mode) or stat.S_ISREG(status.st_mode):
                        found.append(
                            Entry(entry.name, stat.S_ISDIR(status.st_mode), status.st_size)
                        )
        except (OSError, ValueError):
            return []
        return sorted(found)

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(path)

    def glob(self, pattern: str) -> list[str]:
        return sorted(glob.glob(os.path.expanduser(pattern), recursive=True))

    def address(self, path: str) -> str:
        return path


LOCAL = LocalFiles()

"""The few operations that trainwatch needs from a file system, and their local form."""

from __future__ import annotations

import glob
import os
import stat
from collections.abc import Callable, Hashable, Sequence
from contextlib import closing, suppress
from itertools import islice
from typing import NamedTuple, Protocol

from trainwatch.core.errors import MissingError, TrainwatchError

#: A folder with more entries is taken for a data set, and the rest of it is not listed.
MAX_ENTRIES = 20_000


class Entry(NamedTuple):
    name: str
    is_folder: bool
    size: int
    #: It is equal for a link and for the file that the link leads to.
    identity: Hashable = None
    is_link: bool = False


class Listing(NamedTuple):
    entries: list[Entry]
    #: False if the folder has more entries than were looked at.
    complete: bool


class FileState(NamedTuple):
    identity: Hashable
    size: int
    modified: float


class Handle(Protocol):
    """An open file. A read gives fewer bytes than were asked for only at the file's end."""

    def state(self) -> FileState: ...

    def read(self, offset: int, size: int) -> bytes: ...

    def close(self) -> None: ...


class Files(Protocol):
    """The file system of this machine or of another."""

    @property
    def local(self) -> bool: ...

    def open(self, path: str) -> Handle:
        """Raises `MissingError` if there is no such file, and `TrainwatchError` otherwise."""

    def entries(self, folder: str) -> list[Entry]:
        """Returns an empty list for a folder that is missing or may not be read."""

    def listing(self, folder: str, most: int, wanted: Callable[[str], bool]) -> Listing:
        """Lists the sub-folders and the wanted files among the first `most` entries.

        Raises `TrainwatchError` if the folder cannot be listed.
        """

    def heads(self, paths: Sequence[str], size: int) -> dict[str, bytes]:
        """Returns the first `size` bytes of each file that can be read."""

    def is_folder(self, path: str) -> bool: ...

    def glob(self, pattern: str) -> list[str]: ...

    def address(self, path: str) -> str:
        """Returns the path as a user would write it, such as `gpu1:run/train.log`."""


def file_error(error: OSError, path: str) -> TrainwatchError:
    """Turns an error of the system into one whose message tells the user what to do."""
    if isinstance(error, FileNotFoundError | NotADirectoryError):
        return MissingError(f"{path}: no such file. Check the path.")
    if isinstance(error, PermissionError):
        return TrainwatchError(f"{path}: permission denied. Ask its owner for read access.")
    return TrainwatchError(f"{path}: cannot be read ({error.strerror or error}).")


class _LocalHandle:
    def __init__(self, path: str) -> None:
        self._path = path
        try:
            # Without O_NONBLOCK, this would hang on a path that has become a named pipe.
            self._descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        except OSError as error:
            raise file_error(error, path) from None
        if not stat.S_ISREG(os.fstat(self._descriptor).st_mode):
            self.close()
            raise TrainwatchError(f"{path}: not a regular file. Name the log file itself.")

    def state(self) -> FileState:
        try:
            status = os.fstat(self._descriptor)
        except OSError as error:
            raise file_error(error, self._path) from None
        return FileState((status.st_dev, status.st_ino), status.st_size, status.st_mtime)

    def read(self, offset: int, size: int) -> bytes:
        try:
            return os.pread(self._descriptor, size, offset)
        except OSError as error:
            raise file_error(error, self._path) from None

    def close(self) -> None:
        os.close(self._descriptor)


def _entry(item: os.DirEntry[str], wanted: Callable[[str], bool]) -> Entry | None:
    try:
        # The listing itself tells which entries are folders, so the others cost no system call.
        if not (item.is_dir() or wanted(item.name)):
            return None
        status = item.stat()
    except OSError:  # It is a broken link, or it was deleted just now.
        return None
    is_folder = stat.S_ISDIR(status.st_mode)
    if not (is_folder or stat.S_ISREG(status.st_mode)):
        return None
    identity = (status.st_dev, status.st_ino)
    return Entry(item.name, is_folder, status.st_size, identity, item.is_symlink())


class LocalFiles:
    local = True

    def open(self, path: str) -> Handle:
        return _LocalHandle(path)

    def entries(self, folder: str) -> list[Entry]:
        try:
            return self.listing(folder, MAX_ENTRIES, lambda name: True).entries
        except TrainwatchError:
            return []

    def listing(self, folder: str, most: int, wanted: Callable[[str], bool]) -> Listing:
        try:
            with os.scandir(folder or ".") as scan:
                entries = [entry for item in islice(scan, most) if (entry := _entry(item, wanted))]
                return Listing(sorted(entries), complete=next(scan, None) is None)
        except OSError as error:
            raise file_error(error, folder) from None
        except ValueError:
            raise file_error(FileNotFoundError(), folder) from None

    def heads(self, paths: Sequence[str], size: int) -> dict[str, bytes]:
        found = {}
        for path in paths:
            with suppress(TrainwatchError), closing(self.open(path)) as handle:
                found[path] = handle.read(0, size)
        return found

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(path)

    def glob(self, pattern: str) -> list[str]:
        return sorted(glob.glob(os.path.expanduser(pattern), recursive=True))

    def address(self, path: str) -> str:
        return path


LOCAL = LocalFiles()

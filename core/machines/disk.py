"""Checks whether the disk that a run saves to has room for its next checkpoints."""

from __future__ import annotations

import os
import posixpath
import re
import shlex
from collections.abc import Sequence

from trainwatch.core import wording
from trainwatch.core.errors import DisconnectedError
from trainwatch.core.sources.files import Files
from trainwatch.core.sources.remote_files import RemoteFiles

#: There is a warning unless this many more checkpoints fit.
_CHECKPOINTS_TO_FIT = 2
#: The next checkpoint is assumed to be as large as the largest of this many recent ones.
_RECENT_CHECKPOINTS = 3
#: `df -Pk` prints a file system's size, and the space that is used and available, in KiB.
_DF_FIGURES = re.compile(rb"\s(\d+)\s+\d+\s+(-?\d+)\s+\d+%\s")


def disk_warning(files: Files, saved: Sequence[tuple[str, int | None]]) -> str | None:
    """Returns a sentence if the disk is nearly full. It asks the file system, so it may be slow.

    `saved` has the address and size of each complete checkpoint, oldest first.
    """
    sized = [(address, size) for address, size in saved if size][-_RECENT_CHECKPOINTS:]
    if not sized:
        return None
    folder = posixpath.dirname(sized[-1][0].removeprefix(files.address(""))) or "."
    free, needed = free_bytes(files, folder), max(size for _, size in sized)
    if free is None or free >= _CHECKPOINTS_TO_FIT * needed:
        return None
    room = "room for only one more checkpoint" if free >= needed else "no room for a checkpoint"
    where = files.address(os.path.abspath(folder) if files.local else folder)
    return (
        f"the disk has {room} of {wording.memory(needed)}: {wording.memory(free)} free in {where}"
    )


def free_bytes(files: Files, folder: str) -> int | None:
    """Returns how much an ordinary user may still write, or None if that is unknown."""
    try:
        size, free = (
            _remote_size_and_free(files, folder)
            if isinstance(files, RemoteFiles)
            else _local_size_and_free(folder)
        )
    except (OSError, DisconnectedError):
        return None
    # Mounts of object stores report a size of zero.
    return max(0, free) if size else None


def _local_size_and_free(folder: str) -> tuple[int, int]:
    figures = os.statvfs(folder)
    return figures.f_blocks * figures.f_frsize, figures.f_bavail * figures.f_frsize


def _remote_size_and_free(files: RemoteFiles, folder: str) -> tuple[int, int]:
    home, rest = ('"$HOME"/', folder[2:]) if f"{folder}/".startswith("~/") else ("", folder)
    _, output = files.shell.run(f"df -Pk -- {home}{shlex.quote(rest)}")
    figures = _DF_FIGURES.search(output)
    return (1024 * int(figures[1]), 1024 * int(figures[2])) if figures else (0, 0)

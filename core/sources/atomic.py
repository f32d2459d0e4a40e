"""Writes a file whole or not at all.

The new content goes into a draft beside the file, which is then renamed. The writer holds a lock on
the draft, and the system releases that lock however the process ends. So a draft without a lock was
left by a writer that was killed, and can be deleted.
"""

from __future__ import annotations

import fcntl
import glob
import os
import secrets
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import TextIO

_DRAFT = ".trainwatch-{}.tmp"
_TOKEN_DIGITS = 12
#: On a file system without locks, only its age can show that a draft is abandoned.
_ABANDONED_SECONDS = 24 * 3600


@contextmanager
def replacing(path: str) -> Iterator[TextIO]:
    """Opens a file that takes the place of `path` once it is complete. Raises `OSError`."""
    if os.path.exists(path) and not os.path.isfile(path):
        # A pipe or a device, such as /dev/stdout, cannot be replaced and is written directly.
        with open(path, "w", encoding="utf-8", newline="") as file:
            yield file
        return
    target = os.path.realpath(path)
    folder = os.path.dirname(target)
    os.makedirs(folder, exist_ok=True)
    _remove_abandoned_drafts(folder)
    with _new_draft(folder) as file:
        try:
            with suppress(FileNotFoundError):
                os.chmod(file.name, stat.S_IMODE(os.stat(target).st_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
            os.replace(file.name, target)
        finally:
            with suppress(OSError):
                os.unlink(file.name)


def _new_draft(folder: str) -> TextIO:
    while True:
        path = os.path.join(folder, _DRAFT.format(secrets.token_hex(_TOKEN_DIGITS // 2)))
        file = open(path, "x", encoding="utf-8", newline="")  # noqa: SIM115 - the caller closes it
        with suppress(OSError):  # Some network file systems have no locks.
            fcntl.flock(file, fcntl.LOCK_EX)
        if os.path.exists(path):
            return file
        file.close()  # Another writer deleted it as abandoned, just before it was locked.


@lru_cache(maxsize=64)
def _remove_abandoned_drafts(folder: str) -> None:
    """The cache makes this run once for each folder, as a followed export is written often."""
    for name in glob.glob(_DRAFT.format("[0-9a-f]" * _TOKEN_DIGITS), root_dir=folder):
        path = os.path.join(folder, name)
        with suppress(OSError):
            descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
            try:
                if _is_abandoned(descriptor):
                    os.unlink(path)
            finally:
                os.close(descriptor)


def _is_abandoned(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError:
        return time.time() - os.fstat(descriptor).st_mtime > _ABANDONED_SECONDS
    return True

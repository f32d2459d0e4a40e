"""Writing files safely: whole or not at all, and never over a log."""

from __future__ import annotations

import os
import secrets
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

from trainwatch.core.errors import TrainwatchError


def cannot_write(error: OSError, path: str) -> TrainwatchError:
    return TrainwatchError(f"{path}: cannot be written ({error.strerror}). Choose another -o.")


def refuse_sources(path: str, sources: Iterable[str]) -> None:
    for source in sources:
        with suppress(OSError, ValueError):
            if os.path.realpath(path) == os.path.realpath(source) or os.path.samefile(path, source):
                raise TrainwatchError(f"{path}: that is one of the sources. Choose another -o.")


@contextmanager
def replacing(path: str) -> Iterator[TextIO]:
    """A file that takes the place of `path` only once it is complete."""
    target = os.path.realpath(path)
    draft = os.path.join(os.path.dirname(target), f".trainwatch-{secrets.token_hex(6)}.tmp")
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            with open(path, "w", encoding="utf-8", newline="") as file:  # a pipe or a device
                yield file
            return
        os.makedirs(os.path.dirname(target), exist_ok=True)
        with open(draft, "x", encoding="utf-8", newline="") as file:
            with suppress(FileNotFoundError):
                os.chmod(draft, stat.S_IMODE(os.stat(target).st_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise cannot_write(error, path) from None
    finally:
        with suppress(OSError):
            os.unlink(draft)


def file_name(run_name: str) -> str:
    """A run's name as one harmless path component."""
    safe = "".join(c if c.isalnum() or c in "-_.=+," else "_" for c in run_name)
    return safe.lstrip(".")[:120] or "run"

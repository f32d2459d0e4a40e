"""Helps to write files safely: whole or not at all, and never over a source."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TextIO

from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.errors import TrainwatchError
from trainwatch.core.sources import atomic

#: A run's name is cut to this length, because file systems limit the length of a name.
_MAX_NAME_LENGTH = 120


def cannot_write(error: OSError, path: str) -> TrainwatchError:
    return TrainwatchError(f"{path}: cannot be written ({error.strerror}). Choose another -o.")


def inputs_of(arguments: Sequence[str], runs: Sequence[Snapshot]) -> list[str]:
    """Returns the files that were read, and every path that the source arguments may mean.

    An argument can be `PATH`, `@PATH` or `NAME=PATH`.
    """
    forms = (
        form
        for argument in arguments
        for form in (argument, argument.lstrip("@"), argument.partition("=")[2])
    )
    return [*filter(None, forms), *(file.address for run in runs for file in run.files)]


def refuse_sources(path: str, sources: Iterable[str]) -> None:
    """Raises `TrainwatchError` if the path is one of the sources, also through a link."""
    for source in sources:
        with suppress(OSError, ValueError):
            if os.path.realpath(path) == os.path.realpath(source) or os.path.samefile(path, source):
                raise TrainwatchError(f"{path}: that is one of the sources. Choose another -o.")


@contextmanager
def replacing(path: str) -> Iterator[TextIO]:
    """Like `atomic.replacing`, but raises `TrainwatchError` if the file cannot be written."""
    try:
        with atomic.replacing(path) as file:
            yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        raise cannot_write(error, path) from None


def file_name(run_name: str) -> str:
    """Returns a run's name as one safe path component: `a/b c` becomes `a_b_c`."""
    safe = "".join(c if c.isalnum() or c in "-_.=+," else "_" for c in run_name)
    return safe.lstrip(".")[:_MAX_NAME_LENGTH] or "run"

"""Recognises the files that an export writes, so that it does not read them as runs.

The output may lie in the folder that is exported, as with `trainwatch export . -o out.csv`.
"""

from __future__ import annotations

import os
import re

from trainwatch.core.discovery.targets import Target
from trainwatch.core.exports.stream import JsonStream

#: This matches the start of our CSV (`run,step,train/`) and JSON Lines (`{"step": 1, "train/`).
_EXPORT_START = re.compile(rb'(?:run,)?step,\w+/|\{(?:"run": ".*?", )?"step": [\d.]+, "\w+/')
_START_BYTES = 1000


def may_be_replaced(path: str) -> bool:
    """Says whether the path is free or holds an earlier export, and so is no file of a job."""
    return not os.path.isfile(path) or _EXPORT_START.match(_start_of(path)) is not None


class OwnOutput:
    """The output of one export. `output` is its file or folder, or None for standard output."""

    def __init__(self, output: str | None) -> None:
        self._path = os.path.realpath(output) if output else None
        #: A file that existed before may belong to a job, so it counts as output only once it is
        #: replaced.
        self.is_written = output is not None and not os.path.lexists(output)
        #: The caller sets this if the export goes to standard output.
        self.stream: JsonStream | None = None

    def holds(self, target: Target) -> bool:
        """Says whether the target is a file of this export."""
        location = target.location
        if location is None or not location.files.local or location.is_pipe:
            return False
        if self._path is None:
            return self._is_a_copy_of_the_stream(target.key, location.path)
        path = os.path.realpath(location.path)
        if path.startswith(self._path + os.sep):
            return path.endswith(".trainwatch")
        # A file that the user has named as a source is read, and writing over it is then refused.
        return self.is_written and path == self._path and target.origin != "named"

    def _is_a_copy_of_the_stream(self, key: str, path: str) -> bool:
        """Recognises a copy by its first line, since `| tee out.jsonl` hides the path from us."""
        if self.stream is None or not self.stream.first_line or key in self.stream.first_sources:
            return False
        return _start_of(path).startswith(self.stream.first_line.encode()[:_START_BYTES])


def _start_of(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read(_START_BYTES)
    except OSError:
        return b""

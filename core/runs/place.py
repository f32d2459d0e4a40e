"""The file and line in which something was read."""

from __future__ import annotations

from typing import NamedTuple


class Place(NamedTuple):
    #: The file's path, as it is shown to the user.
    file: str
    #: A byte offset. It keeps counting when the file is replaced or truncated, so it also shows
    #: which version of the file is meant.
    position: int
    #: The line's number, or 0 in a file that has no lines.
    line: int
    #: The rank that wrote the line, if that is known.
    rank: int | None = None

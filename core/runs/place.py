"""Where something was read."""

from __future__ import annotations

from typing import NamedTuple


class Place(NamedTuple):
    #: The file's address.
    file: str
    #: A byte offset. It counts on when the file is replaced, so it also tells the generation.
    position: int
    #: 0 in a file that has no lines.
    line: int
    #: The rank that wrote it, where the line tells.
    rank: int | None = None

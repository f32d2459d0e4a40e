"""Keeps the C library from handing memory back to the system after each chunk of a log."""

from __future__ import annotations

import numpy as np

#: Reading a chunk takes about this many times its size.
_WORKING_MEMORY = 7


def keep_freed_memory(chunk_bytes: int) -> None:
    """Once glibc has freed a block this large, it keeps as much, and need not fault it in again."""
    np.empty(_WORKING_MEMORY * chunk_bytes, np.uint8)

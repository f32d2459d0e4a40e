"""Two hints to glibc's memory allocator. They do no harm with other C libraries."""

from __future__ import annotations

import ctypes
from contextlib import suppress

import numpy as np

#: Parsing a chunk takes about this many times its size in memory.
_WORKING_MEMORY = 7
#: The number of this option in glibc's malloc.h.
_M_ARENA_MAX = -8


def keep_freed_memory(chunk_bytes: int) -> None:
    """Makes glibc keep a chunk's working memory for the next chunk, and not return it.

    Freeing one large block raises the threshold above which glibc returns free memory to the
    system. When a 97 MB Megatron log is read once, that avoids 49,000 of 64,000 page faults, and
    about 0.13 of 2.2 CPU-seconds (`getrusage`, three runs each way).
    """
    np.empty(_WORKING_MEMORY * chunk_bytes, np.uint8)


def share_one_heap() -> None:
    """Makes all threads share one heap, so that each does not keep freed memory of its own.

    Separate heaps made up half of the growth in `make soak`. The setting applies to the whole
    process, so the commands call this and the Python API does not.
    """
    with suppress(OSError, AttributeError):
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)

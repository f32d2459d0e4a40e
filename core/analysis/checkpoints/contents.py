"""Tells whether a file of weights is whole, by its first and last bytes. Nothing is loaded."""

from __future__ import annotations

import json
import time
from contextlib import closing

from trainwatch.core.sources.files import Files, Handle

_HEAD_BYTES = 64

_ZIP_START, _ZIP_END = b"PK\x03\x04", b"PK\x05\x06"
#: A zip closes with an end record of this size, whose last two bytes give the length of a comment.
_ZIP_END_BYTES = 22
_MAX_ZIP_COMMENT_BYTES = 65_535

#: A safetensors file starts with the length of its JSON header, in this many bytes.
_LENGTH_BYTES = 8
#: safetensors itself refuses a longer header.
_MAX_HEADER_BYTES = 100_000_000
_MAX_HEADER_BYTES_READ = 16 << 20

_HDF5_START = b"\x89HDF\r\n\x1a\n"
#: For each version of the superblock: the offset of the byte that gives the width of an address,
#: and the offset of the file's length if addresses have the usual width.
_HDF5_OFFSETS = {0: (13, 40), 1: (13, 44), 2: (9, 28), 3: (9, 28)}
_HDF5_ADDRESS_BYTES = 8

#: A file in an unknown format may still be being written. If it is this large and has changed this
#: recently, its size is measured again after `_GROWTH_SECONDS`.
_LARGE_BYTES, _FRESH_SECONDS = 1 << 20, 3.0
_GROWTH_SECONDS = 0.25


def is_whole(files: Files, path: str) -> bool | None:
    """Returns None if nothing shows either way. Raises `TrainwatchError` if it cannot be read."""
    with closing(files.open(path)) as handle:
        _, size, modified = handle.state()
        head = handle.read(0, _HEAD_BYTES)
        if head.startswith(_ZIP_START):
            return _has_zip_end(handle, size)
        header_bytes = int.from_bytes(head[:_LENGTH_BYTES], "little")
        if head.startswith(b'{"', _LENGTH_BYTES) and header_bytes < _MAX_HEADER_BYTES:
            return _has_all_tensors(handle, size, header_bytes)
        if head.startswith(_HDF5_START) and len(head) == _HEAD_BYTES:
            return False if _is_short_hdf5(head, size) else None
    return False if not size or _is_growing(files, path, size, modified) else None


def _is_growing(files: Files, path: str, size: int, modified: float) -> bool:
    if size < _LARGE_BYTES or time.time() - modified >= _FRESH_SECONDS:
        return False
    time.sleep(_GROWTH_SECONDS)
    with closing(files.open(path)) as handle:
        return handle.state().size != size


def _has_zip_end(handle: Handle, size: int) -> bool:
    """The end record must end where the file does, because its signature also occurs in weights."""
    # Most zips have no comment, so a short read is tried first.
    for tail_bytes in (_ZIP_END_BYTES, _ZIP_END_BYTES + _MAX_ZIP_COMMENT_BYTES):
        tail = handle.read(max(0, size - tail_bytes), tail_bytes)
        start = tail.rfind(_ZIP_END)
        end = start + _ZIP_END_BYTES
        if start >= 0 and end + int.from_bytes(tail[end - 2 : end], "little") == len(tail):
            return True
    return False


def _has_all_tensors(handle: Handle, size: int, header_bytes: int) -> bool | None:
    """Whether a safetensors file reaches the end of the last tensor that its header lists."""
    data_start = _LENGTH_BYTES + header_bytes
    if size < data_start:
        return False
    if header_bytes > _MAX_HEADER_BYTES_READ:
        return None
    try:
        tensors = json.loads(handle.read(_LENGTH_BYTES, header_bytes))
        ends = [int(t["data_offsets"][1]) for name, t in tensors.items() if name != "__metadata__"]
    except (ValueError, KeyError, TypeError, IndexError, OverflowError, RecursionError):
        return None
    return size >= data_start + max(ends, default=0)


def _is_short_hdf5(superblock: bytes, size: int) -> bool:
    """Whether an HDF5 file is shorter than it states.

    The length is written on closing, so a file that is long enough may still be incomplete.
    """
    offsets = _HDF5_OFFSETS.get(superblock[len(_HDF5_START)])
    if offsets is None or superblock[offsets[0]] != _HDF5_ADDRESS_BYTES:
        return False
    length = superblock[offsets[1] : offsets[1] + _HDF5_ADDRESS_BYTES]
    return size < int.from_bytes(length, "little")

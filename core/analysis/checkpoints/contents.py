"""Whether a file of weights is whole, going by its first and last bytes. Nothing is loaded."""

from __future__ import annotations

import json
import struct
import time
from contextlib import closing

from trainwatch.core.sources.files import Files, Handle

_ZIP_START, _ZIP_END = b"PK\x03\x04", b"PK\x05\x06"
_ZIP_END_BYTES = 22
#: A zip's end record may be followed by a comment of this length.
_ZIP_COMMENT_BYTES = 65_535
_HDF5_START = b"\x89HDF\r\n\x1a\n"
#: safetensors itself refuses a longer header.
_LONGEST_HEADER = 100_000_000
_LONGEST_HEADER_READ = 16 << 20
#: A large file that changed this recently is looked at twice, this far apart.
_FRESH_SECONDS, _GROWTH_SECONDS, _LARGE_BYTES = 3.0, 0.25, 1 << 20


def is_whole(files: Files, path: str) -> bool | None:
    """None for content that is not recognised, and not seen growing. Raises `TrainwatchError`."""
    with closing(files.open(path)) as handle:
        _, size, modified = handle.state()
        head = handle.read(0, 64)
        if head.startswith(_ZIP_START):
            return _has_zip_end(handle, size)
        if head[8:10] == b'{"' and (length := int.from_bytes(head[:8], "little")) < _LONGEST_HEADER:
            return _has_all_tensors(handle, size, length)
        if head.startswith(_HDF5_START) and len(head) == 64:
            return _reaches_its_end(head, size)
    if not size:
        return False
    if size >= _LARGE_BYTES and time.time() - modified < _FRESH_SECONDS:
        time.sleep(_GROWTH_SECONDS)
        with closing(files.open(path)) as handle:
            return False if handle.state().size != size else None
    return None


def _has_zip_end(handle: Handle, size: int) -> bool:
    """The end record must end where the file does: its signature alone occurs among weights."""
    for reach in (_ZIP_END_BYTES, _ZIP_END_BYTES + _ZIP_COMMENT_BYTES):
        tail = handle.read(max(0, size - reach), reach)
        at = tail.rfind(_ZIP_END)
        if 0 <= at <= len(tail) - _ZIP_END_BYTES:
            comment = int.from_bytes(tail[at + 20 : at + 22], "little")
            if at + _ZIP_END_BYTES + comment == len(tail):
                return True
    return False


def _has_all_tensors(handle: Handle, size: int, length: int) -> bool | None:
    if size < 8 + length:
        return False
    if length > _LONGEST_HEADER_READ:
        return None
    try:
        tensors = json.loads(handle.read(8, length))
        ends = [int(t["data_offsets"][1]) for name, t in tensors.items() if name != "__metadata__"]
    except (ValueError, KeyError, TypeError, IndexError, OverflowError, RecursionError):
        return None
    return size >= 8 + length + max(ends, default=0)


def _reaches_its_end(superblock: bytes, size: int) -> bool | None:
    """HDF5 states the file's length, at a place that depends on the superblock's version."""
    version = superblock[8]
    at, width = {0: (40, superblock[13]), 1: (44, superblock[13])}.get(version, (28, superblock[9]))
    if width != 8 or version > 3:
        return None
    # The length is written on closing, so a file that is long enough may still be open.
    return False if size < struct.unpack_from("<Q", superblock, at)[0] else None

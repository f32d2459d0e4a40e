"""Cuts a `.wandb` file into records.

After a short header, the file is a LevelDB log. It is made of blocks of 32 KiB, which hold
*frames*. A record is one frame, or a first, any middle and a last frame if it spans blocks. A
block's end is filled with zeros if no frame fits there.
"""

from __future__ import annotations

import re
import struct
import zlib

from trainwatch.parsers.format import FormatError

MAGIC = b":W&B"
_FILE_HEADER = MAGIC + b"\xe1\xbe\x00"
_BLOCK_BYTES = 1 << 15
#: A frame's header: the checksum of its type and data, the data's length, and the type.
_FRAME = struct.Struct("<IHB")
_WHOLE, _FIRST, _MIDDLE, _LAST = 1, 2, 3, 4
#: The last two bytes of any valid header. After damage, they show where a frame may begin.
_LENGTH_AND_TYPE = re.compile(rb"[\x00-\x7f][\x01-\x04]")
_LARGEST_RECORD = 32 << 20


class FrameReader:
    """Takes a file's bytes in pieces. After damage, it goes on at the next valid frame."""

    def __init__(self) -> None:
        self.damaged = self.too_large = self.cut = 0
        self._pending = b""
        self._offset = 0
        #: The frames so far of a record that spans blocks.
        self._parts: list[bytes] = []
        self._parts_bytes = 0
        #: The current record is damaged, and has already been counted.
        self._lost = False

    def records(self, data: bytes, *, last: bool = False) -> list[tuple[int, bytes]]:
        """Each record that these bytes complete, with the offset of its last frame.

        With `last`, no more bytes will come, so a frame that reaches past the end is not awaited.
        """
        data = self._pending + data
        at, view = self._skip_file_header(data), memoryview(data)
        found: list[tuple[int, bytes]] = []
        # True after a frame that reaches past the end. That frame is damaged if a valid one
        # follows, and otherwise it was cut short.
        overruns = False
        while at + _FRAME.size <= len(data):
            room = -(self._offset + at) % _BLOCK_BYTES
            if 0 < room < _FRAME.size and not any(data[at : at + room]):
                at += room
                continue
            checksum, length, part = _FRAME.unpack_from(data, at)
            start = at + _FRAME.size
            end = start + length
            plausible = _WHOLE <= part <= _LAST and length < _BLOCK_BYTES
            if plausible and end > len(data) and not last:
                break
            if not (
                plausible and end <= len(data) and zlib.crc32(view[start - 1 : end]) == checksum
            ):
                overruns |= plausible and end > len(data)
                at = self._skip_damage(data, at, may_be_cut=overruns)
                continue
            if overruns:
                self._drop_record()
            if record := self._join(part, data[start:end]):
                found.append((self._offset + at, record))
            at, overruns = end, False
        self._pending, self._offset = data[at:], self._offset + at
        if last and not self._lost and (overruns or self._parts or any(self._pending)):
            self.cut = 1
        return found

    def _skip_file_header(self, data: bytes) -> int:
        """Returns where the frames begin in these bytes."""
        if self._offset or len(data) < len(_FILE_HEADER):
            return 0
        if not data.startswith(_FILE_HEADER):
            header = data[: len(_FILE_HEADER)].hex(" ")
            raise FormatError(f"not a W&B file of a known version: it begins with {header}.")
        return len(_FILE_HEADER)

    def _skip_damage(self, data: bytes, at: int, *, may_be_cut: bool) -> int:
        """Returns the next place after `at` where a frame may begin."""
        if not may_be_cut:
            self._drop_record()
        candidate = _LENGTH_AND_TYPE.search(data, at + _FRAME.size - 1)
        return (candidate.end() if candidate else len(data) + 1) - _FRAME.size

    def _join(self, part: int, data: bytes) -> bytes | None:
        """Takes a valid frame, and returns the record that it completes, if any."""
        if part in (_WHOLE, _FIRST):
            if self._parts:
                self._drop_record()
            self._lost = False
            if part == _WHOLE:
                return data
        elif not self._parts:
            self._drop_record()
            self._lost = part != _LAST
            return None
        self._parts.append(data)
        self._parts_bytes += len(data)
        if self._parts_bytes > _LARGEST_RECORD:
            self.too_large += 1
            self._parts, self._parts_bytes, self._lost = [], 0, part != _LAST
        elif part == _LAST:
            record, self._parts, self._parts_bytes = b"".join(self._parts), [], 0
            return record
        return None

    def _drop_record(self) -> None:
        self.damaged += not self._lost
        self._parts, self._parts_bytes, self._lost = [], 0, True

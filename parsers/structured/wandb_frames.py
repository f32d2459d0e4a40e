"""Cuts a `.wandb` file into records. It is a LevelDB log behind a short header."""

from __future__ import annotations

import re
import struct
import zlib

from trainwatch.parsers.format import FormatError

MAGIC = b":W&B"
_FILE_HEADER = MAGIC + b"\xe1\xbe\x00"
_BLOCK_BYTES = 1 << 15
#: The checksum of the type and the data, the data's length, and the type.
_FRAME = struct.Struct("<IHB")
_WHOLE, _FIRST, _MIDDLE, _LAST = 1, 2, 3, 4
_LENGTH_AND_TYPE = re.compile(rb"[\x00-\x7f][\x01-\x04]")
_LARGEST_RECORD = 32 << 20


class Frames:
    """After damage, reading goes on at the next frame whose checksum holds."""

    def __init__(self) -> None:
        self.damaged = self.too_large = self.cut = 0
        self._pending = b""
        self._offset = 0
        #: The frames so far of a record that spans blocks.
        self._parts: list[bytes] = []
        self._parts_bytes = 0
        #: The current record is lost, and has been counted.
        self._lost = False

    def records(self, data: bytes, *, last: bool = False) -> list[tuple[int, bytes]]:
        """Each record with the offset of its last frame. With `last`, nothing is waited for."""
        data, at = self._pending + data, 0
        found: list[tuple[int, bytes]] = []
        if not self._offset and len(data) >= len(_FILE_HEADER):
            if not data.startswith(_FILE_HEADER):
                header = data[: len(_FILE_HEADER)].hex(" ")
                raise FormatError(f"not a W&B file of a known version: it begins with {header}.")
            at = len(_FILE_HEADER)
        view, unfinished = memoryview(data), False
        while at + _FRAME.size <= len(data):
            room = -(self._offset + at) % _BLOCK_BYTES
            if 0 < room < _FRAME.size and not any(data[at : at + room]):
                at += room
                continue
            checksum, length, part = _FRAME.unpack_from(data, at)
            end = at + _FRAME.size + length
            plausible = _WHOLE <= part <= _LAST and length < _BLOCK_BYTES
            if plausible and end > len(data) and not last:
                break
            if plausible and end <= len(data) and zlib.crc32(view[at + 6 : end]) == checksum:
                if unfinished:
                    self._lose()
                if record := self._join(part, data[at + _FRAME.size : end]):
                    found.append((self._offset + at, record))
                at, unfinished = end, False
                continue
            unfinished |= plausible and end > len(data)
            if not unfinished:
                self._lose()
            candidate = _LENGTH_AND_TYPE.search(data, at + _FRAME.size - 1)
            at = (candidate.end() if candidate else len(data) + 1) - _FRAME.size
        self._pending, self._offset = data[at:], self._offset + at
        if last and not self._lost and (unfinished or self._parts or any(self._pending)):
            self.cut = 1
        return found

    def _join(self, part: int, data: bytes) -> bytes | None:
        if part in (_WHOLE, _FIRST):
            if self._parts:
                self._lose()
            self._lost = False
            if part == _WHOLE:
                return data
        elif not self._parts:
            self._lose()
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

    def _lose(self) -> None:
        self.damaged += not self._lost
        self._parts, self._parts_bytes, self._lost = [], 0, True

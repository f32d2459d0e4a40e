"""Cuts a TensorBoard event file into its events.

The file is a series of TFRecords. Each has the data's length in eight bytes, a checksum of the
length, the data, and a checksum of the data.
"""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

import numpy as np

from trainwatch.parsers.columns import Flags, Ints
from trainwatch.parsers.format import FormatError

_HEADER = struct.Struct("<QI")
_CHECKSUM_BYTES = 4
#: Larger records are skipped without being kept in memory. Most hold images or graphs.
_LARGEST_RECORD = 32 << 20
#: Only the data of records up to this size is checked. Scalars fit in it, and checking larger
#: records would be slow.
_LARGEST_CHECKED = 512
#: Matches where a record may begin. A real length is not 0, but its upper four bytes are zeros.
_POSSIBLE_HEADER = re.compile(rb"(?!\0{4})(?=.{4}\0{4}.{4})", re.DOTALL)
#: The polynomial of CRC-32C, and the number that TFRecord adds to mask a checksum.
_CRC_POLYNOMIAL, _CRC_MASK = 0x82F63B78, 0xA282EAD8


@lru_cache(maxsize=4096)
def _length_checksum(length: int) -> int:
    from tensorboardX.record_writer import masked_crc32c

    return int(masked_crc32c(struct.pack("<Q", length)))


class EventStream:
    """Takes a file's bytes in pieces, and gives each event once its record is whole.

    A damaged length raises `FormatError`, as TensorBoard stops there too. With `recover`, reading
    goes on at the next valid length, and records whose data fails its checksum are left out.
    """

    def __init__(self, *, recover: bool = False) -> None:
        self.damaged = self.too_large = 0
        self._recover = recover
        self._pending = b""
        self._offset = self._to_skip = 0
        #: The offset at which damage began, until a valid record follows it.
        self._damaged_at: int | None = None
        self._only_zeros = True

    def events(self, data: bytes) -> Iterator[tuple[int, Any]]:
        """The offset and the `Event` of each record that these bytes complete."""
        from google.protobuf.message import DecodeError
        from tensorboardX.proto.event_pb2 import Event

        data, base = self._pending + data, self._offset
        spans = self._spans(data)
        if self._recover and spans:
            is_intact = _checksums_match(data, *np.array(spans).T)
            self.damaged += len(spans) - int(is_intact.sum())
            spans = [span for span, kept in zip(spans, is_intact.tolist(), strict=True) if kept]
        for start, length in spans:
            try:
                yield base + start - _HEADER.size, Event.FromString(data[start : start + length])
            except DecodeError:
                self.damaged += 1
        if not self._recover:
            self.check_end()

    def check_end(self) -> None:
        """Raises if the bytes so far end in damage, other than the zeros that a crash leaves."""
        zeros = self._recover and self._only_zeros and not any(self._pending)
        if self._damaged_at is not None and not zeros:
            raise FormatError(f"the event file is damaged at byte {self._damaged_at:,}.")

    @property
    def is_inside_a_record(self) -> bool:
        return self._damaged_at is None and bool(self._pending or self._to_skip)

    def _spans(self, data: bytes) -> list[tuple[int, int]]:
        """The start and length of the data of each whole record."""
        spans, at = [], self._to_skip
        while at + _HEADER.size <= len(data):
            length, checksum = _HEADER.unpack_from(data, at)
            if checksum != _length_checksum(length):
                if self._damaged_at is None:
                    self.damaged += 1
                    self._damaged_at, self._only_zeros = self._offset + at, True
                if not self._recover:
                    break
                candidate = _POSSIBLE_HEADER.search(data, at + 1)
                resume = candidate.start() if candidate else len(data) - _HEADER.size + 1
                self._only_zeros &= data.count(0, at, resume) == resume - at
                at = resume
                continue
            self._damaged_at, start = None, at + _HEADER.size
            if length <= _LARGEST_RECORD:
                if start + length + _CHECKSUM_BYTES > len(data):
                    break
                spans.append((start, length))
            else:
                self.too_large += 1
            at = start + length + _CHECKSUM_BYTES
        self._pending, self._to_skip = data[at:], max(0, at - len(data))
        self._offset += min(at, len(data))
        return spans


@cache
def _crc_table() -> Any:
    table = np.arange(256, dtype=np.uint32)
    for _ in range(8):
        table = (table >> 1) ^ ((table & 1) * np.uint32(_CRC_POLYNOMIAL))
    return table


def _checksums_match(data: bytes, starts: Ints, lengths: Ints) -> Flags:
    """Whether each record's data matches its checksum. Large records are taken to match.

    The records are sorted by length, and each turn of the loop takes one byte of all that are long
    enough. With a checksum in Python for each record, a file of scalars takes twice as long to
    read.
    """
    raw, is_intact = np.frombuffer(data, np.uint8), np.ones(len(starts), bool)
    small = np.flatnonzero(lengths <= _LARGEST_CHECKED)
    small = small[np.argsort(lengths[small], kind="stable")]
    starts, lengths = starts[small], lengths[small]
    crcs, table = np.full(len(small), 0xFFFFFFFF, np.uint32), _crc_table()
    firsts = lengths.searchsorted(np.arange(lengths.max(initial=0)), side="right")
    for index, first in enumerate(firsts.tolist()):
        longer = crcs[first:]
        crcs[first:] = table[longer.astype(np.uint8) ^ raw[starts[first:] + index]] ^ (longer >> 8)
    masked = ((~crcs >> 15) | (~crcs << 17)) + np.uint32(_CRC_MASK)
    stored = raw[(starts + lengths)[:, None] + np.arange(_CHECKSUM_BYTES)].view("<u4")[:, 0]
    is_intact[small] = masked == stored
    return is_intact

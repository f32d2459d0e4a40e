"""Unpacks gzip and UTF-16, so that every reader gets plain UTF-8, and refuses binary files."""

from __future__ import annotations

import codecs
import threading
import zlib
from collections.abc import Callable

from trainwatch.core.errors import TrainwatchError
from trainwatch.core.sources.files import Files
from trainwatch.core.sources.source import Extent, Replaced, Source
from trainwatch.parsers.structured.wandb_frames import MAGIC as WANDB_MAGIC

Read = Callable[[int], bytes]

_GZIP_MAGIC = b"\x1f\x8b"
_SNIFFED_BYTES = 4096
_BLOCK_BYTES = 1 << 20
_GZIP_BLOCK_BYTES = 1 << 16
#: This makes zlib expect gzip's header and trailer.
_GZIP_WBITS = zlib.MAX_WBITS | 16
#: `read_at` keeps this much decoded text before the offset, so that scrolling back is cheap.
_KEPT_BYTES = 4 << 20
#: The longest byte order mark has this length, so a shorter file cannot be classified yet.
_MIN_SNIFFED_BYTES = 4
#: Without a byte order mark, a file is UTF-16 if most characters in its first bytes have a zero
#: high byte, as ASCII characters do. That takes a few characters to tell.
_UTF16_SNIFFED_BYTES, _MIN_UTF16_CHARACTERS, _MIN_UTF16_ASCII_SHARE = 256, 4, 0.7
#: A TensorBoard event file names its version, `brain.Event:2`, within this many bytes.
_EVENT_HEADER_BYTES = 100
#: A file is binary if its first bytes have more control characters than this share and this count.
_MAX_CONTROL_SHARE, _ALLOWED_CONTROLS = 0.03, 2
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_UNSUPPORTED_ARCHIVES = {
    b"PK\x03\x04": "a zip archive or a PyTorch checkpoint",
    b"\xfd7zXZ": "xz-compressed",
    b"BZh91AY": "bzip2-compressed",
    b"\x28\xb5\x2f\xfd": "zstd-compressed",
}
#: The control characters that logs do not use. Tab, backspace, escape and the like are not here.
_CONTROL_BYTES = bytes({*range(1, 7), *range(14, 27), *range(28, 32)})


class _Peekable:
    """A stream whose first bytes can be looked at before they are read."""

    def __init__(self, read: Read) -> None:
        self._read = read
        self.bytes = b""

    def fill(self, limit: int) -> bytes:
        """Returns the first bytes, without consuming them.

        It buffers up to the `limit` of the read that follows, as small chunks are slow to parse.
        """
        while len(self.bytes) < _SNIFFED_BYTES and (data := self._read(max(limit, _SNIFFED_BYTES))):
            self.bytes += data
        return self.bytes[:_SNIFFED_BYTES]

    def read(self, limit: int) -> bytes:
        data, self.bytes = self.bytes[:limit], self.bytes[limit:]
        return data or self._read(limit)


def _gunzip(read: Read, path: str) -> Read:
    unpacker = zlib.decompressobj(_GZIP_WBITS)

    def read_unpacked(limit: int) -> bytes:
        nonlocal unpacker
        while True:
            packed = unpacker.unconsumed_tail
            if unpacker.eof:  # `cat a.gz b.gz` gives a valid file, and so does padding with zeros.
                packed = (unpacker.unused_data or read(_GZIP_BLOCK_BYTES)).lstrip(b"\0")
                unpacker = zlib.decompressobj(_GZIP_WBITS)
            try:
                data = unpacker.decompress(packed, limit)
                if not data and not packed:
                    if not (packed := read(_GZIP_BLOCK_BYTES)):
                        return b""
                    data = unpacker.decompress(packed, limit)
            except zlib.error as error:
                raise TrainwatchError(f"{path}: damaged gzip data ({error}).") from None
            if data:
                return data

    return read_unpacked


def _transcode(read: Read, encoding: str) -> Read:
    decoder = codecs.getincrementaldecoder(encoding)("replace")

    def read_utf8(limit: int) -> bytes:
        while data := read(limit):
            if text := decoder.decode(data):
                return text.encode()
        return b""

    return read_utf8


def _utf16_or_32_encoding(head: bytes) -> str | None:
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if head.startswith(mark):
            return encoding
    for encoding, high, low in (("utf-16-le", 1, 0), ("utf-16-be", 0, 1)):
        highs, lows = head[high:_UTF16_SNIFFED_BYTES:2], head[low:_UTF16_SNIFFED_BYTES:2]
        is_mostly_ascii = highs.count(0) > _MIN_UTF16_ASCII_SHARE * len(highs)
        if len(lows) >= _MIN_UTF16_CHARACTERS and is_mostly_ascii and 0 not in lows:
            return encoding
    return None


def _refuse_binary(head: bytes, path: str) -> None:
    for magic, what in _UNSUPPORTED_ARCHIVES.items():
        if head.startswith(magic):
            raise TrainwatchError(f"{path}: this is {what}. Give the text log, plain or gzipped.")
    if b"brain.Event" in head[:_EVENT_HEADER_BYTES] or head.startswith(WANDB_MAGIC):
        return
    text = head.replace(b"\0", b"")
    # A run of NULs counts once, because a log on a network file system can have long ones.
    scattered_nuls = len([part for part in head.split(b"\0") if part]) - 1
    controls = len(text) - len(text.translate(None, _CONTROL_BYTES)) + scattered_nuls
    # A safetensors file starts with the length of its header in 8 bytes, and then that JSON.
    is_safetensors = head[4:10] == b'\0\0\0\0{"'
    if is_safetensors or controls > max(_ALLOWED_CONTROLS, _MAX_CONTROL_SHARE * len(text)):
        raise TrainwatchError(f"{path}: a binary file, not a log. Give the trainer's text output.")


class _Decoding:
    """One pass over a file. It detects the compression and encoding from the first bytes."""

    def __init__(self, read: Read, path: str) -> None:
        self.plain = True
        self._path = path
        self._head = _Peekable(read)
        self._read: Read | None = None

    @property
    def opened(self) -> bool:
        return self._read is not None

    def read(self, limit: int) -> bytes:
        self._read = self._read or self._open(limit)
        return self._read(limit) if self._read else b""

    def _open(self, limit: int) -> Read | None:
        head = self._head.fill(limit)
        if self.plain and head.startswith(_GZIP_MAGIC):
            self.plain, self._head = False, _Peekable(_gunzip(self._head.read, self._path))
            head = self._head.fill(limit)
        if len(head) < _MIN_SNIFFED_BYTES and not head.endswith(b"\n"):
            return None  # There is too little to tell the encoding by.
        if encoding := _utf16_or_32_encoding(head):
            self.plain = False
            return _transcode(self._head.read, encoding)
        _refuse_binary(head, self._path)
        return self._head.read


class DecodedSource:
    """A `Source` of UTF-8. `read_at` counts decoded bytes, while `extent` counts raw bytes."""

    def __init__(self, raw: Source) -> None:
        self.raw = raw
        self._pass = _Decoding(raw.read, self.address)
        self._lock = threading.Lock()
        #: For `read_at`: a pass of its own, and the offset and bytes of what that last decoded.
        self._second_pass: tuple[_Decoding, int, bytes] | None = None

    @property
    def path(self) -> str:
        return self.raw.path

    @property
    def files(self) -> Files:
        return self.raw.files

    @property
    def address(self) -> str:
        return self.files.address(self.path)

    @property
    def extent(self) -> Extent:
        return self.raw.extent

    @property
    def plain(self) -> bool:
        """Whether the file needs no decoding, so that it can be read at any offset."""
        return self._pass.plain

    def read(self, limit: int) -> bytes:
        try:
            return self._pass.read(limit)
        except Replaced:
            self._pass, self._second_pass = _Decoding(self.raw.read, self.address), None
            raise
        except TrainwatchError:
            if not self._pass.opened:
                self.rewind()  # By the next call, a log may have taken the refused file's place.
            raise

    def rewind(self) -> None:
        self.raw.rewind()
        self._pass = _Decoding(self.raw.read, self.address)

    def read_at(self, offset: int, size: int) -> bytes:
        if self.plain:
            return self.raw.read_at(offset, size)
        with self._lock:
            return self._decode_again(offset, size)

    def close(self) -> None:
        self.raw.close()

    def _decode_again(self, offset: int, size: int) -> bytes:
        """Reads part of an encoded file. Decoding only goes forwards, so it may start over."""
        if self._second_pass is None or offset < self._second_pass[1]:
            position = 0

            def read_raw(limit: int) -> bytes:
                nonlocal position
                data = self.raw.read_at(position, limit)
                position += len(data)
                return data

            self._second_pass = (_Decoding(read_raw, self.address), 0, b"")
        decoding, start, window = self._second_pass
        while start + len(window) < offset + size and (data := decoding.read(_BLOCK_BYTES)):
            dropped = max(0, min(offset - start, len(window)) - _KEPT_BYTES)
            start, window = start + dropped, window[dropped:] + data
        self._second_pass = (decoding, start, window)
        return window[offset - start : offset - start + size]

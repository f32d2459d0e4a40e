"""Reads protocol buffers by field number, for messages whose definitions are not installed."""

from __future__ import annotations

from typing import Any

#: A varint below this is one byte. In a longer one, every byte but the last has this bit set.
ONE_BYTE_LIMIT = 128
# A tag's lowest three bits are the wire type, and the others the field's number.
_VARINT, _LENGTH_DELIMITED = 0, 2
#: The size of each wire type that has a fixed one.
_FIXED_BYTES = {1: 8, 5: 4}


def fields(message: bytes) -> list[tuple[int, Any]]:
    """Each field's number and value: an int for a varint, else bytes. Raises `ValueError`."""
    found: list[tuple[int, Any]] = []
    at, end = 0, len(message)
    try:
        while at < end:
            tag, at = message[at], at + 1
            if tag >= ONE_BYTE_LIMIT:
                tag, at = _long_varint(message, at, tag)
            wire_type = tag & 7
            if wire_type in (_VARINT, _LENGTH_DELIMITED):
                size, at = message[at], at + 1
                if size >= ONE_BYTE_LIMIT:
                    size, at = _long_varint(message, at, size)
                if wire_type == _VARINT:
                    found.append((tag >> 3, size))
                    continue
            else:
                size = _FIXED_BYTES[wire_type]
            found.append((tag >> 3, message[at : at + size]))
            at += size
    except LookupError:
        raise ValueError("not a protocol buffer") from None
    if at > end:
        raise ValueError("the protocol buffer is cut short")
    return found


def as_text(value: object) -> str:
    if not isinstance(value, bytes):
        raise ValueError("a number stands where text belongs")
    return value.decode(errors="replace")


def _long_varint(message: bytes, at: int, first: int) -> tuple[int, int]:
    """The varint whose `first` byte is just before `at`, and the position after it."""
    number = first & 127
    for shift in range(7, 70, 7):
        byte, at = message[at], at + 1
        number |= (byte & 127) << shift
        if byte < ONE_BYTE_LIMIT:
            return number, at
    raise ValueError("a varint of more than ten bytes")

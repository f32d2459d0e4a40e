"""Reads protocol buffers by field number, for messages whose definitions are not installed."""

from __future__ import annotations

from typing import Any

_FIXED_BYTES = {1: 8, 5: 4}


def fields(message: bytes) -> list[tuple[int, Any]]:
    """Each field's number and value: an int for a varint, else bytes. Raises `ValueError`."""
    found: list[tuple[int, Any]] = []
    at, end = 0, len(message)
    try:
        while at < end:
            tag, at = message[at], at + 1
            if tag > 127:
                tag, at = _long_varint(message, at, tag)
            if tag & 7 in (0, 2):
                size, at = message[at], at + 1
                if size > 127:
                    size, at = _long_varint(message, at, size)
                if not tag & 7:
                    found.append((tag >> 3, size))
                    continue
            else:
                size = _FIXED_BYTES[tag & 7]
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
    number = first & 127
    for shift in range(7, 70, 7):
        byte, at = message[at], at + 1
        number |= (byte & 127) << shift
        if byte < 128:
            return number, at
    raise ValueError("a varint of more than ten bytes")

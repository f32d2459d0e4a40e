"""Turns a line's bytes into plain text, with no escape sequence or control character left."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import accumulate

_NOT_TEXT = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]?"  # colours and cursor movement
    r"|[\]PX^_][^\x07\x1b]*(?:\x07|\x1b\\)?"  # titles, links and other strings
    r"|[ -/]*[0-~]?)"
    r"|[\x00-\x08\x0a-\x1f\x7f-\x9f"
    r"\u2028\u2029\u202a-\u202e\u2066-\u2069\ufeff"  # separators, reordering, byte order mark
    r"\ud800-\udfff]"  # bytes that are no UTF-8
)


#: Words such as "loss" and "epoch" in the legacy encodings of Windows. A line that has one is
#: decoded with that encoding.
_ENCODING_OF_WORD = {
    word.encode(encoding): encoding
    for encoding, words in {
        "gbk": ("损失", "训练", "验证"),
        "shift_jis": ("損失",),
        "cp1251": ("отер", "поха"),
    }.items()
    for word in words
}


def printable(text: str) -> str:
    """Return text that is safe to show in a terminal, be it a line, a name or a path."""
    return _NOT_TEXT.sub("", text).replace("\t", " ")


def shortened(text: str, longest: int) -> str:
    """Cut the text to `longest` characters, with an ellipsis if anything was cut."""
    return text if len(text) <= longest else text[: longest - 1] + "…"


def _encoding(raw: bytes) -> str:
    if raw.isascii():
        return "utf-8"
    return next((name for word, name in _ENCODING_OF_WORD.items() if word in raw), "utf-8")


def clean(raw: bytes) -> str:
    """Decode a line, and remove its escape sequences, control characters and invalid bytes."""
    text = raw.decode(_encoding(raw), "surrogateescape")
    # A log that was pasted from a web page has no-break spaces.
    return _NOT_TEXT.sub("", text).replace("\xa0", " ")


def byte_positions(raw: bytes) -> Sequence[int]:
    """Return, for each character of `clean(raw)`, where it starts in `raw`."""
    encoding = _encoding(raw)
    decoded = raw.decode(encoding, "surrogateescape")
    starts: Sequence[int] = range(len(raw))
    if len(decoded) != len(raw):
        sizes = [1 if c.isascii() else len(c.encode(encoding, "surrogateescape")) for c in decoded]
        starts = list(accumulate(sizes[:-1], initial=0))
    kept: list[int] = []
    resume = 0
    for dropped in _NOT_TEXT.finditer(decoded):
        kept += starts[resume : dropped.start()]
        resume = dropped.end()
    return [*kept, *starts[resume:]] if resume else starts

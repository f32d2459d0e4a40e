"""Patterns and parsers for numbers as trainers print them."""

from __future__ import annotations

import numpy as np
from fastnumbers import try_array

from trainwatch.parsers.columns import Floats

#: Thousands commas count only in whole groups of three, so that `lr=[0.1,0.2]` is two numbers.
INTEGER = r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)"
#: A whole number with this many digits fits in 64 bits.
_LONGEST_COUNT = 18
#: Matches a whole number that is safe to hand to `int`.
COUNT = rf"\d{{1,{_LONGEST_COUNT}}}(?!\d)"
NUMBER = (
    rf"[-+]?(?:(?:{INTEGER}(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
    r"|(?i:nan|inf(?:inity)?)(?![A-Za-z]))"
)


#: Longer text is not read as a number. No metric is that long, and decoding it would be slow.
LONGEST_NUMBER = 400
#: A longer exponent makes the value 0 or infinite whatever the shift, and `int` may refuse it.
_LONGEST_EXPONENT = 9


def parse_number(text: bytes, shift: int = 0) -> float:
    """Return the float nearest to the printed number times ten to the power of `shift`."""
    text = text.replace(b",", b"")
    if not shift or text[-1:].isalpha():
        return float(text)
    # Moving the exponent keeps 2152.2 ms at 2.1522 s, where dividing gives 2.1521999999999997.
    mantissa, _, exponent = text.lower().partition(b"e")
    if len(exponent) > _LONGEST_EXPONENT:
        return float(text)
    return float(b"%se%d" % (mantissa, int(exponent or 0) + shift))


def parse_numbers(texts: list[bytes], shift: int = 0) -> Floats:
    """Like `parse_number`, for many numbers. Either all have thousands commas, or none has."""
    if shift or b"," in texts[0]:
        return np.array([parse_number(text, shift) for text in texts])
    return try_array(texts)


def parse_count(text: str) -> int | None:
    """Return a printed whole number, or None for anything else (`None`, `auto`, forty digits)."""
    digits = text.strip().replace(",", "").replace("_", "")
    is_count = digits.isascii() and digits.isdigit() and len(digits) <= _LONGEST_COUNT
    return int(digits) if is_count else None

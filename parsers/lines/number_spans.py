"""Finds the free numbers in a text, and takes them out to leave the shapes of its lines.

A *free* number stands alone, as `0.53`, `-1e-05` and `1200` do, and its width has no meaning. The
digits of a date, a time of day, a version, a word, `1,234` or `3/10` are not free. Each of those
stays in the shape as a 0.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from trainwatch.parsers.columns import Flags, Ints
from trainwatch.parsers.numerals import LONGEST_NUMBER

DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
#: These bytes mark a free number in a shape. Both are line separators, so no line holds them.
WHOLE, FRACTIONAL = b"\0", b"\r"

#: This is put around the text, so that the three characters before any digit can be looked up.
_MARGIN = b"\n" * 3
#: The digits in a group of thousands, as in `1,234`, and in the minutes of `10:05`.
_THOUSANDS_WIDTH, _MINUTES_WIDTH = 3, 2


def _byte_table(characters: bytes) -> Flags:
    """Return a lookup table that is true for these bytes."""
    flags = np.zeros(256, bool)
    flags[list(characters)] = True
    return flags


_LETTERS = bytes(range(ord("a"), ord("z") + 1))
_IN_A_WORD = _byte_table(_LETTERS + _LETTERS.upper() + b"_@0")
_SIGN, _EXPONENT, _IN_A_DATE = _byte_table(b"+-"), _byte_table(b"eE"), _byte_table(b"/-")


class NumberSpans(NamedTuple):
    """A span includes a fraction's minus sign, and any padding beyond two spaces."""

    starts: Ints
    ends: Ints
    fractional: Flags


def free_numbers(zeroed: bytes) -> NumberSpans:
    """Find the free numbers in `zeroed`, which is text with every digit set to 0."""
    text = np.frombuffer(_MARGIN + zeroed + _MARGIN, np.uint8)
    is_digit = text == ord("0")
    edges = np.flatnonzero(is_digit[1:] != is_digit[:-1]) + 1
    # Find each run of digits. The three characters before it tell whether it continues the last.
    starts, ends = edges[::2].copy(), edges[1::2].copy()
    if not len(starts):
        return NumberSpans(starts, ends, np.zeros(0, bool))
    before = (text[starts - 1], text[starts - 2], text[starts - 3])
    in_word = _IN_A_WORD[before[0]]
    point = (before[0] == ord(".")) & (before[1] == ord("0"))
    exponent = _EXPONENT[before[0]] & (before[1] == ord("0"))
    exponent |= _SIGN[before[0]] & _EXPONENT[before[1]] & (before[2] == ord("0"))
    joined = _is_joined_otherwise(before[0], ends - starts, in_word, point)
    joined &= before[1] == ord("0")
    # A number, a date or a version is a chain of such runs. A free number is one run, or two as
    # in `0.5` and `1e-5`, or three as in `1.5e-5`.
    firsts = np.flatnonzero(~(point | exponent | joined))
    lasts = np.append(firsts[1:], len(starts)) - 1
    extra_runs = lasts - firsts
    is_free = (extra_runs == 0) | ((extra_runs == 1) & (point | exponent)[lasts])
    is_free |= (extra_runs == 2) & exponent[lasts] & point[lasts - 1]
    is_negative = before[0][firsts] == ord("-")
    is_free &= ~in_word[firsts] & (before[0][firsts] != ord("."))
    is_free &= ~(is_negative & (_IN_A_WORD | _SIGN)[before[1][firsts]])
    is_free &= ends[lasts] - starts[firsts] < LONGEST_NUMBER
    fractional = extra_runs[is_free] > 0
    starts = starts[firsts[is_free]] - (is_negative[is_free] & fractional)
    margin = len(_MARGIN)
    return NumberSpans(
        _with_padding(text, starts) - margin, ends[lasts[is_free]] - margin, fractional
    )


def _is_joined_otherwise(joint: np.ndarray, widths: Ints, in_word: Flags, point: Flags) -> Flags:
    """Flag the runs of digits that continue the run before, as in `1,234`, `10:05` and `3/10`."""
    after_a_fraction, after_a_word = np.roll(point, 1), np.roll(in_word, 1)
    joined = (joint == ord(",")) & (widths >= _THOUSANDS_WIDTH)
    joined |= (joint == ord(":")) & (widths == _MINUTES_WIDTH) & ~after_a_word
    joined |= _IN_A_DATE[joint]
    flags: Flags = joined & ~after_a_fraction
    return flags


def _with_padding(text: np.ndarray, starts: Ints) -> Ints:
    """Move each start back over the number's padding, so that padding makes no new shapes.

    Two spaces stay outside the number, because they can mark the edge of a table's column.
    """
    space = ord(" ")
    padded = np.flatnonzero(text[starts - 2] == space)
    padded = padded[(text[starts[padded] - 1] == space) & (text[starts[padded] - 3] == space)]
    if len(padded):
        is_space = text == space
        run_starts = np.flatnonzero(is_space[1:] & ~is_space[:-1]) + 1
        starts[padded] = run_starts[run_starts.searchsorted(starts[padded]) - 1] + 2
    return starts


def without_numbers(zeroed: bytes, numbers: NumberSpans) -> bytes:
    """Return the text with `WHOLE` or `FRACTIONAL` in place of each number."""
    text = np.frombuffer(bytearray(zeroed), np.uint8)
    text[numbers.starts] = np.where(numbers.fractional, FRACTIONAL[0], WHOLE[0])
    edges = np.empty(2 * len(numbers.starts) + 2, np.int64)
    edges[0], edges[-1] = 0, len(text)
    edges[1:-1:2], edges[2:-1:2] = numbers.starts + 1, numbers.ends
    is_kept = np.zeros(len(edges) - 1, bool)
    is_kept[::2] = True
    return bytes(text[np.repeat(is_kept, np.diff(edges))].data)

"""Decodes one record from many lines whose numbers have the same widths.

In such lines, each digit has a fixed position and so a fixed place value. One matrix product
therefore gives every number of every line. This is why the module exists: with fastnumbers in its
place, the logs of `benchmarks/ingest.py` took 1.3 to 2.5 times as long to read.
"""

from __future__ import annotations

import numpy as np

from trainwatch.parsers.columns import Floats
from trainwatch.parsers.lines.layout import RecordLayout, Slot
from trainwatch.parsers.lines.matrix import MANY_LINES, Bytes, LineMatrix
from trainwatch.parsers.numerals import parse_numbers

# An integer below 2**53 and a power of ten up to 1e22 are both exact as floats, so one
# multiplication or division of them rounds just as float(text) does. Any number beyond these
# bounds is parsed from its text.
_EXACT_DIGITS = 15
_EXACT_POWER = 22
#: The most characters after the `e`, as in `1e-308`.
_LONGEST_EXPONENT = 4
#: The low four bits of an ASCII digit are its value.
_DIGIT_BITS = 0x0F
_POWERS = range(-_EXACT_POWER, _EXACT_POWER + 1)
_MULTIPLIERS = np.array([float(10 ** max(power, 0)) for power in _POWERS])
_DIVISORS = np.array([float(10 ** max(-power, 0)) for power in _POWERS])


class Decoder:
    """Holds the matrix of weights that turns a line's digits into mantissas and exponents.

    The matrix has a row for each field, and then one for each exponent. `shape` is one of the
    lines, with every digit set to 0.
    """

    def __init__(self, record: RecordLayout, shape: bytes) -> None:
        self._slots = record.slots
        #: The index and value of each field that has no digits, such as `nan`.
        self._constants: list[tuple[int, float]] = []
        #: The indices of the fields that have too many digits for exact arithmetic.
        self._long: list[int] = []
        #: For each field with an exponent: its index, its exponent's row, and a power to add to it.
        self._with_exponent: list[tuple[int, int, int]] = []
        self._factors = [
            (index, slot.unit.factor)
            for index, slot in enumerate(record.slots)
            if slot.unit.factor != 1
        ]
        self._divisors = np.ones((len(record.slots), 1))
        weights: list[dict[int, float]] = [{} for _ in record.slots]
        for index, slot in enumerate(record.slots):
            self._add_field(index, slot, shape, weights)
        columns = {at: column for column, at in enumerate(sorted(set().union(*weights)))}
        self._digits = np.array(list(columns), dtype=np.intp)
        self._weights = np.zeros((len(weights), len(columns)))
        for row, weight_at in enumerate(weights):
            for at, weight in weight_at.items():
                self._weights[row, columns[at]] = weight

    def _add_field(
        self, index: int, slot: Slot, shape: bytes, weights: list[dict[int, float]]
    ) -> None:
        """Decide how one field is decoded, and enter its digits' place values in `weights`."""
        text = slot.text(shape).lower() if slot.positions else b""
        digits = [at for at in slot.positions if shape[at] == ord("0")]
        if not digits:
            self._constants.append((index, slot.read(shape)))
            return
        mantissa, _, exponent = text.partition(b"e")
        count = mantissa.count(b"0")
        power = slot.unit.shift - len(mantissa.partition(b".")[2])
        sign = -1.0 if text.startswith(b"-") else 1.0
        exponent_weights = _place_values(digits[count:], -1 if b"-" in exponent else 1)
        is_exact = count + max(power, 0) <= _EXACT_DIGITS and power >= -_EXACT_POWER
        if len(exponent) > _LONGEST_EXPONENT or not is_exact:
            self._long.append(index)
        elif exponent:
            self._with_exponent.append((index, len(weights), power))
            weights[index] = _place_values(digits[:count], 1)
            weights.append(exponent_weights)
            self._divisors[index] = sign
        else:
            weights[index] = _place_values(digits, 10 ** max(power, 0))
            self._divisors[index] = sign * 10 ** max(-power, 0)

    def _sums(self, lines: LineMatrix) -> Floats:
        """Return every mantissa and exponent as a whole number, with a column for each line."""
        if len(lines) < MANY_LINES:
            return self._weights @ (lines.cells.T[self._digits] & _DIGIT_BITS).astype(np.float64)
        # Only digits that vary are multiplied, which saves up to 6% of the time of a whole read.
        varies = lines.varying[self._digits]
        digits = lines.cells.T[self._digits[varies]] & _DIGIT_BITS
        sums: Floats = self._weights[:, varies] @ digits.astype(np.float64)
        # The constant digits add the same to every line. The first line shows how much that is.
        first_line = self._weights @ (lines.cells[0, self._digits] & _DIGIT_BITS)
        sums += (first_line - sums[:, 0])[:, None]
        return sums

    def decode(self, matrix: LineMatrix) -> Floats:
        """Return the values, with a row for each field and a column for each line."""
        sums, lines = self._sums(matrix), matrix.cells
        values: Floats = sums[: len(self._slots)]
        values /= self._divisors
        for index, exponent_row, power in self._with_exponent:
            at = sums[exponent_row].astype(np.intp) + (power + _EXACT_POWER)
            values[index] *= _MULTIPLIERS.take(at, mode="clip")
            values[index] /= _DIVISORS.take(at, mode="clip")
            inexact = at.view(np.uintp) >= len(_POWERS)  # as unsigned, a negative index is huge
            if inexact.any():
                values[index, inexact] = _parse_each(lines[inexact], self._slots[index])
        for index in self._long:
            values[index] = _parse_each(lines, self._slots[index])
        for index, factor in self._factors:
            with np.errstate(over="ignore"):
                values[index] *= factor
        for index, constant in self._constants:
            values[index] = constant
        return values


def _place_values(digits: list[int], scale: int) -> dict[int, float]:
    return {at: float(scale * 10**place) for place, at in enumerate(reversed(digits))}


def _parse_each(lines: Bytes, slot: Slot) -> Floats:
    characters = np.ascontiguousarray(lines[:, slot.positions])
    texts: list[bytes] = characters.view(f"S{len(slot.positions)}").ravel().tolist()
    return parse_numbers(texts, slot.unit.shift)

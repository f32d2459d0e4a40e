"""Decodes one record from many lines whose numbers have the same widths."""

from __future__ import annotations

import numpy as np

from trainwatch.parsers.columns import Floats
from trainwatch.parsers.lines.layout import RecordLayout, Slot
from trainwatch.parsers.lines.matrix import MANY_LINES, Bytes, Lines
from trainwatch.parsers.numerals import parse_numbers

# An integer below 2**53 and a power of ten up to 1e22 are both exact as floats, so one
# multiplication or division of them rounds just as float(text) does.
_EXACT_DIGITS = 15
_EXACT_POWER = 22
_POWERS = range(-_EXACT_POWER, _EXACT_POWER + 1)
_MULTIPLIERS = np.array([float(10 ** max(power, 0)) for power in _POWERS])
_DIVISORS = np.array([float(10 ** max(-power, 0)) for power in _POWERS])


class Decoder:
    """A matrix that turns a line's digits into each number's mantissa and exponent."""

    def __init__(self, record: RecordLayout, shape: bytes) -> None:
        self._slots = record.slots
        self._constants: list[tuple[int, float]] = []
        self._long: list[int] = []
        self._with_exponent: list[tuple[int, int, int]] = []
        self._factors = [
            (index, slot.unit.factor)
            for index, slot in enumerate(record.slots)
            if slot.unit.factor != 1
        ]
        self._divisors = np.ones((len(record.slots), 1))
        weights: list[dict[int, float]] = [{} for _ in record.slots]
        for index, slot in enumerate(record.slots):
            self._plan(index, slot, shape, weights)
        columns = {at: column for column, at in enumerate(sorted(set().union(*weights)))}
        self._digits = np.array(list(columns), dtype=np.intp)
        self._weights = np.zeros((len(weights), len(columns)))
        for row, weight_at in enumerate(weights):
            for at, weight in weight_at.items():
                self._weights[row, columns[at]] = weight

    def _plan(self, index: int, slot: Slot, shape: bytes, weights: list[dict[int, float]]) -> None:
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
        narrow = count + max(power, 0) <= _EXACT_DIGITS and power >= -_EXACT_POWER
        if len(exponent) > 4 or not narrow:
            self._long.append(index)
        elif exponent:
            self._with_exponent.append((index, len(weights), power))
            weights[index] = _place_values(digits[:count], 1)
            weights.append(exponent_weights)
            self._divisors[index] = sign
        else:
            weights[index] = _place_values(digits, 10 ** max(power, 0))
            self._divisors[index] = sign * 10 ** max(-power, 0)

    def _sums(self, lines: Lines) -> Floats:
        if len(lines) < MANY_LINES:
            return self._weights @ (lines.cells.T[self._digits] & 15).astype(np.float64)
        varies = lines.varying[self._digits]
        digits = lines.cells.T[self._digits[varies]] & 15
        sums: Floats = self._weights[:, varies] @ digits.astype(np.float64)
        # What the first line's sums still lack is the part that all lines have in common.
        sums += (self._weights @ (lines.cells[0, self._digits] & 15) - sums[:, 0])[:, None]
        return sums

    def decode(self, matrix: Lines) -> Floats:
        """From a matrix with a line in each row to one with a field in each row."""
        sums, lines = self._sums(matrix), matrix.cells
        values: Floats = sums[: len(self._slots)]
        values /= self._divisors
        for index, exponent_row, power in self._with_exponent:
            at = sums[exponent_row].astype(np.intp) + (power + _EXACT_POWER)
            values[index] *= _MULTIPLIERS.take(at, mode="clip")
            values[index] /= _DIVISORS.take(at, mode="clip")
            inexact = at.view(np.uintp) >= len(_POWERS)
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

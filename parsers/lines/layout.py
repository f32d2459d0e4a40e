"""Turns a format's description of a line, in spans of clean text, into byte positions."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from trainwatch.parsers.batch import Kind
from trainwatch.parsers.lines.prefixes import prefix_fields
from trainwatch.parsers.lines.text import byte_positions
from trainwatch.parsers.numerals import LONGEST_NUMBER, parse_number
from trainwatch.parsers.record import Field, LineRecord, Unit
from trainwatch.parsers.rule import Rule


class Slot(NamedTuple):
    """The byte positions of one number. They have gaps if colour codes lie within the number.

    A slot without positions has the value `constant`.
    """

    positions: tuple[int, ...]
    unit: Unit
    constant: float

    def text(self, line: bytes) -> bytes:
        first, last = self.positions[0], self.positions[-1]
        if last - first + 1 == len(self.positions):
            return line[first : last + 1]
        return bytes(line[position] for position in self.positions)

    def read(self, line: bytes) -> float:
        if not self.positions:
            return self.constant
        return parse_number(self.text(line), self.unit.shift) * self.unit.factor


class RecordLayout(NamedTuple):
    kind: Kind
    names: tuple[str, ...]
    slots: tuple[Slot, ...]

    def read(self, line: bytes) -> list[float]:
        return [slot.read(line) for slot in self.slots]


class Layout(NamedTuple):
    """All that is needed to read a line: where its records are, and which rules apply to it."""

    records: tuple[RecordLayout, ...]
    rules: tuple[Rule, ...]
    #: The positions of the digits that belong to names, such as the 5 of `top5`.
    name_digits: tuple[int, ...]


NOTHING = Layout((), (), ())


def lay_out(
    raw: bytes, text: str, described: Iterable[LineRecord], rules: tuple[Rule, ...]
) -> Layout:
    """Return the layout of the line `raw`.

    `text` is the cleaned line, or the start of it, and `described` is what a format found there.
    """
    records = [record for record in described if record.fields]
    if not records:
        return Layout((), rules, ()) if rules else NOTHING
    positions = byte_positions(raw)
    name_digits = {
        positions[index]
        for record in records
        for field in record.fields
        if field.label
        for index in range(*field.label)
        if "0" <= text[index] <= "9"
    }
    laid_out = tuple(_lay_out_record(record, text, positions) for record in records)
    return Layout(laid_out, rules, tuple(sorted(name_digits)))


def _lay_out_record(record: LineRecord, text: str, positions: Sequence[int]) -> RecordLayout:
    """Add the rank and timestamp of the line's prefix. Of fields with one name, the first wins."""
    start = min((field.span[0] for field in record.fields if field.span), default=0)
    fields: dict[str, Field] = {}
    for field in (*record.fields, *prefix_fields(text, start)):
        if not field.span or field.span[1] - field.span[0] <= LONGEST_NUMBER:
            fields.setdefault(field.name, field)
    slots = tuple(
        Slot(tuple(positions[slice(*field.span)]) if field.span else (), field.unit, field.constant)
        for field in fields.values()
    )
    return RecordLayout(record.kind, tuple(fields), slots)

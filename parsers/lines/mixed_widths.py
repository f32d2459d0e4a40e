"""Decodes lines of one shape whose numbers differ in width, as full-precision floats do."""

from __future__ import annotations

import numpy as np

from trainwatch.parsers.columns import Floats, Ints
from trainwatch.parsers.lines.layout import RecordLayout
from trainwatch.parsers.lines.shapes import Template
from trainwatch.parsers.numerals import parse_numbers


class MixedLines:
    """Lines of one shape within `text`, in which each line ends with a line feed.

    `anchors` has a row for each line: where the line starts, and then where each of its free
    numbers ends. Between two anchors all the lines are alike, so any position can be given as a
    distance from an anchor.
    """

    def __init__(self, text: bytes, indices: Ints, anchors: Ints) -> None:
        self.text = text
        self.indices = indices
        self._anchors = anchors

    def take(self, rows: Ints) -> MixedLines:
        return MixedLines(self.text, self.indices[rows], self._anchors[rows])

    def lines(self) -> list[bytes]:
        text = self.text
        return [text[at : text.index(b"\n", at)] for at in self._anchors[:, 0].tolist()]

    def name_digits(self, template: Template) -> np.ndarray:
        """Return the digits that belong to names, with a row for each line."""
        at = self._positions(template, list(template.layout.name_digits))
        return np.ascontiguousarray(np.frombuffer(self.text, np.uint8)[at.T])

    def decode(self, template: Template, record: RecordLayout) -> Floats:
        """Return the values, with a row for each field and a column for each line."""
        count = len(self.indices)
        values = np.empty((len(record.slots), count))
        printed = [(row, slot) for row, slot in enumerate(record.slots) if slot.positions]
        texts = self._cut_out(
            self._positions(template, [slot.positions[0] for _, slot in printed]).ravel(),
            self._positions(template, [slot.positions[-1] + 1 for _, slot in printed]).ravel(),
        )
        for number, (row, slot) in enumerate(printed):
            values[row] = parse_numbers(
                texts[number * count : (number + 1) * count], slot.unit.shift
            )
            if slot.unit.factor != 1:
                with np.errstate(over="ignore"):
                    values[row] *= slot.unit.factor
        for row, slot in enumerate(record.slots):
            if not slot.positions:
                values[row] = slot.constant
        return values

    def _positions(self, template: Template, positions: list[int]) -> Ints:
        """Translate positions in the template's text to each line. There is a row for each one."""
        counts, distances = np.array([*map(template.anchor, positions)], np.int64).reshape(-1, 2).T
        found: Ints = self._anchors.T[counts] + distances[:, None]
        return found

    def _cut_out(self, starts: Ints, ends: Ints) -> list[bytes]:
        """Return `text[start:end]` for each span, without a loop in Python."""
        widths = ends - starts
        widest = int(widths.max(initial=1))
        text = self.text + bytes(widest)
        windows = np.ndarray(len(self.text), f"V{widest}", text, strides=(1,))
        cells = windows[starts].view(np.uint8).reshape(-1, widest)
        # Zero the bytes after each number's end, as numpy drops trailing zeros from a string.
        cells *= np.tri(widest + 1, widest, -1, np.uint8).take(widths, axis=0)
        texts: list[bytes] = cells.view(f"S{widest}").ravel().tolist()
        return texts

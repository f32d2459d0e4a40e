"""Two ways from whole lines to a batch, which must agree: by shape, and line by line."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Protocol

import numpy as np

from trainwatch.parsers.batch import MAX_SERIES, Batch
from trainwatch.parsers.columns import Ints
from trainwatch.parsers.lines.collector import Collector
from trainwatch.parsers.lines.decoder import Bytes, Decoder
from trainwatch.parsers.lines.layout import NOTHING, Layout
from trainwatch.parsers.lines.splitter import SEPARATORS, Stretch
from trainwatch.parsers.lines.text import clean


class Describe(Protocol):
    def __call__(self, raw: bytes, no_numbered_names: bool = False) -> Layout: ...


_TO_SHAPE = bytes.maketrans(b"123456789" + SEPARATORS, b"0" * 9 + b"\n" * len(SEPARATORS))
_LINE = re.compile(b"([^%s]*)([%s])" % (SEPARATORS, SEPARATORS))
#: Fewer lines of a shape are read one by one, which then costs less than numpy's set-up.
_WORTH_DECODING = 4
_MAX_SPELLINGS = 2 * MAX_SERIES
_MAX_CACHED_SHAPES = 20_000
_MAX_CACHED_BYTES = 4 << 20


class LineScanner:
    """The reference: asks the format about every line, digits and all."""

    def __init__(self, describe: Describe) -> None:
        self._describe = describe

    def scan(self, stretch: Stretch) -> Batch:
        collector = Collector()
        offsets, lines, line = [], [], stretch.line
        for index, match in enumerate(_LINE.finditer(stretch.data)):
            offsets.append(stretch.offset + match.start())
            lines.append(line)
            line += match[2] == b"\n"
            collector.add_line(index, match[1], self._describe(match[1]))
        return collector.batch(np.array(offsets, np.int64), np.array(lines, np.int64))


class _Template:
    """What is known about one shape."""

    def __init__(self, shape: bytes, layout: Layout) -> None:
        self.shape = shape
        self.layout = layout
        #: The layout for each spelling of the digits in its names.
        self.spellings: dict[bytes, _Template] = {}

    @cached_property
    def decoders(self) -> list[Decoder]:
        return [Decoder(record, self.shape) for record in self.layout.records]


class _Shapes(dict[bytes, int]):
    """Numbers each shape as it is first seen. Shapes that hold nothing all get 0."""

    def __init__(self, describe: Describe) -> None:
        super().__init__()
        self._describe = describe
        self.templates = [_Template(b"", NOTHING)]
        self.size = 0
        self._spellings = 0

    def __missing__(self, shape: bytes) -> int:
        layout = self._describe(shape)
        number = 0
        if layout is not NOTHING:
            number = len(self.templates)
            self.templates.append(_Template(shape, layout))
        self[shape] = number
        self.size += len(shape)
        return number

    def spelled(self, template: _Template, digits: bytes) -> _Template:
        """Past the limit, all new spellings share one template, which skips the numbered names."""
        if digits not in template.spellings and self._spellings >= _MAX_SPELLINGS:
            digits = b""
            if digits not in template.spellings:
                layout = self._describe(template.shape, no_numbered_names=True)
                template.spellings[digits] = _Template(template.shape, layout)
        if digits not in template.spellings:
            self._spellings += 1
            line = bytearray(template.shape)
            for position, digit in zip(template.layout.name_digits, digits, strict=True):
                line[position] = digit
            template.spellings[digits] = _Template(template.shape, self._describe(bytes(line)))
            self.size += len(line)
        return template.spellings[digits]


class ShapeScanner:
    """Asks the format once per shape, and decodes all lines of a shape together."""

    def __init__(self, describe: Describe) -> None:
        self._describe = describe
        self._shapes = _Shapes(describe)

    def scan(self, stretch: Stretch) -> Batch:
        if len(self._shapes) > _MAX_CACHED_SHAPES or self._shapes.size > _MAX_CACHED_BYTES:
            self._shapes = _Shapes(self._describe)
        data = stretch.data
        shapes = data.translate(_TO_SHAPE).split(b"\n")[:-1]
        numbers = np.fromiter(map(self._shapes.__getitem__, shapes), np.int64, len(shapes))
        if not numbers.any():
            return Batch()
        lengths = np.fromiter(map(len, shapes), np.int64, len(shapes))
        ends = np.cumsum(lengths + 1) - 1
        starts = ends - lengths
        collector = Collector()
        for number, indices in _group(numbers):
            if number:
                for template, spelt in self._by_spelling(number, indices, data, starts):
                    _read(template, spelt, data, starts[spelt], collector)
        line_feeds = np.frombuffer(data, np.uint8)[ends] == ord("\n")
        lines = stretch.line + np.cumsum(line_feeds) - line_feeds
        return collector.batch(starts + stretch.offset, lines)

    def _by_spelling(
        self, number: int, indices: Ints, data: bytes, starts: Ints
    ) -> Iterator[tuple[_Template, Ints]]:
        template = self._shapes.templates[number]
        positions = template.layout.name_digits
        if not positions:
            yield template, indices
            return
        digits = np.frombuffer(data, np.uint8)[starts[indices, None] + positions]
        spellings, which = np.unique(digits.view(f"S{len(positions)}").ravel(), return_inverse=True)
        spelled = [self._shapes.spelled(template, digits) for digits in spellings.tolist()]
        numbers = {one: number for number, one in enumerate(dict.fromkeys(spelled))}
        distinct = list(numbers)
        for number, members in _group(np.array([numbers[one] for one in spelled])[which]):
            yield distinct[number], indices[members]


def _group(numbers: Ints) -> Iterator[tuple[int, Ints]]:
    """Each distinct number with the indices that hold it, in rising order."""
    # numpy sorts 16-bit integers by radix, in linear time.
    keys = numbers.astype(np.uint16) if numbers.max() < 1 << 16 else numbers
    order = np.argsort(keys, kind="stable").astype(np.int64, copy=False)
    start = 0
    counts = np.bincount(numbers)
    for number in np.flatnonzero(counts).tolist():
        stop = start + counts[number]
        yield number, order[start:stop]
        start = stop


def _read(template: _Template, indices: Ints, data: bytes, starts: Ints, into: Collector) -> None:
    layout, length = template.layout, len(template.shape)
    if len(indices) < _WORTH_DECODING or not layout.records:
        for index, start in zip(indices.tolist(), starts.tolist(), strict=True):
            into.add_line(index, data[start : start + length], layout)
        return
    windows: Bytes = np.ndarray((len(data) - length + 1, length), np.uint8, data, strides=(1, 1))
    lines = windows[starts]
    for number, decoder in enumerate(template.decoders):
        into.add_decoded(indices, number, layout.records[number], decoder.decode(lines))
    if layout.rules:
        for index, line in zip(indices.tolist(), lines, strict=True):
            into.add_notes(index, clean(line.tobytes()), layout.rules)

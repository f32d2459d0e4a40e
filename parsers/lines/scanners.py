"""Two ways from whole lines to a batch, which must agree: by shape, and line by line."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from trainwatch.parsers.batch import Batch
from trainwatch.parsers.columns import Ints
from trainwatch.parsers.lines.collector import Collector
from trainwatch.parsers.lines.decoder import Bytes
from trainwatch.parsers.lines.layout import NOTHING
from trainwatch.parsers.lines.shapes import Describe, Shapes, Template
from trainwatch.parsers.lines.splitter import SEPARATORS, Stretch
from trainwatch.parsers.lines.text import clean

_LINE = re.compile(b"([^%s]*)([%s])" % (SEPARATORS, SEPARATORS))
#: Fewer lines of a shape are read one by one, which then costs less than numpy's set-up.
_WORTH_DECODING = 4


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


class ShapeScanner:
    """Asks the format once per shape, and decodes all lines of a shape together."""

    def __init__(self, describe: Describe) -> None:
        self._shapes = Shapes(describe)

    def scan(self, stretch: Stretch) -> Batch:
        data = stretch.data
        raw = np.frombuffer(data, np.uint8)
        is_end = raw == ord("\n")
        for separator in SEPARATORS[1:]:
            if separator in data:
                is_end |= raw == separator
        ends = np.flatnonzero(is_end)
        starts = np.concatenate(([0], ends[:-1] + 1))
        collector = Collector()
        # Lines of one shape have one length, and lines of one length make a matrix.
        for length, indices in _group(ends - starts):
            if length:
                windows: Bytes = np.ndarray(
                    (len(data) - length, length), np.uint8, data, strides=(1, 1)
                )
                for template, members, lines in self._by_shape(indices, windows[starts[indices]]):
                    self._read_spellings(template, members, lines, collector)
        line_feeds = raw[ends] == ord("\n")
        return collector.batch(
            starts + stretch.offset, stretch.line + np.cumsum(line_feeds) - line_feeds
        )

    def _by_shape(self, indices: Ints, lines: Bytes) -> Iterator[tuple[Template, Ints, Bytes]]:
        """Takes out common shapes by comparing whole matrices, and looks the rest up one by one."""
        poor_yields = 0
        while len(indices) >= _WORTH_DECODING and poor_yields < 3:
            template = self._shapes.template_of(lines[len(lines) // 2].tobytes())
            fits = template.fits(lines)
            count = int(np.count_nonzero(fits))
            if count == len(fits):
                yield template, indices, lines
                return
            yield template, indices[fits], lines[fits]
            poor_yields += 8 * count < len(fits)
            indices, lines = indices[~fits], lines[~fits]
        rows: dict[Template, list[int]] = defaultdict(list)
        for row, line in enumerate(lines):
            rows[self._shapes.template_of(line.tobytes())].append(row)
        for template, members in rows.items():
            if template.layout is not NOTHING:
                yield template, indices[members], lines[members]

    def _read_spellings(
        self, template: Template, indices: Ints, lines: Bytes, into: Collector
    ) -> None:
        positions = template.layout.name_digits
        if not positions:
            _read(template, indices, lines, into)
            return
        digits = np.ascontiguousarray(lines[:, positions])
        if (digits == digits[0]).all():
            _read(self._shapes.spelled(template, digits[0].tobytes()), indices, lines, into)
            return
        spellings, which = np.unique(digits.view(f"S{len(positions)}").ravel(), return_inverse=True)
        spelled = [self._shapes.spelled(template, spelling) for spelling in spellings.tolist()]
        numbers = {one: number for number, one in enumerate(dict.fromkeys(spelled))}
        distinct = list(numbers)
        for number, members in _group(np.array([numbers[one] for one in spelled])[which]):
            _read(distinct[number], indices[members], lines[members], into)


def _group(numbers: Ints) -> Iterator[tuple[int, Ints]]:
    """Each distinct number with the indices that hold it, in rising order."""
    # numpy sorts 16-bit integers by radix, in linear time.
    keys = numbers.astype(np.uint16) if numbers.max() < 1 << 16 else numbers
    order = np.argsort(keys, kind="stable").astype(np.int64, copy=False)
    ordered = keys[order]
    edges = [0, *(np.flatnonzero(ordered[1:] != ordered[:-1]) + 1).tolist(), len(order)]
    return ((int(ordered[start]), order[start:stop]) for start, stop in pairwise(edges))


def _read(template: Template, indices: Ints, lines: Bytes, into: Collector) -> None:
    layout = template.layout
    if layout is NOTHING:
        return
    if len(indices) < _WORTH_DECODING or not layout.records:
        for index, line in zip(indices.tolist(), lines, strict=True):
            into.add_line(index, line.tobytes(), layout)
        return
    for number, decoder in enumerate(template.decoders):
        into.add_decoded(indices, number, layout.records[number], decoder.decode(lines))
    if layout.rules:
        for index, line in zip(indices.tolist(), lines, strict=True):
            into.add_notes(index, clean(line.tobytes()), layout.rules)

"""Two ways from whole lines to a batch, which must agree: by shape, and line by line."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from trainwatch.parsers.batch import Batch
from trainwatch.parsers.columns import Ints
from trainwatch.parsers.lines.collector import Collector
from trainwatch.parsers.lines.layout import NOTHING
from trainwatch.parsers.lines.matrix import Lines
from trainwatch.parsers.lines.shapes import Describe, Shapes, Template
from trainwatch.parsers.lines.splitter import SEPARATORS, Stretch, positions_of
from trainwatch.parsers.lines.text import clean

_LINE = re.compile(b"([^%s]*)([%s])" % (SEPARATORS, SEPARATORS))
#: Fewer lines of a shape are read one by one, which then costs less than numpy's set-up.
_WORTH_DECODING = 4
_MOST_SPLITS = 5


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
        ends, numbers = _ends_and_numbers(stretch)
        starts = np.concatenate(([0], ends[:-1] + 1))
        collector = Collector()
        # Lines of one shape have one length, and lines of one length make a matrix.
        for length, indices in _group(ends - starts):
            if length:
                windows = np.ndarray(len(data) - length, f"V{length}", data, strides=(1,))
                cells = windows[starts[indices]].view(np.uint8).reshape(-1, length)
                for template, lines in self._by_shape(Lines(indices, cells)):
                    self._read_spellings(template, lines, collector)
        return collector.batch(starts + stretch.offset, numbers)

    def _by_shape(self, lines: Lines, splits: int = 0) -> Iterator[tuple[Template, Lines]]:
        """Splits the matrix until a part has one shape, and looks stray lines up one by one."""
        if len(lines) >= _WORTH_DECODING and splits < _MOST_SPLITS:
            keys = lines.shape_keys()
            if keys is None:
                yield self._shapes.template_of(lines.cells[0].tobytes()), lines
                return
            strays: list[int] = []
            for _, members in _group(keys):
                if len(members) < _WORTH_DECODING:
                    strays += members.tolist()
                else:
                    yield from self._by_shape(lines.take(members), splits + 1)
            if not strays:
                return
            lines = lines.take(strays)
        rows: dict[Template, list[int]] = defaultdict(list)
        for row, (_, line) in enumerate(lines):
            rows[self._shapes.template_of(line)].append(row)
        for template, own in rows.items():
            if template.layout is not NOTHING:
                yield template, lines if len(rows) == 1 else lines.take(own)

    def _read_spellings(self, template: Template, lines: Lines, into: Collector) -> None:
        positions = template.layout.name_digits
        if not positions:
            _read(template, lines, into)
            return
        digits = np.ascontiguousarray(lines.cells[:, positions])
        if (digits == digits[0]).all():
            _read(self._shapes.spelled(template, digits[0].tobytes()), lines, into)
            return
        spellings, which = np.unique(digits.view(f"S{len(positions)}").ravel(), return_inverse=True)
        spelled = [self._shapes.spelled(template, spelling) for spelling in spellings.tolist()]
        numbers = {one: number for number, one in enumerate(dict.fromkeys(spelled))}
        distinct = list(numbers)
        for number, members in _group(np.array([numbers[one] for one in spelled])[which]):
            _read(distinct[number], lines.take(members), into)


def _ends_and_numbers(stretch: Stretch) -> tuple[Ints, Ints]:
    """Where each line ends, and its number as an editor counts."""
    raw, feeds = np.frombuffer(stretch.data, np.uint8), stretch.feeds
    others = [positions_of(one, stretch.data) for one in SEPARATORS[1:] if one in stretch.data]
    if not others:
        return feeds, np.arange(stretch.line, stretch.line + len(feeds))
    ends = np.sort(np.concatenate((feeds, *others)), kind="stable")
    is_feed = raw[ends] == ord("\n")
    return ends, stretch.line + np.cumsum(is_feed) - is_feed


def _group(numbers: Ints | NDArray[np.uint16]) -> Iterator[tuple[int, Ints]]:
    """Each distinct number with the indices that hold it, in rising order."""
    # numpy sorts 16-bit integers by radix, in linear time.
    keys = numbers.astype(np.uint16, copy=False) if numbers.max() < 1 << 16 else numbers
    order = np.argsort(keys, kind="stable").astype(np.int64, copy=False)
    ordered = keys[order]
    edges = [0, *(np.flatnonzero(ordered[1:] != ordered[:-1]) + 1).tolist(), len(order)]
    return ((int(ordered[start]), order[start:stop]) for start, stop in pairwise(edges))


def _read(template: Template, lines: Lines, into: Collector) -> None:
    layout = template.layout
    if layout is NOTHING:
        return
    if len(lines) < _WORTH_DECODING or not layout.records:
        for index, line in lines:
            into.add_line(index, line, layout)
        return
    for number, decoder in enumerate(template.decoders):
        into.add_decoded(lines.indices, number, layout.records[number], decoder.decode(lines))
    if layout.rules:
        for index, line in lines:
            into.add_notes(index, clean(line), layout.rules)

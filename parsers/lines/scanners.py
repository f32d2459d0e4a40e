"""The two ways to turn whole lines into a batch, which must agree: by shape, and line by line."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from trainwatch.parsers.batch import Batch
from trainwatch.parsers.columns import Ints
from trainwatch.parsers.lines.collector import Collector
from trainwatch.parsers.lines.layout import NOTHING
from trainwatch.parsers.lines.matrix import LineMatrix
from trainwatch.parsers.lines.mixed_widths import MixedLines
from trainwatch.parsers.lines.number_spans import DIGITS_TO_ZERO, free_numbers, without_numbers
from trainwatch.parsers.lines.shapes import Describe, FixedTemplate, Shapes, Template
from trainwatch.parsers.lines.splitter import SEPARATORS, LineSpans, Stretch, line_spans
from trainwatch.parsers.lines.text import clean

T = TypeVar("T")

_LINE = re.compile(b"([^%s]*)([%s])" % (SEPARATORS, SEPARATORS))
#: Fewer lines than this are read one by one, which then costs less than numpy's set-up.
_WORTH_DECODING = 6
#: This many lines whose numbers are equally wide are worth a decoder of their own.
_WORTH_A_MATRIX = 64
#: How often a matrix is split by the hash of its shapes, before the rest is read another way.
_MAX_SPLITS = 5
#: Lines of one length become a matrix only if many of them differ in nothing but digits. In a
#: sample of about `_SAMPLE_LINES`, at most `_MAX_DISTINCT_SHARE` may be distinct in other ways.
_SAMPLE_LINES, _MAX_DISTINCT_SHARE = 24, 0.75
#: Lines of mixed widths are read in parts of this size, because finding their numbers takes working
#: memory of many times the text's size.
_MIXED_BYTES = 1 << 19


class Scanner(Protocol):
    def scan(self, stretch: Stretch) -> Batch: ...


class Parser(Scanner, Protocol):
    """Reads the records of a table or of JSON Lines, and leaves other lines to a `ShapeScanner`."""

    def scan_unfinished(self, stretch: Stretch) -> Batch:
        """Return what is safe to take from an unfinished line, without consuming it."""

    def finish(self) -> Batch: ...


class LineScanner:
    """Asks the format about every line, with its real digits.

    It is the reference in the tests, and is also used for a `--pattern` with a literal digit.
    """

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

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes

    def scan(self, stretch: Stretch, only: Ints | None = None) -> Batch:
        """Read the stretch, or `only` the lines with these indices.

        Each line takes the fastest way that is open to it: in a matrix, among lines of mixed
        widths, or by itself.
        """
        if only is not None and not len(only):
            return Batch()
        data, spans, collector = stretch.data, line_spans(stretch), Collector()
        spans = spans if only is None else LineSpans(*(column[only] for column in spans))
        lengths = spans.ends - spans.starts
        is_left = lengths > 0
        for lines in _matrices(data, spans, lengths):
            self._read_matrix(lines, collector)
            is_left[lines.indices] = False
        left = np.flatnonzero(is_left)
        if len(left) < _WORTH_DECODING or not self._shapes.any_width:
            self._read_singly(left, spans.cut(data, left), collector)
        else:
            parts = np.cumsum(lengths[left]) // _MIXED_BYTES
            for part in np.split(left, np.flatnonzero(np.diff(parts)) + 1):
                self._read_mixed(data, spans, part, collector)
        return collector.batch(spans.starts + stretch.offset, spans.numbers)

    def _read_singly(self, indices: Ints, lines: list[bytes], into: Collector) -> None:
        for index, line in zip(indices.tolist(), lines, strict=True):
            template = self._shapes.fixed_template_of(line)
            if positions := template.layout.name_digits:
                digits = bytes(line[position] for position in positions)
                template = self._shapes.fixed_variant(template, digits)
            into.add_line(index, line, template.layout)

    def _read_matrix(self, lines: LineMatrix, into: Collector) -> None:
        template = self._shapes.fixed_template_of(lines.cells[0].tobytes())
        if not (positions := template.layout.name_digits):
            _decode_matrix(template, lines, into)
            return
        digits = np.ascontiguousarray(lines.cells[:, positions])
        variant_of = partial(self._shapes.fixed_variant, template)
        for variant, rows in _group_by_variant(digits, variant_of):
            _decode_matrix(variant, lines if len(rows) == len(lines) else lines.take(rows), into)

    def _read_mixed(self, data: bytes, spans: LineSpans, indices: Ints, into: Collector) -> None:
        """Group lines by their shape, whatever the widths of their numbers, and read each group."""
        text, starts = spans.joined(data, indices)
        zeroed = text.translate(DIGITS_TO_ZERO)
        numbers = free_numbers(zeroed)
        templates, which = self._shapes.templates_of(without_numbers(zeroed, numbers))
        first_numbers = numbers.starts.searchsorted(starts)
        for code, rows in _group(which):
            if (template := templates[code]).layout is not NOTHING:
                own = first_numbers[rows, None] + np.arange(len(template.placeholders))
                anchors = np.column_stack((starts[rows], numbers.ends[own]))
                self._read_shape(template, MixedLines(text, indices[rows], anchors), into)

    def _read_shape(self, template: Template, lines: MixedLines, into: Collector) -> None:
        if not (template.layout.name_digits and template.fits_any_width):
            self._decode_mixed(template, lines, into)
            return
        digits = lines.name_digits(template)
        for variant, rows in _group_by_variant(digits, partial(self._shapes.variant, template)):
            self._decode_mixed(variant, lines.take(rows), into)

    def _decode_mixed(self, template: Template, lines: MixedLines, into: Collector) -> None:
        layout = template.layout
        if not template.fits_any_width:
            self._read_singly(lines.indices, lines.lines(), into)
            return
        for number, record in enumerate(layout.records):
            into.add_decoded(lines.indices, number, record, lines.decode(template, record))
        if layout.rules:
            for index, line in zip(lines.indices.tolist(), lines.lines(), strict=True):
                into.add_notes(index, clean(line), layout.rules)


def _matrices(data: bytes, spans: LineSpans, lengths: Ints) -> Iterator[LineMatrix]:
    """Yield each large group of lines that differ only in their digits."""
    for length, indices in _group(lengths) if len(lengths) >= _WORTH_A_MATRIX else ():
        if length and len(indices) >= _WORTH_A_MATRIX and _some_are_alike(data, spans, indices):
            # This view has an item of `length` bytes at every offset, so indexing it copies lines.
            windows = np.ndarray(len(data) - length, f"V{length}", data, strides=(1,))
            cells = windows[spans.starts[indices]].view(np.uint8).reshape(-1, length)
            yield from _split_by_shape(LineMatrix(indices, cells))


def _some_are_alike(data: bytes, spans: LineSpans, indices: Ints) -> bool:
    """Judge by a sample, so that no matrix is built in vain for prose or full-precision floats."""
    sample = spans.cut(data, indices[:: len(indices) // _SAMPLE_LINES])
    distinct = {line.translate(DIGITS_TO_ZERO) for line in sample}
    return len(distinct) <= _MAX_DISTINCT_SHARE * len(sample)


def _split_by_shape(lines: LineMatrix, splits: int = 0) -> Iterator[LineMatrix]:
    """Split a matrix into groups that differ only in their digits, and yield the large ones."""
    keys = lines.shape_keys()
    if keys is None:
        yield lines
    # Counting the hashes by their high bits shows cheaply whether any group can be large enough.
    elif splits < _MAX_SPLITS and np.bincount(keys >> 4).max() >= _WORTH_A_MATRIX:
        for _, members in _group(keys):
            if len(members) >= _WORTH_A_MATRIX:
                yield from _split_by_shape(lines.take(members), splits + 1)


def _group_by_variant(
    digits: NDArray[np.uint8], variant_of: Callable[[bytes], T]
) -> Iterator[tuple[T, Ints]]:
    """Yield each variant of a template with the rows whose name digits select it."""
    if (digits == digits[0]).all():
        yield variant_of(digits[0].tobytes()), np.arange(len(digits))
        return
    texts, which = np.unique(digits.view(f"S{digits.shape[1]}").ravel(), return_inverse=True)
    templates = list(map(variant_of, texts.tolist()))
    codes = {template: code for code, template in enumerate(dict.fromkeys(templates))}
    distinct = list(codes)
    for code, rows in _group(np.array([codes[template] for template in templates])[which]):
        yield distinct[code], rows


def _group(numbers: Ints | NDArray[np.uint16]) -> Iterator[tuple[int, Ints]]:
    """Yield each distinct number with the indices that hold it, in rising order."""
    # numpy sorts 16-bit integers by radix, in linear time.
    keys = numbers.astype(np.uint16, copy=False) if numbers.max() < 1 << 16 else numbers
    order = np.argsort(keys, kind="stable").astype(np.int64, copy=False)
    ordered = keys[order]
    edges = [0, *(np.flatnonzero(ordered[1:] != ordered[:-1]) + 1).tolist(), len(order)]
    return ((int(ordered[start]), order[start:stop]) for start, stop in pairwise(edges))


def _decode_matrix(template: FixedTemplate, lines: LineMatrix, into: Collector) -> None:
    layout = template.layout
    if len(lines) < _WORTH_DECODING:
        for index, line in lines:
            into.add_line(index, line, layout)
        return
    for number, decoder in enumerate(template.decoders):
        into.add_decoded(lines.indices, number, layout.records[number], decoder.decode(lines))
    if layout.rules:
        for index, line in lines:
            into.add_notes(index, clean(line), layout.rules)

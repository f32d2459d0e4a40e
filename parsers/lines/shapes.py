"""Remembers the shapes of a log's lines, and where the fields of each shape are.

A line's *shape* has a mark in place of each free number (see `number_spans.py`), and 0 for every
other digit. The format describes a shape once, with the placeholder `0` or `0.000` for each mark.
That description then serves every line of the shape, however wide its numbers are:

    step 1200 loss -0.53 top5 91.25      a line
    step 0 loss 0.000 top0 0.000         what the format is asked about

If a name has digits, as `top5` does, the format is asked once more with those digits put back. The
result is a *variant* of the shape's template.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Protocol

import numpy as np

from trainwatch.parsers.batch import MAX_SERIES
from trainwatch.parsers.columns import Ints
from trainwatch.parsers.lines.decoder import Decoder
from trainwatch.parsers.lines.layout import NOTHING, Layout, Slot
from trainwatch.parsers.lines.number_spans import (
    DIGITS_TO_ZERO,
    FRACTIONAL,
    WHOLE,
    free_numbers,
    without_numbers,
)
from trainwatch.parsers.lines.prose import ProseFilter

_PLACEHOLDERS = {WHOLE: b"0", FRACTIONAL: b"0.000"}
_MARK = re.compile(b"[%s]" % b"".join(_PLACEHOLDERS))
#: The cache is emptied when it holds this many templates, or this many bytes of their text.
_MAX_SHAPES = 20_000
_MAX_BYTES = 4 << 20
_MAX_VARIANTS = 2 * MAX_SERIES
_CACHED_LINES, _CACHED_DECODERS = 512, 64
_LONGEST_CACHED_LINE = 1000


def _shape_and_number_ends(text: bytes) -> tuple[bytes, tuple[int, ...]]:
    """Return a line's shape, and where each of its free numbers ends."""
    numbers = free_numbers(text)
    return without_numbers(text, numbers), tuple(numbers.ends.tolist())


#: These caches are shared between readers, because the logs of a sweep have the same shapes.
_cached_shape_and_number_ends = lru_cache(maxsize=_CACHED_LINES)(_shape_and_number_ends)
_cached_decoder = lru_cache(maxsize=_CACHED_DECODERS)(Decoder)


class Describe(Protocol):
    """Asks the format about one line. See `NameBudget.apply` for `no_numbered_names`."""

    def __call__(self, raw: bytes, no_numbered_names: bool = False) -> Layout: ...


class Template:
    """The layout of one shape. `placeholders` are the spans of its free numbers in `text`."""

    def __init__(self, text: bytes, layout: Layout, placeholders: Sequence[range] = ()) -> None:
        self.text = text
        self.layout = layout
        self.placeholders = placeholders
        #: The variants of this template, by the digits in their names.
        self.variants: dict[bytes, Template] = {}

    @cached_property
    def _number_ends(self) -> list[int]:
        return [0, *(span.stop for span in self.placeholders)]

    def anchor(self, position: int) -> tuple[int, int]:
        """Return how many free numbers end by a position, and its distance from the last one."""
        count = bisect_right(self._number_ends, position) - 1
        return count, position - self._number_ends[count]

    @cached_property
    def fits_any_width(self) -> bool:
        """Whether the layout holds for numbers of any width.

        It does not if a free number is part of a name, if colour codes interrupt a value, or if a
        value begins or ends inside a free number.
        """
        inside = {position for span in self.placeholders for position in span}
        starts = {span.start for span in self.placeholders}
        cuts_a_number = inside - starts
        values = [
            s.positions for record in self.layout.records for s in record.slots if s.positions
        ]
        return inside.isdisjoint(self.layout.name_digits) and all(
            at[-1] - at[0] + 1 == len(at) and cuts_a_number.isdisjoint((at[0], at[-1] + 1))
            for at in values
        )


_PROSE = Template(b"", NOTHING)


class FixedTemplate(Template):
    """The layout of lines whose numbers have the same widths, so that positions are exact.

    `text` is such a line, with every digit set to 0.
    """

    def __init__(self, text: bytes, layout: Layout) -> None:
        super().__init__(text, layout)
        #: The template that this one was made from, and where the free numbers end in these lines.
        self.source: tuple[Template, list[int]] | None = None

    @classmethod
    def of(cls, template: Template, text: bytes, number_ends: list[int]) -> FixedTemplate:
        """Move a template's positions to where they are in `text`."""

        def moved(position: int) -> int:
            count, distance = template.anchor(position)
            return (number_ends[count - 1] if count else 0) + distance

        def moved_slot(slot: Slot) -> Slot:
            if not slot.positions:
                return slot
            span = range(moved(slot.positions[0]), moved(slot.positions[-1] + 1))
            return slot._replace(positions=tuple(at for at in span if text[at] != ord(" ")))

        records, rules, name_digits = layout = template.layout
        if records:
            records = tuple(r._replace(slots=tuple(map(moved_slot, r.slots))) for r in records)
            layout = Layout(records, rules, tuple(map(moved, name_digits)))
        fixed = cls(text, layout)
        fixed.source = template, number_ends
        return fixed

    @cached_property
    def decoders(self) -> list[Decoder]:
        make = _cached_decoder if len(self.text) <= _LONGEST_CACHED_LINE else Decoder
        return [make(record, self.text) for record in self.layout.records]


class Shapes:
    """The cache of one log's templates.

    Without `any_width`, the format sees how wide each number is, and is asked about prose too.
    """

    def __init__(self, describe: Describe, prose: ProseFilter, *, any_width: bool) -> None:
        self.any_width = any_width
        self._describe = describe
        self._prose = prose
        self._templates: dict[bytes, Template] = {}
        self._fixed: dict[bytes, FixedTemplate] = {}
        self._bytes = self._variant_count = 0

    def templates_of(self, shapes: bytes) -> tuple[list[Template], Ints]:
        """Return the distinct templates of many shapes, and each shape's index among them.

        Each shape ends in a line feed. The first template stands for all prose, whose shapes are
        not cached because they seldom recur.
        """
        self._make_room()
        indices, kept = self._prose.not_prose(shapes)
        codes = {shape: code for code, shape in enumerate(dict.fromkeys(kept), start=1)}
        for shape in codes:
            if shape not in self._templates:
                self._templates[shape] = self._template(shape)
        which = np.zeros(shapes.count(b"\n"), np.int64)
        which[indices] = np.fromiter(map(codes.__getitem__, kept), np.int64, len(kept))
        return [_PROSE, *map(self._templates.__getitem__, codes)], which

    def fixed_template_of(self, line: bytes) -> FixedTemplate:
        text = line.translate(DIGITS_TO_ZERO)
        if text not in self._fixed:
            self._make_room()
            fixed = self._fixed_template(text)
            self._fixed[text] = fixed
            self._bytes += len(text)
        return self._fixed[text]

    def variant(self, template: Template, digits: bytes) -> Template:
        """Return the variant of a template whose names have these digits.

        Past the limit on variants, all new digits share one, which skips the names with digits.
        """
        if digits not in template.variants and self._variant_count >= _MAX_VARIANTS:
            digits = b""
        if digits not in template.variants:
            layout = self._variant_layout(template, digits)
            template.variants[digits] = Template(template.text, layout, template.placeholders)
            self._variant_count += 1
        return template.variants[digits]

    def fixed_variant(self, fixed: FixedTemplate, digits: bytes) -> FixedTemplate:
        """Like `variant`, for lines with fixed widths."""
        variant = self.variant(fixed.source[0] if fixed.source else fixed, digits)
        # The fixed template is cached among the variant's own variants, with its text as the key.
        made = variant.variants.get(fixed.text)
        if not isinstance(made, FixedTemplate):
            if not fixed.source:
                made = FixedTemplate(fixed.text, variant.layout)
            elif variant.fits_any_width:
                made = FixedTemplate.of(variant, fixed.text, fixed.source[1])
            else:
                made = FixedTemplate(fixed.text, self._variant_layout(fixed, digits))
            variant.variants[fixed.text] = made
            self._bytes += len(fixed.text)
        return made

    def _variant_layout(self, template: Template, digits: bytes) -> Layout:
        line = bytearray(template.text)
        for position, digit in zip(template.layout.name_digits, digits, strict=False):
            line[position] = digit
        self._bytes += len(line)
        return self._describe(bytes(line), no_numbered_names=not digits)

    def _template(self, shape: bytes) -> Template:
        placeholders, growth = [], 0
        for mark in _MARK.finditer(shape):
            width = len(_PLACEHOLDERS[mark[0]])
            placeholders.append(range(mark.start() + growth, mark.start() + growth + width))
            growth += width - 1
        text = _MARK.sub(lambda mark: _PLACEHOLDERS[mark[0]], shape)
        self._bytes += len(text)
        return Template(text, self._describe(text), placeholders)

    def _fixed_template(self, text: bytes) -> FixedTemplate:
        if self.any_width:
            split = (
                _cached_shape_and_number_ends
                if len(text) <= _LONGEST_CACHED_LINE
                else _shape_and_number_ends
            )
            shape, number_ends = split(text)
            template = self.templates_of(shape + b"\n")[0][-1]
            if template.fits_any_width:
                return FixedTemplate.of(template, text, list(number_ends))
        return FixedTemplate(text, self._describe(text))

    def _make_room(self) -> None:
        if len(self._templates) + len(self._fixed) >= _MAX_SHAPES or self._bytes >= _MAX_BYTES:
            self._templates, self._fixed = {}, {}
            self._bytes = self._variant_count = 0

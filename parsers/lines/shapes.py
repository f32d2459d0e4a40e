"""The shapes that a log's lines have shown, and what each one holds."""

from __future__ import annotations

from functools import cached_property
from typing import Protocol

from trainwatch.parsers.batch import MAX_SERIES
from trainwatch.parsers.lines.decoder import Decoder
from trainwatch.parsers.lines.layout import Layout

_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
_MAX_SHAPES = 20_000
_MAX_BYTES = 4 << 20
_MAX_SPELLINGS = 2 * MAX_SERIES


class Describe(Protocol):
    def __call__(self, raw: bytes, no_numbered_names: bool = False) -> Layout: ...


class Template:
    """What is known about one shape."""

    def __init__(self, shape: bytes, layout: Layout) -> None:
        self.shape = shape
        self.layout = layout
        #: The template for each spelling of the digits in its names.
        self.spellings: dict[bytes, Template] = {}

    @cached_property
    def decoders(self) -> list[Decoder]:
        return [Decoder(record, self.shape) for record in self.layout.records]


class Shapes:
    def __init__(self, describe: Describe) -> None:
        self._describe = describe
        self._templates: dict[bytes, Template] = {}
        self._bytes = self._spellings = 0

    def template_of(self, line: bytes) -> Template:
        shape = line.translate(_DIGITS_TO_ZERO)
        template = self._templates.get(shape)
        if template is None:
            if len(self._templates) >= _MAX_SHAPES or self._bytes >= _MAX_BYTES:
                self._templates, self._bytes, self._spellings = {}, 0, 0
            template = self._templates[shape] = Template(shape, self._describe(shape))
            self._bytes += len(shape)
        return template

    def spelled(self, template: Template, digits: bytes) -> Template:
        """Past the limit, all new spellings share one template, which skips the numbered names."""
        if digits not in template.spellings and self._spellings >= _MAX_SPELLINGS:
            digits = b""
        if digits not in template.spellings:
            line = bytearray(template.shape)
            for position, digit in zip(template.layout.name_digits, digits, strict=False):
                line[position] = digit
            layout = self._describe(bytes(line), no_numbered_names=not digits)
            template.spellings[digits] = Template(template.shape, layout)
            self._bytes += len(line)
            self._spellings += 1
        return template.spellings[digits]

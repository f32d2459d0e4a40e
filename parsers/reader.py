"""Reads a log from chunks of bytes, finding its format on the way."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

import numpy as np

from trainwatch.parsers.batch import TOO_MANY_SERIES, Batch
from trainwatch.parsers.clues import CLUES
from trainwatch.parsers.endings import ENDINGS
from trainwatch.parsers.format import Assembler, Format, Reader, Reread
from trainwatch.parsers.formats import FORMATS, GENERIC
from trainwatch.parsers.lines.collector import Collector
from trainwatch.parsers.lines.layout import Layout, lay_out
from trainwatch.parsers.lines.name_budget import NameBudget
from trainwatch.parsers.lines.scanners import LineScanner, ShapeScanner
from trainwatch.parsers.lines.splitter import LineSplitter, Stretch
from trainwatch.parsers.lines.text import clean
from trainwatch.parsers.notes import Ending, Noted

# A word with a digit in it, at the very end: more of the number, or its unit, may follow.
_OPEN_NUMBER = re.compile(r"[-+.]?(?:\d[\w.,+\-/%]{0,400}|(?i:nan|inf))$")
_HEAD_BYTES = 1 << 16


def reader_for(format: Format, *, detect: bool = True) -> Reader:
    return format.reader() if format.reader else LogReader(format, detect=detect)


class LogReader:
    """A `Reader` for logs made of lines.

    With `detect`, the format is the first in `FORMATS` that claims any line of the log. So
    start-up noise of any length is harmless, and a better claim raises `Reread`.
    """

    def __init__(
        self, format: Format = GENERIC, *, detect: bool = True, line_by_line: bool = False
    ) -> None:
        self.format = format
        self._rivals = _formats_before(format) if detect else ()
        self._head = b""
        self._rules = (*format.rules, *ENDINGS, *CLUES)
        self._budget = NameBudget()
        self._splitter = LineSplitter()
        self._scanner = (LineScanner if line_by_line or format.hints.need_digits else ShapeScanner)(
            self._describe
        )
        self._assembler = format.assembler()

    @property
    def skipped(self) -> Mapping[str, int]:
        return {
            "lines over 1 MiB": self._splitter.long_lines,
            TOO_MANY_SERIES: self._budget.skipped_values,
        }

    def feed(self, data: bytes) -> Batch:
        if len(self._head) < _HEAD_BYTES:
            self._head += data[: _HEAD_BYTES - len(self._head)]
            for rival in self._rivals:
                if rival.opens and rival.opens(self._head):
                    raise Reread(rival.with_hints(self.format.hints))
        batch = Batch()
        for stretch in self._splitter.feed(data):
            batch.extend(self._assembler.assemble(self._scan(stretch)))
        return batch

    def preview(self) -> Batch:
        return _conclude(self._assembler.copy(), self._scan_unfinished_line())

    def finish(self) -> Batch:
        return _conclude(self._assembler, self._scan(self._splitter.unfinished))

    def _scan(self, stretch: Stretch) -> Batch:
        return self._budget.count_skipped(self._scanner.scan(stretch)) if stretch.data else Batch()

    def _describe(self, raw: bytes, no_numbered_names: bool = False) -> Layout:
        return self._describe_text(raw, clean(raw), no_numbered_names)

    def _describe_text(self, raw: bytes, text: str, no_numbered_names: bool = False) -> Layout:
        for rival in self._rivals:
            if rival.claims(text):
                raise Reread(rival.with_hints(self.format.hints))
        records = self._budget.apply(
            self.format.records(text), text, no_numbered_names=no_numbered_names
        )
        return lay_out(raw, text, records, self._rules)

    def _scan_unfinished_line(self) -> Batch:
        """The line up to its last complete field. Of its notes, only an ending is safe to take."""
        data, offset, line, _ = self._splitter.unfinished
        if not data:
            return Batch()
        text = clean(data)
        open_number = _OPEN_NUMBER.search(text, max(0, len(text) - 400))
        text = text[: open_number.start()] if open_number else text
        collector = Collector()
        collector.add_line(0, data, self._describe_text(data, text))
        batch = collector.batch(np.array([offset]), np.array([line]))
        batch.notes = [Noted(offset, line, note) for _, note in batch.notes_of(Ending)]
        return batch


def _formats_before(format: Format) -> Sequence[Format]:
    names = [known.name for known in FORMATS]
    return FORMATS[: names.index(format.name)] if format.name in names else FORMATS


def _conclude(assembler: Assembler, last: Batch) -> Batch:
    batch = assembler.assemble(last)
    batch.extend(assembler.release())
    return batch

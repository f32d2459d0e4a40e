"""Reads a text log from chunks of bytes, and finds its format on the way.

The bytes are cut into lines (`lines/splitter.py`), a scanner turns the lines into rows and notes
(`lines/scanners.py`), and the format's assembler completes those from their context.

Invariants:

- Any split of the same bytes into chunks gives the same observations.
- What `feed` has returned is never changed, except by `Reread`, which voids all of it. The reader
  that raised `Reread` must not be used again.
- With detection, the format is the first in `FORMATS` that recognises any line so far. So start-up
  noise of any length is harmless. A change of format moves towards the front of that list, except
  when a line disproves the current format.
- A preview consumes nothing, and half a line never causes a `Reread`.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, lru_cache

import numpy as np

from trainwatch.parsers.batch import TOO_MANY_SERIES, Batch
from trainwatch.parsers.clues import CLUES
from trainwatch.parsers.diagnostics import Diagnostics
from trainwatch.parsers.endings import ENDINGS
from trainwatch.parsers.failures.sign import Mark, Sign
from trainwatch.parsers.format import Assembler, Format, Reader, Reread
from trainwatch.parsers.formats import FORMATS, GENERIC
from trainwatch.parsers.general import vocabulary
from trainwatch.parsers.lines.collector import Collector
from trainwatch.parsers.lines.layout import Layout, lay_out
from trainwatch.parsers.lines.name_budget import NameBudget
from trainwatch.parsers.lines.prose import ProseFilter
from trainwatch.parsers.lines.scanners import LineScanner, Parser, Scanner, ShapeScanner
from trainwatch.parsers.lines.shapes import Shapes
from trainwatch.parsers.lines.splitter import LineSplitter, Stretch
from trainwatch.parsers.lines.text import clean
from trainwatch.parsers.notes import Ending
from trainwatch.parsers.numerals import LONGEST_NUMBER
from trainwatch.parsers.overflows import with_overflow
from trainwatch.parsers.record import LineRecord
from trainwatch.parsers.rule import Rule, RuleSet

#: Matches a number at the very end of an unfinished line. More digits, or a unit, may follow.
_OPEN_NUMBER = re.compile(rf"[-+.]?(?:\d[\w.,+\-/%]{{0,{LONGEST_NUMBER}}}|(?i:nan|inf))$")
#: A format that is recognised by the start of its file is shown up to this much.
_HEAD_BYTES = 1 << 16
_CACHED_SHAPES = 512
_LONGEST_CACHED_LINE = 1000


def reader_for(format: Format, *, detect: bool = True) -> Reader:
    return format.reader() if format.reader else LogReader(format, detect=detect)


class LogReader:
    """A `Reader` for logs made of lines.

    Without `detect`, it keeps to the given format. With `line_by_line`, it asks the format about
    every line. That is slow, and is the reference with which the tests compare reading by shape.
    """

    def __init__(
        self, format: Format = GENERIC, *, detect: bool = True, line_by_line: bool = False
    ) -> None:
        self.format = format
        self._detect = detect
        #: The formats that would win over this one if they recognised the log.
        self._preferred = _formats_before(format) if detect else ()
        self._head = b""
        rules = (*format.rules, *ENDINGS, *CLUES)
        self._rules = _rule_set(rules)
        self._budget = NameBudget()
        self._splitter = LineSplitter()
        self._assembler = format.assembler()
        self._parser: Parser | None = None
        self._scanner: Scanner = LineScanner(self._describe)
        if not (line_by_line or format.hints.need_digits):
            # A user's pattern may depend on a number's width, or match a sentence. So with
            # patterns, shapes keep their widths and prose is not skipped.
            prose = _prose_filter(rules, (format.hints.step, format.hints.loss))
            shapes = Shapes(self._describe, prose, any_width=not format.hints.patterns)
            text = ShapeScanner(shapes)
            self._parser = format.parser(text) if format.parser and shapes.any_width else None
            self._scanner = self._parser or text

    @property
    def skipped(self) -> Mapping[str, int]:
        return {
            "lines over 1 MiB": self._splitter.long_lines,
            TOO_MANY_SERIES: self._budget.skipped_values,
        }

    @property
    def line(self) -> int:
        """The number of the line that is being written."""
        return self._splitter.line

    def diagnostics(self) -> Diagnostics:
        return self._assembler.diagnostics()

    def feed(self, data: bytes) -> Batch:
        if len(self._head) < _HEAD_BYTES:
            self._head += data[: _HEAD_BYTES - len(self._head)]
            for other in self._preferred:
                if other.matches_head and other.matches_head(self._head):
                    raise Reread(other.with_hints(self.format.hints))
        batch = Batch()
        for stretch in self._splitter.feed(data):
            batch.extend(self._assembler.assemble(self._scan(stretch)))
        return batch

    def preview(self) -> Batch:
        # Half a line must not change how the log is read, because its rest may show otherwise.
        with suppress(Reread):
            return _assemble_to_end(self._assembler.copy(), self._scan_unfinished_line())
        return self.held_back()

    def held_back(self) -> Batch:
        """Like `preview`, but without the unfinished last line."""
        return _assemble_to_end(self._assembler.copy(), Batch())

    def finish(self) -> Batch:
        last = self._scan(self._splitter.unfinished)
        last.extend(self._parser.finish() if self._parser else Batch())
        return _assemble_to_end(self._assembler, last)

    def _scan(self, stretch: Stretch) -> Batch:
        return self._budget.count_skipped(self._scanner.scan(stretch)) if stretch.data else Batch()

    def _describe(self, raw: bytes, no_numbered_names: bool = False) -> Layout:
        return self._describe_text(raw, clean(raw), no_numbered_names)

    def _describe_text(self, raw: bytes, text: str, no_numbered_names: bool = False) -> Layout:
        """Return where a line's fields are. Raise `Reread` if the line shows another format."""
        format, hints = self.format, self.format.hints
        for other in self._preferred:
            if other.matches_line(text):
                raise Reread(other.with_hints(hints))
        if self._detect and format.is_disproved_by(text):
            raise Reread(GENERIC.with_hints(replace(hints, ruled_out=format.name)))
        is_short = len(raw) <= _LONGEST_CACHED_LINE
        read = _cached_records_and_rules if is_short else _records_and_rules
        records, rules = read(format.records, self._rules, text)
        within_budget = self._budget.apply(records, text, no_numbered_names=no_numbered_names)
        return (_cached_layout if is_short else lay_out)(raw, text, tuple(within_budget), rules)

    def _scan_unfinished_line(self) -> Batch:
        """Read the last line up to its last complete field.

        Of its notes, only those about an ending are kept. Others could hold half a path or number.
        """
        data, offset, line, _ = stretch = self._splitter.unfinished
        if not data:
            return Batch()
        if self._parser:
            return self._parser.scan_unfinished(stretch)
        text = clean(data)
        open_number = _OPEN_NUMBER.search(text, max(0, len(text) - LONGEST_NUMBER))
        text = text[: open_number.start()] if open_number else text
        collector = Collector()
        collector.add_line(0, data, self._describe_text(data, text))
        batch = collector.batch(np.array([offset]), np.array([line]))
        batch.notes = [
            noted for noted in batch.notes if isinstance(noted.note, Ending | Sign | Mark)
        ]
        return batch


def _records_and_rules(
    records_in: Callable[[str], Iterable[LineRecord]], rules: RuleSet, text: str
) -> tuple[tuple[LineRecord, ...], tuple[Rule, ...]]:
    return tuple(with_overflow(records_in, text)), rules.applying_to(text)


#: These caches are shared between readers. The logs of a sweep have the same shapes, and describing
#: the shapes is much of the cost of reading a short log.
_cached_records_and_rules = lru_cache(maxsize=_CACHED_SHAPES)(_records_and_rules)
_cached_layout = lru_cache(maxsize=_CACHED_SHAPES)(lay_out)


@cache
def _rule_set(rules: tuple[Rule, ...]) -> RuleSet:
    return RuleSet(rules)


@cache
def _prose_filter(rules: tuple[Rule, ...], labels: tuple[str | None, ...]) -> ProseFilter:
    """Return a filter that lets through every line that a rule, a format or the user may want."""
    of_formats = (format.cue.lower() for format in FORMATS if format.cue)
    of_rules = (cue for rule in rules for cue in rule.cues_in_prose)
    of_user = (label.lower() for label in labels if label)
    return ProseFilter((*vocabulary.CUES, *of_rules, *of_formats, *of_user))


def _formats_before(format: Format) -> Sequence[Format]:
    names = [known.name for known in FORMATS]
    before = FORMATS[: names.index(format.name)] if format.name in names else FORMATS
    return [other for other in before if other.name != format.hints.ruled_out]


def _assemble_to_end(assembler: Assembler, last: Batch) -> Batch:
    """Assemble the last batch, and add everything that the assembler still holds back."""
    batch = assembler.assemble(last)
    batch.extend(assembler.release())
    batch.notes.sort(key=lambda noted: noted.offset)
    return batch

"""CSV, TSV and files with semicolons. Lines that are not rows of the table are read as text."""

from __future__ import annotations

import copy
import csv
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from trainwatch.parsers.batch import TIME, Batch, Kind, Rows
from trainwatch.parsers.columns import Flags, Ints, present
from trainwatch.parsers.general.columns import ColumnNamer, column_tokens, total_at, value_at
from trainwatch.parsers.general.dialect import Dialect
from trainwatch.parsers.general.notations.rows import CELL_VALUE, names_a_counter_or_metric
from trainwatch.parsers.lines.scanners import ShapeScanner
from trainwatch.parsers.lines.splitter import MAX_LINE_BYTES, Stretch, line_spans, lines_of
from trainwatch.parsers.lines.text import clean, printable
from trainwatch.parsers.notes import LocatedNote, Note, Skipped
from trainwatch.parsers.tabular.cells import (
    LABEL_KEYS,
    RAY_IS_DONE,
    RAY_KEYS,
    SPLIT_FLAGS,
    VALUE_KEY,
    read_cell,
)
from trainwatch.parsers.tabular.grid import Grid, RowLayout, split_cells

_DELIMITERS = ",;\t"
_HAS_A_DELIMITER = re.compile(rb"[,;\t]")
#: The header is sought in this many first lines, as a title or notes may stand above it.
_LINES_ABOVE_A_HEADER = 50
#: A row has at least a counter and a value.
_FEWEST_NUMBERS = 2
_UNCLOSED = Skipped("lines from a quote that is never closed")
_TOO_WIDE = Skipped("rows with more cells than the header has names")
_GARBLED = Skipped("cells with other text beside their number")
_SUMS = Skipped("rows that sum up the others")
#: A row that begins with one of these words sums up the others, and is left out.
_SUM_WORDS = frozenset(b"Total TOTAL total Sum Mean Average".split())
#: In a first column with one of these names, `total` is a label like any other and marks no sum.
_NAMING_KEYS = (*LABEL_KEYS, "class", "type", "loss_type", "task")
_PER_VALIDATION_BATCH = re.compile(r"(?:val(?!ue)|test).*_step(?:/|$)")
#: Matches a line that ends inside a quoted cell.
_OPENS_A_CELL = re.compile(rb'(?:^|[,;\t]) *"(?:[^"]|"")*$')
_CELLS = Kind("cells")
#: A quote that is still open after this many lines is taken for a stray one.
_MAX_LINES_A_ROW = 1000
#: This bounds memory, as each cell is a Python object while its lines are parsed.
_CELLS_AT_ONCE = 1 << 18


class TableHeader(NamedTuple):
    delimiter: str
    labels: tuple[str, ...]


@lru_cache(maxsize=256)
def header_in(line: bytes, delimiters: str = _DELIMITERS) -> TableHeader | None:
    """The header that this line is, if any. Its delimiter is the one that gives the most names."""
    text = re.sub(r"^# ?(?=\w)", "", clean(line))
    delimiter = max(delimiters, key=lambda one: len(split_cells(text, one)))
    labels = tuple(printable(cell).strip() for cell in split_cells(text, delimiter))
    # pandas gives this name to an index that it has read back as a column.
    labels = tuple("" if label.startswith("Unnamed: ") else label for label in labels)
    has_values = any(
        CELL_VALUE.fullmatch(label) or re.search(r"[A-Za-z] ?(?:: |=) ?-?\d[\d.e+-]*$|': ", label)
        for label in labels
    )
    if len(labels) < 2 or has_values or not any(map(names_a_counter_or_metric, labels)):
        return None
    return TableHeader(delimiter, labels)


def opens_a_table(head: bytes) -> bool:
    """Whether one of the file's first lines is a header with a row of numbers below it."""
    if not any(delimiter in head for delimiter in _DELIMITERS.encode()):
        return False
    first = re.split(rb"[\r\n]+", head, maxsplit=2 * _LINES_ABOVE_A_HEADER)[:-1]
    lines = [line for line in first if line.strip(b" ,;\t")]
    for at, line in enumerate(lines[:_LINES_ABOVE_A_HEADER]):
        if _HAS_A_DELIMITER.search(line) and (header := header_in(line)):
            below = map(clean, lines[at + 1 :])
            cells = next(csv.reader(below, delimiter=header.delimiter, skipinitialspace=True), [])
            numbers = sum(read_cell(cell, decimal_comma=True).value is not None for cell in cells)
            if numbers >= _FEWEST_NUMBERS and len(cells) <= len(header.labels) + 1:
                return True
    return False


class _Records(NamedTuple):
    """Whole records and their places. The lines of a quoted cell are joined into one text."""

    texts: list[bytes]
    offsets: Ints
    lines: Ints
    #: The index of each record's line in the stretch, or -1 if it was joined or has lost a quote.
    indices: Ints

    @classmethod
    def of(cls, records: list[tuple[bytes, int, int, int]]) -> _Records:
        numbers = np.array([record[1:] for record in records], np.int64).reshape(-1, 3).T
        return cls([record[0] for record in records], *numbers)

    def noted(self, at: int, note: Note) -> LocatedNote:
        return LocatedNote(int(self.offsets[at]), int(self.lines[at]), note)

    def part(self, start: int, stop: int) -> _Records:
        which = slice(start, stop)
        return _Records(
            self.texts[which], self.offsets[which], self.lines[which], self.indices[which]
        )


class DelimitedScanner:
    """Reads a table, in which a later header may change the columns.

    The delimiter is that of the first header. The decimal sign is the first that a cell shows
    beyond doubt.
    """

    def __init__(self, dialect: Dialect, text: ShapeScanner) -> None:
        self._namer = ColumnNamer(dialect)
        self._text = text
        self._header: TableHeader | None = None
        self._decimal_sign: str | None = None
        #: The lines so far, the offset and the line number of a record whose quoted cell is still
        #: open.
        self._open: tuple[tuple[bytes, ...], int, int] | None = None

    def scan(self, stretch: Stretch) -> Batch:
        batch, spans = Batch(), line_spans(stretch)
        everything = np.arange(len(spans.starts))
        records = _Records(
            lines_of(stretch), spans.starts + stretch.offset, spans.numbers, everything
        )
        if self._open or b'"' in stretch.data:
            records = self._with_quoted_lines_joined(records)
        is_text = np.zeros(len(records.texts), bool)
        start = 0
        while start < len(records.texts):
            part = records.part(start, start + self._most_lines())
            start += self._read_up_to_a_header(part, is_text[start:][: len(part.texts)], batch)
        text_lines = records.indices[is_text]
        batch.extend(self._text.scan(stretch, only=text_lines[text_lines >= 0]))
        batch.notes.sort(key=lambda noted: noted.offset)
        return batch

    def scan_unfinished(self, stretch: Stretch) -> Batch:
        """Reads a line that is still being written, up to its last complete cell."""
        end = stretch.data.rfind(self._header.delimiter.encode()) if self._header else -1
        if end < 0 or self._open:
            return Batch()
        cut = stretch._replace(data=stretch.data[:end] + b"\n", feeds=np.array([end]))
        return Batch(copy.copy(self).scan(cut).rows)

    def finish(self) -> Batch:
        if self._open is None:
            return Batch()
        parts, offset, line = self._open
        return Batch(notes=[LocatedNote(offset, line, replace(_UNCLOSED, count=len(parts)))])

    def _most_lines(self) -> int:
        return 1 + _CELLS_AT_ONCE // (len(self._header.labels) if self._header else 1)

    def _with_quoted_lines_joined(self, records: _Records) -> _Records:
        whole: list[tuple[bytes, int, int, int]] = []
        places = zip(records.offsets.tolist(), records.lines.tolist(), strict=True)
        for index, (text, (offset, line)) in enumerate(zip(records.texts, places, strict=True)):
            has_odd_quotes = text.count(b'"') % 2
            if self._open and self._is_quote_stray(self._open[0], text):
                whole += self._drop_stray_quote()
            if self._open:
                parts, offset, line = self._open
                self._open = None if has_odd_quotes else ((*parts, text), offset, line)
                whole += [(b" ".join((*parts, text)), offset, line, -1)] if has_odd_quotes else []
            elif has_odd_quotes and _OPENS_A_CELL.search(text):
                self._open = ((text,), offset, line)
            else:
                whole.append((text, offset, line, index))
        return _Records.of(whole)

    def _is_quote_stray(self, parts: tuple[bytes, ...], line: bytes) -> bool:
        """Whether the quote that is open in `parts` began no quoted cell, judging by the next line.

        A script that writes its own rows may not escape a quote, as in `1,2.5,"Hi`. The next line
        is then a whole row, and not the rest of a cell.
        """
        if len(parts) >= _MAX_LINES_A_ROW or sum(map(len, parts)) >= MAX_LINE_BYTES:
            return True
        opening = parts[0].partition(b'"')[0].rstrip(b" ")
        delimiter = opening[-1:] or b","
        before = opening.split(delimiter)[:-1]
        cells = line.split(delimiter)
        is_as_wide = len(cells) >= len(parts[0].split(delimiter)) - 1 >= max(1, len(before))
        # A next row has numbers in the columns that had them before the quote.
        numeric_columns = [
            at for at, cell in enumerate(before) if CELL_VALUE.fullmatch(clean(cell).strip())
        ]
        is_alike = is_as_wide and all(
            CELL_VALUE.fullmatch(clean(cells[at]).strip()) for at in numeric_columns
        )
        return is_alike and bool(numeric_columns)

    def _drop_stray_quote(self) -> list[tuple[bytes, int, int, int]]:
        """Close the open record, and return its first line without quotes."""
        opened, self._open = self._open, None
        return [(opened[0][0].replace(b'"', b""), *opened[1:], -1)] if opened else []

    def _read_up_to_a_header(self, records: _Records, is_text: Flags, batch: Batch) -> int:
        """Reads records until a new header, and returns how many lines that took, with the header.

        The lines that are not rows are marked in `is_text`.
        """
        header, count = self._header, len(is_text)
        if header is None:
            headers = ((at, header_in(text)) for at, text in enumerate(records.texts))
            stop, self._header = next((pair for pair in headers if pair[1]), (count, None))
            is_text[:stop] = True
            return min(stop + 1, count)
        grid = Grid(records.texts, header.delimiter, len(header.labels), self._decimal_sign)
        is_row, stop = present(grid.values).sum(axis=0) >= _FEWEST_NUMBERS, count
        for at in np.flatnonzero(~is_row).tolist():
            new = header_in(records.texts[at], header.delimiter) if records.texts[at] else None
            is_text[at] = new is None
            if new and new != header:
                stop, self._header = at, new
                is_row[at:] = False
                break
        self._decimal_sign = grid.sign if grid.sign_from < stop else self._decimal_sign
        batch.notes += [
            records.noted(at, _GARBLED) for at in _garbled_lines(grid, header) if at < stop
        ]
        self._read_rows(grid, header.labels, records, is_row, batch)
        return min(stop + 1, count)

    def _read_rows(
        self, grid: Grid, labels: tuple[str, ...], records: _Records, is_row: Flags, batch: Batch
    ) -> None:
        keys = [label.lower() for label in labels]
        if VALUE_KEY in keys and (key := next((key for key in LABEL_KEYS if key in keys), None)):
            grid.take_labels_from(keys.index(key))
        for at, key in enumerate(keys):
            if key in SPLIT_FLAGS and grid.take_splits_from(at, *SPLIT_FLAGS[key]):
                labels = (*labels[:at], "", *labels[at + 1 :])
        is_a_sum = grid.has_one_of(0, _SUM_WORDS if keys[0] not in _NAMING_KEYS else frozenset())
        noted: list[tuple[Flags, Note]] = [(grid.is_too_wide, _TOO_WIDE), (is_a_sum, _SUMS)]
        if RAY_KEYS.issubset(keys):
            noted.append((grid.has_one_of(keys.index("done"), frozenset({b"True"})), RAY_IS_DONE))
        for flags, note in noted:
            batch.notes += [
                records.noted(at, note) for at in np.flatnonzero(flags & is_row).tolist()
            ]
        is_row = is_row & ~(grid.is_too_wide | is_a_sum | _is_of_a_validation_batch(grid, labels))
        places = Rows(_CELLS, records.offsets, records.lines, {})
        for layout, selected in _by_layout(grid, is_row):
            if rows := self._series_rows(grid, labels, layout, places, selected):
                batch.add(rows)

    def _series_rows(
        self, grid: Grid, labels: tuple[str, ...], layout: RowLayout, places: Rows, selected: Flags
    ) -> Rows | None:
        """The lines in `selected`, which share a layout, with their columns named as series."""
        which = slice(None) if selected.all() else selected
        cells = {value_at(at): column[which] for at, column in enumerate(grid.values)}
        cells |= {total_at(at): grid.totals[at][which] for at in layout.fractions}
        places = places.adding({TIME: grid.times}) if present(grid.times).any() else places
        if layout.label:
            labels = tuple(
                layout.label if label.lower() == VALUE_KEY else label for label in labels
            )
        tokens = column_tokens(labels, layout.fractions, layout.gigabytes)
        return self._namer.named(places.take(which), tokens, cells, split=layout.split)


def _garbled_lines(grid: Grid, header: TableHeader) -> Iterator[int]:
    """The line of each step or metric that could not be read, if that line has other numbers."""
    for column, lines in grid.garbled.items():
        if names_a_counter_or_metric(header.labels[column]):
            yield from (at for at in lines if present(grid.values[:, at]).any())


def _by_layout(grid: Grid, is_row: Flags) -> Iterator[tuple[RowLayout, Flags]]:
    """Each layout that occurs, with the rows that have it."""
    codes = {layout: code for code, layout in enumerate({RowLayout(), *grid.layouts.values()})}
    by_line = np.full(len(is_row), codes[RowLayout()])
    by_line[list(grid.layouts)] = [codes[layout] for layout in grid.layouts.values()]
    every = ((layout, is_row & (by_line == codes[layout])) for layout in sorted(codes))
    return ((layout, selected) for layout, selected in every if selected.any())


def _is_of_a_validation_batch(grid: Grid, labels: tuple[str, ...]) -> Flags:
    """Which rows are Lightning's for single validation batches, such as `val_loss_step`.

    Their `step` counts validation batches, so it would look like a restart.
    """
    is_lightning = "step" in labels
    per_batch = [is_lightning and bool(_PER_VALIDATION_BATCH.match(label)) for label in labels]
    return np.asarray(present(grid.values[per_batch]).any(axis=0))

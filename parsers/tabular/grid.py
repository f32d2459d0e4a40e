"""The cells of some lines of a delimited file, as numbers."""

from __future__ import annotations

import csv
import re
from collections import defaultdict
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np
from fastnumbers import try_array

from trainwatch.parsers.columns import MISSING, Flags, Floats, missing, present
from trainwatch.parsers.lines.text import clean
from trainwatch.parsers.tabular.cells import Cell, decimal_sign, read_cell

_TRUE, _FALSE = frozenset(b"True true TRUE".split()), frozenset(b"False false FALSE".split())
_NOTHING = Cell()
#: A cell such as `about 2.3`, which is reported because its number is lost.
_NUMBER_AMONG_TEXT = re.compile(rb"\D{0,12}\d[\d.\0]*\D{0,12}")
#: In a line that the `csv` module refuses, quoted cells this long are emptied.
_LONG_QUOTED_CELL = 40


def split_cells(line: str, delimiter: str) -> list[str]:
    if '"' not in line:
        return line.split(delimiter)
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:  # A cell is over the module's limit of 128 KiB, and so is not a number.
        return re.sub(r'"[^"]*"', _unquoted_if_short, line).split(delimiter)


def _unquoted_if_short(cell: re.Match[str]) -> str:
    return cell[0][1:-1] if len(cell[0]) < _LONG_QUOTED_CELL else ""


class RowLayout(NamedTuple):
    """What changes the meaning of a row's cells. Rows with equal layouts are named together."""

    split: str = ""
    #: The columns that hold `n/total`.
    fractions: tuple[int, ...] = ()
    #: The columns that hold a size such as `7.9G`.
    gigabytes: tuple[int, ...] = ()
    #: In the long form, the label of the row's one value.
    label: str = ""


class Grid:
    """Parses some lines at once. `values[column, line]` is a cell's number, or missing.

    `sign` is the decimal sign, if earlier lines have shown it.
    """

    def __init__(self, lines: list[bytes], delimiter: str, width: int, sign: str | None) -> None:
        self._delimiter, self._width, self._count = delimiter, width, len(lines)
        self.is_too_wide = np.zeros(len(lines), bool)
        self._cells = self._split(lines, delimiter)
        values = try_array(self._cells, on_fail=float(MISSING)).reshape(len(lines), width)
        self.values: Floats = np.ascontiguousarray(values.T)
        self.totals: dict[int, Floats] = defaultdict(lambda: missing(len(lines)))
        self.times = missing(len(lines))
        #: For each column, the lines in which it holds a number among other text.
        self.garbled: dict[int, list[int]] = defaultdict(list)
        #: The layout of each line that does not have the default one.
        self.layouts: dict[int, RowLayout] = {}
        #: The first line that shows the decimal sign, and that sign.
        self.sign_from, self.sign = (0, sign) if sign else self._first_sign()
        self._read_other_cells()

    def has_one_of(self, column: int, words: frozenset[bytes]) -> Flags:
        """For each line, whether its cell in this column is one of the words."""
        cells = self._cells[column :: self._width]
        return np.fromiter(map(words.__contains__, cells), bool, self._count)

    def take_splits_from(self, column: int, if_true: str, if_false: str) -> bool:
        """Set the lines' splits from a column of truth values. Returns whether it has any."""
        for split, words in ((if_true, _TRUE), (if_false, _FALSE)):
            for at in np.flatnonzero(self.has_one_of(column, words)).tolist():
                self.layouts[at] = self.layouts.get(at, RowLayout())._replace(split=split)
        return bool(self.has_one_of(column, _TRUE | _FALSE).any())

    def take_labels_from(self, column: int) -> None:
        for at, cell in enumerate(self._cells[column :: self._width]):
            self.layouts[at] = self.layouts.get(at, RowLayout())._replace(label=clean(cell).strip())

    def _split(self, lines: list[bytes], delimiter: str) -> list[bytes]:
        """Every line's cells in one list, each line filled up or cut to the header's width."""
        mark, width = delimiter.encode(), self._width
        joined = mark.join(lines)
        if b'"' not in joined and set(map(bytes.count, lines, repeat(mark))) == {width - 1}:
            return joined.split(mark)
        rows = []
        for at, line in enumerate(lines):
            if b'"' in line:
                row = [c.encode("latin-1") for c in split_cells(line.decode("latin-1"), delimiter)]
            else:
                row = line.split(mark)
            self.is_too_wide[at] = any(cell.strip() for cell in row[width + 1 :])
            rows.append(row[:width] + [b""] * (width - len(row)))
        return list(chain.from_iterable(rows))

    def _first_sign(self) -> tuple[int, str | None]:
        for at in range(self._count):
            cells = self._cells[at * self._width : (at + 1) * self._width]
            marked = [clean(cell).strip() for cell in cells if b"." in cell or b"," in cell]
            if sign := decimal_sign(marked):
                return at, sign
        return self._count, None

    def _read_other_cells(self) -> None:
        """Read, one at a time, the cells that `try_array` could not read or may have misread."""
        is_unread = ~present(self.values)
        if self.sign == ",":  # With a decimal comma, `1.234` is a whole number.
            is_unread[:, self.sign_from :] |= np.isfinite(self.values[:, self.sign_from :])
        for column in np.flatnonzero(is_unread.any(axis=1)).tolist():
            cells = self._cells[column :: self._width]
            is_filled = np.fromiter(map(bool, cells), bool, self._count)
            for at in np.flatnonzero(is_unread[column] & is_filled).tolist():
                has_comma = self.sign == "," if at >= self.sign_from else self._may_have_comma(at)
                has_comma &= at >= self.sign_from or b"," in cells[at]
                cell = read_cell(clean(cells[at]), decimal_comma=has_comma)
                if cell == _NOTHING and _NUMBER_AMONG_TEXT.fullmatch(cells[at]):
                    self.garbled[column].append(at)
                self._store(cell, column, at)

    def _may_have_comma(self, at: int) -> bool:
        """Whether to read `1,234` as a decimal in a line before the decimal sign is known.

        It is one if the delimiter is a semicolon, or if no cell of the line has a point.
        """
        cells = self._cells[at * self._width : (at + 1) * self._width]
        return self._delimiter == ";" or not any(b"." in cell for cell in cells)

    def _store(self, cell: Cell, column: int, at: int) -> None:
        self.values[column, at] = MISSING if cell.value is None else cell.value
        if cell.time is not None:
            self.times[at] = cell.time
        if cell.total is not None:
            self.totals[column][at] = cell.total
        if cell.total is not None or cell.is_gigabytes or cell.split:
            split, fractions, gigabytes, _ = self.layouts.get(at, RowLayout())
            self.layouts[at] = RowLayout(
                split or cell.split,
                fractions + (column,) * (cell.total is not None),
                gigabytes + (column,) * cell.is_gigabytes,
            )

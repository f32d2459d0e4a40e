"""Names the cells of the table rows in a text log, from the latest header that fits each row."""

from __future__ import annotations

import copy
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, pairwise

import numpy as np

from trainwatch.parsers.batch import TIME, WRITER, Batch, Rows
from trainwatch.parsers.general.columns import ColumnNamer, column_tokens, total_at, value_at
from trainwatch.parsers.general.dialect import Dialect
from trainwatch.parsers.general.family import UNLABELLED
from trainwatch.parsers.general.notations.rows import Header, TableRow, fits

#: This many of the latest distinct headers are kept for later batches.
_MAX_HEADERS = 16


class Tables:
    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self._namer = ColumnNamer(dialect)
        self._headers: tuple[Header, ...] = ()

    def copy(self) -> Tables:
        return copy.copy(self)

    def named_rows(self, batch: Batch) -> Iterator[Rows]:
        """Take the table rows out of the batch, and yield them with their names.

        Rows that have no header stay in the batch, as `UNLABELLED`.
        """
        headers = [(-1, header) for header in self._headers] + list(batch.notes_of(Header))
        latest = dict.fromkeys(header for _, header in reversed(headers))
        self._headers = tuple(latest)[:_MAX_HEADERS][::-1]
        for kind in [kind for kind in batch.rows if isinstance(kind, TableRow)]:
            rows = batch.rows.pop(kind)
            fitting = ((at, header) for at, header in headers if fits(header, kind))
            changes = [next(same) for _, same in groupby(fitting, key=lambda pair: pair[1])]
            starts = [at for at, _ in changes] + [np.inf]
            if len(headless := rows.between(-1, starts[0])):
                last_cell = headless.get(f"cell {kind.cells - 1}")
                batch.add(replace(headless, kind=UNLABELLED, columns={"first": last_cell}))
            for (_, header), (start, stop) in zip(changes, pairwise(starts), strict=True):
                part = rows.between(start, stop)
                if len(part) and (named := self._name_cells(part, kind, header)):
                    yield named

    def _name_cells(self, rows: Rows, kind: TableRow, header: Header) -> Rows | None:
        labels = tuple(self._dialect.headers.get(label, label) for label in header.labels)
        is_by_class = header.is_by_class
        if is_by_class and not kind.is_a_summary:
            return None
        tokens = column_tokens(labels, kind.fractions, kind.gigabytes)
        cells = {
            at(index): rows.columns[name]
            for prefix, at in (("cell", value_at), ("total", total_at))
            for index in range(len(labels))
            if (name := f"{prefix} {index}") in rows.columns
        }
        others = {n: c for n, c in rows.columns.items() if not n.startswith(("cell ", "total "))}
        if is_by_class:  # a bar on such a row is left over from the header, and counts no training
            others = {name: others[name] for name in others.keys() & {TIME, WRITER}}
        is_validation = is_by_class and any(re.match(r"m?AP", label) for label in labels)
        return self._namer.named(
            replace(rows, columns=others),
            tokens,
            cells,
            split=kind.split or "val" * is_validation,
            bar=[name for name in others if name not in (TIME, WRITER)],
        )

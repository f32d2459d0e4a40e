"""Completes rows from the lines above them: a table's header, a heading, and the epoch."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from trainwatch.parsers import names
from trainwatch.parsers.batch import Batch, Kind, Rows, is_series
from trainwatch.parsers.columns import Flags, Floats, finite_only, first_present
from trainwatch.parsers.format import Carried
from trainwatch.parsers.general import tables
from trainwatch.parsers.general.describing import RESTATED, Heading
from trainwatch.parsers.general.dialect import Dialect
from trainwatch.parsers.general.meaning import COUNT, EPOCH, EPOCH_TOTAL, Family
from trainwatch.parsers.general.vocabulary import Count

_HEADINGS = ("train", "val", "test", RESTATED)
#: A heading speaks for this many lines at the most.
_HEADING_REACH = 14
_MAX_HEADERS = 16
_MAX_FAMILIES = 1000
_SPLIT_FREE = (names.LR, names.GRAD_NORM, names.TOKENS, names.SAMPLES)


def in_split(rows: Rows, split: str, instead_of: str = "train") -> Rows:
    """The rows, with one split's values moved to another. Those that named none count as train."""
    assert isinstance(rows.kind, Family)
    columns = {
        name.replace(f"{instead_of}/", f"{split}/", 1): column
        for name, column in rows.columns.items()
        if name not in _SPLIT_FREE and not name.startswith("speed/")
    }
    return Rows(replace(rows.kind, split=split), rows.offsets, rows.lines, columns)


class Context:
    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self._headers: tuple[tables.Header, ...] = ()
        self._heading = Carried(0)
        self._heading_line = Carried(-_HEADING_REACH)
        self._testing = Carried(0)
        self._places: dict[Kind, complex] = {}
        self._epoch = Carried()
        self._epochs = Carried()

    def copy(self) -> Context:
        twin = copy.copy(self)
        vars(twin).update(
            {name: copy.copy(v) for name, v in vars(self).items() if isinstance(v, Carried | dict)}
        )
        return twin

    def complete(self, batch: Batch, stated_epochs: list[tuple[int, float]]) -> list[Rows]:
        """Takes the general reader's rows out of the batch. Each gets the epoch in force."""
        found = Batch()
        for rows in self._name_table_rows(batch):
            found.add(rows)
        headings = [batch.rows.pop(kind) for kind in list(batch.rows) if isinstance(kind, Heading)]
        for kind in [kind for kind in batch.rows if isinstance(kind, Family)]:
            found.add(self._dialect.tidy(batch.rows.pop(kind)))
        families = Batch()
        told = list(self._under_headings(list(found.rows.values()), headings))
        for rows in self._with_test_passes_apart(told, headings):
            families.add(rows)
        return self._with_epochs(list(families.rows.values()), stated_epochs)

    def _name_table_rows(self, batch: Batch) -> Iterator[Rows]:
        headers = [(-1, header) for header in self._headers] + list(batch.notes_of(tables.Header))
        self._headers = tuple(dict.fromkeys(header for _, header in reversed(headers)))[
            :_MAX_HEADERS
        ][::-1]
        for kind in [kind for kind in batch.rows if isinstance(kind, tables.TableRow)]:
            rows = batch.rows.pop(kind)
            fitting = [(at, header) for at, header in headers if tables.fits(header, kind)]
            fitting = [
                pair for i, pair in enumerate(fitting) if not i or pair[1] != fitting[i - 1][1]
            ]
            for (start, header), (stop, _) in zip(
                fitting, [*fitting[1:], (np.inf, None)], strict=False
            ):
                if len(part := rows.between(start, stop)) and (
                    named := tables.named(part, header, self._dialect)
                ):
                    yield named

    def _under_headings(self, all_rows: list[Rows], headings: list[Rows]) -> Iterator[Rows]:
        """A heading ends at any line that counts, or that names its own split."""
        changes = [
            (rows, _HEADINGS.index(getattr(rows.kind, "split", "train"))) for rows in headings
        ]
        repeats = {rows.kind: self._repeats(rows) for rows in all_rows if _counts(rows)}
        if not changes and not self._heading.value:
            yield from all_rows
            return
        changes += [(rows, 0) for rows in all_rows if _ends_a_heading(rows)]
        heading_at = self._heading.through_rows(
            [(r.offsets, np.full(len(r), float(code))) for r, code in changes]
        )
        line_at = self._heading_line.through_rows(
            [(r.offsets, r.lines.astype(float)) for r in headings]
        )
        for rows in all_rows:
            family = rows.kind
            assert isinstance(family, Family)
            distance = rows.lines - line_at(rows.offsets)
            codes = np.where(distance <= _HEADING_REACH, heading_at(rows.offsets), 0)
            codes[(codes == _HEADINGS.index(RESTATED)) & (distance > 1)] = 0
            by_heading = codes != _HEADINGS.index(RESTATED)
            if family.split or family.wanted:
                codes[by_heading] = 0
            elif family in repeats:
                # A line that counts is training, unless it stands where the last one stood.
                codes[by_heading & ~(repeats[family] & (distance <= 2))] = 0
            yield rows.take(codes == 0)
            for split in ("val", "test"):
                if (under := codes == _HEADINGS.index(split)).any():
                    yield in_split(rows.take(under), split)

    def _with_test_passes_apart(self, all_rows: list[Rows], headings: list[Rows]) -> Iterator[Rows]:
        """One function may print a validation's batches and, under a heading, a test's."""
        changes = [(rows, getattr(rows.kind, "split", "") == "test") for rows in headings]
        if not (self._testing.value or any(opens for _, opens in changes)):
            yield from all_rows
            return
        changes += [(rows, False) for rows in all_rows if not _is_validation_batch(rows)]
        testing_at = self._testing.through_rows(
            [(rows.offsets, np.full(len(rows), float(opens))) for rows, opens in changes]
        )
        for rows in all_rows:
            if _is_validation_batch(rows) and (testing := testing_at(rows.offsets) == 1).any():
                yield in_split(rows.take(testing), "test", instead_of="val")
                rows = rows.take(~testing)
            yield rows

    def _repeats(self, rows: Rows) -> Flags:
        """Which rows have the epoch and count of the row before."""
        places = np.nan_to_num(rows.get(EPOCH)) + 1j * np.nan_to_num(rows.get(COUNT))
        before = np.concatenate(([self._places.get(rows.kind, np.nan)], places[:-1]))
        if len(self._places) < _MAX_FAMILIES or rows.kind in self._places:
            self._places[rows.kind] = complex(places[-1])
        return np.asarray(places == before)

    def _with_epochs(
        self, all_rows: list[Rows], stated_epochs: list[tuple[int, float]]
    ) -> list[Rows]:
        def changes(name: str) -> list[tuple[np.ndarray, Floats]]:
            told = (
                (rows, np.isfinite(rows.columns[name])) for rows in all_rows if name in rows.columns
            )
            return [(rows.offsets[known], rows.columns[name][known]) for rows, known in told]

        epoch_at = self._epoch.through_rows(changes(EPOCH))
        stated = [(np.array([at]), np.array([count])) for at, count in stated_epochs]
        epochs_at = self._epochs.through_rows(changes(EPOCH_TOTAL) + stated)
        return [
            rows.adding(
                {
                    EPOCH: first_present(rows.get(EPOCH), finite_only(epoch_at(rows.offsets + 1))),
                    EPOCH_TOTAL: epochs_at(rows.offsets + 1),
                }
            )
            for rows in all_rows
        ]


def _is_validation_batch(rows: Rows) -> bool:
    family = rows.kind
    return isinstance(family, Family) and family.split == "val" and family.count == Count.BATCH


def _ends_a_heading(rows: Rows) -> bool:
    family = rows.kind
    assert isinstance(family, Family)
    has_values = any(map(is_series, rows.columns))
    if family.split in ("val", "test"):
        return has_values
    return bool(family.split) or _counts(rows)


def _counts(rows: Rows) -> bool:
    family = rows.kind
    return isinstance(family, Family) and (family.has_epoch or family.count > Count.BATCH)

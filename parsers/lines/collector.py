"""Gathers decoded lines, in any order, into a batch in file order."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from trainwatch.parsers.batch import TIME, Batch, Kind, Rows
from trainwatch.parsers.columns import Floats, Ints, missing
from trainwatch.parsers.lines.layout import Layout, RecordLayout
from trainwatch.parsers.lines.prefixes import STAMP_COLUMNS, stamp_seconds
from trainwatch.parsers.lines.text import clean
from trainwatch.parsers.notes import LocatedNote, Note
from trainwatch.parsers.rule import Rule

#: A record's *place* is its line's index times this, plus its index within the line. Sorting by
#: place gives file order.
_PLACES_PER_LINE = 1 << 20

_Columns = tuple[Kind, tuple[str, ...]]


class Collector:
    """Gathers the lines of one stretch, which are known here by their index in it."""

    def __init__(self) -> None:
        self._single: dict[_Columns, list[tuple[int, list[float]]]] = defaultdict(list)
        self._many: dict[_Columns, list[tuple[Ints, Floats]]] = defaultdict(list)
        self._notes: list[tuple[int, Note]] = []

    def add_line(self, index: int, raw: bytes, layout: Layout) -> None:
        """Decode one line, and apply its rules."""
        for number, record in enumerate(layout.records):
            place = index * _PLACES_PER_LINE + number
            self._single[record.kind, record.names].append((place, record.read(raw)))
        if layout.rules:
            self.add_notes(index, clean(raw), layout.rules)

    def add_decoded(self, indices: Ints, number: int, record: RecordLayout, values: Floats) -> None:
        """Add the `number`-th record of many lines. `values` has a row for each field."""
        places = indices * _PLACES_PER_LINE + number
        self._many[record.kind, record.names].append((places, values))

    def add_notes(self, index: int, text: str, rules: Iterable[Rule]) -> None:
        self._notes += [(index, note) for rule in rules for note in rule.notes(text)]

    def batch(self, offsets: Ints, lines: Ints) -> Batch:
        """Return all that was added. The arguments give each line's offset and number, by index."""
        for key, singles in self._single.items():
            places, values = zip(*singles, strict=True)
            self._many[key].append((np.array(places), np.array(values, dtype=np.float64).T))
        by_kind: dict[Kind, list[tuple[Ints, dict[str, Floats]]]] = defaultdict(list)
        for (kind, names), parts in self._many.items():
            matrix = np.concatenate([values for _, values in parts], axis=1)
            columns = _with_time(dict(zip(names, matrix, strict=True)))
            by_kind[kind].append((np.concatenate([places for places, _ in parts]), columns))
        batch = Batch()
        for kind, groups in by_kind.items():
            indices, columns = _in_file_order(groups)
            batch.put(Rows(kind, offsets[indices], lines[indices], columns))
        self._notes.sort(key=lambda pair: pair[0])
        batch.notes = [
            LocatedNote(int(offsets[at]), int(lines[at]), note) for at, note in self._notes
        ]
        return batch


def _with_time(columns: dict[str, Floats]) -> dict[str, Floats]:
    """Replace the parts of a timestamp with one column of seconds."""
    if STAMP_COLUMNS.isdisjoint(columns):
        return columns
    others = {name: column for name, column in columns.items() if name not in STAMP_COLUMNS}
    return {TIME: stamp_seconds(columns), **others}


def _in_file_order(groups: list[tuple[Ints, dict[str, Floats]]]) -> tuple[Ints, dict[str, Floats]]:
    """Merge groups of records, and return each row's line index and the merged columns."""
    groups.sort(key=lambda group: int(group[0].min()))
    places = np.concatenate([places for places, _ in groups])
    order = np.argsort(places, kind="stable")
    if len(groups) == 1:
        merged = {name: column[order] for name, column in groups[0][1].items()}
    else:
        merged = defaultdict(lambda: missing(len(places)))
        ordered = places[order]
        for group_places, columns in groups:
            rows = np.searchsorted(ordered, group_places)
            for name, column in columns.items():
                merged[name][rows] = column
    return places[order] // _PLACES_PER_LINE, dict(merged)

"""JSON Lines. Lines that are not JSON objects are read as text.

For speed, objects are not handled one at a time. They are grouped by their *form*, which is their
keys and the *sort* of value under each: a number, a date, a split's name and so on. Each group is
then named once, and its values become columns.
"""

from __future__ import annotations

import copy
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import orjson

from trainwatch.parsers.batch import TIME, Batch, Kind, Rows, merge_rows
from trainwatch.parsers.columns import MISSING, Floats, Ints
from trainwatch.parsers.general import vocabulary
from trainwatch.parsers.general.columns import ColumnNamer, total_at, value_at
from trainwatch.parsers.general.dialect import Dialect
from trainwatch.parsers.general.notations.dicts import MAX_JSON_DEPTH, SPLIT_KEYS, with_parent_keys
from trainwatch.parsers.general.notations.tokens import Token
from trainwatch.parsers.general.roles import RUN_AND_WORKER_LABELS
from trainwatch.parsers.general.statements import TOO_DEEP
from trainwatch.parsers.lines.scanners import ShapeScanner
from trainwatch.parsers.lines.splitter import Stretch, line_spans, lines_of
from trainwatch.parsers.lines.text import printable
from trainwatch.parsers.notes import LocatedNote, Note
from trainwatch.parsers.tabular.cells import (
    LABEL_KEYS,
    RAY_IS_DONE,
    RAY_KEYS,
    SPLIT_FLAGS,
    VALUE_KEY,
    Cell,
    read_cell,
    seconds_in,
)

_FIRST_OBJECT = re.compile(rb'(?:\xef\xbb\xbf)?\s*\{ ?"[^\n]*\}\r?\n')
#: Detection is given about this much of a file.
_HEAD_BYTES = 1 << 16
_OBJECTS = Kind("objects")
_NUMBERS = frozenset({int, float})
#: A longer string is not tried as a number, a date or a label.
_LONGEST_CLASSIFIED_TEXT = 40
#: A larger integer may not fit in a float.
_LARGEST_NUMBER = 1e308
#: Parsed objects take many times the memory of their text, so this much is parsed at a time.
_PART_BYTES = 1 << 20
#: Objects of any further form are read as text. The text reader has its own limits for a file whose
#: keys keep changing.
_MAX_FORMS = 100
_printable = lru_cache(maxsize=8192)(printable)


def opens_json_lines(head: bytes) -> bool:
    # If the first line is longer than the head, its start alone must decide.
    is_wide = b"\n" not in head and len(head) >= _HEAD_BYTES and head.startswith(b'{"')
    return is_wide or _FIRST_OBJECT.match(head) is not None


def _load_all(lines: list[bytes]) -> list[Any]:
    try:
        return list(map(orjson.loads, lines))
    except orjson.JSONDecodeError:
        return list(map(_load, lines))


def _load(line: bytes) -> Any:
    try:
        return orjson.loads(line)
    except orjson.JSONDecodeError:
        pass
    # orjson refuses NaN and Infinity, which Python's own module writes and reads.
    try:
        return json.loads(line) if line.lstrip(b"\xef\xbb\xbf \t").startswith(b"{") else None
    except (ValueError, RecursionError):
        return None


class _Leaf(NamedTuple):
    """The numbers that a group's objects have under one key. `parents` are the keys around it."""

    parents: tuple[str, ...]
    key: str
    values: Floats
    totals: Floats | None = None
    is_whole: bool = False


class _Group(NamedTuple):
    """Objects of one form. `members` are the indices of their lines in the stretch."""

    members: Ints
    leaves: list[_Leaf]
    split: str = ""
    times: Floats | None = None
    is_too_deep: bool = False
    #: In the long form, the label of the objects' one value.
    label: str = ""

    def take(self, rows: Ints) -> _Group:
        leaves = [
            leaf._replace(
                values=leaf.values[rows], totals=None if leaf.totals is None else leaf.totals[rows]
            )
            for leaf in self.leaves
        ]
        times = None if self.times is None else self.times[rows]
        return self._replace(members=self.members[rows], leaves=leaves, times=times)


@dataclass
class _Scan:
    """What has been found so far in one stretch. Lines are given by their index in it."""

    #: The offset and number of every line.
    places: Rows
    batch: Batch = field(default_factory=Batch)
    rows: dict[Kind, list[Rows]] = field(default_factory=lambda: defaultdict(list))
    text_lines: list[int] = field(default_factory=list)
    #: The lines that are the first to have their keys.
    first_lines: list[int] = field(default_factory=list)


class JsonLinesScanner:
    def __init__(self, dialect: Dialect, text: ShapeScanner) -> None:
        self._namer = ColumnNamer(dialect)
        self._text = text
        self._forms: set[tuple[object, ...]] = set()

    def scan(self, stretch: Stretch) -> Batch:
        spans, lines = line_spans(stretch), lines_of(stretch)
        scan = _Scan(Rows(_OBJECTS, spans.starts + stretch.offset, spans.numbers, {}))
        edges = np.flatnonzero(np.diff(spans.starts // _PART_BYTES)) + 1
        for part in np.split(np.arange(len(lines)), edges):
            objects = _load_all(lines[part[0] : part[-1] + 1])
            for keys, members in _by_keys(objects).items():
                self._read_objects(keys, [objects[at] for at in members], part[members], scan)
        batch = scan.batch
        for same_kind in scan.rows.values():
            batch.put(merge_rows(same_kind))
        batch.extend(self._text.scan(stretch, only=np.array(sorted(scan.text_lines), np.int64)))
        # The first object with each set of keys is also read as text, for its notes alone. It may
        # identify a known trainer, or hold settings and a total.
        firsts = np.array(sorted(set(scan.first_lines).difference(scan.text_lines)), np.int64)
        notes = self._text.scan(stretch, only=firsts).notes
        batch.notes += [noted for noted in notes if noted.note != TOO_DEEP]
        batch.notes.sort(key=lambda noted: noted.offset)
        return batch

    def scan_unfinished(self, stretch: Stretch) -> Batch:
        scratch = copy.copy(self)
        scratch._forms = set(self._forms)
        return scratch.scan(stretch) if isinstance(_load(stretch.data), dict) else Batch()

    def finish(self) -> Batch:
        return Batch()

    def _read_objects(
        self, keys: tuple[str, ...] | None, objects: list[Any], lines: Ints, scan: _Scan
    ) -> None:
        """Reads objects that have the same keys. `keys` is None for lines that are no objects."""
        is_new = keys not in self._forms
        if keys is None or not self._is_a_record(keys):
            scan.text_lines += lines.tolist()
            return
        if is_new:
            scan.first_lines.append(int(lines[0]))
        if RAY_KEYS.issubset(keys):
            done = lines[[one["done"] is True for one in objects]]
            scan.batch.notes += _on_each(scan.places.take(done), RAY_IS_DONE)
        for group in _with_leaves(_Group(lines, []), (), keys, objects):
            if not self._has_room_for(tuple(leaf[:2] for leaf in group.leaves)):
                scan.text_lines += group.members.tolist()
            elif rows := self._series_rows(group, scan.places.take(group.members), scan.batch):
                scan.rows[rows.kind].append(rows)

    def _is_a_record(self, keys: tuple[str, ...]) -> bool:
        are_settings = vocabulary.are_settings(keys) or keys[:1] in [("config",), ("args",)]
        return not are_settings and self._has_room_for(keys)

    def _has_room_for(self, form: tuple[object, ...]) -> bool:
        """Whether the form is within `_MAX_FORMS`. A new one is remembered if there is room."""
        if len(self._forms) < _MAX_FORMS:
            self._forms.add(form)
        return form in self._forms

    def _series_rows(self, group: _Group, rows: Rows, batch: Batch) -> Rows | None:
        if group.is_too_deep:
            batch.notes += _on_each(rows, TOO_DEEP)
        items, cells = [], {}
        for index, (parents, key, values, totals, is_whole) in enumerate(group.leaves):
            key = group.label if group.label and key == VALUE_KEY else key
            total = None if totals is None else total_at(index)
            items.append((parents, Token(key, None, value_at(index), total=total, whole=is_whole)))
            cells[value_at(index)] = values
            cells |= {} if totals is None else {total_at(index): totals}
        rows = rows if group.times is None else rows.adding({TIME: group.times})
        return self._namer.named(rows, with_parent_keys(tuple(items), group.split), cells)


def _on_each(rows: Rows, note: Note) -> list[LocatedNote]:
    places = zip(rows.offsets.tolist(), rows.lines.tolist(), strict=True)
    return [LocatedNote(offset, line, note) for offset, line in places]


def _by_keys(objects: Sequence[Any]) -> dict[tuple[str, ...] | None, list[int]]:
    """The indices of the objects with each set of keys, and under None those of other values."""
    found: dict[tuple[str, ...] | None, list[int]] = defaultdict(list)
    for at, one in enumerate(objects):
        found[tuple(one) if type(one) is dict else None].append(at)
    return found


def _with_leaves(
    group: _Group, parents: tuple[str, ...], keys: tuple[str, ...], objects: Sequence[Any]
) -> Iterator[_Group]:
    """Adds the objects' values to the group, and splits it where their sorts differ."""
    flat = list(chain.from_iterable(map(dict.values, objects)))
    pending = [(group, np.arange(len(objects)))]
    for index, key in enumerate(map(_printable, keys)):
        column = flat[index :: len(keys)]
        if not _may_be_a_counter(key) and _NUMBERS.issuperset(map(type, column)):
            values = _as_floats(column)
            for own, rows in pending:
                own.leaves.append(
                    _Leaf(parents, key, values if len(pending) == 1 else values[rows])
                )
            continue
        pending = [
            (part, rows[np.searchsorted(own.members, part.members)])
            for own, rows in pending
            for part in _with_mixed_leaf(
                own, parents, key, [column[at] for at in rows.tolist()], has_value=VALUE_KEY in keys
            )
        ]
    return (own for own, _ in pending)


def _with_mixed_leaf(
    group: _Group, parents: tuple[str, ...], key: str, column: list[Any], *, has_value: bool
) -> Iterator[_Group]:
    """Adds one key whose values are counters, or not all numbers. Gives a group for each sort."""
    if {*map(type, column)} == {int}:
        group.leaves.append(_Leaf(parents, key, _as_floats(column), is_whole=True))
        yield group
        return
    items = [
        _classify(value, key if has_value or key not in LABEL_KEYS else "") for value in column
    ]
    sorts: dict[object, list[int]] = defaultdict(list)
    for at, (sort, _) in enumerate(items):
        sorts[sort].append(at)
    for sort, rows in sorts.items():
        part = group if len(sorts) == 1 else group.take(np.array(rows))
        if not isinstance(sort, tuple):
            yield _with_cells(part, parents, key, [items[at][1] for at in rows], str(sort))
        elif len(parents) < MAX_JSON_DEPTH:
            yield from _with_leaves(part, (*parents, key), sort, [column[at] for at in rows])
        else:
            yield part._replace(is_too_deep=True)


def _classify(value: Any, key: str) -> tuple[object, Cell]:
    """A value's sort, and its numbers. The sort of an object is the tuple of its keys."""
    if isinstance(value, list) and value and type(value[0]) in _NUMBERS:
        value = value[0]  # COCO's list of scores begins with the mAP.
    if isinstance(value, bool) and key in SPLIT_FLAGS:
        return SPLIT_FLAGS[key][not value], Cell()
    if isinstance(value, dict):
        return tuple(value), Cell()
    if type(value) in _NUMBERS:
        is_whole = type(value) is int and _may_be_a_counter(key)
        return "whole" if is_whole else "number", Cell(float(_as_floats([value])[0]))
    if isinstance(value, str) and len(value) <= _LONGEST_CLASSIFIED_TEXT:
        return _classify_text(value, key)
    return "nothing", Cell()


def _classify_text(text: str, key: str) -> tuple[str, Cell]:
    if key in LABEL_KEYS:
        return f"label {printable(text)}", Cell()
    if key == "elapsed_time" and (seconds := seconds_in(text)) is not None:
        return "seconds", Cell(seconds)
    cell = read_cell(text, decimal_comma=False)
    if cell.total is not None:
        return "fraction", cell
    if cell.value is not None and not text.endswith("s"):
        return "whole" if text.isdigit() and _may_be_a_counter(key) else "number", cell
    if cell.time is not None:
        return "date", cell
    split = vocabulary.split_in(vocabulary.text_words(text)) if key in SPLIT_KEYS else ""
    return split or "nothing", Cell()


def _with_cells(
    group: _Group, parents: tuple[str, ...], key: str, cells: list[Cell], sort: str
) -> _Group:
    """Adds one key's cells, all of one sort, as the group's label, times, split or a leaf."""
    if sort == "nothing":
        return group
    if sort.startswith("label "):
        return group._replace(label=sort.removeprefix("label "))
    if sort == "date":
        return group._replace(times=np.array([cell.time for cell in cells]))
    if sort in ("train", "val", "test"):
        return group._replace(split=sort)
    totals = np.array([cell.total for cell in cells]) if sort == "fraction" else None
    values = np.array([cell.value for cell in cells])
    key += "_s" if sort == "seconds" else ""
    group.leaves.append(_Leaf(parents, key, values, totals, sort in ("whole", "fraction")))
    return group


def _as_floats(numbers: Sequence[float]) -> Floats:
    try:
        return np.array(numbers, np.float64)
    except OverflowError:
        return np.array([n if abs(n) < _LARGEST_NUMBER else MISSING for n in numbers], np.float64)


@lru_cache(maxsize=8192)
def _may_be_a_counter(key: str) -> bool:
    """Whether the key may name a counter. Only then does it matter if its numbers are whole."""
    words = vocabulary.text_words(key)
    is_an_index = "_".join(words) in vocabulary.VAGUE_COUNTERS | RUN_AND_WORKER_LABELS
    return (
        is_an_index
        or not words
        or bool(re.search(r"step|iter|mem", key) or vocabulary.counter_in(words))
    )

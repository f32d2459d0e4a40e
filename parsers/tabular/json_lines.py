"""JSON Lines. Lines that are no JSON objects are read as text."""

from __future__ import annotations

import copy
import json
import re
import struct
from collections import defaultdict
from collections.abc import Iterator, Sequence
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
from trainwatch.parsers.general.notations.dicts import MAX_JSON_DEPTH, SPLIT_KEYS, under_their_keys
from trainwatch.parsers.general.notations.tokens import Token
from trainwatch.parsers.general.roles import WHOLE_TRAININGS
from trainwatch.parsers.general.statements import TOO_DEEP
from trainwatch.parsers.lines.scanners import ShapeScanner
from trainwatch.parsers.lines.splitter import Stretch, line_spans, lines_of
from trainwatch.parsers.lines.text import printable
from trainwatch.parsers.notes import Note, Noted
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
_OBJECTS = Kind("objects")
_NUMBERS = frozenset({int, float})
_LONGEST_NUMBER_TEXT = 40
#: Objects take many times the memory of their text, so they are made a part at a time.
_PART_BYTES = 1 << 20
#: Objects of further forms are read as text, whose reader bounds what ever new names can cost.
_MAX_FORMS = 100
_printable = lru_cache(maxsize=8192)(printable)


def opens_json_lines(head: bytes) -> bool:
    # A first line longer than the head must do without its end.
    is_wide = b"\n" not in head and len(head) >= 1 << 16 and head.startswith(b'{"')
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
    # Python writes NaN and Infinity, which are no JSON.
    try:
        return json.loads(line) if line.lstrip(b"\xef\xbb\xbf \t").startswith(b"{") else None
    except (ValueError, RecursionError):
        return None


class _Leaf(NamedTuple):
    parents: tuple[str, ...]
    key: str
    values: Floats
    totals: Floats | None = None
    is_whole: bool = False


class _Group(NamedTuple):
    """Objects with the same keys, and the same sort of value under each."""

    members: Ints
    leaves: list[_Leaf]
    split: str = ""
    times: Floats | None = None
    is_too_deep: bool = False
    #: In a file with one value a line: the name of that value.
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


class JsonLinesScanner:
    def __init__(self, dialect: Dialect, text: ShapeScanner) -> None:
        self._namer = ColumnNamer(dialect)
        self._text = text
        self._forms: set[tuple[object, ...]] = set()

    def scan(self, stretch: Stretch) -> Batch:
        batch, spans, lines = Batch(), line_spans(stretch), lines_of(stretch)
        places = Rows(_OBJECTS, spans.starts + stretch.offset, spans.numbers, {})
        as_text: list[int] = []
        firsts: list[int] = []
        parts: dict[Kind, list[Rows]] = defaultdict(list)
        edges = np.flatnonzero(np.diff(spans.starts // _PART_BYTES)) + 1
        for part in np.split(np.arange(len(lines)), edges):
            objects = _load_all(lines[part[0] : part[-1] + 1])
            for keys, members in _by_keys(objects).items():
                is_new = keys not in self._forms
                if keys is None or not self._is_a_record(keys):
                    as_text += part[members].tolist()
                    continue
                if RAY_KEYS.issubset(keys):
                    done = places.take(part[[at for at in members if objects[at]["done"] is True]])
                    batch.notes += _on_each(done, RAY_IS_DONE)
                firsts += [part[members[0]]] * is_new
                start = _Group(part[members], [])
                for group in _with_leaves(start, (), keys, [objects[at] for at in members]):
                    if not self._has_room_for(tuple(leaf[:2] for leaf in group.leaves)):
                        as_text += group.members.tolist()
                    elif rows := self._named(group, places.take(group.members), batch):
                        parts[rows.kind].append(rows)
        for same in parts.values():
            batch.put(merge_rows(same))
        batch.extend(self._text.scan(stretch, only=np.array(sorted(as_text), np.int64)))
        # The first object of each form may show a known trainer, or hold settings and a total.
        as_text_too = np.array(sorted(set(firsts).difference(as_text)), np.int64)
        notes = self._text.scan(stretch, only=as_text_too).notes
        batch.notes += [noted for noted in notes if noted.note != TOO_DEEP]
        batch.notes.sort(key=lambda noted: noted.offset)
        return batch

    def scan_unfinished(self, stretch: Stretch) -> Batch:
        twin = copy.copy(self)
        twin._forms = set(self._forms)
        return twin.scan(stretch) if isinstance(_load(stretch.data), dict) else Batch()

    def finish(self) -> Batch:
        return Batch()

    def _is_a_record(self, keys: tuple[str, ...]) -> bool:
        are_settings = vocabulary.are_settings(keys) or keys[:1] in [("config",), ("args",)]
        return not are_settings and self._has_room_for(keys)

    def _has_room_for(self, form: tuple[object, ...]) -> bool:
        if len(self._forms) < _MAX_FORMS:
            self._forms.add(form)
        return form in self._forms

    def _named(self, group: _Group, rows: Rows, batch: Batch) -> Rows | None:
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
        return self._namer.named(rows, under_their_keys(tuple(items), group.split), cells)


def _on_each(rows: Rows, note: Note) -> list[Noted]:
    places = zip(rows.offsets.tolist(), rows.lines.tolist(), strict=True)
    return [Noted(offset, line, note) for offset, line in places]


def _by_keys(objects: Sequence[Any]) -> dict[tuple[str, ...] | None, list[int]]:
    if {*map(type, objects)} == {dict} and all(map(tuple(objects[0]).__eq__, map(tuple, objects))):
        return {tuple(objects[0]): list(range(len(objects)))}
    found: dict[tuple[str, ...] | None, list[int]] = defaultdict(list)
    for at, one in enumerate(objects):
        found[tuple(one) if type(one) is dict else None].append(at)
    return found


def _with_leaves(
    group: _Group, parents: tuple[str, ...], keys: tuple[str, ...], objects: Sequence[Any]
) -> Iterator[_Group]:
    """Adds the objects' values to a group. Where they differ in sort, the group comes apart."""
    flat = list(chain.from_iterable(map(dict.values, objects)))
    pending = [(group, np.arange(len(objects)))]
    for index, key in enumerate(map(_printable, keys)):
        column = flat[index :: len(keys)]
        if not _may_count(key) and (values := _if_all_numbers(column)) is not None:
            for own, rows in pending:
                own.leaves.append(
                    _Leaf(parents, key, values if len(pending) == 1 else values[rows])
                )
            continue
        pending = [
            (part, rows[np.searchsorted(own.members, part.members)])
            for own, rows in pending
            for part in _with_odd_leaf(
                own, parents, key, [column[at] for at in rows.tolist()], has_value=VALUE_KEY in keys
            )
        ]
    return (own for own, _ in pending)


def _with_odd_leaf(
    group: _Group, parents: tuple[str, ...], key: str, column: list[Any], *, has_value: bool
) -> Iterator[_Group]:
    if {*map(type, column)} == {int}:
        group.leaves.append(_Leaf(parents, key, _as_floats(column), is_whole=True))
        yield group
        return
    items = [_item(value, key if has_value or key not in LABEL_KEYS else "") for value in column]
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


def _item(value: Any, key: str) -> tuple[object, Cell]:
    """A value's sort, which for an object is its keys, and its numbers."""
    if isinstance(value, list) and value and type(value[0]) in _NUMBERS:
        value = value[0]  # COCO's list begins with the mAP
    if isinstance(value, bool) and key in SPLIT_FLAGS:
        return SPLIT_FLAGS[key][not value], Cell()
    if isinstance(value, dict):
        return tuple(value), Cell()
    if type(value) in _NUMBERS:
        is_whole = type(value) is int and _may_count(key)
        return "whole" if is_whole else "number", Cell(float(_as_floats([value])[0]))
    if not isinstance(value, str) or len(value) > _LONGEST_NUMBER_TEXT:
        return "nothing", Cell()
    if key in LABEL_KEYS:
        return f"label {printable(value)}", Cell()
    if key == "elapsed_time" and (seconds := seconds_in(value)) is not None:
        return "seconds", Cell(seconds)
    cell = read_cell(value, decimal_comma=False)
    if cell.total is not None:
        return "fraction", cell
    if cell.value is not None and not value.endswith("s"):
        return "whole" if value.isdigit() and _may_count(key) else "number", cell
    if cell.time is not None:
        return "date", cell
    split = vocabulary.split_in(vocabulary.words_of(value)) if key in SPLIT_KEYS else ""
    return split or "nothing", Cell()


def _with_cells(
    group: _Group, parents: tuple[str, ...], key: str, cells: list[Cell], sort: str
) -> _Group:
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


def _if_all_numbers(column: list[Any]) -> Floats | None:
    try:
        values = np.frombuffer(struct.pack(f"{len(column)}d", *column))
    except struct.error:
        return None
    # `true` and `false` pass for 1 and 0.
    may_be_flags = ((values == 0) | (values == 1)).any()
    return None if may_be_flags and bool in map(type, column) else values


def _as_floats(numbers: Sequence[float]) -> Floats:
    try:
        return np.array(numbers, np.float64)
    except OverflowError:
        return np.array([n if abs(n) < 1e308 else MISSING for n in numbers], np.float64)


@lru_cache(maxsize=8192)
def _may_count(key: str) -> bool:
    """Only under such a key does it matter whether a number is whole."""
    words = vocabulary.words_of(key)
    is_an_index = "_".join(words) in vocabulary.VAGUE_COUNTERS | WHOLE_TRAININGS
    return (
        is_an_index
        or not words
        or bool(re.search(r"step|iter|mem", key) or vocabulary.counter_in(words))
    )

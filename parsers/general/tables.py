"""Tables: a header row of names, and rows of bare numbers under it. CSV is one of them."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np

from trainwatch.parsers.batch import Kind, Rows, is_series
from trainwatch.parsers.columns import present
from trainwatch.parsers.general import vocabulary
from trainwatch.parsers.general.dialect import Dialect
from trainwatch.parsers.general.meaning import interpret
from trainwatch.parsers.general.tokens import Token
from trainwatch.parsers.notes import Note
from trainwatch.parsers.numbers import NUMBER
from trainwatch.parsers.record import Field, Record, Span, Unit

SPACES = " "
_DELIMITERS = ("|", "│", "┃", "\t", ";", ",")
_CELLS = {
    **{
        d: re.compile(rf'(?:^|(?<=[{d}])) *(?:"((?:[^"]|"")*)" *(?=[{d}]|$)|([^{d}]*))')
        for d in _DELIMITERS
    },
    SPACES: re.compile(r"(\S+)()"),
}
_SPACED_NAMES = re.compile(r"\S+(?: \S+)*")
_VALUE = re.compile(rf"['`]?({NUMBER})(?:/(\d+))? ?(%|[MG]i?B?|m?s|[:,*`])?", re.ASCII)
_COMMA_VALUE = re.compile(
    r"'?([-+]?(?:\d{1,3}(?:[. \u202f]\d{3})+(?:,\d+)?|\d*,\d+(?:[eE][-+]?\d+)?))()( ?%)?"
)
_MAX_CELLS = 2100

#: A number with a unit is never taken for a counter.
_A_VALUE = "value"


@dataclass(frozen=True)
class TableRow(Kind):
    delimiter: str = SPACES
    cells: int = 0
    split: str = ""
    #: Which cells hold `n/total`, and which a size in gigabytes.
    fractions: tuple[int, ...] = ()
    gigabytes: tuple[int, ...] = ()


@dataclass(frozen=True)
class Header(Note):
    delimiter: str
    labels: tuple[str, ...]


def _delimiter(text: str) -> str:
    bare = re.sub(r'"[^"]*"', "", text)
    found = next((d for d in _DELIMITERS if d in bare.strip(" ")), SPACES)
    # In a table set with spaces, a comma separates thousands.
    return SPACES if found == "," and re.search(r"\d  +\d", bare) else found


def _cells(text: str, delimiter: str) -> list[tuple[str, Span]]:
    cells = []
    for _, match in zip(range(_MAX_CELLS), _CELLS[delimiter].finditer(text), strict=False):
        group = 1 if match[1] is not None else 2
        cell, start = match[group], match.start(group)
        cells.append((cell.strip(), (start + len(cell) - len(cell.lstrip()), match.end(group))))
    if delimiter in "|│┃":
        return [cell for index, cell in enumerate(cells) if cell[0] or 0 < index < len(cells) - 1]
    return cells


def _family_of(delimiter: str) -> str:
    return "|" if delimiter in "│┃" else delimiter


def headers_in(text: str) -> list[Header]:
    """Names set with spaces may have spaces in them, so such a line gives two readings."""
    delimiter = _delimiter(text)
    readings = [[cell for cell, _ in _cells(text, delimiter)]]
    if delimiter == SPACES:
        readings.append(_SPACED_NAMES.findall(text))
    return [
        Header(_family_of(delimiter), tuple(labels)) for labels in readings if _are_names(labels)
    ]


def _are_names(labels: list[str]) -> bool:
    if len(labels) < 2 or any(
        _VALUE.fullmatch(label) or re.search(r"[:=] ?[-\d]| \d+\.\d+$", label) for label in labels
    ):
        return False
    worded = [vocabulary.words_of(label) for label in labels]
    counts = sum(
        bool(vocabulary.counter_in(words) or vocabulary.ends_in_epoch(words)) for words in worded
    )
    return counts > 0 or any(map(vocabulary.is_sure_metric, labels))


def row_in(text: str, bar: list[Field]) -> Record | None:
    """The cells by position. Their names come from the header, in the second stage."""
    delimiter = _delimiter(text)
    cells = _cells(text, delimiter)
    filled = [cell for cell, _ in cells if cell]
    commas = [cell for cell in filled if "," in cell and _COMMA_VALUE.fullmatch(cell)]
    # `1,234` is a decimal unless another cell shows that the decimal sign is a point.
    points = any(
        re.fullmatch(r"[-+]?[\d,]*\.(?:\d{1,2}|\d{4,}|\d+[eE].*)", cell) for cell in filled
    )
    unsure = not any(re.search(r",(?!\d{3}(?!\d))", cell) for cell in commas)
    dotted = any(re.fullmatch(r"[-+]?[\d,]*\.\d+", cell) for cell in filled)
    decimal_comma = (
        bool(commas)
        and delimiter != SPACES
        and not points
        and not (unsure and dotted and delimiter != ";")
    )
    fields, fractions, gigabytes, words = [], [], [], []
    for index, (cell, (start, _)) in enumerate(cells):
        european = _COMMA_VALUE.fullmatch(cell) if decimal_comma else None
        if match := european or _VALUE.fullmatch(cell):
            span = (start + match.start(1), start + match.end(1))
            fields.append(Field(f"cell {index}", span, Unit(decimal_comma=bool(european))))
            if match[2]:
                fields.append(
                    Field(f"total {index}", (start + match.start(2), start + match.end(2)))
                )
                fractions.append(index)
            gigabytes += [index] if (match[3] or "").startswith("G") else []
        elif cell:
            words.append(cell)
    numbers = len(fields) - len(fractions)
    labelled = any(
        re.search(r"[A-Za-z] ?[:=](?: ?[-\d]|$)|[a-z] \d+: [-\d]", word)
        or vocabulary.is_sure_metric(word)
        for word in words
    )
    if (
        numbers < 2
        or labelled
        or len(words) > (numbers if delimiter != SPACES else (numbers - 1) // 2)
    ):
        return None
    split = next(
        (vocabulary.SPLITS[w] for word in words if (w := word.lower()) in vocabulary.SPLITS), ""
    )
    kind = TableRow(
        "table row",
        redrawn=bool(bar),
        delimiter=_family_of(delimiter),
        cells=len(cells),
        split=split,
        fractions=tuple(fractions),
        gigabytes=tuple(gigabytes),
    )
    return Record(kind, (*fields, *bar))


def fits(header: Header, row: TableRow) -> bool:
    """A delimited row may lack empty cells at its end, or have some too many."""
    loose = row.delimiter in ",;\t" and row.cells <= len(header.labels) + 1
    return header.delimiter == row.delimiter and (loose or row.cells == len(header.labels))


def _is_logged_per(label: str, header: Header) -> bool:
    """Lightning's `val_loss_epoch` and `train_kl_step` are values, beside `epoch` and `step`."""
    metric, _, interval = label.rpartition("_")
    is_suffixed = interval in ("step", "epoch") and metric not in ("", "global", "current")
    return is_suffixed and interval in header.labels


def named(rows: Rows, header: Header, dialect: Dialect) -> Rows | None:
    """Cells go through the same rules as labelled numbers, with a cell's index as its span."""
    kind = rows.kind
    assert isinstance(kind, TableRow)
    tokens = [
        Token(
            label.replace(" ", "_") if "/" not in label else label,
            None,
            (index, 0),
            total=(index, 1) if index in kind.fractions else None,
            unit="G" if index in kind.gigabytes else _A_VALUE * _is_logged_per(label, header),
            whole=bool(vocabulary.counter_in(vocabulary.words_of(label)))
            and not _is_logged_per(label, header),
        )
        for index, label in enumerate(header.labels)
        if label
    ]
    # Columns can move when a header is written again, which must not make it another kind of line.
    tokens.sort(key=lambda token: not token.whole)
    bar = [Field(name, None) for name in rows.columns if not name.startswith(("cell ", "total "))]
    bar = [field for field in bar if kind.redrawn or field.name != "time"]
    scores = any(re.match(r"m?AP", label) for label in header.labels) and "Class" in header.labels
    record = interpret(
        tokens, dialect, bar=bar if kind.redrawn else (), split=kind.split or "val" * scores
    )
    if record is None:
        return None
    columns = {name: column for name, column in rows.columns.items() if name in ("time", "writer")}
    for field in record.fields:
        source = (
            field.name
            if field.span is None
            else f"{('cell', 'total')[field.span[1]]} {field.span[0]}"
        )
        if source in rows.columns:
            column = rows.columns[source]
            with np.errstate(over="ignore"):
                scaled = column * field.unit.factor / 10.0**-field.unit.shift
            columns[field.name] = np.where(present(column), scaled, column)
    if not any(map(is_series, columns)):
        return None
    return Rows(record.kind, rows.offsets, rows.lines, columns)

"""Reads tables within a text log: a header of names, and rows of bare numbers under it."""

from __future__ import annotations

import re
from dataclasses import dataclass

from trainwatch.parsers import metrics
from trainwatch.parsers.batch import MAX_SERIES, Kind
from trainwatch.parsers.general import vocabulary
from trainwatch.parsers.general.notations.masking import masked
from trainwatch.parsers.notes import Note
from trainwatch.parsers.numerals import NUMBER
from trainwatch.parsers.record import Field, LineRecord, Span

SPACES = " "
#: Matches a cell that is a number, perhaps with a total or a unit.
CELL_VALUE = re.compile(rf"['`]?({NUMBER})(?:/(\d+))? ?(%|[MG]i?B?|m?s|[:,*`])?", re.ASCII)

_DELIMITERS = ("|", "│", "┃", "\t", ";", ",")
_CELLS = {
    **{
        d: re.compile(rf'(?:^|(?<=[{d}])) *(?:"((?:[^"]|"")*)" *(?=[{d}]|$)|([^{d}]*))')
        for d in _DELIMITERS
    },
    SPACES: re.compile(r"(\S+)()"),
}
_SPACED_NAMES = re.compile(r"\S+(?: \S+)*")
_TUPLES = re.compile(r"\w+(?: \([\w@.-]+(?:, [\w@.-]+)+\))+\s*")
_MAX_CELLS = MAX_SERIES + 100
#: The names of a row that sums up the others.
_SUMMARIES = frozenset({"all", "total", "overall", "mean", "average", "avg"})


@dataclass(frozen=True)
class TableRow(Kind):
    """The kind of a row whose cells have no names yet."""

    delimiter: str = SPACES
    cells: int = 0
    split: str = ""
    #: True if its first cell is a word such as `all`.
    is_a_summary: bool = False
    #: The indices of the cells that hold `n/total`.
    fractions: tuple[int, ...] = ()
    #: The indices of the cells that hold a size in gigabytes.
    gigabytes: tuple[int, ...] = ()


@dataclass(frozen=True)
class Header(Note):
    delimiter: str
    labels: tuple[str, ...]

    @property
    def is_by_class(self) -> bool:
        """True if each row is about one class, so that only the summary row is a result."""
        return self.labels[0].lower() in ("class", "classes", "category")


def _delimiter(text: str) -> str:
    bare = re.sub(r'"[^"]*"', "", text).strip(" ")
    found = next((d for d in _DELIMITERS if d in bare), SPACES)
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


def _plain_delimiter(delimiter: str) -> str:
    """A table may draw its header with `┃` and its rows with `│`, so all such bars count as one."""
    return "|" if delimiter in "│┃" else delimiter


def table_text(text: str) -> str:
    """Blank out a logger's prefix. A date or a path later in the line stays, as a cell."""
    if "(" in text and _TUPLES.fullmatch(text):
        text = text.translate(str.maketrans("(),", "   "))
    blanked = masked(text)
    if "|" in text:
        edge = text.index("|")
        return text if blanked[:edge].strip("| []:-") else " " * edge + text[edge:]
    end = len(blanked) - len(
        blanked.lstrip("| \t[]:").removeprefix("- ").lstrip("| ").removeprefix("- ")
    )
    # In a delimited row, what looks like a prefix is the first cell.
    return text if text[end : end + 1] in (",", ";") else " " * end + text[end:]


def headers_in_line(text: str) -> list[Header]:
    """Return the ways to read the line as a header.

    If spaces separate the names, a name may also have a space in it, as `val loss` does. Such a
    line gives two readings, and the number of cells in the rows later chooses between them.
    """
    text = re.sub(r": +\d+%.*", "", text)  # a progress bar may follow the names
    text = re.sub(r"^ *# ", "", table_text(text))
    delimiter = _delimiter(text)
    readings = [[cell for cell, _ in _cells(text, delimiter)]]
    if delimiter == SPACES:
        readings.append(_SPACED_NAMES.findall(text))
    return [
        Header(_plain_delimiter(delimiter), tuple(labels))
        for labels in readings
        if are_names(labels)
    ]


def are_names(labels: list[str]) -> bool:
    """Whether these could head a table of metrics. `mAP_0.5:0.95` is a name; `loss: 0.9` is not."""
    if len(labels) < 2 or any(
        CELL_VALUE.fullmatch(label) or re.search(r"(?<!\d\.\d)[:=] ?[-\d]| \d+\.\d+$", label)
        for label in labels
    ):
        return False
    return any(map(names_a_counter_or_metric, labels))


def names_a_counter_or_metric(label: str) -> bool:
    words = vocabulary.text_words(label)
    counts = vocabulary.counter_in(words) or vocabulary.ends_in_epoch(words)
    return bool(counts) or metrics.is_sure_metric(label)


def row_in(text: str, bar: list[Field]) -> LineRecord | None:
    """Return the line's cells by position, or None if it is not a row.

    The cells get their names from the header, in the second stage.
    """
    delimiter = _delimiter(text)
    cells = _cells(text, delimiter)
    fields, fractions, gigabytes, words = [], [], [], []
    for index, (cell, (start, _)) in enumerate(cells):
        if match := CELL_VALUE.fullmatch(cell):
            fields.append(Field(f"cell {index}", (start + match.start(1), start + match.end(1))))
            if match[2]:
                span = (start + match.start(2), start + match.end(2))
                fields.append(Field(f"total {index}", span))
                fractions.append(index)
            gigabytes += [index] if (match[3] or "").startswith("G") else []
        elif cell:
            words.append(cell)
    if not _is_a_row(len(fields) - len(fractions), words, delimiter):
        return None
    split = vocabulary.split_in([word.lower() for word in reversed(words)])
    kind = TableRow(
        "table row",
        redrawn=bool(bar),
        delimiter=_plain_delimiter(delimiter),
        cells=len(cells),
        split=split,
        is_a_summary=cells[0][0].lower() in _SUMMARIES,
        fractions=tuple(fractions),
        gigabytes=tuple(gigabytes),
    )
    return LineRecord(kind, (*fields, *bar))


def _is_a_row(numbers: int, words: list[str], delimiter: str) -> bool:
    are_labels = any(
        re.search(r"[A-Za-z] ?[:=](?: ?[-\d]|$)|[a-z] \d+: [-\d]", word)
        or metrics.is_sure_metric(word)
        for word in words
    )
    # Words that are separated by spaces may be a sentence, so fewer of them are allowed.
    most_words = numbers if delimiter != SPACES else (numbers - 1) // 2
    return numbers >= 2 and len(words) <= most_words and not are_labels


def fits(header: Header, row: TableRow) -> bool:
    """Whether a row can belong to a header.

    A row with commas, semicolons or tabs may lack cells at its end, or have one too many.
    """
    if row.fractions if header.is_by_class else row.is_a_summary:
        # A detector alternates between a training table and a per-class table of the same width.
        return False
    loose = row.delimiter in ",;\t" and row.cells <= len(header.labels) + 1
    return header.delimiter == row.delimiter and (loose or row.cells == len(header.labels))

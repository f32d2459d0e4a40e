"""The output of a reader: rows of numbers and notes, each with its place in the log."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np

from trainwatch.parsers.columns import Flags, Floats, Ints, missing
from trainwatch.parsers.notes import LocatedNote, Note

# A column whose name has a slash is a series. The columns below have a fixed meaning, and any
# other column is private to its format.
STEP = "step"
TOTAL = "total"
ESTIMATED_TOTAL = "estimated total"  # a total that rests on a guess, such as an epoch's length
TIME = "time"  # the line's timestamp, in seconds, read as UTC
RANK = "rank"  # the rank whose memory the row reports
WRITER = "writer"  # the rank that printed the line, as a prefix such as `[rank3]:` gives it

#: This suffix marks a computed column. It is used only where the log does not print the series.
DERIVED = " (derived)"

MAX_SERIES = 2000
TOO_MANY_SERIES = f"values of series beyond {MAX_SERIES:,}"
#: Above this, a float cannot hold every whole number. No real step comes near it.
LARGEST_STEP = 2.0**53
STEP_TOO_LARGE = "records with a step of 2^53 or more"

NoteT = TypeVar("NoteT", bound=Note)


def is_series(column: str) -> bool:
    return "/" in column


@dataclass(frozen=True)
class Kind:
    """A kind of record, such as a trainer's iteration line."""

    name: str
    #: True if its step is the run's own counter, so that a step back means a restart.
    counts: bool = False
    #: If two kinds give the same series, the one with the lower number wins.
    precedence: int = 0
    #: True for a progress bar, which may be drawn once more after the run has died.
    redrawn: bool = False
    #: True if the first step is 0, so that the last step is one less than the total.
    from_zero: bool = False
    #: True if the trainer prints a loss of 0 in place of NaN.
    zero_hides_nan: bool = False
    #: The run that the rows belong to, in a file that holds several.
    run: str = ""


@dataclass(frozen=True)
class Rows:
    """Records of one kind, in file order, as columns of equal length.

    `offsets` and `lines` give each record's byte offset and line number. A row without a step is
    later given the latest training step.
    """

    kind: Kind
    offsets: Ints
    lines: Ints
    columns: Mapping[str, Floats]

    def __len__(self) -> int:
        return len(self.offsets)

    def get(self, name: str) -> Floats:
        """Return a column, or one in which every value is missing if there is no such column."""
        column = self.columns.get(name)
        return missing(len(self)) if column is None else column

    def take(self, which: slice | Flags | Ints) -> Rows:
        columns = {name: column[which] for name, column in self.columns.items()}
        return Rows(self.kind, self.offsets[which], self.lines[which], columns)

    def between(self, start: float, stop: float) -> Rows:
        """Return the rows whose offset is at least `start` and below `stop`."""
        first, last = np.searchsorted(self.offsets, (start, stop))
        return self if last - first == len(self) else self.take(slice(first, last))

    def adding(self, columns: Mapping[str, Floats]) -> Rows:
        """Return a copy with these columns added or replaced."""
        return replace(self, columns={**self.columns, **columns})


def merge_rows(parts: list[Rows]) -> Rows:
    """Merge rows of one kind in file order. Where a part lacks a column, its values are missing."""
    if len(parts) == 1:
        return parts[0]
    offsets = np.concatenate([part.offsets for part in parts])
    order = np.argsort(offsets, kind="stable")
    names = dict.fromkeys(name for part in parts for name in part.columns)
    return Rows(
        parts[0].kind,
        offsets[order],
        np.concatenate([part.lines for part in parts])[order],
        {name: np.concatenate([part.get(name) for part in parts])[order] for name in names},
    )


@dataclass
class Batch:
    """What a part of a log holds: at most one `Rows` for each kind, and notes in file order."""

    rows: dict[Kind, Rows] = field(default_factory=dict)
    notes: list[LocatedNote] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.rows or self.notes)

    def put(self, rows: Rows) -> None:
        """Set the rows of a kind, replacing any that it had."""
        if len(rows):
            self.rows[rows.kind] = rows
        else:
            self.rows.pop(rows.kind, None)

    def add(self, rows: Rows) -> None:
        """Merge the rows with those that their kind already has."""
        known = self.rows.get(rows.kind)
        self.put(rows if known is None else merge_rows([known, rows]))

    def extend(self, later: Batch) -> None:
        for rows in later.rows.values():
            self.add(rows)
        self.notes += later.notes

    def notes_of(self, kind: type[NoteT]) -> Iterator[tuple[int, NoteT]]:
        """Yield each note of one class, with its offset."""
        return ((noted.offset, noted.note) for noted in self.notes if isinstance(noted.note, kind))

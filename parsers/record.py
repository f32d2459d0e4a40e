"""How a format describes a line: which spans of its text hold which fields."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from trainwatch.parsers.batch import Kind
from trainwatch.parsers.names import main_loss

Span = tuple[int, int]


class Unit(NamedTuple):
    """Converts a printed number to its series' unit.

    The decimal point is moved by `shift` places, which is exact. The result is then multiplied by
    `factor`.
    """

    shift: int = 0
    factor: float = 1.0


AS_PRINTED = Unit()
MILLI = Unit(shift=-3)
KILO = Unit(shift=3)
GIGA = Unit(shift=9)


class Field(NamedTuple):
    """One number of a line. `name` is the column that it goes to."""

    name: str
    #: Where the number stands in the line. If this is None, the value is `constant`.
    span: Span | None
    unit: Unit = AS_PRINTED
    #: Where the text stands that the name was made from. The digits in it are part of the name, so
    #: lines with `top1` and with `top5` are described separately.
    label: Span | None = None
    constant: float = 0.0


class LineRecord(NamedTuple):
    kind: Kind
    fields: tuple[Field, ...]


def fields_from_groups(match: re.Match[str], *names: str) -> list[Field]:
    """Return a field for each of the match's groups in turn, except those that did not match."""
    return [
        Field(name, match.span(group))
        for group, name in enumerate(names, start=1)
        if match[group] is not None
    ]


def with_main_loss(fields: Iterable[Field], split: str = "train") -> tuple[Field, ...]:
    """Return the fields, with the one that is the line's loss renamed to `SPLIT/loss`."""
    fields = tuple(fields)
    loss = main_loss({field.name for field in fields}, split)
    return tuple(
        field._replace(name=f"{split}/loss") if field.name == loss else field for field in fields
    )

"""Reads the rank and the timestamp that launchers and loggers put before a trainer's own text."""

from __future__ import annotations

import re
from collections.abc import Mapping

import numpy as np

from trainwatch.parsers.batch import WRITER
from trainwatch.parsers.columns import Floats, only_where, present
from trainwatch.parsers.record import Field

_RANK_PREFIX = re.compile(
    r"(?:[\w.-]{1,64}: )?"  # pdsh's host
    r"(?: {0,5}(\d{1,6}): "  # srun --label
    r"|\[(?:rank|default)(\d{1,6})\]:"  # torchrun
    r"|\[\d+,(\d{1,6})\]<std(?:out|err)>:)",  # mpirun --tag-output
    re.ASCII,
)
#: Matches a logger's own mention of the rank, such as `[Rank 0]`, which may follow its timestamp.
_RANK_FIELD = re.compile(r"\[(?i:rank)[ :=]{0,2}(\d{1,6})(?:/\d{1,6})?\]", re.ASCII)
_CLOCK = r"(?P<hour>\d\d):(?P<minute>\d\d):(?P<second>\d\d)(?:[.,](?P<fraction>\d{1,9}))?"
_STAMPS = [
    re.compile(date + _CLOCK, re.ASCII)
    for date in (
        r"(?P<year>\d{4})[-/](?P<month>\d\d)[-/](?P<day>\d\d)[ T_,]",
        r"(?P<month>\d\d)/(?P<day>\d\d)/(?P<year>\d{4}) ",
        r"(?<![\d/])(?P<month>\d\d)/(?P<day>\d\d) ",
    )
]
_STAMP_PARTS = ("year", "month", "day", "hour", "minute", "second", "fraction", "fraction_digits")
STAMP_COLUMNS = frozenset(f"stamp {part}" for part in _STAMP_PARTS)
#: The year of a timestamp that has none. It is a leap year, so that 29 February is a date.
LEAP_YEAR = 2000
_MONTHS, _MAX_DAYS = 12, 31
#: A rank or a timestamp is sought within this many characters before a record.
_LONGEST_PREFIX = 400
_TENS = 10.0 ** np.arange(10)


def prefix_fields(text: str, before: int) -> list[Field]:
    """Return the fields of the rank and the nearest timestamp ahead of the position `before`."""
    fields = []
    ranked = _RANK_PREFIX.match(text, 0, before) or _RANK_FIELD.search(
        text, max(0, before - _LONGEST_PREFIX), before
    )
    if ranked and ranked.lastindex:
        fields.append(Field(WRITER, ranked.span(ranked.lastindex)))
    for pattern in _STAMPS:
        stamps = list(pattern.finditer(text, max(0, before - _LONGEST_PREFIX), before))
        if stamps:
            parts = stamps[-1].groupdict()
            fields += [Field(f"stamp {p}", stamps[-1].span(p)) for p in parts if parts[p]]
            if parts["fraction"]:
                digits = len(parts["fraction"])
                fields.append(Field("stamp fraction_digits", None, constant=digits))
            break
    return fields


def stamp_seconds(columns: Mapping[str, Floats]) -> Floats:
    """Return the seconds since 1970 from the columns of `prefix_fields`, read as UTC."""
    month, day = columns["stamp month"], columns["stamp day"]
    valid = present(month) & (month >= 1) & (month <= _MONTHS) & (day >= 1) & (day <= _MAX_DAYS)
    months = np.where(valid, (columns.get("stamp year", LEAP_YEAR) - 1970) * 12 + month - 1, 0)
    # Converting a month to days is slow, and most batches lie within one month.
    months = months[:1] if (months == months[0]).all() else months
    first_days = months.astype(np.int64).astype("datetime64[M]").astype("datetime64[D]")
    hours = (first_days.astype(np.int64) + day - 1) * 24 + columns["stamp hour"]
    seconds = (hours * 60 + columns["stamp minute"]) * 60 + columns["stamp second"]
    if "stamp fraction" in columns:
        seconds += (
            columns["stamp fraction"] / _TENS[columns["stamp fraction_digits"].astype(np.intp)]
        )
    return only_where(valid, seconds)

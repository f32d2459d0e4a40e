"""Reads a cell that is not a plain number: a unit, a decimal comma, a date or a word."""

from __future__ import annotations

import re
from collections.abc import Sequence
from datetime import datetime, timezone
from functools import lru_cache
from typing import NamedTuple

from trainwatch.parsers.general.notations.rows import CELL_VALUE
from trainwatch.parsers.metrics import SPLITS
from trainwatch.parsers.notes import Ending
from trainwatch.parsers.numerals import parse_number

#: A file in the long form has one value in each record, as in `step,metric,value`. The value's
#: label stands under one of `LABEL_KEYS`.
VALUE_KEY, LABEL_KEYS = "value", ("metric", "key", "name", "tag", "metric_name")

#: Keys whose boolean value gives a record's split. Each maps to its splits for true and for false.
SPLIT_FLAGS = {
    **dict.fromkeys(("eval", "is_eval", "is_val", "validation"), ("val", "train")),
    **dict.fromkeys(("train", "is_train", "training", "is_training"), ("train", "val")),
}
#: Ray's records have these keys, and `done` is true in a trial's last one.
RAY_KEYS = {"done", "training_iteration"}
RAY_IS_DONE = Ending("finished", text="Ray marks the trial as done")

#: An East Asian keyboard may give these in place of digits and signs.
_FROM_FULL_WIDTH = str.maketrans("０１２３４５６７８９．－＋", "0123456789.-+")
_WITH_DECIMAL_COMMA = re.compile(
    r"'?([-+]?(?:\d{1,3}(?:[. \xa0\u202f]\d{3})+(?:,\d+)?|\d*,\d+(?:[eE][-+]?\d+)?))(?: ?%)?"
)
#: A separator is surely decimal after a lone 0, or before any number of digits other than three.
_SURELY_A_COMMA = re.compile(r"'?[-+]?(?:0,\d+|[\d. \xa0\u202f]*\d,(?:\d\d?|\d{4,}|\d+[eE]\S+))")
_SURELY_A_POINT = re.compile(r"'?[-+]?(?:0\.\d+|[\d,]*\.(?:\d\d?|\d{4,}|\d+[eE]\S+))")
_DURATION = re.compile(
    r"(?:(\d{1,6})(?: days?, |d ))?(?:(\d{1,6})[:h] ?)?(?:(\d{1,6})[:m] ?)?(\d\d?)s?"
)
_DATE = re.compile(r"(\d{4})[-/](\d\d)[-/](\d\d)[ T_](\d\d)[:-](\d\d)[:-](\d\d)(?:[.,](\d+))?\S*")


class Cell(NamedTuple):
    value: float | None = None
    #: The `10` of `3/10`.
    total: float | None = None
    is_gigabytes: bool = False
    #: For a date, in seconds, read as UTC.
    time: float | None = None
    #: For a word such as `train`.
    split: str = ""


def decimal_sign(cells: Sequence[str]) -> str | None:
    """The decimal sign that these cells show, or None if they could have either, like `1,234`."""
    if any(map(_SURELY_A_POINT.fullmatch, cells)):
        return "."
    return "," if any(map(_SURELY_A_COMMA.fullmatch, cells)) else None


def seconds_in(duration: str) -> float | None:
    """The seconds in a duration such as `1 day, 2:03:04` or `2h 3m 4s`.

    `2:03` gives None, as it could be hours or minutes.
    """
    match = _DURATION.fullmatch(duration) if duration.count(":") != 1 else None
    if match is None or duration.isdigit():
        return None
    return sum(
        int(part or 0) * size
        for part, size in zip(match.groups(), (86400, 3600, 60, 1), strict=True)
    )


@lru_cache(maxsize=1024)
def read_cell(text: str, *, decimal_comma: bool) -> Cell:
    text = text.translate(_FROM_FULL_WIDTH).strip()
    if decimal_comma and (match := _WITH_DECIMAL_COMMA.fullmatch(text)):
        return Cell(float(re.sub(r"[. \xa0\u202f]", "", match[1]).replace(",", ".")))
    if match := CELL_VALUE.fullmatch(
        re.sub(r"^(?:tensor|np\.float\d+)\(([^,]*).*\)$", r"\1", text)
    ):
        total = float(match[2]) if match[2] else None
        return Cell(parse_number(match[1].encode()), total, (match[3] or "").startswith("G"))
    if date := _DATE.fullmatch(text):
        year, month, day, hour, minute, second = map(int, date.groups()[:6])
        try:
            moment = datetime(year, month, day, hour, minute, second, tzinfo=timezone.utc)
        except ValueError:
            return Cell()
        return Cell(time=moment.timestamp() + float(f"0.{date[7] or 0}"))
    return Cell(split=SPLITS.get(text.lower(), ""))

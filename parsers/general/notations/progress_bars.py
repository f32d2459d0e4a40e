"""Finds progress bars: tqdm's, with or without a total, and those that are drawn with `━`."""

from __future__ import annotations

import re
from typing import NamedTuple

from trainwatch.parsers.bars import TQDM_BAR, bar_fields
from trainwatch.parsers.general.family import COUNT, COUNT_TOTAL
from trainwatch.parsers.record import Field, fields_from_groups

_DRAWN_WITH_LINES = re.compile(
    r"\d{1,3}% [─━╸]+ (\d+)/(\d+)(?: (?:(\d+\.\d+)it/s|(\d+\.\d+)s/it))?.*", re.ASCII
)
_WITHOUT_TOTAL = re.compile(r"(?<![\w.])(\d+)(?:it|batch|step) \[\d+:[\d:]+, +[\d.?]+\w+/\w+")
_POSTFIX = re.compile(r"(?:[^\[\]]|\[[^\[\]]*\])*\]")
#: A bar with such a description, like `Loading shards`, shows no training, whatever its numbers.
_PREPARING = re.compile(
    r"(?i)\b(?:captur|load|download|upload|fetch|scann|cach|compil|tokeniz|extract|convert|warm)"
    r"(?:ing|[ -]?up)\b|\bsanity|\bfinding best"
)


class Bar(NamedTuple):
    #: The line with the bar blanked out.
    rest: str
    fields: list[Field]
    is_preparing: bool = False
    start: int = 0


def end_of_a_bar_before_text(text: str) -> int | None:
    """Return where a bar ends if more text follows it, and otherwise None.

    tqdm prints no newline after a bar, so whatever is printed next lands on the same line.
    """
    bar = TQDM_BAR.search(text) if "%" in text else None
    closing = bar and _POSTFIX.match(text, bar.end())
    return closing.end() if closing and text[closing.end() :].strip() else None


def bar_in(text: str) -> Bar:
    """Return the line's first bar. If it has none, the result has no fields."""
    if "%" in text and (bar := TQDM_BAR.search(text) or _DRAWN_WITH_LINES.search(text)):
        fields = bar_fields(bar, COUNT, COUNT_TOTAL)
    elif bar := _WITHOUT_TOTAL.search(text):
        fields = fields_from_groups(bar, COUNT)
    else:
        return Bar(text, [])
    rest = f"{text[: bar.start()]}|{' ' * (len(bar[0]) - 1)}{text[bar.end() :]}"
    is_preparing = bool(_PREPARING.search(text, 0, bar.start())) and "loss" not in text.lower()
    return Bar(rest, fields, is_preparing, bar.start())

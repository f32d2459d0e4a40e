"""Reads DeepSpeed's report of an fp16 overflow, which any trainer that uses DeepSpeed may print."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable

from trainwatch.parsers import names
from trainwatch.parsers.batch import Kind
from trainwatch.parsers.numerals import NUMBER
from trainwatch.parsers.record import LineRecord, fields_from_groups

#: Any other kind with the loss scale wins over this one, as a trainer prints that at every step.
_OVERFLOW = Kind("overflow", precedence=30)
_REPORT = re.compile(rf"OVERFLOW! Rank \d+ Skipping step\..{{0,80}} reducing to ({NUMBER})")


def with_overflow(
    records_in: Callable[[str], Iterable[LineRecord]], text: str
) -> Iterable[LineRecord]:
    """Return a line's records, with the new loss scale if the line reports an overflow.

    The format is shown only the text before the report, so that it reads no metrics from it.
    """
    report = _REPORT.search(text) if "OVERFLOW" in text else None
    if report is None:
        return records_in(text)
    scale = LineRecord(_OVERFLOW, tuple(fields_from_groups(report, names.LOSS_SCALE)))
    return [*records_in(text[: report.start()]), scale]

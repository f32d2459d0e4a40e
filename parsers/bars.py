"""Reads tqdm's progress bar, from which many formats take the step and the total."""

from __future__ import annotations

import re

import numpy as np

from trainwatch.parsers.batch import STEP, TOTAL, Rows
from trainwatch.parsers.columns import finite_only, first_present
from trainwatch.parsers.numerals import NUMBER
from trainwatch.parsers.record import KILO, Field, Unit, fields_from_groups

#: With `unit_scale`, counts are drawn as `1.00` and `1.2k`.
_COUNT = r"\d+(?:\.\d+)?[kM]?"
#: Matches ` 50%|██  | 5/10 [00:01<00:01, 5.0it/s`. The groups are the count, the total, the rate in
#: `it/s` and the rate in `s/it`.
TQDM_BAR = re.compile(
    rf"\d{{1,3}}%(?:\|[^|]{{0,400}}\| *| +)({_COUNT})/({_COUNT}) \["
    rf"[^\],]{{0,40}}(?:, \d+:\d\d:\d\d)?"
    rf"(?:, +(?:({NUMBER}) ?[A-Za-z]{{1,12}}/s|({NUMBER})s/[A-Za-z]{{1,12}}|\?\w{{0,12}}/s))?",
    re.ASCII,
)
_MULTIPLES = {"k": KILO, "M": Unit(shift=6)}
_PER_SECOND = "per second"
_SECONDS_EACH = "seconds each"


def bar_fields(bar: re.Match[str], count: str = STEP, total: str = TOTAL) -> list[Field]:
    """Return the fields of a match of `TQDM_BAR`, with `count` and `total` as the column names."""
    fields = fields_from_groups(bar, count, total, _PER_SECOND, _SECONDS_EACH)
    for index in (0, 1):
        if unit := _MULTIPLES.get(bar[index + 1][-1]):
            span = (bar.start(index + 1), bar.end(index + 1) - 1)
            fields[index] = fields[index]._replace(span=span, unit=unit)
    return fields


def with_rate(bars: Rows, series: str) -> Rows:
    """Add the bar's rate per second as `series`, in the rows that do not print that series.

    tqdm switches from `it/s` to `s/it` when it is slow, so the second form is inverted.
    """
    with np.errstate(all="ignore"):
        inverted = finite_only(1 / bars.get(_SECONDS_EACH))
    rates = first_present(bars.get(_PER_SECOND), inverted)
    return bars.adding({series: first_present(bars.get(series), rates)})

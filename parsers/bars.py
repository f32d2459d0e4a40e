"""tqdm's progress bar, which many formats count by."""

from __future__ import annotations

import re

import numpy as np

from trainwatch.parsers.batch import STEP, TOTAL, Rows
from trainwatch.parsers.columns import finite_only, first_present
from trainwatch.parsers.numbers import NUMBER
from trainwatch.parsers.record import Field, groups

#: Its groups are the count, the total, and the rate in either of its two forms.
TQDM_BAR = re.compile(
    rf"\d{{1,3}}%\|[^|]{{0,400}}\| *(\d+)/(\d+) \[[^\],]{{0,40}}(?:, \d+:\d\d:\d\d)?"
    rf"(?:, +(?:({NUMBER}) ?[A-Za-z]{{1,12}}/s|({NUMBER})s/[A-Za-z]{{1,12}}|\?\w{{0,12}}/s))?",
    re.ASCII,
)
_PER_SECOND = "per second"
_SECONDS_EACH = "seconds each"


def bar_fields(bar: re.Match[str], count: str = STEP, total: str = TOTAL) -> list[Field]:
    return groups(bar, count, total, _PER_SECOND, _SECONDS_EACH)


def with_rate(bars: Rows, series: str) -> Rows:
    """tqdm flips between `it/s` and `s/it`; the series does not."""
    with np.errstate(all="ignore"):
        inverted = finite_only(1 / bars.get(_SECONDS_EACH))
    return bars.adding({series: first_present(bars.get(_PER_SECOND), inverted)})

"""Converts the times that logs print, which usually have no zone and sometimes no year.

A time is kept as ISO 8601 text. Without a year it looks like `--01-02T03:12:09`. A step's timestamp
is a number of seconds, computed as if the log's clock were in UTC, and in `LEAP_YEAR` if it has no
year. That way the log's own clock can be shown again.
"""

from __future__ import annotations

import math
from collections.abc import Container
from datetime import datetime, timedelta, timezone
from typing import NamedTuple

from trainwatch.core.runs.record import Record
from trainwatch.parsers.lines.prefixes import LEAP_YEAR

_EPOCH = datetime(1970, 1, 1)
#: A log's clock may be ahead of this machine's by this much.
_MAX_CLOCK_LEAD = timedelta(days=2)
#: A timestamp of this size or more, which is after the year 5000, is ignored.
_LATEST_STAMP = 1e11
#: This many years are tried for a time without one, since 29 February fits only a leap year.
_YEARS_TO_TRY = 5


def _parse(time: str | None, year: int) -> datetime | None:
    """Returns the time, in `year` if it has none of its own, or None if it is not valid."""
    if not time:
        return None
    try:
        return datetime.fromisoformat(f"{year}{time[1:]}" if time[0] == "-" else time)
    except ValueError:
        return None


def timestamp_of(time: str | None, *, near: float | None = None) -> float | None:
    """Returns the time as a timestamp that can be compared with the step timestamp `near`.

    A time without a year gets the year of `near`. If `near` has no year, the time loses its own.
    """
    is_usable = near is not None and 0 < near < _LATEST_STAMP
    year = (_EPOCH + timedelta(seconds=near)).year if near and is_usable else LEAP_YEAR
    moment = _parse(time, year)
    if moment and is_usable and year == LEAP_YEAR:
        moment = moment.replace(year=LEAP_YEAR)
    return (moment.replace(tzinfo=None) - _EPOCH).total_seconds() if moment else None


def _stamp_as_text(stamp: float) -> str | None:
    """Returns a step's timestamp as the text of a time, without a year if the log had none."""
    if not (math.isfinite(stamp) and 0 < stamp < _LATEST_STAMP):
        return None
    moment = _EPOCH + timedelta(seconds=int(stamp))
    return "-" + moment.isoformat()[4:] if moment.year == LEAP_YEAR else moment.isoformat()


def _in_local_zone(seconds: float) -> str | None:
    """Returns a true Unix time, such as a tracker records, as text in this machine's zone."""
    if not (math.isfinite(seconds) and 0 < seconds < _LATEST_STAMP):
        return None
    return datetime.fromtimestamp(int(seconds), timezone.utc).astimezone().isoformat()


def _complete_year(time: str | None, written: float | None) -> str | None:
    """Returns the time with a year: the latest one that is not after the file was `written`."""
    limit = (_EPOCH + timedelta(seconds=written) if written else datetime.now()) + _MAX_CLOCK_LEAD
    if not time or time[0] != "-":
        return time if _parse(time, limit.year) else None
    moments = (_parse(time, year) for year in range(limit.year, limit.year - _YEARS_TO_TRY, -1))
    return next((moment.isoformat() for moment in moments if moment and moment <= limit), None)


class StepTimes(NamedTuple):
    """Tells at what time one run's steps and events took place."""

    run: Record
    #: These files record true Unix times. Other files only show some machine's clock.
    exact_files: Container[str]
    #: The run's log was last changed at this Unix time.
    written: float | None

    def with_year(self, time: str | None) -> str | None:
        """Returns the time with its year, or None if it is not valid."""
        return _complete_year(time, self.written)

    def at(self, step: float | None) -> str | None:
        """Returns the time of the report that is nearest to the step, if the run got that far."""
        clock = self.run.clock
        if not clock or step is None or step > clock.steps[-1] + self.run.stride:
            return None
        index = clock.nearest(step)
        place, stamp = clock.place(index), float(clock.values[index])
        if not self.run.stamped or (place and place.file in self.exact_files):
            return _in_local_zone(stamp)
        return self.with_year(_stamp_as_text(stamp))


def format_log_time(time: str | None, now: float | None) -> str:
    """Returns `03:12`, or `Jan 2 03:12` on another day, or `Jan 2 2025 03:12` in another year."""
    moment = _parse(time, LEAP_YEAR)
    if moment is None:
        return ""
    today = datetime.fromtimestamp(now, moment.tzinfo) if now else moment
    if moment.date() == today.date():
        return f"{moment:%H:%M}"
    year = "" if moment.year == today.year else f" {moment.year}"
    return f"{moment:%b} {moment.day}{year} {moment:%H:%M}"

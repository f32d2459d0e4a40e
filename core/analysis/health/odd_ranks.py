"""Finds the one rank that is behind the others, holds them up, or has a loss that is not finite."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from trainwatch.core import wording
from trainwatch.core.analysis.health.events import Event, Level, event_at
from trainwatch.core.runs.record import Record
from trainwatch.core.runs.series import Series
from trainwatch.core.runs.series_set import SeriesSet
from trainwatch.parsers import names

#: Ranks wait for one another in every step, so their step times are alike. The slow rank spends
#: longer than the others on its own work, and less time waiting.
_OWN_WORK = re.compile(r"data|load|fetch|forward|fwd|compute|step|iter|batch|\bio\b")
_WAITING = re.compile(r"wait|comm|reduce|sync|barrier|idle")
_TIME_NAME = re.compile(r"time|_m?s$|latency|duration")
#: A rank stands out if its time differs by this factor from that of the nearest other rank.
_OUTLIER_FACTOR = 1.4
#: A rank's time is the median of at least and at most this many reports.
_MIN_REPORTS = 9
_MAX_REPORTS = 500
#: A rank that has been slow from the start is reported if it costs this share of each step.
_COSTLY_SHARE = 0.25
#: A rank is blamed for a slowdown that was found otherwise if it costs this share of each step.
_NOTICEABLE_SHARE = 0.125
#: The ranks' own series are costly to build, so they are looked at again only when the run has
#: this many times as many rows.
_GROWTH = 1.1

SeriesByRank = Mapping[int, SeriesSet]


class Straggler(NamedTuple):
    """The rank that the others wait for, and the series of times that shows it."""

    rank: int
    series: Series
    #: Its median, and that of the other ranks.
    own: float
    others: float

    @property
    def description(self) -> str:
        own, others = wording.number(self.own), wording.number(self.others)
        label = self.series.name.partition("/")[2]
        return f"the others wait for rank {self.rank} ({label} {own}, theirs {others})"


def _find_straggler(ranks: SeriesByRank, since: float) -> Straggler | None:
    first = next(iter(ranks.values()), None)
    for name in first.names if first and len(ranks) > 1 else ():
        label = name.partition("/")[2].lower()
        is_waiting = bool(_WAITING.search(label)) and "data" not in label
        is_a_time = _TIME_NAME.search(label) and "per_" not in label
        if not (is_a_time and (is_waiting or _OWN_WORK.search(label))):
            continue
        medians = {rank: _median(own.get(name), since) for rank, own in ranks.items()}
        if not all(np.isfinite(value) and value >= 0 for value in medians.values()):
            continue
        odd, *rest = sorted(medians, key=medians.__getitem__, reverse=not is_waiting)
        low, high = sorted((medians[odd], medians[rest[0]]))
        others = float(np.median([medians[rank] for rank in rest]))
        if high > _OUTLIER_FACTOR * low and _matters(high - low, name, ranks[odd], since):
            return Straggler(odd, ranks[odd][name], medians[odd], others)
    return None


def _median(series: Series | None, since: float) -> float:
    values = series.values[series.steps.searchsorted(since) :][:_MAX_REPORTS] if series else ()
    return float(np.median(values)) if len(values) >= _MIN_REPORTS else np.nan


def _matters(difference: float, name: str, own: SeriesSet, since: float) -> bool:
    """Whether a difference in time is a noticeable share of a step. True if that is unknown."""
    step = _median(own.get(names.STEP_TIME), since)
    return not _in_seconds(difference, name) < _NOTICEABLE_SHARE * step


def _in_seconds(time: float, series_name: str) -> float:
    return time / 1000 if series_name.endswith("ms") else time


def lagging_rank(run: Record) -> int | None:
    """Returns the one rank that has not reported the step that all the others have."""
    losses = {rank: own.get(names.LOSS) for rank, own in run.by_rank().items()}
    reached = {rank: loss.steps[-1] for rank, loss in losses.items() if loss}
    behind = [rank for rank, step in reached.items() if step < max(reached.values())]
    return behind[0] if len(behind) == 1 else None


def _first_nan_rank(ranks: SeriesByRank, event: Event) -> int | None:
    def is_nan(own: SeriesSet) -> bool:
        series = own.get(event.series or "")
        index = series.index_at(event.step or 0) if series else None
        return series is not None and index is not None and not np.isfinite(series.values[index])

    broken = [rank for rank, own in ranks.items() if is_nan(own)]
    is_compared = sum((event.series or "") in own for own in ranks.values()) > 1
    return broken[0] if len(broken) == 1 and is_compared else None


class _Blame(NamedTuple):
    """The rank behind an event, and the words that go before and after the event's text."""

    rank: int
    prefix: str = ""
    suffix: str = ""


class RankFinder:
    """Adds the rank to the NaNs and slowdowns of one run, and keeps what it has found."""

    def __init__(self) -> None:
        self._rows = 0
        self._launches = 0
        #: What has been found for each event, by the event's kind and step.
        self._blames: dict[tuple[str, float | None], _Blame | None] = {}
        #: The event for a rank that has been slow since the launch began.
        self._lasting_slowdown: Event | None = None

    def with_ranks(self, events: list[Event], run: Record) -> list[Event]:
        wanted = [event for event in events if event.kind in ("nan", "slowdown")]
        is_stale = (
            run.launches != self._launches or not self._rows <= run.rows <= _GROWTH * self._rows
        )
        # The other ranks' lines for a step may come after the line that shows the NaN.
        is_new = any(
            (e.kind, e.step) not in self._blames or (e.kind == "nan" and e.step == run.step)
            for e in wanted
        )
        if is_stale or is_new:
            self._examine_ranks(wanted, run)
        events = [self._with_rank(event) for event in events]
        names_a_slow_rank = any(
            event.kind == "slowdown" and event.rank is not None for event in events
        )
        return (
            events
            if names_a_slow_rank or self._lasting_slowdown is None
            else [*events, self._lasting_slowdown]
        )

    def _examine_ranks(self, events: list[Event], run: Record) -> None:
        ranks, self._rows, self._launches = run.by_rank(), run.rows, run.launches
        self._blames = {(event.kind, event.step): _blame_for(event, ranks) for event in events}
        slow = _find_straggler(ranks, run.launch.first_step or 0)
        step = _median(ranks[slow.rank].get(names.STEP_TIME), 0) if slow else np.nan
        self._lasting_slowdown = None
        if (
            slow
            and _in_seconds(abs(slow.own - slow.others), slow.series.name) >= _COSTLY_SHARE * step
        ):
            start = int(slow.series.steps.searchsorted(run.launch.first_step or 0))
            event = event_at(
                slow.series, start, "slowdown", slow.description, Level.NOTABLE, ongoing=True
            )
            self._lasting_slowdown = replace(event, rank=slow.rank)

    def _with_rank(self, event: Event) -> Event:
        blame = self._blames.get((event.kind, event.step))
        if blame is None:
            return event
        return replace(event, rank=blame.rank, text=blame.prefix + event.text + blame.suffix)


def _blame_for(event: Event, ranks: SeriesByRank) -> _Blame | None:
    if event.kind == "nan":
        rank = _first_nan_rank(ranks, event)
        return None if rank is None else _Blame(rank, prefix=f"rank {rank}'s ")
    slow = _find_straggler(ranks, event.step or 0)
    return _Blame(slow.rank, suffix=f"; {slow.description}") if slow else None

"""Keeps count of how each family of lines behaves. The plan is drawn from these figures alone."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from trainwatch.parsers.batch import MAX_SERIES, Rows, is_series
from trainwatch.parsers.columns import Floats, present
from trainwatch.parsers.general import vocabulary
from trainwatch.parsers.general.meaning import AVERAGE, COUNT, COUNT_TOTAL, EPOCH, Family

_MAX_FAMILIES = 2 * MAX_SERIES


@dataclass(frozen=True)
class Behaviour:
    first: int
    last: int = 0
    rows: int = 0
    #: How many rows hold each series.
    series: dict[str, int] = field(default_factory=dict)
    #: How often the lead value differs from the row before.
    changes: int = 0
    fractional: bool = False
    rises: int = 0
    falls: int = 0
    #: Of the rows that begin a later epoch: how many count on, and how many count anew.
    epochs_counting_on: int = 0
    epochs_counting_anew: int = 0
    epoch_changes: int = 0
    #: How often the counter fell while the epoch stayed as it was.
    falls_within_epoch: int = 0
    first_epoch: float = math.nan
    lowest_epoch: float = math.inf
    lowest: float = math.inf
    highest: float = -math.inf
    first_total: float = math.nan
    reaches_total: bool = False
    _previous: tuple[float, float, float] = (math.nan, math.nan, math.nan)

    @cached_property
    def has_metric(self) -> bool:
        return any(map(vocabulary.is_metric, self.series))

    @cached_property
    def has_sure_metric(self) -> bool:
        return any(map(vocabulary.is_sure_metric, self.series))

    def after(self, rows: Rows) -> Behaviour:
        series = dict(self.series)
        for name, column in rows.columns.items():
            counted = is_series(name) and not name.startswith(AVERAGE) and len(series) < MAX_SERIES
            if counted and (given := int(np.count_nonzero(present(column)))):
                series[name] = series.get(name, 0) + given
        counts, epochs, totals = rows.get(COUNT), rows.get(EPOCH), rows.get(COUNT_TOTAL)
        with np.errstate(all="ignore"):
            lead = _fingerprint(rows, series)
            strides, epoch_strides, differences = (
                np.diff(column, prepend=before)
                for column, before in zip((counts, epochs, lead), self._previous, strict=True)
            )
            fractional = self.fractional or bool((lead % 1 > 0).any())
        later_epoch = np.floor(epochs) > np.floor(epochs - epoch_strides)
        tally = np.count_nonzero
        return replace(
            self,
            last=int(rows.offsets[-1]),
            rows=self.rows + len(rows),
            series=series,
            changes=self.changes + int(tally(np.abs(differences) > 0)),
            fractional=fractional,
            rises=self.rises + int(tally(strides > 0)),
            falls=self.falls + int(tally(strides < 0)),
            epochs_counting_on=self.epochs_counting_on + int(tally(later_epoch & (strides > 0))),
            epochs_counting_anew=self.epochs_counting_anew
            + int(tally(later_epoch & (strides <= 0))),
            epoch_changes=self.epoch_changes + int(tally(np.abs(epoch_strides) > 0)),
            falls_within_epoch=self.falls_within_epoch
            + int(tally((strides < 0) & ~(np.abs(epoch_strides) > 0))),
            first_epoch=self.first_epoch if self.rows else float(epochs[0]),
            lowest_epoch=float(np.fmin.reduce(epochs, initial=self.lowest_epoch)),
            lowest=float(np.fmin.reduce(counts, initial=self.lowest)),
            highest=float(np.fmax.reduce(counts, initial=self.highest)),
            first_total=self.first_total if self.rows else float(totals[0]),
            reaches_total=self.reaches_total or bool((counts == totals).any()),
            _previous=(float(counts[-1]), float(epochs[-1]), float(lead[-1])),
        )


def _fingerprint(rows: Rows, series: dict[str, int]) -> Floats:
    """One number a row, which changes when any of its values does."""
    highest = np.full(len(rows), np.nan)
    lowest = highest.copy()
    for name in series.keys() & rows.columns.keys():
        np.fmax(highest, rows.columns[name], out=highest)
        np.fmin(lowest, rows.columns[name], out=lowest)
    highest += 3 * lowest
    return highest


class Survey:
    def __init__(self) -> None:
        self.families: dict[Family, Behaviour] = {}
        self.left_out = 0

    def copy(self) -> Survey:
        twin = Survey()
        twin.families, twin.left_out = dict(self.families), self.left_out
        return twin

    def take(self, rows: Rows) -> None:
        family = rows.kind
        assert isinstance(family, Family)
        known = self.families.get(family)
        if known is None:
            # Settings come first in a log, and must not use up the room that metrics need.
            room = (
                _MAX_FAMILIES
                if any(map(vocabulary.is_metric, rows.columns))
                else _MAX_FAMILIES // 2
            )
            if len(self.families) >= room:
                self.left_out += len(rows)
                return
            known = Behaviour(first=int(rows.offsets[0]))
        self.families[family] = known.after(rows)

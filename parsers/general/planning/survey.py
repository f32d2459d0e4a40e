"""Keeps statistics of each family of lines. The plan is made from these alone."""

from __future__ import annotations

import copy
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from trainwatch.parsers import metrics
from trainwatch.parsers.batch import MAX_SERIES, Rows, is_series
from trainwatch.parsers.columns import Floats, present
from trainwatch.parsers.general.family import (
    AVERAGE,
    COUNT,
    COUNT_TOTAL,
    EPOCH,
    EPOCH_TOTAL,
    Family,
)

#: A line recurs once it has been printed this often.
RECURRING = 3
_MAX_FAMILIES = 2 * MAX_SERIES
#: Families without a metric get less room, so that a log's settings cannot use it all up.
_MAX_OTHER_FAMILIES = MAX_SERIES


@dataclass(frozen=True)
class FamilyStats:
    """The statistics of one family's rows so far. Its *counter* is the `COUNT` column."""

    #: The offset and the line number of its first row, and the offset of its last row.
    first: int
    first_line: int = 0
    last: int = 0
    rows: int = 0
    #: How many rows hold each series.
    series: dict[str, int] = field(default_factory=dict)
    #: How many rows have other values than the row before.
    changes: int = 0
    #: True if its values are not all whole numbers.
    fractional: bool = False
    #: How often the counter rose, and how often it fell.
    rises: int = 0
    falls: int = 0
    #: At the start of a later epoch: how often the counter went on, and how often it restarted.
    epochs_continuing: int = 0
    epochs_restarting: int = 0
    epoch_changes: int = 0
    epoch_falls: int = 0
    highest_epoch: float = -math.inf
    #: How often the counter fell while the epoch stayed as it was.
    falls_within_epoch: int = 0
    first_epoch: float = math.nan
    lowest_epoch: float = math.inf
    #: The lowest and the highest value of the counter.
    lowest: float = math.inf
    highest: float = -math.inf
    #: The counter's total in the first row, and how often that total rose.
    first_total: float = math.nan
    total_rises: int = 0
    #: True if the counter has ever equalled its total.
    reaches_total: bool = False
    #: True if the latest row is in the last epoch.
    reaches_last_epoch: bool = False
    #: The latest row's counter, epoch, total and fingerprint.
    _previous: tuple[float, ...] = (math.nan,) * 4

    @property
    def recurs(self) -> bool:
        return self.rows >= RECURRING and self.changes > 0

    @cached_property
    def has_metric(self) -> bool:
        return any(map(metrics.is_metric, self.series))

    @cached_property
    def has_sure_metric(self) -> bool:
        return any(map(metrics.is_sure_metric, self.series))

    def after(self, rows: Rows) -> FamilyStats:
        """Return the statistics with these further rows counted."""
        series = dict(self.series)
        for name, column in rows.columns.items():
            counted = is_series(name) and not name.startswith(AVERAGE) and len(series) < MAX_SERIES
            if counted and (given := int(np.count_nonzero(present(column)))):
                series[name] = series.get(name, 0) + given
        counts, epochs, totals = rows.get(COUNT), rows.get(EPOCH), rows.get(COUNT_TOTAL)
        with np.errstate(all="ignore"):
            fingerprints = _fingerprint(rows, series)
            strides, epoch_strides, total_strides, differences = (
                np.diff(column, prepend=before)
                for column, before in zip(
                    (counts, epochs, totals, fingerprints), self._previous, strict=True
                )
            )
            fractional = self.fractional or bool((fingerprints % 1 > 0).any())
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
            epochs_continuing=self.epochs_continuing + int(tally(later_epoch & (strides > 0))),
            epochs_restarting=self.epochs_restarting + int(tally(later_epoch & (strides <= 0))),
            epoch_changes=self.epoch_changes + int(tally(np.abs(epoch_strides) > 0)),
            epoch_falls=self.epoch_falls + int(tally(epoch_strides < 0)),
            highest_epoch=float(np.fmax.reduce(epochs, initial=self.highest_epoch)),
            falls_within_epoch=self.falls_within_epoch
            + int(tally((strides < 0) & ~(np.abs(epoch_strides) > 0))),
            first_epoch=self.first_epoch if self.rows else float(epochs[0]),
            lowest_epoch=float(np.fmin.reduce(epochs, initial=self.lowest_epoch)),
            lowest=float(np.fmin.reduce(counts, initial=self.lowest)),
            highest=float(np.fmax.reduce(counts, initial=self.highest)),
            first_total=self.first_total if self.rows else float(totals[0]),
            total_rises=self.total_rises + int(tally(total_strides > 0)),
            reaches_last_epoch=bool(epochs[-1] >= rows.get(EPOCH_TOTAL)[-1]),
            reaches_total=self.reaches_total or bool((counts == totals).any()),
            _previous=tuple(float(column[-1]) for column in (counts, epochs, totals, fingerprints)),
        )


def _fingerprint(rows: Rows, series: dict[str, int]) -> Floats:
    """Return the sum of each row's values, as a cheap way to see whether they change."""
    total = np.zeros(len(rows))
    for name in sorted(series.keys() & rows.columns.keys()):
        column = rows.columns[name]
        total += np.where(np.isfinite(column), column, 0)
    return total


def _empty_stats(rows: Rows) -> FamilyStats:
    return FamilyStats(int(rows.offsets[0]), int(rows.lines[0]))


Families = Mapping[Family, FamilyStats]


class Survey:
    def __init__(self) -> None:
        self.families: dict[Family, FamilyStats] = {}
        self.unlabelled = FamilyStats(first=0)
        #: The number of rows whose family found no room.
        self.left_out = 0

    def copy(self) -> Survey:
        clone = copy.copy(self)
        clone.families = dict(self.families)
        return clone

    def take_unlabelled(self, rows: Rows) -> None:
        # Only series are surveyed, so the column gets a name with a slash.
        known = self.unlabelled if self.unlabelled.rows else _empty_stats(rows)
        self.unlabelled = known.after(replace(rows, columns={"?/?": rows.get("first")}))

    def take(self, rows: Rows) -> None:
        family = rows.kind
        assert isinstance(family, Family)
        known = self.families.get(family)
        if known is None:
            has_metric = any(map(metrics.is_metric, rows.columns))
            if len(self.families) >= (_MAX_FAMILIES if has_metric else _MAX_OTHER_FAMILIES):
                self.left_out += len(rows)
                return
            known = _empty_stats(rows)
        self.families[family] = known.after(rows)

"""Exports JSON Lines to a stream, where a row that has been written cannot be changed.

A changed value is sent again. If points have vanished, as after a restart from a checkpoint, a
`discard_from` row withdraws the run's points from that step on, and those that still hold are sent
again. docs/exports.md describes this for the reader of the stream.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TextIO

import numpy as np

from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.exports.tables import json_line, ordered_series, rows_of
from trainwatch.core.reports.json_numbers import json_count
from trainwatch.core.runs.series import Series
from trainwatch.parsers.columns import Flags, Ints

#: This is the key of a row that withdraws points. Its value is a number, so a program that does not
#: know the key only sees one more series.
DISCARD_KEY = "discard_from"


class _Sent(NamedTuple):
    files: frozenset[str]
    series: Mapping[str, Series]


class JsonStream:
    """Writes only what has changed. With `several`, rows have a `run` key even for one run."""

    is_stream = True

    def __init__(self, out: TextIO, *, several: bool) -> None:
        self._out = out
        self._names_runs = several
        #: The key is the run's name, or None if the rows name no run.
        self._sent: dict[str | None, _Sent] = {}
        #: `OwnOutput` recognises a copy of the stream by its first line. The files that were read
        #: before that line was written cannot be such a copy.
        self.first_line = ""
        self.first_sources: frozenset[str] = frozenset()

    def update(self, runs: Sequence[Snapshot]) -> None:
        self._names_runs |= len(runs) > 1
        current = {run.name if self._names_runs else None: run for run in runs}
        files = frozenset().union(*map(_own_files, runs))
        if not self.first_line:
            with_metrics = (f.key for run in runs for f in run.files if f.record.has_metrics)
            self.first_sources = frozenset(with_metrics)
        for name, sent in list(self._sent.items()):
            # The run has another name now, or has become part of another run.
            if name not in current and sent.files & files:
                self._send(name, [])
                del self._sent[name]
        for name, run in current.items():
            series = ordered_series(run)
            self._send(name, series)
            self._sent[name] = _Sent(_own_files(run), {one.name: one for one in series})
        self._out.flush()

    def _send(self, run_name: str | None, series: Sequence[Series]) -> None:
        sent = self._sent[run_name].series if run_name in self._sent else {}
        wanted = {one.name: one for one in series}
        withdrawn = (_first_withdrawn(one, wanted.get(name)) for name, one in sent.items())
        discard_from = min(withdrawn, default=math.inf)
        if discard_from < math.inf:
            step = json_count(discard_from)
            self._write(json_line(run_name, {"step": step, DISCARD_KEY: step}))
        unsent = [_points_to_send(one, sent.get(one.name), discard_from) for one in series]
        for row in rows_of(unsent):
            self._write(json_line(run_name, row))

    def _write(self, line: str) -> None:
        self.first_line = self.first_line or line
        self._out.write(line)


def _own_files(run: Snapshot) -> frozenset[str]:
    return frozenset(f.key for f in run.files if not f.consulted and f.role != "settings")


def _match_steps(series: Series, other: Series) -> tuple[Ints, Flags]:
    """Returns, for each point, the index of its step in `other` and whether `other` has it."""
    index = other.steps.searchsorted(series.steps).clip(max=len(other) - 1)
    return index, other.steps[index] == series.steps


def _first_withdrawn(sent: Series, wanted: Series | None) -> float:
    """Returns the step of the first sent point that no longer exists, or infinity."""
    if wanted is None:
        return float(sent.steps[0])
    if np.array_equal(sent.steps, wanted.steps[: len(sent)]):
        return math.inf
    return float(sent.steps[~_match_steps(sent, wanted)[1]].min(initial=math.inf))


def _points_to_send(series: Series, sent: Series | None, discard_from: float) -> Series:
    """Returns the points that are new, have changed, or have just been discarded."""
    if sent is None:
        return series
    index, has_step = _match_steps(series, sent)
    is_same = np.isclose(series.values, sent.values[index], 0, 0, equal_nan=True)
    return series.take(np.flatnonzero(~(has_step & is_same & (series.steps < discard_from))))

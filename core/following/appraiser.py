"""Turns a recorded run into a snapshot: health, checkpoints and the best of them."""

from __future__ import annotations

import time
from collections.abc import Sequence
from contextlib import suppress

from trainwatch.core.checkpoints.best import Best, choose_best, find_metric
from trainwatch.core.checkpoints.inventory import Checkpoint, take_inventory
from trainwatch.core.checkpoints.locating import Surroundings
from trainwatch.core.errors import TrainwatchError
from trainwatch.core.following.averaged_scores import averaged_scores
from trainwatch.core.health.examiner import Examiner, Findings
from trainwatch.core.runs.recorder import Recorder
from trainwatch.core.runs.series import Series, SeriesSet
from trainwatch.core.runs.snapshot import Reading, Snapshot
from trainwatch.core.runs.timeline import Timeline
from trainwatch.core.sources.targets import Location
from trainwatch.parsers.batch import STEP, Rows

#: Listing folders burdens a shared file system, so it is done on news, and otherwise seldom.
_INVENTORY_SECONDS = 20.0
#: With thousands of checkpoints it is done more seldom still, to take this share of a core.
_INVENTORY_SHARE = 0.001
_SECONDS_AFTER_NEWS = 2.0


def bare_snapshot(key: str, run: Recorder, reading: Reading) -> Snapshot:
    """A snapshot without judgements, which costs next to nothing."""
    record = run.copy()
    series = record.store.series()
    return Snapshot(key, "", reading, record, series, Timeline(record.store, series))


class Appraiser:
    """One for each run. It keeps whatever need not be worked out again."""

    def __init__(self) -> None:
        self._examiner = Examiner()
        self._timeline: Timeline | None = None
        self._checkpoints: Sequence[Checkpoint] = ()
        self._inventory_of: object = None
        self._inventory_due = self._inventory_welcome = self._inventory_cost = 0.0
        self._best: Best | None = None
        self._best_of: object = None
        self._averaged_scores: list[Rows] = []

    @property
    def inventory_is_due(self) -> bool:
        return time.monotonic() >= self._inventory_due

    def snapshot(
        self, key: str, run: Recorder, reading: Reading, log: Location | None, metric: str | None
    ) -> Snapshot:
        record = run.copy()
        if log and reading.format.name == "marian":
            self._add_averaged_scores(record, log)
        series = record.store.series()
        timeline = self._timeline = Timeline(record.store, series, self._timeline)
        scores = find_metric(series, metric) or find_metric(series, None)
        findings = self._examiner.examine(record, series, timeline, scores)
        if log:
            self._take_inventory(record, series, scores, log)
        best = self._choose_best(scores, findings)
        return Snapshot(
            key, "", reading, record, series, timeline, findings, self._checkpoints, scores, best
        )

    def _add_averaged_scores(self, record: Recorder, log: Location) -> None:
        if self.inventory_is_due:
            with suppress(TrainwatchError):
                self._averaged_scores = averaged_scores(log)
        for rows in self._averaged_scores:
            record.store.add(rows, rows.get(STEP), record.base, None)

    def _take_inventory(
        self, run: Recorder, series: SeriesSet, scores: Series | None, log: Location
    ) -> None:
        news = (
            len(run.saves),
            run.saves_confirmed,
            len(scores or ()),
            run.launch.end,
            bool(series),
        )
        # Taking it early, along with a new line, spares a snapshot of its own.
        if news == self._inventory_of and time.monotonic() < self._inventory_welcome:
            return
        # A silent save follows its validation, so look once more soon after any news.
        usual = max(_INVENTORY_SECONDS, self._inventory_cost / _INVENTORY_SHARE)
        wait = usual if news == self._inventory_of else _SECONDS_AFTER_NEWS
        self._inventory_of, self._inventory_due = news, time.monotonic() + wait
        self._inventory_welcome = self._inventory_due - (wait - _SECONDS_AFTER_NEWS) / 2
        started = time.thread_time()
        try:
            checkpoints = take_inventory(run, series, Surroundings(log.files, log.path))
        except TrainwatchError:
            return  # the machine is out of reach, which the run's reading already says
        self._inventory_cost = time.thread_time() - started
        if checkpoints != self._checkpoints:
            self._checkpoints, self._best_of = checkpoints, None

    def _choose_best(self, scores: Series | None, findings: Findings) -> Best | None:
        if scores is None:
            return None
        onset = findings.divergence.step if findings.divergence else None
        inputs = (scores.name, scores.lineage, len(scores), scores.values[-64:].tobytes(), onset)
        if inputs != self._best_of:
            self._best_of, self._best = inputs, choose_best(scores, self._checkpoints, onset)
        return self._best

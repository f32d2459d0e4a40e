"""Turns a job's files into a snapshot: one record, its health, and its checkpoints."""

from __future__ import annotations

import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace

from trainwatch.core.analysis.checkpoints.best import Best, choose_best, find_metric
from trainwatch.core.analysis.checkpoints.inventory import Checkpoint, take_inventory
from trainwatch.core.analysis.checkpoints.locating import Surroundings
from trainwatch.core.analysis.health.checker import Findings, check_health
from trainwatch.core.analysis.snapshot import RunFile, Snapshot
from trainwatch.core.discovery.job import Job
from trainwatch.core.errors import MissingError, TrainwatchError
from trainwatch.core.ingest.reading import FileRun, Reading
from trainwatch.core.runs.record import Record
from trainwatch.core.runs.series import Series
from trainwatch.core.sources.location import Location
from trainwatch.core.sources.pipe import STDIN

#: Listing folders burdens a shared file system, so it is done on news, and otherwise seldom.
_INVENTORY_SECONDS = 20.0
#: With thousands of checkpoints it is done more seldom still, to take this share of a core.
_INVENTORY_SHARE = 0.001
_SECONDS_AFTER_NEWS = 2.0


def judged(record: Record, reading: Reading, metric: str | None = None) -> Snapshot:
    """A snapshot of a record by itself, without looking for checkpoints."""
    scores = find_metric(record.series, metric) or find_metric(record.series, None)
    findings = check_health(record, scores)
    best = choose_best(scores, (), _onset(findings)) if scores else None
    return Snapshot("", "", reading, record, (), findings, (), scores, best)


class SnapshotBuilder:
    """One for each run. It keeps whatever need not be worked out again."""

    def __init__(self) -> None:
        self._checkpoints: Sequence[Checkpoint] = ()
        self._inventory_of: object = None
        self._inventory_due = self._inventory_welcome = self._inventory_cost = 0.0
        self._best: Best | None = None
        self._best_of: object = None

    @property
    def inventory_is_due(self) -> bool:
        return self._inventory_of is not None and time.monotonic() >= self._inventory_due

    def snapshot(self, job: Job, files: Mapping[str, FileRun], metric: str | None) -> Snapshot:
        main, record = files[job.main], job.record(files)
        run_files = tuple(
            RunFile(
                member.key,
                file.role,
                member.rank,
                job.reasons.get(member.key, ""),
                file.target.origin == "consulted",
                file.reading,
                file.record,
            )
            for member in job.tree.members()
            for file in [files[member.key]]
        )
        reading = _reading_of(main.reading, run_files, record)
        run = Snapshot(job.key, job.name, reading, record, run_files)
        if reading.loaded is not None:
            # Judging a log that is still loading would only slow the loading down.
            tail, end = main.tail_preview, Reading(reading.format, modified=reading.modified)
            return replace(run, tail_preview=judged(tail, end) if tail else None)
        series = record.series
        scores = find_metric(series, metric or main.options.metric) or find_metric(series, None)
        findings = check_health(record, scores)
        log = main.target.location
        # The runs of one database share its folder, so what lies there is no one run's.
        if log and log.path != STDIN and (not main.label or main.label.isdigit()):
            # A checkpoint's copy of the history stands for the folder that holds the checkpoints.
            path = re.sub(r"checkpoint-\d+/(?=trainer_state.json$)", "", log.path)
            in_checkpoint = "/checkpoint-*/" in main.path
            self._take_inventory(record, scores, log._replace(path=path) if in_checkpoint else log)
        best = self._choose_best(scores, findings)
        return replace(
            run, findings=findings, checkpoints=self._checkpoints, scores=scores, best=best
        )

    def _take_inventory(self, run: Record, scores: Series | None, log: Location) -> None:
        news = (run.saves[-1:], len(scores or ()), run.launch.end, run.has_metrics, log)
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
            checkpoints = take_inventory(run, run.series, Surroundings(log.files, log.path))
        except TrainwatchError:
            return  # the machine is out of reach, which the run's reading already says
        self._inventory_cost = time.thread_time() - started
        if checkpoints != list(self._checkpoints):
            self._checkpoints, self._best_of = tuple(checkpoints), None

    def _choose_best(self, scores: Series | None, findings: Findings) -> Best | None:
        if scores is None:
            return None
        inputs = (scores.version, _onset(findings))
        if inputs != self._best_of:
            self._best_of = inputs
            self._best = choose_best(scores, self._checkpoints, _onset(findings))
        return self._best


def _onset(findings: Findings) -> float | None:
    return findings.divergence.step if findings.divergence else None


def _reading_of(main: Reading, files: Sequence[RunFile], record: Record) -> Reading:
    own = [file for file in files if not file.consulted and file.role != "settings"]
    if len(files) == 1 or not own:
        return main
    readings = [file.reading for file in own]
    # Once training is under way, another file's warnings are no sign of life; its steps are.
    times = [main.modified, record.launch.progressed_at]
    if record.launch.step is None or record.launch.end:
        times += [file.reading.modified for file in own if file.role == "log"]
    shares = [(reading.loaded, reading.end) for reading in readings if reading.loaded is not None]
    others = (r.problem for r in readings if not isinstance(r.problem, MissingError))
    return replace(
        main,
        loaded=min(shares)[0] if shares else None,
        catching_up=any(file.reading.catching_up for file in files),
        end=sum(reading.end for reading in readings),
        modified=max(filter(None, times), default=None),
        problem=main.problem or next(filter(None, others), None),
    )

"""Builds a run's snapshot from its files: the merged record, its health and its checkpoints."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from trainwatch.core.analysis.checkpoints.completeness import WholenessCache
from trainwatch.core.analysis.checkpoints.inventory import Inventory
from trainwatch.core.analysis.checkpoints.locating import JobFolders
from trainwatch.core.analysis.snapshot import RunFile, Snapshot
from trainwatch.core.analysis.verdict import Verdict, VerdictBuilder
from trainwatch.core.config.options import ReadOptions
from trainwatch.core.discovery.job import Job
from trainwatch.core.errors import MissingError, TrainwatchError
from trainwatch.core.ingest.reading import FileRun, Reading
from trainwatch.core.machines.disk import disk_warning
from trainwatch.core.runs.record import Record
from trainwatch.core.sources.pipe import STDIN
from trainwatch.parsers import metrics

#: An inventory lists the checkpoints on disk, which burdens a shared file system. It is taken after
#: a save, a validation or an ending, and otherwise only this often.
_INVENTORY_SECONDS = 20.0
#: With thousands of checkpoints it is taken even less often, to use only this share of a core.
_INVENTORY_SHARE = 0.001
#: A save that the log does not mention follows a validation, so the inventory is soon repeated.
_RECHECK_SECONDS = 2.0


def snapshot_of_record(record: Record, reading: Reading) -> Snapshot:
    """Returns the snapshot of a record alone, without looking for checkpoints."""
    return Snapshot(
        "",
        "",
        reading,
        record,
        (),
        VerdictBuilder().verdict(record, reading.format, ReadOptions(), None),
    )


class SnapshotBuilder:
    """Builds one run's snapshots, and keeps the results that the next snapshot can use again."""

    def __init__(self) -> None:
        self._verdict_builder = VerdictBuilder()
        self._inventory: Inventory | None = None
        self._wholeness_cache: WholenessCache = {}
        #: The run's progress at the last snapshot, and the file's time when that progress was first
        #: seen.
        self._progress: tuple[object, float | None] = (None, None)
        self._disk_warning: tuple[Inventory | None, str | None] = (None, None)
        self._inventory_trigger: object = None
        self._inventory_due_at = self._inventory_allowed_at = self._inventory_cost = 0.0

    @property
    def inventory_is_due(self) -> bool:
        return self._inventory_trigger is not None and time.monotonic() >= self._inventory_due_at

    def snapshot(self, job: Job, files: Mapping[str, FileRun]) -> Snapshot:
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
        reading = _combined_reading(main.reading, run_files, record)
        run = Snapshot(
            job.key, job.name, reading, record, run_files, stall_after=main.options.stall_after
        )
        if reading.loaded_share is not None:
            # Judging a log that is still loading would only slow the loading down.
            tail, end = main.tail_preview, Reading(reading.format, modified=reading.modified)
            return replace(run, tail_preview=snapshot_of_record(tail, end) if tail else None)
        options = main.options
        self._take_inventory(record, [main, *(files[file.key] for file in run_files)])
        try:
            verdict = self._verdict_builder.verdict(
                record, reading.format, options, self._inventory
            )
        except TrainwatchError:
            # The machine is out of reach, so no checkpoint can be checked until it is back.
            self._inventory = None
            verdict = self._verdict_builder.verdict(record, reading.format, options, None)
        return replace(
            run,
            verdict=verdict,
            step_seen_at=self._step_seen_at(run),
            disk_warning=self._check_disk(main, verdict),
        )

    def _step_seen_at(self, run: Snapshot) -> float | None:
        """Returns the file's time at the latest step. Later output without a step is ignored."""
        if run.reading.catching_up:
            return None
        if (progress := run.liveness.progress) != self._progress[0]:
            self._progress = (progress, run.reading.modified)
        return self._progress[1]

    def _check_disk(self, main: FileRun, verdict: Verdict) -> str | None:
        """Returns the disk warning. It is renewed with each inventory, until the run has ended."""
        log, inventory = main.target.location, self._inventory
        if log is None or inventory is None or main.record.outcome:
            return None
        if inventory is not self._disk_warning[0]:
            saved = [(c.path, c.size) for c in verdict.checkpoints if c.presence == "saved"]
            self._disk_warning = (inventory, disk_warning(log.files, saved))
        return self._disk_warning[1]

    def _take_inventory(self, run: Record, files: Sequence[FileRun]) -> None:
        main, log = files[0], files[0].target.location
        # The runs of one database share its folder, so checkpoints there belong to no one run.
        if log is None or log.path == STDIN or (main.label and not main.label.isdigit()):
            return
        scores = run.series.first_of(*metrics.held_out(run.series.names))
        trigger = (
            run.saves[-1:],
            len(scores or ()),
            run.launch.end,
            run.has_metrics,
            log,
            len(files),
        )
        # An inventory may be taken a little early, when a new line calls for a snapshot anyway.
        # That saves building another snapshot when the inventory is due.
        if trigger == self._inventory_trigger and time.monotonic() < self._inventory_allowed_at:
            return
        usual = max(_INVENTORY_SECONDS, self._inventory_cost / _INVENTORY_SHARE)
        wait = usual if trigger == self._inventory_trigger else _RECHECK_SECONDS
        self._inventory_trigger, self._inventory_due_at = trigger, time.monotonic() + wait
        self._inventory_allowed_at = self._inventory_due_at - (wait - _RECHECK_SECONDS) / 2
        started = time.thread_time()
        locations = (file.target.location for file in files if file.role != "settings")
        paths = [
            location.path for location in locations if location and location.files is log.files
        ]
        marker = next(filter(None, (file.format.completion_marker for file in files)), None)
        with suppress(TrainwatchError):  # The reading reports a machine that is out of reach.
            self._inventory = Inventory(
                run, JobFolders(log.files, paths), marker, self._wholeness_cache
            )
            self._inventory_cost = time.thread_time() - started


def _combined_reading(main: Reading, files: Sequence[RunFile], record: Record) -> Reading:
    """Returns one `Reading` that stands for all the files of a run."""
    own = [file for file in files if not file.consulted and file.role != "settings"]
    if len(files) == 1 or not own:
        return main
    readings = [file.reading for file in own]
    # During training, only steps count as a sign of life in the other files. Warnings do not.
    times = [main.modified, record.launch.progressed_at]
    if record.launch.step is None or record.launch.end:
        times += [file.reading.modified for file in own if file.role == "log"]
    shares = [
        (reading.loaded_share, reading.end)
        for reading in readings
        if reading.loaded_share is not None
    ]
    others = (r.problem for r in readings if not isinstance(r.problem, MissingError))
    return replace(
        main,
        loaded_share=min(shares)[0] if shares else None,
        catching_up=any(file.reading.catching_up for file in files),
        end=sum(reading.end for reading in readings),
        modified=max(filter(None, times), default=None),
        problem=main.problem or next(filter(None, others), None),
    )

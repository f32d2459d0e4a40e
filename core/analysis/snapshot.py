"""A run as it stood at one moment. Screens, reports and exports read nothing else.

A snapshot reads neither files nor the clock. What depends on the time, such as whether the run has
stalled, is a method that takes `now` in seconds since 1970.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from trainwatch.core import wording
from trainwatch.core.analysis.checkpoints.best import Best
from trainwatch.core.analysis.checkpoints.checkpoint import Checkpoint
from trainwatch.core.analysis.health.checker import Findings
from trainwatch.core.analysis.health.events import Event, Level, sort_events
from trainwatch.core.analysis.health.idle_gpus import describe_idle_gpus
from trainwatch.core.analysis.health.liveness import Liveness
from trainwatch.core.analysis.health.slurm_status import combine_with_slurm
from trainwatch.core.analysis.health.status import (
    Status,
    status_after_process_exit,
    status_from_files,
)
from trainwatch.core.analysis.health.time_limit import time_warning
from trainwatch.core.analysis.incidents.incident import Incident
from trainwatch.core.analysis.incidents.run_incidents import RunIncidents, incident_event
from trainwatch.core.analysis.objective.choice import Objective
from trainwatch.core.analysis.times import StepTimes
from trainwatch.core.analysis.verdict import Verdict
from trainwatch.core.discovery.job import FileRole
from trainwatch.core.errors import DisconnectedError
from trainwatch.core.ingest.reading import Reading
from trainwatch.core.machines.slurm import SlurmJob
from trainwatch.core.machines.writer import WriterUse
from trainwatch.core.runs.memory import RankMemory
from trainwatch.core.runs.place import Place
from trainwatch.core.runs.record import Record
from trainwatch.core.runs.series import Series
from trainwatch.core.runs.series_set import SeriesSet
from trainwatch.core.runs.timeline import Timeline
from trainwatch.parsers.metrics import Direction, direction_of
from trainwatch.parsers.notes import SizeName

BUFFERING_HINT = "Python may be buffering its output: run it with PYTHONUNBUFFERED=1."


class RunFile(NamedTuple):
    """One of the files that a run was put together from."""

    key: str
    role: FileRole
    rank: int | None
    #: Why it belongs to the run. It is empty for the file that the others were added to.
    why: str
    #: It was read only for its ending and settings, because it lies near a file that was named.
    consulted: bool
    reading: Reading
    #: What this file holds by itself, before it is merged with the others.
    record: Record

    @property
    def address(self) -> str:
        return self.reading.address


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A snapshot never changes. New lines in the run's files give a new one."""

    key: str
    name: str
    #: The reading of the main file, with the progress, times and problems of all the run's files.
    reading: Reading
    record: Record
    files: Sequence[RunFile] = ()
    verdict: Verdict = field(default_factory=Verdict)
    #: While a large log loads, this is the run as its last lines alone show it.
    tail_preview: Snapshot | None = None
    job: SlurmJob | None = None
    #: The process that writes the log, and what it uses, if that is known.
    writer: WriterUse | None = None
    #: The user's own limit on the seconds without a step, after which the run counts as stalled.
    stall_after: float | None = None
    #: A time by which the present step had been reached, from an earlier look at the run.
    step_seen_at: float | None = None
    #: A sentence that is set while the disk has room for fewer than two more checkpoints.
    disk_warning: str | None = None

    @property
    def series(self) -> SeriesSet:
        return self.record.series

    @property
    def timeline(self) -> Timeline:
        return self.record.timeline

    @property
    def objective(self) -> Objective | None:
        return self.verdict.objective

    @property
    def scores(self) -> Series | None:
        """The series that checkpoints are ranked by."""
        return (
            self.objective.series if self.objective and self.objective.ranks_checkpoints else None
        )

    @property
    def findings(self) -> Findings:
        return self.verdict.findings

    @property
    def checkpoints(self) -> Sequence[Checkpoint]:
        return self.verdict.checkpoints

    @property
    def best(self) -> Best | None:
        return self.verdict.best

    @property
    def doubts(self) -> tuple[str, ...]:
        return self.record.doubts + self.reading.diagnostics.doubts + self.verdict.doubts

    def direction_of(self, name: str) -> Direction | None:
        """Returns which way is better for a series. The objective overrides the name."""
        if self.objective and self.objective.series.name == name:
            return self.objective.direction
        return direction_of(name)

    def rank_at(self, place: Place | None) -> int | None:
        """Returns the rank that wrote a line, if the line or its file shows one."""
        if place is None:
            return None
        if place.rank is not None:
            return place.rank
        return next((file.rank for file in self.files if file.address == place.file), None)

    @property
    def newest(self) -> Snapshot:
        """The snapshot with the current step, values and state: the preview while a log loads."""
        return self.tail_preview or self

    @property
    def step(self) -> float | None:
        return self.record.last_step

    @property
    def total_steps(self) -> int | None:
        return self.record.total

    @property
    def progress(self) -> float | None:
        """The share of the total steps that is done, from 0 to 1."""
        total, step = self.total_steps, self.step
        if not total or step is None:
            return None
        return min(1.0, max(0.0, (step + self.record.step_offset) / total))

    def size(self, name: SizeName) -> int | None:
        size = self.record.sizes.get(name)
        return size.value if size else None

    @property
    def memory(self) -> list[RankMemory]:
        return [self.record.memory[rank] for rank in sorted(self.record.memory)]

    @property
    def diverged(self) -> bool:
        return self.findings.divergence is not None

    @property
    def disconnected(self) -> bool:
        return isinstance(self.reading.problem, DisconnectedError)

    @cached_property
    def by_rank(self) -> Mapping[int, SeriesSet]:
        return self.record.by_rank()

    @cached_property
    def liveness(self) -> Liveness:
        modified_of = {file.address: file.reading.modified for file in self.files}
        modified = self.reading.modified
        return Liveness(self.record, modified, modified_of, self.step_seen_at, self.stall_after)

    def silence(self, now: float) -> float | None:
        """Returns the seconds since the last output of any kind."""
        modified = self.reading.modified
        return None if modified is None else max(0.0, now - modified)

    def idle(self, now: float) -> float | None:
        """Returns the seconds since the last step, or since the last new line if there is none."""
        return self.newest.liveness.idle(now)

    def time_of(self, event: Event) -> str | None:
        """Returns an event's time in ISO 8601, if the log states it or we saw the line arrive."""
        return self._times.with_year(event.time) or self._times.at(event.step)

    @cached_property
    def _times(self) -> StepTimes:
        formats = {file.address: file.reading.format for file in self.files}
        formats = formats or {self.reading.address: self.reading.format}
        exact = {address for address, format in formats.items() if format.binary or format.tracker}
        return StepTimes(self.record, exact, self.reading.modified)

    @cached_property
    def _incidents(self) -> RunIncidents:
        return RunIncidents(self.liveness, self._times, self.job)

    def incident(self, now: float) -> Incident | None:
        """Returns why the last launch ended badly or hangs, or None if it did neither."""
        return self.newest._incidents.latest(self.status(now))

    @property
    def past_incidents(self) -> tuple[Incident, ...]:
        """One incident for each earlier launch that ended badly, with the oldest first."""
        return self._incidents.past

    def failure_after_finish(self, now: float) -> Event | None:
        return self._incidents.failure_after_finish(self.status(now))

    def status(self, now: float) -> Status:
        """Returns the state that the files show, corrected by Slurm and by the writing process."""
        if self.tail_preview:
            return self.tail_preview.status(now)
        # A log that cannot be reached, or is still loading, is not known to be silent.
        is_up_to_date = not self.disconnected and self.reading.loaded_share is None
        silent = is_up_to_date and self.liveness.is_overdue(now)
        status = status_from_files(
            self.record,
            silent=silent,
            input_ended=self.reading.input_ended,
            has_started_up=silent and self._shows_a_start_up(),
        )
        status = self._incidents.with_root_cause(status)
        status = combine_with_slurm(status, self.job) if self.job else status
        gone_at = self.writer.gone_at if self.writer else None
        # A log that changed afterwards has a new writer, perhaps on another machine.
        if gone_at is None or status.over or (self.reading.modified or 0) > gone_at:
            return status
        would_announce_finish = bool(self.total_steps or self.reading.format.announces_finish)
        return status_after_process_exit(finish_would_show=would_announce_finish)

    def _shows_a_start_up(self) -> bool:
        """Whether the log shows a training that has begun to start up.

        An unrecognised log never counts, because it may be a healthy run whose steps we miss.
        """
        if self.reading.diagnostics.is_unrecognised or not self.record.tails:
            return False
        is_of_a_trainer = bool(
            self.record.total or self.record.sizes or self.reading.format.signature
        )
        return is_of_a_trainer or any(a.shows_a_start_up for a in self.liveness.activities)

    def time_warning(self, now: float) -> str | None:
        """Returns a sentence if Slurm's time limit comes before the next save or the last step."""
        if self.job is None or self.job.deadline is None or self.status(now).over:
            return None
        saved_steps = (checkpoint.step for checkpoint in self.checkpoints)
        return time_warning(self.record, saved_steps, self.job.deadline - now)

    def eta(self, now: float) -> float | None:
        """Returns the seconds until the last step, or None unless the run is running."""
        pace, total, step = self.timeline.seconds_per_step, self.total_steps, self.step
        if not (pace and total) or step is None or self.status(now).state != "running":
            return None
        seconds = (total - step) * pace
        return seconds if math.isfinite(seconds) and seconds >= 0 else None

    @cached_property
    def productive_share(self) -> float | None:
        """The share of the time that went into steps which still count."""
        lost = sum(restart.seconds_lost or 0 for restart in self.record.restarts)
        if not lost or not (elapsed := self.timeline.elapsed):
            return None
        # A sum of step times includes none of the lost time. Timestamps include it, except for
        # what was lost before the run last started over from its first step.
        before_new_start = (r.lost_in_all for r in reversed(self.record.restarts) if not r.kept)
        whole = elapsed.wall + (next(before_new_start, 0) if self.timeline.stamped else lost)
        return max(0.0, 1 - lost / whole) if whole else None

    def may_be_buffering(self, now: float) -> bool:
        """Whether the run may only seem silent, because Python holds its output back."""
        queued = self.job is not None and self.job.queued
        quiet = self.status(now).state in ("stalled", "waiting") and not queued
        is_likely = self.reading.format.may_buffer and not self.reading.diagnostics.is_unrecognised
        return quiet and is_likely and not self.timeline.stamped and self.liveness.shows_buffering

    @cached_property
    def _past_events(self) -> list[Event]:
        past = self._incidents.past_events
        return sort_events([*self.findings.events, *past], self.record.restarts)

    def notable_events(self, now: float) -> list[Event]:
        """Returns the past events in order, without saves, and then those of the present state."""
        events = list(self._past_events)
        if self.tail_preview:
            return events
        status, incident = self.status(now), self.incident(now)
        if status.state == "finished":
            text = status.end.ending.text if status.end else "reached its last step"
            step, place = (status.end.step, status.end.place) if status.end else (self.step, None)
            events.append(Event("finish", step, place, text, Level.ROUTINE))
            events += filter(None, [self.failure_after_finish(now)])
        elif incident and incident.is_stall:
            events.append(self._stall_event(incident, now))
        elif incident:
            events.append(incident_event(incident, status.state, Level.TROUBLE))
        warnings = {
            "time-limit": self.time_warning(now),
            "disk-space": None if status.over else self.disk_warning,
        }
        return events + [
            Event(kind, self.step, None, text, Level.NOTABLE, ongoing=True)
            for kind, text in warnings.items()
            if text
        ]

    def _stall_event(self, incident: Incident, now: float) -> Event:
        text = f"no step for {wording.duration(self.idle(now) or 0)}"
        hint = BUFFERING_HINT if self.may_be_buffering(now) else ""
        if more := f"{describe_idle_gpus(self.writer, now)} {hint}".strip():
            text += f". {more}"
        stall = Event("stall", self.step, None, text, Level.TROUBLE, ongoing=True)
        return replace(stall, rank=incident.rank, time=incident.time)

    def events(self, now: float) -> list[Event]:
        """Returns the notable events, and one event for each step that was saved."""
        saves = {
            record.step: Event("checkpoint", record.step, record.place, text, Level.ROUTINE)
            for record in reversed(self.record.saves)
            if not record.superseded and (text := f"saved {record.save.path or 'a checkpoint'}")
        }
        return sort_events([*saves.values(), *self.notable_events(now)], self.record.restarts)

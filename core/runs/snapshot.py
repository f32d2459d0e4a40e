"""A run as it stood at one moment. Screens, reports and exports read nothing else."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from trainwatch.core import wording
from trainwatch.core.checkpoints.best import Best
from trainwatch.core.checkpoints.inventory import Checkpoint
from trainwatch.core.errors import DisconnectedError, MissingError, TrainwatchError
from trainwatch.core.health.events import Event, Level
from trainwatch.core.health.examiner import Findings
from trainwatch.core.health.status import LEAST_PATIENCE_SECONDS, Status, judge, patience
from trainwatch.core.runs.launch import End
from trainwatch.core.runs.memory import RankMemory
from trainwatch.core.runs.recorder import Recorder
from trainwatch.core.runs.series import Series, SeriesSet
from trainwatch.core.runs.timeline import Timeline
from trainwatch.parsers.format import Format
from trainwatch.parsers.notes import SizeName

if TYPE_CHECKING:
    from trainwatch.core.following.log_text import LogText
    from trainwatch.core.machines.slurm import Job
    from trainwatch.core.machines.writer import WriterUse

BUFFERING_HINT = "Python may be buffering its output: run it with PYTHONUNBUFFERED=1."


@dataclass(frozen=True)
class Reading:
    """How the reading of a run's logs is going."""

    format: Format
    address: str = ""
    text: LogText | None = None
    #: The share read so far, while there is a backlog.
    loaded: float | None = None
    #: What the log held when it was opened has not all been read, however little is left.
    catching_up: bool = False
    #: The position after the last byte read.
    end: int = 0
    modified: float | None = None
    input_ended: bool = False
    problem: TrainwatchError | None = None
    #: What was left out for passing a limit, and how often.
    skipped: Mapping[str, int] = field(default_factory=dict)
    replacements: int = 0

    @property
    def hopeless(self) -> bool:
        """It cannot be read, and waiting is unlikely to help."""
        waits = isinstance(self.problem, MissingError | DisconnectedError)
        return self.problem is not None and not waits


@dataclass(frozen=True, eq=False)
class Snapshot:
    key: str
    name: str
    reading: Reading
    record: Recorder
    series: SeriesSet
    timeline: Timeline
    findings: Findings = field(default_factory=Findings)
    checkpoints: Sequence[Checkpoint] = ()
    #: The series that checkpoints are ranked by.
    scores: Series | None = None
    best: Best | None = None
    #: While a large log loads: the run as its last lines alone show it.
    glimpse: Snapshot | None = None
    job: Job | None = None
    writer: WriterUse | None = None

    @property
    def now_showing(self) -> Snapshot:
        """Where the current step, values and state are to be read."""
        return self.glimpse or self

    @property
    def step(self) -> float | None:
        if self.record.step is not None:
            return self.record.step
        return max((float(series.steps[-1]) for series in self.series.values()), default=None)

    @property
    def total_steps(self) -> int | None:
        return self.record.total

    @property
    def progress(self) -> float | None:
        total, step = self.total_steps, self.step
        if not total or step is None:
            return None
        return min(1.0, max(0.0, (step + self.record.steps_uncounted) / total))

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
    def patience(self) -> float:
        return patience(self.record, self.series, self.timeline)

    def silence(self, now: float) -> float | None:
        modified = self.reading.modified
        return None if modified is None else max(0.0, now - modified)

    def status(self, now: float) -> Status:
        if self.glimpse:
            return self.glimpse.status(now)
        silence = self.silence(now) or 0
        # A log that cannot be reached, or is still loading, is not known to be silent.
        in_view = not self.disconnected and self.reading.loaded is None
        status = judge(
            self.record,
            log_end=self.reading.end,
            silent=in_view and silence > LEAST_PATIENCE_SECONDS and silence > self.patience,
            input_ended=self.reading.input_ended,
        )
        status = self.job.amend(status) if self.job else status
        return self.writer.amend(status, self) if self.writer else status

    def eta(self, now: float) -> float | None:
        """Seconds to the last step, for a run that is getting there."""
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
        # Timestamps span the lost time too; a sum of step times does not.
        whole = elapsed.wall if self.timeline.stamped else elapsed.wall + lost
        return max(0.0, 1 - lost / whole) if whole else None

    def may_be_buffering(self, now: float) -> bool:
        queued = self.job is not None and self.job.queued
        quiet = self.status(now).state in ("stalled", "waiting") and not queued
        return quiet and self.reading.format.may_buffer and not self.timeline.stamped

    def notable_events(self, now: float) -> list[Event]:
        """In order of step, with how the run stands now last."""
        events = list(self.findings.events)
        past = (_end_event(end, Level.NOTABLE) for end in self.record.past_ends[-100:])
        events += [event for event in past if event.kind != "finish"]
        events.sort(key=lambda event: event.place.position if event.place else math.inf)
        status = self.status(now)
        if self.glimpse:
            return events
        if status.end:
            events.append(_end_event(status.end, Level.TROUBLE))
        elif status.state == "finished":
            events.append(Event("finish", self.step, None, "reached its last step", Level.ROUTINE))
        elif status.state == "stalled":
            text = f"silent for {wording.duration(self.silence(now) or 0)}"
            text += f". {BUFFERING_HINT}" if self.may_be_buffering(now) else ""
            events.append(Event("stall", self.step, None, text, Level.TROUBLE, ongoing=True))
        elif status.over:
            kind = "error" if status.state == "failed" else "stop"
            events.append(Event(kind, self.step, None, status.why, Level.TROUBLE))
        if self.job and (warning := self.job.time_warning(self, now)):
            events.append(
                Event("time-limit", self.step, None, warning, Level.NOTABLE, ongoing=True)
            )
        return events

    def events(self, now: float) -> list[Event]:
        saves = {
            record.step: Event("checkpoint", record.step, record.place, text, Level.ROUTINE)
            for record in reversed(self.record.saves)
            if not record.superseded and (text := f"saved {record.save.path or 'a checkpoint'}")
        }
        events = [*saves.values(), *self.notable_events(now)]
        return sorted(events, key=lambda event: event.place.position if event.place else math.inf)


def _end_event(end: End, level: Level) -> Event:
    ending = end.ending
    kind = {"finished": "finish", "stopped": "stop", "failed": "error"}[ending.state]
    return Event(
        kind, end.step, end.place, ending.text, Level.ROUTINE if kind == "finish" else level
    )

"""The incidents of one snapshot of a run. Each is worked out once, when it is first asked for."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

from trainwatch.core.analysis.health.ambiguous_endings import (
    has_failed_to_save,
    may_end_only_a_stage,
)
from trainwatch.core.analysis.health.events import Event, Level
from trainwatch.core.analysis.health.liveness import Liveness
from trainwatch.core.analysis.health.status import Status
from trainwatch.core.analysis.incidents.diagnosis import Diagnosis, diagnose_latest, diagnose_past
from trainwatch.core.analysis.incidents.history import Occurrence, past_incidents, recent_bad_ends
from trainwatch.core.analysis.incidents.incident import Incident
from trainwatch.core.analysis.incidents.latest import latest_incident
from trainwatch.core.analysis.times import StepTimes
from trainwatch.core.machines.slurm import SlurmJob
from trainwatch.parsers.failures.origin import time_in


class RunIncidents:
    def __init__(self, liveness: Liveness, times: StepTimes, job: SlurmJob | None) -> None:
        self._run = liveness.run
        self._liveness = liveness
        self._times = times
        self._job = job
        #: One snapshot can have several statuses, because a run stalls as time passes.
        self._latest: dict[tuple[str, str | None, str], Incident] = {}

    @cached_property
    def _diagnosis(self) -> Diagnosis | None:
        """The diagnosis of the latest launch's end, or of a failure after its training finished."""
        end = self._run.launch.end or self._run.launch.possible_end
        if end is None or (end.ending.state == "finished" and not end.evidence):
            return None
        return diagnose_latest(end, self._run)

    @cached_property
    def _certain_failure(self) -> Incident | None:
        diagnosis = self._diagnosis
        return diagnosis.incident if diagnosis and diagnosis.is_certain_failure else None

    @cached_property
    def _has_failed_to_save(self) -> bool:
        failure = self._certain_failure
        return failure is not None and has_failed_to_save(self._run, failure.kind)

    @cached_property
    def _has_died_after_a_stage(self) -> bool:
        """Whether the script said that it was done, far from its total, and then crashed."""
        end = self._run.launch.end
        if end is None or end.ending.state != "finished":
            return False
        return may_end_only_a_stage(end, self._run) and self._certain_failure is not None

    def with_root_cause(self, status: Status) -> Status:
        """Returns the status that the root cause gives, instead of the first line's status."""
        has_ended_badly = self._has_failed_to_save if status.state == "finished" else status.end
        if self._diagnosis is None or not (has_ended_badly or self._has_died_after_a_stage):
            return status
        return Status.of_end(self._diagnosis.end)

    def latest(self, status: Status) -> Incident | None:
        if status.state not in ("failed", "stopped", "stalled"):
            return None
        key = (status.state, status.cause, status.why)
        if key not in self._latest:
            incident = latest_incident(
                status, self._diagnosis, self._liveness, self._job, self._history
            )
            self._latest[key] = replace(incident, time=self._time_of(incident))
        return self._latest[key]

    def _time_of(self, incident: Incident) -> str | None:
        """A hang begins at the last step. That time also stands in for a failure without one."""
        own = self._times.with_year(incident.time)
        if incident.is_at_start:
            times = (time_in(line.text) for line in reversed(incident.last_lines))
            return own or self._times.with_year(next(filter(None, times), None))
        of_the_step = self._times.at(incident.step)
        return (of_the_step or own) if incident.kind == "hang" else (own or of_the_step)

    @cached_property
    def _history(self) -> list[Occurrence]:
        return past_incidents(self._run)

    @cached_property
    def past(self) -> tuple[Incident, ...]:
        """One incident for each earlier launch that ended badly, oldest first."""
        return tuple(
            replace(incident, time=self._times.with_year(incident.time))
            for incident, _ in self._history
        )

    @cached_property
    def past_events(self) -> list[Event]:
        """One event for each earlier failure or stop, including those that a launch survived."""
        diagnoses = (diagnose_past(end, self._run) for end in recent_bad_ends(self._run))
        return [
            incident_event(one.incident, one.end.ending.state, Level.NOTABLE) for one in diagnoses
        ]

    def failure_after_finish(self, status: Status) -> Event | None:
        """Returns an event if the training is complete, but the job died in what came next."""
        if status.state != "finished" or self._certain_failure is None:
            return None
        event = incident_event(self._certain_failure, "failed", Level.NOTABLE)
        return replace(event, text=f"training finished, and then: {event.text}")


def incident_event(incident: Incident, state: str, level: Level) -> Event:
    return Event(
        "error" if state == "failed" else "stop",
        incident.step,
        incident.place,
        incident.text,
        level,
        rank=incident.rank,
        time=incident.time,
    )

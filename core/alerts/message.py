"""An alert as plain data, so that it can wait for its delivery in the state file."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from trainwatch.core.alerts import kinds
from trainwatch.core.alerts.alert import Alert
from trainwatch.core.reports.summary import incident_json


@dataclass(frozen=True)
class Message:
    """The field names are keys in the state file, so they must not change."""

    kind: str
    run: str
    source: str
    #: The alert was raised at this Unix time.
    raised: float
    verdict: str
    #: This is the line from the log, or the event's short description.
    text: str
    #: This is the run's state when the alert was raised. It is empty for an alert about a source.
    state: str
    cause: str | None = None
    step: float | None = None
    file: str | None = None
    line: int | None = None
    rank: int | None = None
    node: str | None = None
    time: str | None = None
    resume: str | None = None
    #: This has the same keys as `incident` in `summary --json`.
    incident: dict[str, Any] | None = None


def message_of(alert: Alert, now: float) -> Message:
    run, event, incident = alert.run, alert.event, alert.incident
    status, resume = run.status(now), run.verdict.resume
    rank = run.rank_at(event.place) if event.rank is None else event.rank
    is_about_a_source = kinds.UNREACHABLE in (alert.kind, *alert.follows)
    return Message(
        kind=alert.kind,
        run=run.name,
        source=run.reading.address,
        raised=now,
        verdict=alert.text,
        text=event.text,
        state="" if is_about_a_source else status.state,
        cause=status.cause,
        step=event.step,
        file=event.place.file if event.place else None,
        line=event.place.line if event.place else None,
        rank=incident.rank if incident else rank,
        node=incident.node if incident else None,
        time=incident.time if incident else run.time_of(event),
        resume=resume.path if resume else None,
        incident={**incident_json(incident), "verdict": alert.text} if incident else None,
    )

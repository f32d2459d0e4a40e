"""A run's state in one line."""

from __future__ import annotations

from collections.abc import Iterator

from trainwatch.core import wording
from trainwatch.core.analysis.incident_text import describe_incident
from trainwatch.core.analysis.snapshot import BUFFERING_HINT, Snapshot
from trainwatch.core.runs.place import Place


def state_words(run: Snapshot, now: float) -> str:
    """The state with its qualifiers, such as `failed (out-of-memory), diverged`."""
    status = run.status(now)
    words = status.state + (f" ({status.cause})" if status.cause else "")
    words += " (early stopping)" if status.stopped_early else ""
    words += ", diverged" if run.diverged else ""
    return words + (", not learning" if run.findings.not_learning else "")


def _position(run: Snapshot) -> str:
    if run.step is None:
        return ""
    total = f" of {run.total_steps:,}" if run.total_steps else ""
    return f" at {run.record.axis} {wording.step(run.step)}{total}"


def describe_place(run: Snapshot, place: Place) -> str:
    """Names a line of the log. The file is named too if the run has several."""
    line = f"line {place.line:,}"
    if len(run.files) < 2:
        return line if place.line else "its record says"
    return f"{place.file}, {line}" if place.line else place.file


def state_line(run: Snapshot, now: float) -> str:
    """The headline, followed by what happened if the run has an incident."""
    line, description = headline(run, now), describe_incident(run, now)
    return f"{line.rstrip('.')}. {description.text}" if description else line


def headline(run: Snapshot, now: float) -> str:
    """Such as `running at step 40 of 100; ETA 2m 30s`."""
    state = state_words(run, now) + _position(run)
    return "; ".join([state, *_progress(run, now), *_warnings(run, now)])


def _progress(run: Snapshot, now: float) -> Iterator[str]:
    status = run.status(now)
    if run.job:
        # An incident says when it happened, so the job's end time would repeat that.
        yield run.job.describe(now, with_ending=not run.incident(now))
    if status.why and status.state == "finished":
        yield status.why
    elif status.state == "waiting" and not run.series and not (run.job and run.job.queued):
        yield "no metrics in this log yet" if run.reading.end else "the log is empty"
    if (eta := run.eta(now)) is not None:
        yield f"ETA {wording.duration(eta)}"


def _warnings(run: Snapshot, now: float) -> Iterator[str]:
    status = run.status(now)
    if fault := run.findings.divergence or run.findings.not_learning:
        yield fault.text.replace("since here", f"since {wording.step(fault.step or 0)}")
    if later := run.failure_after_finish(now):
        yield later.text
    if warning := run.time_warning(now):
        yield warning
    if run.disk_warning and not status.over:
        yield run.disk_warning
    if status.state == "waiting" and run.may_be_buffering(now):
        yield BUFFERING_HINT

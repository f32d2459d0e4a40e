"""Keeps a file of metrics up to date, for node_exporter's textfile collector."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple, get_args

from prometheus_client import CollectorRegistry, Gauge, write_to_textfile

from trainwatch.core.analysis.health.status import State
from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.analysis.trouble import in_trouble
from trainwatch.core.errors import TrainwatchError
from trainwatch.parsers import names
from trainwatch.parsers.lines.text import printable

_WRITE_INTERVAL_SECONDS = 5.0
_WAIT_AT_EXIT_SECONDS = 10.0
#: Every file that this module writes begins with these bytes.
_FIRST_BYTES = b"# HELP trainwatch_"
#: A sample is a gauge's name, its help text, its labels and its value.
_Sample = tuple[str, str, Mapping[str, object], float]


def _loss(run: Snapshot, _: float) -> float | None:
    losses = run.series.get(names.LOSS)
    return float(losses.true_values[-1]) if losses else None


def _resume_step(run: Snapshot, _: float) -> float | None:
    checkpoint = run.verdict.resume
    return checkpoint.step if checkpoint and not checkpoint.guessed else None


#: Each row has a gauge's name, its help text, and a function of a run and the time. The gauge is
#: left out where the function returns None.
_RUN_GAUGES: tuple[tuple[str, str, Callable[[Snapshot, float], float | None]], ...] = (
    ("trouble", "1 if the run makes `trainwatch check` exit with 1.", in_trouble),
    ("diverged", "1 if the loss is not finite or has diverged.", lambda run, _: run.diverged),
    ("step", "The latest step.", lambda run, _: run.step),
    ("total_steps", "The step at which the run will finish.", lambda run, _: run.total_steps),
    ("launches", "How often the trainer has started.", lambda run, _: run.record.launches),
    ("loss", "The latest training loss.", _loss),
    ("idle_seconds", "The time since the latest step.", lambda run, now: run.idle(now)),
    ("step_seconds", "The time that a step takes.", lambda run, _: run.timeline.seconds_per_step),
    ("eta_seconds", "The time until the last step.", lambda run, now: run.eta(now)),
    ("resume_step", "The step of the checkpoint to resume from.", _resume_step),
)


class Measurements(NamedTuple):
    """Everything that goes into one version of the file."""

    runs: Sequence[Snapshot]
    now: float
    unreachable: Collection[str]
    #: This counts, for each destination, the alerts that have not arrived.
    unsent: Mapping[str, int]


class PrometheusFile:
    """Writes on a background thread, since the disk may be slow. That thread calls `report`."""

    def __init__(self, path: str, report: Callable[[str], None]) -> None:
        if not _may_be_replaced(path):
            raise TrainwatchError(
                f"{path}: that is some other file. Give --prometheus a .prom file."
            )
        self.has_failed = False
        self._path = path
        self._report = report
        self._writer: threading.Thread | None = None
        self._due = 0.0

    def is_due(self, now: float) -> bool:
        return now >= self._due

    def write(self, measurements: Measurements, *, final: bool = False) -> None:
        """Starts a write, unless the previous one is still going. With `final`, waits for both."""
        if self._writer:
            self._writer.join(_WAIT_AT_EXIT_SECONDS if final else 0)
            if self._writer.is_alive():
                return
        self._due = measurements.now + _WRITE_INTERVAL_SECONDS
        self._writer = threading.Thread(target=self._write, args=(measurements,), daemon=True)
        self._writer.start()
        self._writer.join(_WAIT_AT_EXIT_SECONDS if final else 0)

    def _write(self, measurements: Measurements) -> None:
        try:
            target = os.path.realpath(self._path)
            os.makedirs(os.path.dirname(target), exist_ok=True)
            write_to_textfile(target, _registry(measurements))
        except OSError as error:
            if not self.has_failed:
                self._report(f"{self._path}: cannot be written ({error.strerror}).")
            self.has_failed = True
        else:
            self.has_failed = False


def _may_be_replaced(path: str) -> bool:
    """Says whether the path is free or holds a metrics file, so that a typo destroys no log."""
    if not os.path.isfile(path):
        return not os.path.exists(path)
    with suppress(OSError), open(path, "rb") as file:
        return path.endswith(".prom") or file.read(len(_FIRST_BYTES)) in (b"", _FIRST_BYTES)
    return False


def _registry(measurements: Measurements) -> CollectorRegistry:
    registry = CollectorRegistry()
    gauges: dict[str, Gauge] = {}
    for name, help_text, labels, value in _samples(measurements):
        if name not in gauges:
            gauges[name] = Gauge(f"trainwatch_{name}", help_text, labels, registry=registry)
        values = ("" if label is None else printable(str(label)) for label in labels.values())
        (gauges[name].labels(*values) if labels else gauges[name]).set(value)
    return registry


def _samples(measurements: Measurements) -> Iterator[_Sample]:
    yield "updated_timestamp_seconds", "When this file was written.", {}, measurements.now
    for source in measurements.unreachable:
        yield "source_unreachable", "1 for a source that cannot be read.", {"source": source}, 1
    for destination, count in measurements.unsent.items():
        yield "unsent_alerts", "Alerts that have not arrived.", {"to": destination}, count
    for run in measurements.runs:
        yield from _samples_of(run, measurements.now)


def _samples_of(run: Snapshot, now: float) -> Iterator[_Sample]:
    labels = {"run": run.name, "source": run.reading.address}
    current = run.status(now).state
    for state in get_args(State):
        yield "run_state", "1 for the run's state.", {**labels, "state": state}, state == current
    for name, help_text, value_of in _RUN_GAUGES:
        if (value := value_of(run, now)) is not None:
            yield f"run_{name}", help_text, labels, value
    if incident := run.incident(now):
        where = {"kind": incident.kind, "rank": incident.rank, "node": incident.node}
        yield "run_incident", "1 while the run has an incident.", {**labels, **where}, 1

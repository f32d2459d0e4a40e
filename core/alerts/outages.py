"""Raises an alert when a source has been unreadable for long, and another when it is back.

A source is a host, a path or Slurm. It raises one alert, however many runs it holds.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from trainwatch.core import wording
from trainwatch.core.alerts import kinds
from trainwatch.core.alerts.alert import Alert
from trainwatch.core.alerts.memory import Memory, Outage
from trainwatch.core.analysis.health.events import Event, Level
from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.errors import MissingError, TrainwatchError
from trainwatch.core.ingest.reading import Reading
from trainwatch.core.runs.record import Record

UNREACHABLE_SECONDS = 600.0


def _source_of(problem: TrainwatchError) -> str:
    """Returns the start of an error's message: `gpu1` for `gpu1: no answer.`

    Every such message begins with a host, a path or `squeue`.
    """
    return re.split(r": |(?<=^squeue) ", str(problem))[0]


def _unreadable_sources(
    runs: Sequence[Snapshot], problems: Sequence[TrainwatchError]
) -> dict[str, TrainwatchError]:
    """Returns each unreadable source's error. A log that does not exist yet is no outage."""
    own = (run.reading.problem for run in runs if run.reading.problem)
    return {_source_of(p): p for p in (*own, *problems) if not isinstance(p, MissingError)}


class Outages:
    """Tracks unreadable sources, and raises an alert for each after `alert_after` seconds.

    `watched` identifies this check's list of sources, since several checks may share a state file.
    """

    def __init__(self, memory: Memory, watched: str, alert_after: float) -> None:
        #: These sources were unreadable at the last poll.
        self.failing: list[str] = []
        self._memory = memory
        self._watched = watched
        self._alert_after = alert_after

    def alerts(
        self, runs: Sequence[Snapshot], problems: Sequence[TrainwatchError], now: float
    ) -> list[Alert]:
        failing = self._vanished_sources(runs, problems) | _unreadable_sources(runs, problems)
        self.failing = list(failing)
        outages, alerts = self._memory.outages, []
        for source, problem in failing.items():
            outage = outages.setdefault(source, Outage(now, self._watched))
            if not outage.was_told and now - outage.since >= self._alert_after:
                outage.was_told = True
                text = f"Out of reach for {wording.duration(now - outage.since)}, so its runs are"
                reason = str(problem).removeprefix(f"{source}: ")
                alerts.append(
                    _alert(source, kinds.UNREACHABLE, f"{text} not being watched: {reason}")
                )
        for source in [s for s in outages if s not in failing and self._is_back(s, runs)]:
            if (outage := outages.pop(source)).was_told:
                text = f"Within reach again after {wording.duration(now - outage.since)}."
                alerts.append(_alert(source, kinds.RECOVERED, text, (kinds.UNREACHABLE,)))
        return alerts

    def _vanished_sources(
        self, runs: Sequence[Snapshot], problems: Sequence[TrainwatchError]
    ) -> dict[str, TrainwatchError]:
        """Returns missing paths that held an unfinished run before, as when a mount is lost."""
        unread = (run.reading.problem for run in runs if not run.reading.end)
        missing = {_source_of(p): p for p in (*unread, *problems) if isinstance(p, MissingError)}
        return {
            source: problem
            for source, problem in missing.items()
            if any(
                run.finished is None and _lies_in(run.address, source)
                for run in self._memory.runs.values()
            )
        }

    def _is_back(self, source: str, runs: Sequence[Snapshot]) -> bool:
        """Says whether a source that gave no error at this poll was really read."""
        if self._memory.outages[source].watched == self._watched:
            return True
        return any(_lies_in(run.reading.address, source) for run in runs)


def _lies_in(address: str, source: str) -> bool:
    return f"{address}/".startswith((f"{source.rstrip('/')}/", f"{source}:"))


def _alert(source: str, kind: str, text: str, follows: tuple[str, ...] = ()) -> Alert:
    run = Snapshot(source, source, Reading(address=source), Record())
    level = Level.ROUTINE if follows else Level.TROUBLE
    return Alert(run, kind, text, Event(kind, None, None, text, level), follows=follows)

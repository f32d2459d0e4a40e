"""Runs every check on a run as it grows."""

from __future__ import annotations

from dataclasses import dataclass

from trainwatch.core import wording
from trainwatch.core.health import spikes
from trainwatch.core.health.divergence import divergence, loss_scale_events, nan_events
from trainwatch.core.health.events import MAX_EVENTS_OF_A_KIND, Event, Level
from trainwatch.core.health.trends import SlowdownFinder, memory_growth, validation_trend
from trainwatch.core.runs.launch import Restart
from trainwatch.core.runs.recorder import Recorder
from trainwatch.core.runs.series import SPEEDS, Series, SeriesSet
from trainwatch.core.runs.timeline import Timeline
from trainwatch.parsers import names


@dataclass(frozen=True)
class Findings:
    """What the numbers show. Saves and the ending are added when events are listed."""

    events: tuple[Event, ...] = ()
    #: Why the run counts as diverged now, if it does.
    divergence: Event | None = None


class Examiner:
    def __init__(self) -> None:
        self._loss_spikes = spikes.SpikeFinder(spikes.LOSS)
        self._norm_spikes = spikes.SpikeFinder(spikes.GRAD_NORM)
        self._slowdowns = SlowdownFinder()

    def examine(
        self, run: Recorder, series: SeriesSet, timeline: Timeline, scores: Series | None
    ) -> Findings:
        losses = series.get(names.LOSS)
        nans = nan_events(series)
        diverged = next((e for e in nans if e.ongoing and e.series != names.VAL_LOSS), None)
        found: list[Event | None] = [*nans, *self._spikes(series)]
        if losses and not diverged:
            diverged = divergence(losses)
            found.append(diverged)
        if scales := series.get(names.LOSS_SCALE):
            found += loss_scale_events(scales)
        if speed := series.first_of(*SPEEDS):
            found += self._slowdowns.events(speed, timeline)
        if memory := series.first_of(names.MEMORY_ALLOCATED, names.MEMORY_PEAK):
            found.append(memory_growth(memory, run.launch.start))
        if scores and not diverged:
            found.append(
                validation_trend(scores, losses, lowest=names.lower_is_better(scores.name))
            )
        found += map(_restart_event, run.restarts[-MAX_EVENTS_OF_A_KIND:])
        events = sorted((event for event in found if event), key=lambda event: event.step or 0)
        return Findings(tuple(events), diverged)

    def _spikes(self, series: SeriesSet) -> list[Event]:
        losses, norms = series.get(names.LOSS), series.get(names.GRAD_NORM)
        events = self._loss_spikes.events(losses) if losses else []
        if not norms:
            return events
        # The gradient jumps with the loss, or just before it: that is one event.
        taken = {norms.nearest(event.step or 0) + near for event in events for near in range(-3, 3)}
        alone = self._norm_spikes.events(norms)
        return events + [event for event in alone if norms.nearest(event.step or 0) not in taken]


def _restart_event(restart: Restart) -> Event:
    losses = []
    if restart.reached > restart.kept:
        losses.append(wording.counted(restart.reached - restart.kept, "step"))
    if restart.seconds_lost and restart.seconds_lost >= 1:
        losses.append(wording.duration(restart.seconds_lost))
    text = "resumed" if restart.kept else "started over"
    text += f", {' and '.join(losses)} lost" if losses else ""
    return Event("restart", restart.first_step, restart.place, text, Level.NOTABLE)

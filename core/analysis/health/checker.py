"""Runs every check on a run's series, and gathers the events that they find."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from trainwatch.core import wording
from trainwatch.core.analysis.health import spikes
from trainwatch.core.analysis.health.divergence import divergence, loss_scale_events, nan_events
from trainwatch.core.analysis.health.events import MAX_EVENTS_OF_A_KIND, Event, Level
from trainwatch.core.analysis.health.learning import improves_after, not_learning
from trainwatch.core.analysis.health.odd_ranks import RankFinder
from trainwatch.core.analysis.health.trends import memory_growth, slowdown_events, validation_trend
from trainwatch.core.analysis.objective.choice import Objective
from trainwatch.core.runs.launch import Restart
from trainwatch.core.runs.record import Record
from trainwatch.core.runs.series import Series
from trainwatch.core.runs.series_set import SPEEDS, SeriesSet
from trainwatch.parsers import names

#: A spike of the gradient norm from 3 reports before a spike of the loss to 2 reports after it is
#: the same event.
_SAME_SPIKE_OFFSETS = range(-3, 3)


@dataclass(frozen=True)
class Findings:
    """The events that a run's series show. `Snapshot.events` adds the saves and the ending."""

    events: tuple[Event, ...] = ()
    #: Why the run counts as diverged now, if it does.
    divergence: Event | None = None
    #: Why it has stopped learning, if it has done so without diverging.
    not_learning: Event | None = None

    @property
    def went_wrong_at(self) -> float | None:
        """The step from which its weights are not to be trusted."""
        event = self.divergence or self.not_learning
        return event.step if event else None


def check_health(
    run: Record, objective: Objective | None, ranks: RankFinder, *, skips_spikes: bool
) -> Findings:
    series, losses = run.series, _losses_to_check(run.series)
    found: list[Event | None] = [*nan_events(series)]
    diverged = next((e for e in found if e and e.ongoing and e.series != names.VAL_LOSS), None)
    if not (skips_spikes or series.rewards):
        found += _spikes(losses, series)
    if losses and not diverged:
        diverged = _lasting_rise(losses, series)
        found.append(diverged)
    not_learning_event = None if diverged else not_learning(run)
    found += [not_learning_event, *_system_events(run)]
    if objective and objective.ranks_checkpoints and not (diverged or not_learning_event):
        found.append(validation_trend(objective.series, losses, lowest=objective.lower_is_better))
    found += map(_restart_event, run.restarts[-MAX_EVENTS_OF_A_KIND:])
    events = sorted(ranks.with_ranks([*filter(None, found)], run), key=lambda e: e.step or 0)
    if diverged and diverged.kind == "nan":
        # The event may have been given a rank since it was found.
        place = diverged.place
        diverged = next(e for e in events if e.kind == "nan" and e.ongoing and e.place == place)
    return Findings(tuple(events), diverged, not_learning_event)


def _losses_to_check(series: SeriesSet) -> Series | None:
    """Returns the loss, or None if a rise in it is no sign of trouble.

    A policy's loss wanders as the policy improves. A loss that changes sign has no usual size to
    compare a rise with.
    """
    losses = None if series.rewards else series.get(names.LOSS)
    return None if losses and losses.crosses_zero else losses


def _lasting_rise(losses: Series, series: SeriesSet) -> Event | None:
    rise = divergence(losses)
    return None if rise is None or improves_after(series, rise.step or 0) else rise


def _system_events(run: Record) -> Iterator[Event | None]:
    """Yields the events of the loss scale, the speed and the memory."""
    series = run.series
    if scales := series.get(names.LOSS_SCALE):
        yield from loss_scale_events(scales)
    if speed := series.first_of(*SPEEDS):
        yield from slowdown_events(speed, run.timeline)
    memory = series.first_of(names.MEMORY_ALLOCATED, names.MEMORY_PEAK)
    if memory and run.launch.first_step is not None:
        yield memory_growth(memory, run.launch.first_step)


def _spikes(losses: Series | None, series: SeriesSet) -> list[Event]:
    norms = series.get(names.GRAD_NORM)
    epochs = series.get(names.EPOCH)
    events = spikes.spike_events(losses, spikes.LOSS, epochs=epochs) if losses else []
    if not norms:
        return events
    taken = {
        norms.nearest(event.step or 0) + near for event in events for near in _SAME_SPIKE_OFFSETS
    }
    alone = spikes.spike_events(norms, spikes.GRAD_NORM)
    return events + [event for event in alone if norms.nearest(event.step or 0) not in taken]


def _restart_event(restart: Restart) -> Event:
    costs = []
    if restart.reached > restart.kept:
        costs.append(wording.counted(restart.reached - restart.kept, "step"))
    if restart.seconds_lost and restart.seconds_lost >= 1:
        costs.append(wording.duration(restart.seconds_lost))
    text = "resumed" if restart.kept else "started over"
    if restart.is_new_training:
        text = "another training began after one had finished; --separate shows each"
    elif not restart.kept and restart.after is None:
        # With no word of a failure, it is as likely the next fold or the next turn of a loop.
        text += f" after {costs[0] if costs else 'a step'}; --separate shows each training"
    elif costs:
        text += f", {' and '.join(costs)} lost"
    return Event("restart", restart.first_step, restart.place, text, Level.NOTABLE)

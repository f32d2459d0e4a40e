"""Makes one event of each spike, from its onset (see `spike_onsets.py`) to its recovery."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from trainwatch.core import wording
from trainwatch.core.analysis.health.events import MAX_EVENTS_OF_A_KIND, Event, Level, event_at
from trainwatch.core.analysis.health.running_means import ResetNoise
from trainwatch.core.analysis.health.spike_onsets import Onset, Sensitivity, find_onsets
from trainwatch.core.runs.series import Series
from trainwatch.parsers.columns import Floats

LOSS = Sensitivity("loss", deviations=5.5, least_rise=0.002, beyond_usual=1.5)
#: A gradient norm must rise much further, because it has heavy tails in the healthiest runs.
GRAD_NORM = Sensitivity("gradient norm", deviations=15.0, least_rise=3.0, beyond_usual=4.0)

#: A rise that lasts for more points than this is a new level, on which new spikes can stand.
_LONGEST_SPIKE = 64
#: More onsets than events are kept, because one spike can have several.
_MAX_ONSETS = 4 * MAX_EVENTS_OF_A_KIND


@dataclass
class _Spike:
    onset: Onset
    #: The first index that is back to normal.
    recovered: int | None
    event: Event

    @property
    def end(self) -> int:
        limit = self.onset.at + _LONGEST_SPIKE
        return limit if self.recovered is None else min(self.recovered, limit)


def spike_events(
    series: Series, sensitivity: Sensitivity, *, epochs: Series | None = None
) -> list[Event]:
    """Given the run's `epochs`, the jump of a running mean at the start of one is no spike."""
    return series.cached("spikes", lambda: _SpikeFinder(sensitivity)).events(series, epochs)


class _SpikeFinder:
    """Follows one series as it grows. What it has found among the settled points is kept."""

    def __init__(self, sensitivity: Sensitivity) -> None:
        self._sensitivity = sensitivity
        self._forget()

    def _forget(self) -> None:
        self._settled = 0
        self._settled_onsets: list[Onset] = []
        #: The spikes that have recovered within the settled points, by the index of their onset.
        self._closed: dict[int, _Spike] = {}
        self._reset_noise = ResetNoise()

    def events(self, series: Series, epochs: Series | None) -> list[Event]:
        if len(series) < self._settled:
            self._forget()
        new = find_onsets(series.true_values, self._settled, self._sensitivity)
        onsets = (self._settled_onsets + new)[-_MAX_ONSETS:]
        self._settled = settled = max(self._settled, series.settled)
        self._settled_onsets += [onset for onset in new if onset.at < settled]
        del self._settled_onsets[:-_MAX_ONSETS]
        spikes: list[_Spike] = []
        for onset in onsets:
            if spikes and onset.at < spikes[-1].end:
                continue
            if not (epochs and self._is_a_reset(series, epochs, onset)):
                spikes.append(self._closed.get(onset.at) or self._follow(series, onset))
        self._closed = {s.onset.at: s for s in spikes if s.recovered and s.recovered < settled}
        return [spike.event for spike in spikes[-MAX_EVENTS_OF_A_KIND:]]

    def _is_a_reset(self, series: Series, epochs: Series, onset: Onset) -> bool:
        noise = self._reset_noise.noise(series, epochs, onset.at)
        return noise > 0 and onset.rise < self._sensitivity.deviations * noise

    def _follow(self, series: Series, onset: Onset) -> _Spike:
        """Follows a spike to its peak and its recovery."""
        values = series.true_values
        recovered = _find_recovery(values, onset)
        heights = values[onset.at : min(recovered or len(values), onset.at + _LONGEST_SPIKE)]
        peak = float(heights[np.isfinite(heights)].max(initial=values[onset.at]))
        outcome = "not recovered"
        if recovered is not None:
            steps = series.steps[recovered] - series.steps[onset.at]
            outcome = f"recovered in {wording.counted(steps, 'step')}"
        text = (
            f"{self._sensitivity.label} {wording.number(peak)}, "
            f"usually {wording.number(onset.level)}; {outcome}"
        )
        event = event_at(series, onset.at, "spike", text, Level.NOTABLE, ongoing=recovered is None)
        return _Spike(onset, recovered, event)


def _find_recovery(values: Floats, onset: Onset) -> int | None:
    # Most spikes are short, so the whole rest of a long run is searched only if need be.
    for stop in (onset.at + _LONGEST_SPIKE, len(values)):
        is_normal = values[onset.at : stop] <= onset.normal
        if is_normal.any():
            return onset.at + int(is_normal.argmax())
    return None

"""Puts runs on a common x axis, and finds how their values and settings differ."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.runs.series import Series
from trainwatch.parsers import names
from trainwatch.parsers.columns import Floats

STEP_AXIS = "step"
TIME_AXES = ("active time", "wall time")
_SERIES_AXES = {"tokens": names.TOKENS, "samples": names.SAMPLES, "epoch": names.EPOCH}
_SINCE_START = "steps since start"
AXES = (STEP_AXIS, *_SERIES_AXES, *TIME_AXES, _SINCE_START)
#: One point of a training loss is mostly noise, so up to this many are averaged.
_COMPARED_POINTS = 9
#: One more point is averaged for every so many that the series has, so a short one is not blurred.
_POINTS_PER_AVERAGED_POINT = 20
#: Converting a step to an axis and back can change it by a rounding error.
_STEP_TOLERANCE = 1e-9


class AxisMap(NamedTuple):
    """Converts between a run's steps and positions on an axis, such as tokens or time.

    It interpolates between `steps` and `positions`. Without them, a position is the step less
    `shift`.
    """

    steps: Floats | None = None
    positions: Floats | None = None
    shift: float = 0

    def to_axis(self, steps: Floats) -> Floats:
        if self.steps is None or self.positions is None:
            return steps - self.shift if self.shift else steps
        return np.asarray(np.interp(steps, self.steps, self.positions), dtype=np.float64)

    def position_of(self, step: float) -> float:
        return float(self.to_axis(np.array([step]))[0])

    def steps_at(self, positions: Floats) -> Floats:
        if self.steps is None or self.positions is None:
            return positions + self.shift
        return np.asarray(np.interp(positions, self.positions, self.steps), dtype=np.float64)

    def step_at(self, position: float) -> float:
        return float(self.steps_at(np.array([position]))[0])


def axis_map(run: Snapshot, axis: str) -> AxisMap | None:
    """Returns the run's map to an axis, or None if the run has no such axis.

    `axis` is one of `AXES`, or the name of a series that never falls.
    """
    if axis in (STEP_AXIS, run.record.axis):
        return AxisMap()
    if axis not in AXES:
        return _axis_from_series(run.series.get(axis))
    if axis == _SINCE_START:
        headline = run.series.headline()
        return AxisMap(shift=float(headline.steps[0])) if headline else None
    if axis in TIME_AXES:
        timeline = run.timeline
        steps = timeline.steps
        positions = timeline.active if axis == "active time" else timeline.wall
    elif series := run.series.get(_SERIES_AXES[axis]):
        finite = np.isfinite(series.values)
        steps, positions = series.steps[finite], np.maximum.accumulate(series.values[finite])
    else:
        return None
    if len(steps) < 2 or positions[-1] <= positions[0]:
        return None
    if axis in ("tokens", "samples") and steps[0] > 0:  # nothing is consumed before the first step
        steps, positions = np.insert(steps, 0, 0), np.insert(positions, 0, 0)
    return AxisMap(steps, positions)


def rising_series(run: Snapshot) -> list[str]:
    """Returns the names of the series that can serve as an axis, other than those in `AXES`."""
    others = (name for name in run.series.to_show() if name not in _SERIES_AXES.values())
    return [name for name in others if _axis_from_series(run.series[name]) is not None]


def _axis_from_series(series: Series | None) -> AxisMap | None:
    if not (series and series.last > series.values[0]):
        return None
    finite = np.isfinite(series.values)
    steps, values = series.steps[finite], series.values[finite]
    return AxisMap(steps, values) if len(steps) > 1 and (values[1:] >= values[:-1]).all() else None


class MetricGap(NamedTuple):
    """How far a run's value lies above the baseline's, at a position that both have reached."""

    position: float
    difference: float
    baseline: float


def gap_to(
    baseline: Snapshot, run: Snapshot, metric: str, axis: str, position: float = math.inf
) -> MetricGap | None:
    """Compares the run with the baseline at the last position that both have reached.

    A training metric is averaged over a few points there. If an earlier `position` is given, the
    values at exactly that position are compared. Returns None if the runs do not overlap.
    """
    pairs, requested = [], position
    for one in (run, baseline):
        series, mapping = one.series.get(metric), axis_map(one, axis)
        if series is None or mapping is None:
            return None
        pairs.append((series, mapping))
    position = min(position, *(mapping.position_of(s.steps[-1]) for s, mapping in pairs))
    if any(position < mapping.position_of(s.steps[0]) for s, mapping in pairs):
        return None
    (series, mapping), (reference, reference_mapping) = pairs
    steps = _steps_up_to(series, mapping.step_at(position))
    steps = steps[-1:] if position == requested else steps
    positions = mapping.to_axis(steps)
    reference_steps = reference_mapping.steps_at(positions)
    shared = reference_steps >= reference.steps[0] - _STEP_TOLERANCE
    shared[-1] = True
    value = _mean_at(series, steps[shared])
    baseline_value = _mean_at(reference, reference_steps[shared])
    return MetricGap(position, value - baseline_value, baseline_value)


def _steps_up_to(series: Series, step: float) -> Floats:
    """Returns the steps to average over, of which `step` is the last."""
    stop = int(np.searchsorted(series.steps, step))
    count = (
        min(_COMPARED_POINTS - 1, stop // _POINTS_PER_AVERAGED_POINT)
        if series.name.startswith("train/")
        else 0
    )
    return np.append(series.steps[stop - count : stop], step)


def _mean_at(series: Series, steps: Floats) -> float:
    first, last = np.searchsorted(series.steps, (steps[0], steps[-1]))
    near = slice(max(0, first - 1), last + 1)
    with np.errstate(all="ignore"):
        return float(np.mean(np.interp(steps, series.steps[near], series.true_values[near])))


def compared_metric(runs: Sequence[Snapshot]) -> str | None:
    """Returns the first run's objective or else its training metric, if another run has it."""
    first, *others = runs
    candidates = (first.objective and first.objective.series, first.series.headline())
    own_names = [series.name for series in candidates if series]
    return next((name for name in own_names if any(name in run.series for run in others)), None)


def differing_settings(runs: Sequence[Snapshot]) -> dict[str, list[str | None]]:
    """Returns each run's value of every setting that two runs state differently."""
    all_names = dict.fromkeys(name for run in runs for name in run.record.settings)
    table = {name: [run.record.settings.get(name) for run in runs] for name in all_names}
    differing = {name: row for name, row in table.items() if len(set(row) - {None}) > 1}
    # Paths come last, because they differ between any two runs and seldom explain anything.
    return dict(sorted(differing.items(), key=lambda item: any("/" in (v or "") for v in item[1])))

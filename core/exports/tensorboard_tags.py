"""Converts a run's series to TensorBoard scalars, with their tags, steps and wall times."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.parsers import names
from trainwatch.parsers.columns import Flags, Floats, Ints

#: TensorBoard's steps are integers, so fractional epochs are counted in thousandths.
_EPOCH_PARTS = 1000


class Scalars(NamedTuple):
    """The points of one tag, in order of step."""

    steps: Ints
    values: NDArray[np.float32]
    wall_times: Floats

    def where(self, kept: Flags) -> Scalars:
        return Scalars(self.steps[kept], self.values[kept], self.wall_times[kept])

    def followed_by(self, later: Scalars) -> Scalars:
        return Scalars(
            np.concatenate((self.steps, later.steps)),
            np.concatenate((self.values, later.values)),
            np.concatenate((self.wall_times, later.wall_times)),
        )


def scalars_of(run: Snapshot, origin: float) -> dict[str, Scalars]:
    """Returns the points by tag. A wall time is `origin` plus the active time up to the step."""
    points = {name: (series.steps, series.values) for name, series in run.series.items()}
    if tags := run.reading.format.dashboard_tags:
        timeline = run.timeline
        points = tags(points, (timeline.steps, timeline.stamps) if timeline.stamped else None)
    fractional = any((steps % 1).any() for steps, _ in points.values())
    scalars = {}
    for tag, (steps, values) in points.items():
        integer_steps = np.round(steps * (_EPOCH_PARTS if fractional else 1)).astype(np.int64)
        last_of_step = np.append(integer_steps[1:] != integer_steps[:-1], True)
        times = values if tag == names.WALL_CLOCK else origin + active_time(run, steps)
        with np.errstate(over="ignore"):
            scalars[tag] = Scalars(integer_steps, values.astype(np.float32), times).where(
                last_of_step
            )
    return scalars


def active_time(run: Snapshot, steps: Floats) -> Floats:
    """Returns the seconds of training up to each step, without the pauses between launches."""
    timeline = run.timeline
    if not len(timeline.steps):
        return np.zeros(len(steps))
    return np.asarray(np.interp(steps, timeline.steps, timeline.active), dtype=np.float64)

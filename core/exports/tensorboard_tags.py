"""Which scalars a run becomes in TensorBoard, and at what steps and wall times."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trainwatch.core.following.averaged_scores import PREFIX as AVERAGED_PREFIX
from trainwatch.core.runs.snapshot import Snapshot
from trainwatch.parsers import names
from trainwatch.parsers.columns import Flags, Floats, Ints
from trainwatch.parsers.formats import marian

WALL_CLOCK = "train/wall-clock"
#: Marian users' dashboards already have these tags.
_MARIAN_TAGS = {
    names.LOSS: "train/cost",
    names.EPOCH: "train/epoch",
    marian.SENTENCES: "train/sentences",
    marian.WINDOW_TIME: "train/time[sec]",
    names.TOKENS_PER_S: "train/speed[words per sec]",
    names.LR: "train/learning_rate",
    marian.DEVICES: "train/gpus",
    names.GRAD_NORM: names.GRAD_NORM,
}
#: TensorBoard's steps are whole, so fractional epochs are counted in thousandths.
_EPOCH_PARTS = 1000


class Scalars(NamedTuple):
    steps: Ints
    values: NDArray[np.float32]
    wall_times: Floats

    def where(self, kept: Flags) -> Scalars:
        return Scalars(self.steps[kept], self.values[kept], self.wall_times[kept])


def scalars_of(run: Snapshot, origin: float) -> dict[str, Scalars]:
    """A point's wall time is `origin` plus the active time until its step."""
    points = {name: (series.steps, series.values) for name, series in run.series.items()}
    if run.reading.format.name == marian.MARIAN.name:
        points = _as_marian(run, points)
    fractional = any((steps % 1).any() for steps, _ in points.values())
    scalars = {}
    for tag, (steps, values) in points.items():
        whole = np.round(steps * (_EPOCH_PARTS if fractional else 1)).astype(np.int64)
        last_of_step = np.append(whole[1:] != whole[:-1], True)
        times = values if tag == WALL_CLOCK else origin + active_time(run, steps)
        with np.errstate(over="ignore"):
            scalars[tag] = Scalars(whole, values.astype(np.float32), times).where(last_of_step)
    return scalars


def active_time(run: Snapshot, steps: Floats) -> Floats:
    timeline = run.timeline
    if not len(timeline.steps):
        return np.zeros(len(steps))
    return np.asarray(np.interp(steps, timeline.steps, timeline.active), dtype=np.float64)


def _as_marian(
    run: Snapshot, points: dict[str, tuple[Floats, Floats]]
) -> dict[str, tuple[Floats, Floats]]:
    tagged = {tag: points[name] for name, tag in _MARIAN_TAGS.items() if name in points}
    if marian.SENTENCES in points:
        steps, sentences = points[marian.SENTENCES]
        tagged["train/sentences-diff"] = (steps, np.diff(sentences, prepend=0))
        if run.timeline.stamped:
            tagged[WALL_CLOCK] = (run.timeline.steps, run.timeline.stamps)
    for name, columns in points.items():
        if name.startswith("val/"):
            tagged[f"valid/{name.removeprefix('val/')}"] = columns
        elif name.startswith(AVERAGED_PREFIX):
            tagged[name] = columns
    return tagged

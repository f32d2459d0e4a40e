"""Finds how the steps of a job's other records relate to those of its main one."""

from __future__ import annotations

import numpy as np

from trainwatch.core.runs.agreement import agreement
from trainwatch.core.runs.record import Record
from trainwatch.core.runs.series import last_of_each_step
from trainwatch.core.runs.step_map import SAME_STEPS, StepMap
from trainwatch.parsers import names

#: Two files of one job that count the same steps are never further apart than this factor, but
#: for the first moments, when one may be behind with flushing.
_MOST_LAG = 2.0
#: Clocks are compared only if this share of the other's times lies within the main record's.
_SHARED_TIME = 0.8


def align(main: Record, other: Record, *, same_counter: bool) -> StepMap | None:
    """The map from the other's steps to the main record's, or None if nothing tells.

    `same_counter` says that one program has written both in the same way.
    """
    if not (main.last_step is not None and other.has_metrics):
        return SAME_STEPS
    if same_counter and main.axis == other.axis != "record":
        return SAME_STEPS
    if agreed := agreement(main, other):
        return agreed.steps
    if "record" not in (main.axis, other.axis) and _about_equal(main.last_step, other.last_step):
        return SAME_STEPS
    if other.step is None and other.last_step == 0:
        return StepMap.shifted(main.last_step)  # results that state no step come after training
    return _by_epoch(main, other) or _by_time(main, other)


def _about_equal(one: float | None, other: float | None) -> bool:
    low, high = sorted((one or 0, other or 0))
    return high <= _MOST_LAG * low + 1


def _by_epoch(main: Record, other: Record) -> StepMap | None:
    """The other counts epochs, whatever it calls them, and the main record states its own."""
    epochs = main.series.get(names.EPOCH)
    if not epochs or not np.isfinite(epochs.values).all() or (np.diff(epochs.values) < 0).any():
        return None
    if other.axis != "epoch" and not _about_equal(epochs.last, other.last_step):
        return None
    ends = last_of_each_step(epochs.values, np.arange(len(epochs)))
    sources = epochs.values[ends]
    if len(ends) < 2:
        return None
    # One file may count whole epochs from 0, and the other from 1.
    lead = (other.first.step if other.first else sources[0]) - sources[0]
    shift = lead if abs(lead) == 1 and not (sources % 1).any() and other.stride <= 1 else 0
    return StepMap.through(sources + shift, epochs.steps[ends])


def _by_time(main: Record, other: Record) -> StepMap | None:
    if not (main.stamped and other.stamped):
        return None
    ours, theirs = main.timeline, other.timeline
    if len(ours.steps) < 2 or len(theirs.steps) < 2:
        return None
    within = (theirs.stamps >= ours.stamps[0]) & (theirs.stamps <= ours.stamps[-1] + 600)
    latest = np.maximum.accumulate(ours.stamps).searchsorted(theirs.stamps, side="right") - 1
    targets = ours.steps[latest.clip(0)]
    if within.mean() < _SHARED_TIME or (np.diff(targets) <= 0).any():
        return None
    return StepMap.through(theirs.steps, targets)

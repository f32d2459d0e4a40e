"""Finds how the steps of a job's other records relate to those of its main one."""

from __future__ import annotations

import numpy as np

from trainwatch.core.runs.agreement import agreement
from trainwatch.core.runs.record import Record
from trainwatch.core.runs.series import last_of_each_step
from trainwatch.core.runs.step_map import SAME_STEPS, StepMap
from trainwatch.parsers import names

#: The last steps of two files that count alike differ by at most this factor. Only at the very
#: start can a file that has not been flushed be further behind.
_MAX_LAG = 2.0
#: Steps are matched by time only if this share of the other's times lies within the main record's.
_SHARED_TIME = 0.8
#: A time this long after the main record's last one still counts as within it.
_LATE_SECONDS = 600


def align(main: Record, other: Record, *, same_counter: bool) -> StepMap | None:
    """Returns the map from the other's steps to the main record's, or None if nothing shows one.

    Equal values are the best evidence, then similar last steps, then epochs, then times.
    `same_counter` says that one program wrote both, so their steps mean the same.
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
        # Results that state no step are taken to come after the training.
        return StepMap.shifted(main.last_step)
    return _by_epoch(main, other) or _by_time(main, other)


def _about_equal(one: float | None, other: float | None) -> bool:
    low, high = sorted((one or 0, other or 0))
    return high <= _MAX_LAG * low + 1


def _by_epoch(main: Record, other: Record) -> StepMap | None:
    """Matches a record that counts epochs with a main record that states the epoch of each step."""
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
    """Maps each step of the other record to the step that the main one had reached at that time."""
    if not (main.stamped and other.stamped):
        return None
    ours, theirs = main.timeline, other.timeline
    if len(ours.steps) < 2 or len(theirs.steps) < 2:
        return None
    within = (theirs.stamps >= ours.stamps[0]) & (theirs.stamps <= ours.stamps[-1] + _LATE_SECONDS)
    latest = np.maximum.accumulate(ours.stamps).searchsorted(theirs.stamps, side="right") - 1
    targets = ours.steps[latest.clip(0)]
    if within.mean() < _SHARED_TIME or (np.diff(targets) <= 0).any():
        return None
    return StepMap.through(theirs.steps, targets)

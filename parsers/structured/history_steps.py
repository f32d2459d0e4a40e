"""Finds the step of each value in W&B's and trackio's records.

These trackers have a step of their own, but it counts the calls of `log` and not the updates.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from trainwatch.parsers.structured.tracked_run import TrackedRun

_OWN_STEP = "_step"
#: The labels of a step, in lower case and in order of preference.
_GLOBAL_STEPS = (
    *("train/global_step", "trainer/global_step", "training/global_step", "global_step"),
    *("global_steps", "global step", "globalstep"),
)
#: These may start again with each epoch. trackio stores a logged `step` as `__step`.
_PLAIN_STEPS = (
    *("train/step", "training/step", "trainer/step", "train_step", "step", "__step"),
    *("train/iter", "train/iteration", "iteration", "iter", "iter_num"),
)
_PREFERENCE = {
    label: preference for preference, label in enumerate((*_GLOBAL_STEPS, *_PLAIN_STEPS))
}
_MAX_DEFINITIONS = 10_000


@dataclass
class _EpochLocalStep:
    """Turns a counter that starts again each epoch into one that does not: 0 1 0 1 into 0 1 2 3."""

    first: float
    last: float
    #: The number of steps in the earlier epochs.
    before: float = 0

    def global_step(self, stated: float) -> float:
        if stated < self.last and stated <= self.first:
            self.before += self.last + (stated == 0)
        self.last = stated
        return self.before + stated


class HistorySteps:
    """Adds a tracker's records to a run. A value's step is the first of these that exists.

    1. A global step in its record.
    2. The latest value of the step metric that was defined for it.
    3. A plain step in its record.
    4. The latest value of the counter that its label last used, or else of the training loss's.
    5. The tracker's own step.
    """

    def __init__(self, run: TrackedRun) -> None:
        self._run = run
        #: From the pattern of each `define_metric` call to its step metric.
        self._definitions: dict[str, str] = {}
        self._step_metrics: set[str] = set()
        #: A cache of the step metric that the definitions give to each label.
        self._step_metric_of: dict[str, str | None] = {}
        self._counter_of: dict[str, str] = {}
        #: The latest value of each counter.
        self._latest: dict[str, float] = {}
        self._plain: dict[str, _EpochLocalStep] = {}

    def define(self, pattern: str, step_metric: str) -> None:
        """Record a `define_metric` call. The pattern is a label, or a prefix such as `val/*`."""
        if len(self._definitions) < _MAX_DEFINITIONS:
            self._definitions[_with_slashes(pattern)] = _with_slashes(step_metric)
            self._step_metrics.add(_with_slashes(step_metric))
            self._step_metric_of.clear()

    def add(self, offset: int, values: Mapping[str, float], own_step: float, time: float) -> None:
        latest = self._latest
        latest[_OWN_STEP] = own_step
        labels, stated, best = [], None, len(_PREFERENCE)
        for label, value in values.items():
            preference = _PREFERENCE.get(label.lower())
            if preference is not None:
                latest[label] = (
                    value
                    if preference < len(_GLOBAL_STEPS)
                    else self._step_across_epochs(label, value)
                )
                if preference < best:
                    stated, best = label, preference
                continue
            if self._step_metrics and _with_slashes(label) in self._step_metrics:
                latest[_with_slashes(label)] = value
            # One underscore marks the tracker's own values, such as `_timestamp`.
            if not label.startswith("_") or label.startswith("__"):
                labels.append(label)
        self._run.name_labels(labels)
        for label in labels:
            counter = stated if best < len(_GLOBAL_STEPS) else self._step_metric(label) or stated
            counter = counter or self._counter_of.get(label) or self._run.loss_counter or _OWN_STEP
            if len(self._counter_of) < _MAX_DEFINITIONS:
                self._counter_of[label] = counter
            self._run.add(offset, label, values[label], latest[counter], time, counter)

    def _step_across_epochs(self, label: str, stated: float) -> float:
        if label not in self._plain:
            self._plain[label] = _EpochLocalStep(stated, stated)
        return self._plain[label].global_step(stated)

    def _step_metric(self, label: str) -> str | None:
        """The step metric of the label's most specific definition, once that metric has a value."""
        if not self._definitions:
            return None
        if label not in self._step_metric_of and len(self._step_metric_of) < _MAX_DEFINITIONS:
            name = _with_slashes(label)
            patterns = (name, *(f"{name[:end]}*" for end in range(len(name), -1, -1)))
            self._step_metric_of[label] = next(
                filter(None, map(self._definitions.get, patterns)), None
            )
        metric = self._step_metric_of.get(label)
        return metric if metric in self._latest else None


def _with_slashes(label: str) -> str:
    """W&B's definitions join nested keys with dots, while labels here join them with slashes."""
    return label.replace(".", "/")

"""Finds the step of each value in W&B's and trackio's records, whose own step counts calls."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from trainwatch.parsers.structured.tracked_run import TrackedRun

_OWN_STEP = "_step"
#: In order of preference, and in lower case.
_GLOBAL_STEPS = (
    *("train/global_step", "trainer/global_step", "training/global_step", "global_step"),
    *("global_steps", "global step", "globalstep"),
)
#: These may also count within an epoch. trackio stores `step` as `__step`.
_PLAIN_STEPS = (
    *("train/step", "training/step", "trainer/step", "train_step", "step", "__step"),
    *("train/iter", "train/iteration", "iteration", "iter", "iter_num"),
)
_RANKS = {label: rank for rank, label in enumerate((*_GLOBAL_STEPS, *_PLAIN_STEPS))}
_MAX_DEFINITIONS = 10_000


@dataclass
class _PlainStep:
    """A counter that starts again with each epoch counts on across epochs."""

    first: float
    last: float
    before: float = 0

    def at(self, stated: float) -> float:
        if stated < self.last and stated <= self.first:
            self.before += self.last + (stated == 0)
        self.last = stated
        return self.before + stated


class HistorySteps:
    """A value's step is the first of these that there is.

    1. A global step in its record.
    2. The latest value of the step metric that was defined for it.
    3. A plain step in its record.
    4. The latest value of the counter that it had before, or else that the training loss has.
    5. The tracker's own step.
    """

    def __init__(self, run: TrackedRun) -> None:
        self._run = run
        self._definitions: dict[str, str] = {}
        self._step_metrics: set[str] = set()
        self._defined: dict[str, str | None] = {}
        self._counter_of: dict[str, str] = {}
        self._latest: dict[str, float] = {}
        self._plain: dict[str, _PlainStep] = {}

    def define(self, pattern: str, step_metric: str) -> None:
        """The pattern is a label, or the start of labels with a `*` after it."""
        if len(self._definitions) < _MAX_DEFINITIONS:
            self._definitions[_undotted(pattern)] = _undotted(step_metric)
            self._step_metrics.add(_undotted(step_metric))
            self._defined.clear()

    def add(self, offset: int, values: Mapping[str, float], own_step: float, time: float) -> None:
        latest = self._latest
        latest[_OWN_STEP] = own_step
        labels, stated, best = [], None, len(_RANKS)
        for label, value in values.items():
            rank = _RANKS.get(label.lower())
            if rank is not None:
                latest[label] = value if rank < len(_GLOBAL_STEPS) else self._count_on(label, value)
                if rank < best:
                    stated, best = label, rank
                continue
            if self._step_metrics and _undotted(label) in self._step_metrics:
                latest[_undotted(label)] = value
            if not label.startswith("_") or label.startswith("__"):
                labels.append(label)
        self._run.meet(labels)
        for label in labels:
            counter = stated if best < len(_GLOBAL_STEPS) else self._step_metric(label) or stated
            counter = counter or self._counter_of.get(label) or self._run.loss_counter or _OWN_STEP
            if len(self._counter_of) < _MAX_DEFINITIONS:
                self._counter_of[label] = counter
            self._run.add(offset, label, values[label], latest[counter], time, counter)

    def _count_on(self, label: str, stated: float) -> float:
        if label not in self._plain:
            self._plain[label] = _PlainStep(stated, stated)
        return self._plain[label].at(stated)

    def _step_metric(self, label: str) -> str | None:
        if not self._definitions:
            return None
        if label not in self._defined and len(self._defined) < _MAX_DEFINITIONS:
            name = _undotted(label)
            patterns = (name, *(f"{name[:end]}*" for end in range(len(name), -1, -1)))
            self._defined[label] = next(filter(None, map(self._definitions.get, patterns)), None)
        metric = self._defined.get(label)
        return metric if metric in self._latest else None


def _undotted(label: str) -> str:
    """W&B's definitions join nested keys with dots, where labels have slashes."""
    return label.replace(".", "/")

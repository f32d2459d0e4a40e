"""Collects the total numbers of steps that a file gives, and chooses the one to trust.

A total that the log states, as in `step 5/900`, is trusted most. Next comes the lower of a setting
such as `max_steps` and an estimate from the length of an epoch. A total that the run has gone far
past is not used.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from trainwatch.core import wording

#: An estimate within this share of a setting is taken to mean the same total.
_ESTIMATE_ERROR = 0.05
#: A run may pass its total by this many reports, or by one step in this many, whichever is more.
_EXTRA_REPORTS = 2
_STEPS_PER_EXTRA_STEP = 50


class ChosenTotal(NamedTuple):
    total: int | None = None
    #: False if reaching it does not show that the run is over.
    is_sure: bool = True
    doubts: tuple[str, ...] = ()


class _TotalAt(NamedTuple):
    steps: int
    position: int


class StatedTotals(NamedTuple):
    """The latest total of each kind: stated by the log, estimated from epochs, or in a setting."""

    stated: _TotalAt | None = None
    estimated: _TotalAt | None = None
    settings: Mapping[str, int] = {}
    #: Settings that came after the launch's first step. They are the next launch's, or quoted text.
    pending: Mapping[str, int] = {}

    def with_stated(self, steps: int, position: int) -> StatedTotals:
        # Kinds of line are recorded one after another, so an older statement can come later.
        is_later = self.stated is None or position >= self.stated.position
        return self._replace(stated=_TotalAt(steps, position)) if is_later else self

    def with_estimate(self, steps: int, position: int) -> StatedTotals:
        is_later = self.estimated is None or position >= self.estimated.position
        return self._replace(estimated=_TotalAt(steps, position)) if is_later else self

    def with_setting(self, name: str, steps: int, *, in_mid_launch: bool) -> StatedTotals:
        if in_mid_launch and self.settings:
            return self._replace(pending={**self.pending, name: steps})
        return self._replace(settings={**self.settings, name: steps})

    def for_a_new_launch(self) -> StatedTotals:
        return self._replace(settings={**self.settings, **self.pending}, pending={})

    def choose(self, step: float | None, stride: float, axis: str) -> ChosenTotal:
        def is_possible(total: int) -> bool:
            """A loop that takes many steps at once stops at its first report past the total."""
            overrun = max(_EXTRA_REPORTS * stride, total / _STEPS_PER_EXTRA_STEP, 1)
            return step is None or step <= total + min(total, overrun)

        if self.stated and is_possible(self.stated.steps):
            return ChosenTotal(self.stated.steps)
        settings = set(filter(is_possible, self.settings.values()))
        # Of several settings the largest is taken, so that a run is never called finished too soon.
        setting = max(settings, default=None)
        estimate = (
            self.estimated.steps if self.estimated and is_possible(self.estimated.steps) else None
        )
        # A run ends at whichever limit it reaches first.
        if estimate and not (setting and setting <= estimate * (1 + _ESTIMATE_ERROR)):
            return ChosenTotal(estimate, is_sure=False)
        if setting:
            return ChosenTotal(setting)
        passed = self.stated.steps if self.stated else max(self.settings.values(), default=None)
        if passed is None or step is None:
            return ChosenTotal()
        doubt = (
            f"the {axis}, {wording.step(step)}, is far past the stated total, {passed:,}, so that "
            "is not used; if the wrong number is counted, name the right one with --step"
        )
        return ChosenTotal(doubts=(doubt,))

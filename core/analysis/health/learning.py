"""A run that is alive, and has stopped learning for a reason that its owner must mend."""

from __future__ import annotations

import re
from collections.abc import Iterator

import numpy as np

from trainwatch.core import wording
from trainwatch.core.analysis.health.events import Event, Level, event_at
from trainwatch.core.analysis.objective.choice import score_names
from trainwatch.core.runs.record import Record
from trainwatch.core.runs.series import Series
from trainwatch.core.runs.series_set import SeriesSet
from trainwatch.parsers import metrics, names
from trainwatch.parsers.columns import Flags

#: fp16 overflows on its first steps, about 16 in a row at the most, and now and then afterwards.
_NAN_GRADIENT_POINTS, _NAN_GRADIENT_STEPS = 5, 30
_ZERO_LOSS_POINTS = 10
#: A loss that has come down to 0 by itself was below this just before.
_ALMOST_ZERO = 0.01
_FLAT_REWARD_POINTS = 20
#: A score has collapsed when it stays under this share of its best, for this many validations.
_COLLAPSED_SHARE, _COLLAPSED_POINTS = 0.2, 2
#: A score that is back at chance is under this share of its best.
_CHANCE_SHARE = 0.75
#: An evaluation over a few episodes is noisier than a validation.
_COLLAPSED_REWARD_POINTS = 3
#: A score that has never been above this has nothing to collapse from: as a fraction, and else.
_LEAST_FRACTION, _LEAST_SCORE = 0.2, 5.0
_MAIN_SCORES = 4
_GRAD_NORM = re.compile(r"grad(?:ient)?_?norm$")
_REWARD_SPREAD = re.compile(
    r"^train/(?:reward_std|group_reward_std|adv_std)$|^critic/advantages/max$"
)


def not_learning(run: Record) -> Event | None:
    return next(_faults(run), None)


def improves_after(series: SeriesSet, step: float) -> bool:
    """A loss may rise while the model learns, as a VAE's does in KL warm-up, or a DQN's."""
    rising = (n for n in series.names if metrics.direction_of(n) == "max" and metrics.is_result(n))
    for name in score_names(series)[:2] or sorted(rising, key=metrics.rank_of)[:1]:
        scores, direction = series.get(name), metrics.direction_of(name)
        if scores and direction:
            values = scores.values if direction == "max" else -scores.values
            before, since = np.split(values, [scores.steps.searchsorted(step)])
            # To beat only an untrained model's score shows nothing.
            if len(before) > 2 and len(since) and np.median(since[-3:]) > np.fmax.reduce(before):
                return True
    return False


def _faults(run: Record) -> Iterator[Event]:
    series = run.series
    for name in [name for name in series.names if _GRAD_NORM.search(name) and name in series]:
        yield from _nan_gradients(series[name], counts_steps=run.axis == "step")
    if series.rewards:
        for name in [
            name for name in series.names if _REWARD_SPREAD.search(name) and name in series
        ]:
            yield from _flat_rewards(series[name], series.get(series.rewards.training or ""))
    elif losses := series.get(names.LOSS):
        yield from _zero_loss(losses)
    points = _COLLAPSED_REWARD_POINTS if series.rewards else _COLLAPSED_POINTS
    for name in score_names(series)[:_MAIN_SCORES]:
        yield from _collapse(series[name], points)


def _start_of_last_stretch(flags: Flags) -> int:
    """The index from which all flags are true."""
    return 0 if flags.all() else len(flags) - int(flags[::-1].argmin())


def _trouble(series: Series, start: int, text: str) -> Event:
    return event_at(series, start, "not-learning", text, Level.TROUBLE, ongoing=True)


def _nan_gradients(norms: Series, *, counts_steps: bool) -> Iterator[Event]:
    if np.isfinite(norms.last):
        return
    start = _start_of_last_stretch(~np.isfinite(norms.values))
    steps = norms.steps[-1] - norms.steps[start]
    if len(norms) - start >= _NAN_GRADIENT_POINTS and (
        steps >= _NAN_GRADIENT_STEPS or not counts_steps
    ):
        yield _trouble(norms, start, f"the gradient norm is {norms.last} at every step since here")


def _zero_loss(losses: Series) -> Iterator[Event]:
    if losses.honest_values[-1] != 0:
        return
    start = _start_of_last_stretch(losses.values == 0)
    before = losses.values[max(0, start - _ZERO_LOSS_POINTS) : start]
    # A hinge loss is 0 ever more often, and any loss may fall below the digits that are printed.
    is_sudden = not len(before) or before.min() > _ALMOST_ZERO
    if len(losses) - start >= _ZERO_LOSS_POINTS and is_sudden:
        yield _trouble(losses, start, "the loss is exactly 0 since here; are all labels masked?")


def _flat_rewards(spreads: Series, rewards: Series | None) -> Iterator[Event]:
    if spreads.last != 0:
        return
    start = _start_of_last_stretch(spreads.values == 0)
    # A policy that has learnt to earn the full reward every time is done, not broken.
    is_solved = rewards and rewards.values[0] < rewards.last >= np.fmax.reduce(rewards.values)
    if len(spreads) - start >= _FLAT_REWARD_POINTS and not is_solved:
        text = "every sample of a prompt gets the same reward since here, so nothing is learnt"
        yield _trouble(spreads, start, text)


def _collapse(scores: Series, points: int) -> Iterator[Event]:
    is_main = metrics.rank_of(scores.name)[0] < metrics.UNKNOWN_TIER
    best = scores.extreme(lowest=False)
    if not is_main or metrics.direction_of(scores.name) != "max" or best is None:
        return
    peak = float(scores.values[best])
    if peak < (_LEAST_FRACTION if peak <= 1 else _LEAST_SCORE) or (scores.values < 0).any():
        return
    start = _start_of_last_stretch(scores.values < _COLLAPSED_SHARE * peak)
    is_collapsed = len(scores) - start >= points
    if not is_collapsed and scores.last <= min(scores.values[0], _CHANCE_SHARE * peak):
        # A model that gives one answer to everything scores the very same each time.
        start = _start_of_last_stretch(scores.values == scores.last)
        is_collapsed = len(scores) - start > points
    if is_collapsed:
        text = (
            f"{scores.name} collapsed from {wording.number(peak)} to {wording.number(scores.last)}"
        )
        yield _trouble(scores, start, text)

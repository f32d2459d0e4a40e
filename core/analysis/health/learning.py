"""Finds a run that is alive, but has stopped learning for a reason that its owner must mend."""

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

#: The gradient norm must be non-finite for this many reports and steps. In a healthy run, fp16
#: overflows on about 16 steps in a row at the start, and now and then afterwards.
_NAN_GRADIENT_POINTS = 5
_NAN_GRADIENT_STEPS = 30
#: The loss must be exactly 0 for this many reports.
_ZERO_LOSS_POINTS = 10
#: A loss that has come down to 0 by itself was below this just before.
_ALMOST_ZERO = 0.01
#: The rewards must have no variance for this many reports.
_FLAT_REWARD_POINTS = 20
#: A score has collapsed when it stays under this share of its best, for this many validations.
_COLLAPSED_SHARE = 0.2
_COLLAPSED_POINTS = 2
#: A score that is back at chance is under this share of its best.
_CHANCE_SHARE = 0.75
#: An evaluation over a few episodes is noisier than a validation.
_COLLAPSED_REWARD_POINTS = 3
#: A score must have been this high before it can collapse. The first value is for a score from 0
#: to 1, such as an accuracy, and the second for any other, such as BLEU.
_MIN_FRACTION = 0.2
_MIN_SCORE = 5.0
#: This many of the most important scores are watched for a collapse.
_MAIN_SCORES = 4
#: A rising loss is no divergence if one of this many of the most important scores improves.
_SCORES_CHECKED_FOR_IMPROVEMENT = 2
#: An improvement counts only after this many validations, as anything beats an untrained model.
_MIN_EARLIER_VALIDATIONS = 3
#: The present value of a score is the median of this many last validations.
_LATEST_VALIDATIONS = 3
_GRAD_NORM = re.compile(r"grad(?:ient)?_?norm$")
_REWARD_SPREAD = re.compile(
    r"^train/(?:reward_std|group_reward_std|adv_std)$|^critic/advantages/max$"
)


def not_learning(run: Record) -> Event | None:
    return next(_faults(run), None)


def improves_after(series: SeriesSet, step: float) -> bool:
    """Whether a main score has become better since a step than it ever was before.

    A loss may rise while the model learns, as a VAE's does in KL warm-up, or a DQN's.
    """
    rising = (n for n in series.names if metrics.direction_of(n) == "max" and metrics.is_result(n))
    for name in (
        score_names(series)[:_SCORES_CHECKED_FOR_IMPROVEMENT]
        or sorted(rising, key=metrics.rank_of)[:1]
    ):
        scores, direction = series.get(name), metrics.direction_of(name)
        if scores and direction:
            values = scores.values if direction == "max" else -scores.values
            before, since = np.split(values, [scores.steps.searchsorted(step)])
            is_comparable = len(before) >= _MIN_EARLIER_VALIDATIONS and len(since)
            if is_comparable and np.median(since[-_LATEST_VALIDATIONS:]) > np.fmax.reduce(before):
                return True
    return False


def _faults(run: Record) -> Iterator[Event]:
    series = run.series
    for norms in _series_matching(_GRAD_NORM, series):
        yield from _nan_gradients(norms, counts_steps=run.axis == "step")
    if series.rewards:
        for spreads in _series_matching(_REWARD_SPREAD, series):
            yield from _flat_rewards(spreads, series.get(series.rewards.training or ""))
    elif losses := series.get(names.LOSS):
        yield from _zero_loss(losses)
    points = _COLLAPSED_REWARD_POINTS if series.rewards else _COLLAPSED_POINTS
    for name in score_names(series)[:_MAIN_SCORES]:
        yield from _collapse(series[name], points)


def _series_matching(pattern: re.Pattern[str], series: SeriesSet) -> list[Series]:
    return [series[name] for name in series.names if pattern.search(name) and name in series]


def _start_of_last_stretch(flags: Flags) -> int:
    """Returns the index from which all flags are true."""
    return 0 if flags.all() else len(flags) - int(flags[::-1].argmin())


def _not_learning_event(series: Series, start: int, text: str) -> Event:
    return event_at(series, start, "not-learning", text, Level.TROUBLE, ongoing=True)


def _nan_gradients(norms: Series, *, counts_steps: bool) -> Iterator[Event]:
    if np.isfinite(norms.last):
        return
    start = _start_of_last_stretch(~np.isfinite(norms.values))
    steps = norms.steps[-1] - norms.steps[start]
    has_lasted = steps >= _NAN_GRADIENT_STEPS or not counts_steps
    if len(norms) - start >= _NAN_GRADIENT_POINTS and has_lasted:
        yield _not_learning_event(
            norms, start, f"the gradient norm is {norms.last} at every step since here"
        )


def _zero_loss(losses: Series) -> Iterator[Event]:
    if losses.true_values[-1] != 0:
        return
    start = _start_of_last_stretch(losses.values == 0)
    before = losses.values[max(0, start - _ZERO_LOSS_POINTS) : start]
    # A hinge loss is 0 ever more often, and any loss may fall below the digits that are printed.
    is_sudden = not len(before) or before.min() > _ALMOST_ZERO
    if len(losses) - start >= _ZERO_LOSS_POINTS and is_sudden:
        yield _not_learning_event(
            losses, start, "the loss is exactly 0 since here; are all labels masked?"
        )


def _flat_rewards(spreads: Series, rewards: Series | None) -> Iterator[Event]:
    if spreads.last != 0:
        return
    start = _start_of_last_stretch(spreads.values == 0)
    # A policy that has learnt to earn the full reward every time is done, not broken.
    is_solved = rewards and rewards.values[0] < rewards.last >= np.fmax.reduce(rewards.values)
    if len(spreads) - start >= _FLAT_REWARD_POINTS and not is_solved:
        text = "every sample of a prompt gets the same reward since here, so nothing is learnt"
        yield _not_learning_event(spreads, start, text)


def _collapse(scores: Series, points: int) -> Iterator[Event]:
    is_main = metrics.rank_of(scores.name)[0] < metrics.UNKNOWN_TIER
    best = scores.extreme(lowest=False)
    if not is_main or metrics.direction_of(scores.name) != "max" or best is None:
        return
    peak = float(scores.values[best])
    if peak < (_MIN_FRACTION if peak <= 1 else _MIN_SCORE) or (scores.values < 0).any():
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
        yield _not_learning_event(scores, start, text)

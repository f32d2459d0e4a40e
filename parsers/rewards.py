"""Recognises reinforcement learning by the names of its series, and finds those that matter."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from trainwatch.parsers.metrics import SPLITS, is_best_so_far, name_words, split_of, word_set

_REWARD = ("reward", "rewards", "rew")
_RETURN = ("return", "returns")
#: These words show preference tuning, such as DPO. It reports rewards, but has a supervised loss.
_PREFERENCE = frozenset({"chosen", "rejected", "margins", "margin", "accuracies"})
_NOT_THE_REWARD = word_set(
    "std var max min loss call calls len length lengths frac zero time timing clip scale coef "
    "weight hist"
)
#: These words say how or where a reward was measured. Any other word names one part of the reward.
_NEUTRAL_WORDS = word_set(
    "mean avg average total episode episodes episodic ep rollout charts critic env runners "
    "sampler results core ray tune step 1"
).union(_REWARD, _RETURN, SPLITS)
_POLICY_LOSS = re.compile(
    r"(?:policy(?:_gradient)?|pg|pi|actor|act|surrogate)_loss|(?:^|_)ploss|loss_(?:surrogate|policy)"
)
_EPISODES = re.compile(r"episod|(?:^|_)ep_|rollout")
#: The usual names of the KL, the entropy and the length. For each, the first match wins.
_RELATED_SERIES = tuple(
    tuple(map(re.compile, patterns))
    for patterns in (
        (r"^train_kl$", r"(?:approx|ppo)_kl$", r"_kl(?:_loss|_ref|_div\w*)?$"),
        (r"_entropy$", r"entropy_loss$", r"noise_std$"),
        (
            r"(?:completions?|response)_(?:mean_)?length(?:_mean)?$",
            r"ep(?:isod\w+)?_len(?:gth)?(?:_mean)?$",
            r"avg_len$",
        ),
    )
)


class Rewards(NamedTuple):
    """The names of the series by which a run of reinforcement learning is judged."""

    training: str | None
    evaluation: str | None
    #: The KL, the entropy, and the length of responses or episodes, as far as the run has them.
    diagnostics: tuple[str, ...]


@lru_cache(maxsize=256)
def rewards_among(names: tuple[str, ...]) -> Rewards | None:
    """Return the rewards among a run's series, or None if it is not reinforcement learning."""
    texts = {name: "_".join(name_words(name)) for name in names}
    if any(
        "rewards" in text and _PREFERENCE & set(name_words(name)) for name, text in texts.items()
    ):
        return None
    has_policy = any(map(_POLICY_LOSS.search, texts.values()))
    words: tuple[str, ...] = _REWARD
    # Without a policy or episodes, a return is more likely a financial forecast.
    words += _RETURN if has_policy or any(map(_EPISODES.search, texts.values())) else ()
    words += ("r",) if has_policy else ()
    rewards = sorted((name for name in names if _is_reward(name, words)), key=_main_reward_first)
    if not (rewards or has_policy):
        return None
    # verl puts the score by which it validates under `val-core/`.
    cores = [name for name in names if re.match(r"val-core/.*/mean@\d+$", name)]
    training = [name for name in names if split_of(name) == "train"]
    beside = (
        next((name for pattern in patterns for name in training if pattern.search(texts[name])), "")
        for patterns in _RELATED_SERIES
    )
    return Rewards(
        next((name for name in rewards if split_of(name) == "train"), None),
        next((name for name in (*cores, *rewards) if split_of(name) != "train"), None),
        tuple(filter(None, beside)),
    )


def _is_reward(name: str, reward_words: tuple[str, ...]) -> bool:
    words = set(name_words(name))
    return bool(words & set(reward_words)) and not (words & _NOT_THE_REWARD or is_best_so_far(name))


def _main_reward_first(name: str) -> tuple[bool, bool, int, bool, int, bool]:
    """Sort the whole reward before its parts, and before a return that is estimated from it."""
    words = name_words(name)
    is_estimate = "returns" in words and "critic" in words
    parts = sum(word not in _NEUTRAL_WORDS for word in words)
    of_one_step = "mean" not in words and "step" in words
    return "aux" in words, is_estimate, parts, of_one_step, len(words), "return" in name

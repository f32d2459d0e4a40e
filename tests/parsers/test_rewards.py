import pytest

from trainwatch.parsers.rewards import rewards_among


@pytest.mark.parametrize(
    ("training", "evaluation", "beside", "others"),
    [
        pytest.param(
            "train/reward",
            "val/reward",
            "train/kl train/entropy completions/mean_length",
            "train/loss train/reward_std rewards/format/mean train/frac_reward_zero_std",
            id="TRL",
        ),
        pytest.param(
            "critic/rewards/mean",
            "val-core/gsm8k/reward/mean@1",
            "actor/ppo_kl actor/entropy response_length/mean",
            "actor/pg_loss critic/returns/mean critic/rewards/max timing_s/reward",
            id="verl",
        ),
        pytest.param(
            "train/reward",
            None,
            "train/kl train/response_length",
            "train/policy_loss train/return",
            id="OpenRLHF",
        ),
        pytest.param(
            "rollout/ep_rew_mean",
            "eval/mean_reward",
            "train/approx_kl train/entropy_loss rollout/ep_len_mean",
            "train/loss train/policy_gradient_loss eval/mean_ep_length",
            id="Stable-Baselines3",
        ),
        pytest.param(
            "charts/episodic_return",
            None,
            "losses/approx_kl losses/entropy charts/episodic_length",
            "losses/policy_loss losses/value_loss",
            id="CleanRL",
        ),
        pytest.param(
            "Train/mean_reward",
            None,
            "Policy/mean_noise_std Train/mean_episode_length",
            "Loss/surrogate Episode_Reward/track_lin_vel Train/mean_reward/time",
            id="RSL-RL",
        ),
        pytest.param(
            "env_runners/episode_return_mean",
            "evaluation/env_runners/episode_return_mean",
            "learners/default_policy/entropy env_runners/episode_len_mean",
            "env_runners/episode_return_max learners/default_policy/policy_loss",
            id="RLlib",
        ),
    ],
)
def test_the_reward_and_what_stands_beside_it(training, evaluation, beside, others):
    names = (*others.split(), *beside.split(), training, *filter(None, [evaluation]))
    assert rewards_among(names) == (training, evaluation, tuple(beside.split()))


@pytest.mark.parametrize(
    "names",
    [("train/loss", "rewards/chosen", "rewards/margins"), ("train/loss", "val/annual_return")],
)
def test_preference_tuning_and_forecasting_are_supervised(names):
    assert rewards_among(names) is None

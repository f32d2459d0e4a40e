"""Ray's numbers count iterations or saves, and never steps."""

import numpy as np
import pytest

from support.checkpoints import offered
from trainwatch.core.analysis.checkpoints.ray_numbers import ray_steps

GUESS = "Ray numbers its saves, so the step of this one is a guess"


def steps(numbers, beside="progress.csv"):
    """The trial has had 12 iterations of 100 steps."""
    names = [beside, *(f"checkpoint_{number:06d}" for number in numbers)]
    return list(ray_steps(names, np.arange(100.0, 1300, 100)).values())


@pytest.mark.parametrize(
    ("numbers", "expected", "guess"),
    [
        ((12,), (1200,), None),
        ((11, 12), (1100, 1200), None),
        ((5, 10), (500, 1000), None),
        ((10, 11), (1100, 1200), None),
        ((0, 11), (100, 1200), None),
        ((0, 1, 2), (400, 800, 1200), GUESS),
        ((2, 3), (900, 1200), GUESS),
        ((4, 8), (500, 900), GUESS),
        ((0, 5, 10), (100, 600, 1100), GUESS),
        ((0, 12), (100, 1200), GUESS),
        ((10,), (1100,), GUESS),
    ],
)
def test_numbers_are_iterations_if_they_reach_the_end_and_else_saves(numbers, expected, guess):
    assert steps(numbers) == [(step, guess) for step in expected]


def test_other_folders_are_not_rays():
    assert steps((5, 10), beside="train.log") == steps((5, 13)) == steps(()) == []


@pytest.mark.parametrize(
    ("numbers", "best", "is_sure"),
    [((5, 10, 15, 20), 10, True), (range(22), 9, True), (range(4), 1, False)],
)
def test_the_checkpoint_of_the_best_iteration_is_offered(numbers, best, is_sure):
    rows = (f"{200 - abs(n - 10) * 9.5},{n * 8.5},{n * 4000}\n" for n in range(1, 23))
    header = "evaluation/episode_reward_mean,episode_reward_mean,timesteps_total\n"
    files = [f"checkpoint_{n:06d}/algorithm_state.pkl" for n in numbers]
    path, caveats = offered(header + "".join(rows), files, log="progress.csv")
    assert (path, caveats == "") == (f"checkpoint_{best:06d}", is_sure)

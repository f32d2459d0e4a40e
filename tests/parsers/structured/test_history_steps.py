import math

import pytest

from support.wandb_files import run_of_rows, steps


@pytest.mark.parametrize("key", ["train/global_step", "trainer/global_step", "global_step", "iter"])
def test_the_step_is_the_trainers_own(key):
    run = run_of_rows({"loss": 2, key: 50}, {"loss": 1, key: 100}, {"test/f1": math.inf})
    assert run.series == {"train/loss": [(50, 2), (100, 1)], "test/f1": [(100, math.inf)]}
    assert run.ticks == [50, 100]


def test_a_step_that_comes_only_with_evaluations_does_not_thin_the_loss():
    run = run_of_rows({"loss": 3}, {"val_loss": 2, "step": 1}, {"loss": 2}, {"loss": 1})
    assert steps(run) == [0, 2, 3]


def test_a_step_within_the_epoch_counts_on():
    assert run_of_rows(*({"loss": 1, "step": n % 3} for n in range(7))).ticks == list(range(7))

import statistics

import pytest

from support.logs import runs_in
from support.sweeps import board, means, rising, seeds, trial
from trainwatch.core.analysis.sweeps.leaderboard import sorted_groups


def test_a_clear_winner_with_its_checkpoint():
    seeds("a", 0.60, 0.62, saves=True)
    trial("b_seed0", [0.2, 0.80, 0.7, 0.7], saves=True)
    trial("b_seed1", [0.2, 0.5, 0.84, 0.7], saves=True)
    result = board()
    winner = result.groups[0]
    assert (result.outcome, result.notes) == ("winner", ())
    assert winner.score == pytest.approx((0.82, statistics.stdev([0.8, 0.84]), 2))
    assert winner.best[:3] == ("b_seed1", 0.84, "b_seed1/step_30.pt")
    assert result.headline == "b wins with val/acc 0.820 ± 0.028 (n=2), 0.210 better than a."


def test_a_loss_is_ranked_from_the_lowest():
    trial("a", [3, 2, 2.5], label="val_loss")
    trial("b", [3, 2.2, 2.1], label="val_loss")
    assert list(means(board()).items()) == [("a", 2), ("b", 2.1)]


def test_sorting_keeps_the_ranks():
    for name, lr, score in (("a", 0.1, 0.5), ("b", 0.001, 0.7), ("c", 0.01, 0.9)):
        trial(name, rising(score), lr=lr)
    assert [group.rank for group in sorted_groups(board(), runs_in("."), "lr")] == [2, 1, 3]

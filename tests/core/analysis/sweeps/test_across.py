import os

from support.logs import runs_in
from support.sweeps import board, seeds
from trainwatch.core.analysis.sweeps.across import advise_across


def test_the_best_checkpoint_of_all_is_one_that_exists():
    seeds("a", 0.9, 0.3, saves=True)
    seeds("b", 0.7, 0.72, saves=True)
    checkpoint, caveats = advise_across(board(), runs_in("."))
    assert checkpoint.path == "a_seed0/step_40.pt"
    assert caveats == ["this is the best single run, while b leads the comparison"]
    os.remove(checkpoint.path)
    checkpoint, caveats = advise_across(board(), runs_in("."))
    assert checkpoint.path == "b_seed1/step_40.pt"
    assert caveats[0].startswith("a_seed0 scored better (0.900 against 0.720)")

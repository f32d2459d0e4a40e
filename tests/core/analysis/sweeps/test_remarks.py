"""What the headline and the notes say about the lead."""

import pytest

from support.jobs import ERROR
from support.sweeps import all_text, board, rising, seeds, trial


def test_a_lead_within_the_spread_is_no_win():
    seeds("a", 0.70, 0.80)
    seeds("b", 0.72, 0.76)
    result = board()
    assert result.outcome == "too-close"
    assert "within the seeds' spread" in all_text(result) and "wins" not in all_text(result)


def test_one_seed_is_told():
    seeds("a", 0.9)
    seeds("b", 0.5)
    assert "Each group has one seed" in all_text(board())
    seeds("b", 0.5, 0.52)
    assert "Only one seed counts for a_seed0" in all_text(board())


def test_nobody_wins_over_a_dead_run_that_was_ahead():
    seeds("a", 0.8)
    seeds("b", 0.4)
    trial("dead", [0.5, 0.7], total=40, ending=ERROR)
    result = board()
    assert (result.outcome, result.groups[-1].rank) == ("ahead", None)
    assert "was ahead of the leader by then (0.700 against 0.400)" in all_text(result)


def test_a_lead_in_the_first_steps_of_a_dead_run_changes_nothing():
    trial("a", rising(0.8, 10))
    trial("b", rising(0.4, 10))
    for name in ("c", "d"):
        trial(name, [0.1], total=100, ending=ERROR)
    assert board().outcome == "winner"
    assert "Not counted: c and d failed at step 10." in board().notes


@pytest.mark.parametrize(("fraction", "outcome"), [(0.93, "too-close"), (0.5, "winner")])
def test_percent_against_a_fraction_is_no_clear_win_if_the_scale_decides(fraction, outcome):
    trial("old", rising(71.2))
    trial("new", rising(fraction))
    result = board()
    assert result.outcome == outcome
    assert ("If so, new is the best run." in all_text(result)) == (outcome == "too-close")

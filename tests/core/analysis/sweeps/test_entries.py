"""Which runs count, and at which step they are compared."""

import math
import os
import statistics
import time
from dataclasses import replace

import pytest

from support.jobs import ERROR, age
from support.logs import runs_in
from support.sweeps import all_text, board, means, rising, seeds, trial
from trainwatch.core.analysis.sweeps.leaderboard import leaderboard


def test_unfinished_runs_are_compared_at_an_equal_step():
    trial("long", [0.2, 0.4, 0.8, 0.9])
    trial("short", [0.3, 0.5], total=40)
    result = board()
    assert (result.outcome, result.equal_step) == ("ahead", 20)
    assert list(means(result).items()) == [("short", 0.5), ("long", 0.4)]
    assert "short is ahead at step 20" in result.headline


def test_a_run_that_has_just_begun_does_not_hold_back_the_others():
    trial("a", rising(0.8, 10))
    trial("b", rising(0.6, 10))
    trial("new", [0.01], total=100)
    result = board()
    assert (result.outcome, result.equal_step) == ("ahead", None)
    assert means(result) == {"a": 0.8, "b": 0.6, "new": None}
    assert "new is only at step 10" in all_text(result)


def test_a_log_that_is_still_loading_is_not_ranked_by_its_beginning():
    seeds("a", 0.9)
    seeds("b", 0.5)
    first, second = runs_in(".")
    loading = replace(first, reading=replace(first.reading, loaded_share=0.5))
    result = leaderboard([loading, second], time.time())
    assert means(result) == {"b_seed0": 0.5, "a_seed0": None}
    assert "a_seed0 is still being read" in all_text(result)


def test_runs_that_all_stalled_are_compared_at_an_equal_step():
    age(trial("a", [0.2, 0.4, 0.9], total=100), 9999)
    age(trial("b", [0.3, 0.5], total=100), 9999)
    assert (board().outcome, means(board())) == ("ahead", {"b": 0.5, "a": 0.4})


def test_failed_and_diverged_runs_enter_no_mean_and_are_named():
    seeds("a", 0.8, 0.82)
    trial("a_seed2", [0.1], total=40, ending=ERROR)
    trial("a_seed3", [0.2, math.nan, math.nan, math.nan])
    seeds("b", 0.5, 0.52)
    result = board()
    assert result.groups[0].score == pytest.approx((0.81, statistics.stdev([0.8, 0.82]), 2))
    assert result.groups[0].state == "2 finished, 1 diverged, 1 failed"
    assert "leaves out 2 of its 4 runs: a_seed3 diverged at step 11; a_seed2" in all_text(result)


def behind():
    return {e.name: e.handle for g in board().groups for e in g.entries if e.is_behind}


def test_far_behind_takes_a_wide_gap_to_every_other_group():
    trial("a", rising(0.9), total=100)
    trial("b", rising(0.8), total=100)
    trial("c", rising(0.7), total=100)
    assert behind() == {}
    seeds("bad", 0.2, 0.21, total=100)
    for seed in (0, 1):
        os.rename(f"bad_seed{seed}/train.log", f"bad_seed{seed}/slurm-77_{seed}.out")
    assert sorted(behind().values()) == ["job 77_0", "job 77_1"]

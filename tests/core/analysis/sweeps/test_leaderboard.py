"""Who leads, and what is said about that."""

import math
import os
import statistics
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest

from support.jobs import ERROR, age
from support.logs import append, eventually, runs_in, write
from support.sweeps import board, rising, said, trial
from trainwatch.core import compare
from trainwatch.core.analysis.sweeps.across import advise_across
from trainwatch.core.analysis.sweeps.leaderboard import leaderboard, sorted_groups


def seeds(name, *finals, **options):
    for seed, final in enumerate(finals):
        trial(f"{name}_seed{seed}", rising(final), **options)


def means(of):
    return {g.name: g.score and pytest.approx(g.score.mean) for g in of.groups}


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


def test_a_lead_within_the_spread_is_no_win():
    seeds("a", 0.70, 0.80)
    seeds("b", 0.72, 0.76)
    result = board()
    assert result.outcome == "too-close"
    assert "within the seeds' spread" in said(result) and "wins" not in said(result)


def test_one_seed_is_told():
    seeds("a", 0.9)
    seeds("b", 0.5)
    assert "Each group has one seed" in said(board())
    seeds("b", 0.5, 0.52)
    assert "Only one seed counts for a_seed0" in said(board())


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
    assert "new is only at step 10" in said(result)


def test_a_log_that_is_still_loading_is_not_ranked_by_its_beginning():
    seeds("a", 0.9)
    seeds("b", 0.5)
    first, second = runs_in(".")
    loading = replace(first, reading=replace(first.reading, loaded=0.5))
    result = leaderboard([loading, second], time.time())
    assert means(result) == {"b_seed0": 0.5, "a_seed0": None}
    assert "a_seed0 is still being read" in said(result)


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
    assert "leaves out 2 of its 4 runs: a_seed3 diverged at step 11; a_seed2" in said(result)


def test_nobody_wins_over_a_dead_run_that_was_ahead():
    seeds("a", 0.8)
    seeds("b", 0.4)
    trial("dead", [0.5, 0.7], total=40, ending=ERROR)
    result = board()
    assert (result.outcome, result.groups[-1].rank) == ("ahead", None)
    assert "was ahead of the leader by then (0.700 against 0.400)" in said(result)


def test_a_lead_in_the_first_steps_of_a_dead_run_changes_nothing():
    trial("a", rising(0.8, 10))
    trial("b", rising(0.4, 10))
    for name in ("c", "d"):
        trial(name, [0.1], total=100, ending=ERROR)
    assert board().outcome == "winner"
    assert "Not counted: c and d failed at step 10." in board().notes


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


def test_the_process_of_a_run_far_behind_is_found():
    trial("a", rising(0.9), total=100)
    trial("b", rising(0.8), total=100)
    with open(trial("bad", rising(0.2), total=100), "a") as log:
        command = [sys.executable, "-c", "input()"]
        trainer = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=log)
    try:
        assert eventually(lambda: f"bad (PID {trainer.pid})" in " ".join(compare(".")["notes"]))
    finally:
        trainer.communicate(b"\n")


def test_runs_with_no_metric_in_common():
    write(Path("a.csv"), "step,val_bleu\n1,20\n2,25\n")
    write(Path("b.csv"), "step,val_wer\n1,0.4\n2,0.3\n")
    result = board()
    assert (result.metric, result.outcome, result.ranked) == (None, None, [])
    assert "no metric in common" in result.headline and "b has val/wer" in result.headline


def test_the_training_loss_serves_where_the_scores_differ():
    trial("a", rising(0.5), label="val_bleu")
    trial("b", rising(0.5), label="val_acc")
    assert board().metric == ("train/loss", "min")
    assert "measured on training data" in said(board())


def test_a_test_score_is_taken_at_the_best_validation():
    write(Path("a.csv"), "epoch,val_acc,test_acc\n1,0.5,0.4\n2,0.8,0.7\n3,0.6,0.9\n")
    append(trial("b", rising(0.6)), "Test acc: 0.55\n")
    assert [group.test.mean for group in board().groups] == [0.7, 0.55]


def test_sorting_keeps_the_ranks():
    for name, lr, score in (("a", 0.1, 0.5), ("b", 0.001, 0.7), ("c", 0.01, 0.9)):
        trial(name, rising(score), lr=lr)
    assert [group.rank for group in sorted_groups(board(), runs_in("."), "lr")] == [2, 1, 3]


def test_numbers_have_the_digits_that_tell_the_first_two_apart():
    seeds("a", 0.8004)
    seeds("b", 0.8001)
    assert "0.8004, 0.0003 better" in board().headline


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


@pytest.mark.parametrize(("fraction", "outcome"), [(0.93, "too-close"), (0.5, "winner")])
def test_percent_against_a_fraction_is_no_clear_win_if_the_scale_decides(fraction, outcome):
    trial("old", rising(71.2))
    trial("new", rising(fraction))
    result = board()
    assert result.outcome == outcome
    assert ("If so, new is the best run." in said(result)) == (outcome == "too-close")

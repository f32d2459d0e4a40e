"""Which runs are averaged, and what their groups are called."""

from pathlib import Path

import pytest

from support.jobs import ERROR
from support.logs import write
from support.sweeps import all_text, board, grid, members, rising, trial
from trainwatch.core.errors import TrainwatchError


@pytest.mark.parametrize(
    ("names", "sizes"),
    [
        (["a_seed1", "a_seed2", "b_seed1", "b_seed2"], [2, 2]),
        (["a_s0", "a_s1", "b_s0", "b_s1"], [2, 2]),
        (["Ant__ppo__1__1700000000", "Ant__ppo__2__1700000900"], [2]),
        (["a/fold_0", "a/fold_1", "b/fold_0"], [1, 2]),
        (["a_20ep", "a_seed1_20ep", "a_seed1_30ep"], [1, 2]),
        (["a_1seed", "a_2seed"], [2]),
        (["a_seed1/2026-01-01_10-00-00", "a_seed2/2026-01-02_11-30-00"], [2]),
        (["a_seed1_4711001", "a_seed2_4711002"], [2]),
        (["n_100000_seed1", "n_200000_seed1", "n_100000_seed2", "n_200000_seed2"], [2, 2]),
        (["lr0.00001_seed1", "lr0.00003_seed2"], [1, 1]),
        # These runs are called seed1 and seed2, but their folders differ too.
        (["small/seed1", "large/seed2"], [1, 1]),
        (["version_0", "version_1"], [1, 1]),
    ],
)
def test_names_alone(names, sizes):
    for number, name in enumerate(names):
        trial(name, rising(0.5 + number / 10))
    assert sorted(map(len, members())) == sizes


def test_equal_settings_do_not_join_experiments_that_the_names_keep_apart():
    for name in ("base", "new"):
        for seed in (1, 2):
            trial(f"{name}_s{seed}", rising(0.5), lr=0.1, seed=seed)
    assert [group.name for group in board().groups] == ["base", "new"]


def test_a_setting_that_only_the_names_state_keeps_runs_apart():
    trial("lr0.1_seed1", rising(0.5), seed=1, epochs=3)
    trial("lr0.3_seed2", rising(0.6), seed=2, epochs=3)
    assert len(members()) == 2


def test_runs_with_one_seed_stay_apart_and_the_way_out_is_named():
    for name, lr in (("a", 0.1), ("b", 0.1), ("c", 0.2)):
        trial(name, rising(0.5), lr=lr, seed=42)
    assert len(members()) == 3
    assert "--group SETTING" in all_text(board())


def test_another_model_or_data_set_is_no_repeat():
    trial("a", rising(0.5), model_name_or_path="bert", data_dir="/data/x", seed=1)
    trial("b", rising(0.6), model_name_or_path="gpt2", data_dir="/data/x", seed=2)
    trial("c", rising(0.7), model_name_or_path="gpt2", data_dir="/data/y", seed=3)
    assert len(members()) == 3
    assert "differ in data_dir, so their scores may not be comparable" in all_text(board())


def test_a_run_that_died_before_stating_its_settings_stays_with_its_seeds():
    for name, lr in (("a", 0.1), ("b", 0.2)):
        for seed in (1, 2):
            trial(f"{name}_seed{seed}", rising(lr), lr=lr, seed=seed)
    write(Path("a_seed3/train.log"), ERROR)
    assert ["a_seed1", "a_seed2", "a_seed3"] in members()
    assert "a_seed3 failed before its first step" in all_text(board())


def test_a_seed_that_counts_twice_is_told():
    for name in ("a_seed1/2026-01-01", "a_seed1/2026-01-02", "a_seed2/2026-01-03"):
        trial(name, rising(0.5))
    assert "A seed counts twice" in all_text(board())


def test_a_long_name_gives_way_to_some_of_the_settings():
    for number in (1, 2):
        trial(f"{'trial' * 15}{number}", rising(number / 3), a=number, b=-number, c=1 / number, d=0)
        write(Path(f"{'trial' * 15}{number}", "hparams.yaml"), f"e: {number}0\n")
    assert board().groups[0].name == "a=2 b=-2 c=0.5"


def test_grouping_by_a_chosen_setting():
    grid()
    by_rate = board(group_by=["lr"])
    assert [(g.name, g.settings, g.score.n) for g in by_rate.groups] == [
        ("lr=0.01", {"learning_rate": 0.01}, 4),
        ("lr=0.1", {"learning_rate": 0.1}, 4),
    ]
    assert "also differ in optim" in all_text(by_rate)
    with pytest.raises(TrainwatchError, match=r"no run has a setting 'optin'\. Try optim"):
        board(group_by=["optin"])

"""Where a run's name comes from."""

from support.grouped import jobs_of, wandb_file
from support.jobs import curve, log_text


def names(contents, *sources):
    return [job.name for job in jobs_of(contents, *sources)]


def test_a_run_that_only_a_tracker_recorded_has_the_trackers_name():
    assert names(wandb_file("ab12", curve(), root="sft/")) == ["ab12"]


def test_a_run_with_a_log_of_its_own_is_named_by_the_logs_path():
    assert names(wandb_file("ab12", curve(), root="sft/") | {"sft/train.log": log_text()}) == [
        "sft"
    ]


def test_several_runs_under_one_given_name_are_told_apart():
    contents = {"x/a.log": log_text(), "x/b.log": log_text(seed=1)}
    assert names(contents, "base=x") == ["base/a", "base/b"]

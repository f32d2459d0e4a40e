"""Which groups of files are runs, and what `--join` and `--separate` do."""

import pytest

from support.grouped import file_lists, jobs_of, read, the_job, wandb_file
from support.jobs import ERROR, log_text, loss, table_text
from trainwatch.core.discovery.grouping import Grouper

LOG = log_text()
INTERRUPTED = ERROR.replace("ValueError: corrupt sample", "KeyboardInterrupt")
STARTING = "loading the dataset\nbuilding the optimizer\n"


def table_without_steps(column):
    return f"class_id,{column}\n" + "".join(f"{n},0.{n * 37 % 90 + 10}\n" for n in range(20))


def test_jobs_come_in_the_order_of_their_sources():
    contents = {"a.out": LOG, "b.csv": table_text(seed=1), "c.out": ERROR}
    sources = ["c.out", "b.csv", "a.out"]
    assert [job.main for job in jobs_of(contents, *sources)] == sources


@pytest.mark.parametrize(
    ("name", "text", "is_a_run"),
    [
        ("slurm-7.out", ERROR, True),
        ("slurm-7.out", INTERRUPTED, True),
        ("slurm-7.out", STARTING, True),
        ("slurm-7.out", "hello\n", False),
        ("train.log", ERROR, True),
        ("rank3.txt", ERROR, True),
        ("id/attempt_0/0/stderr.log", ERROR, True),
        ("pip.log", ERROR, False),
        ("output.log", ERROR, False),
        ("output.txt", ERROR, False),
        ("train_notes.txt", ERROR, False),
        ("x.log", "Starting training..., iters: 100\n", True),
    ],
)
def test_a_found_log_without_metrics_must_be_a_jobs_output(name, text, is_a_run):
    assert file_lists({name: text}) == ([name] if is_a_run else [])


@pytest.mark.parametrize("finished", [True, False])
def test_a_trackers_run_without_metrics_counts_until_it_has_finished(finished):
    assert len(jobs_of(wandb_file("ab12", {}, finished=finished))) == (not finished)


@pytest.mark.parametrize(
    ("name", "text", "is_a_run"),
    [
        ("per_class.csv", table_without_steps("accuracy"), False),
        ("results.csv", table_without_steps("accuracy"), True),
        ("x.csv", table_without_steps("loss"), True),
        ("x.csv", table_without_steps("val_accuracy"), True),
        ("x.csv", table_without_steps("episode_reward"), True),
        ("x.csv", "step,accuracy\n10,0.5\n20,0.6\n30,0.7\n", True),
    ],
    ids=["scores by class", "a log's name", "a loss", "a validation", "a reward", "steps"],
)
def test_a_found_table_must_look_like_a_trainings(name, text, is_a_run):
    assert file_lists({name: text}) == ([name] if is_a_run else [])


@pytest.mark.parametrize("text", ["hello\n", table_without_steps("accuracy")], ids=range(2))
def test_a_file_that_the_user_names_is_always_a_run(text):
    assert file_lists({"x.csv": text}, "x.csv") == ["x.csv"]


@pytest.mark.parametrize(("source", "unused"), [(".", ["pip.log"]), ("a.log", [])])
def test_only_found_files_are_reported_as_unused(source, unused):
    records = read({"a.log": LOG, "pip.log": "hello\n", "a.err": ERROR}, source)
    assert [key.rpartition("/")[2] for key in Grouper().group(records).unused] == unused


def test_separate_makes_each_file_a_run():
    contents = {"a.out": LOG, "a.err": ERROR, "a.csv": table_text()}
    assert file_lists(contents, separate=True) == ["a.csv", "a.err", "a.out"]


@pytest.mark.parametrize(
    "contents",
    [
        {"z.log": log_text(at=0), "a.log": log_text(last=9, seed=1, at=100)},
        {"slurm-9.out": LOG, "slurm-10.out": log_text(last=9, seed=1)},
        {"z.log": LOG, "a.log": log_text(11, 30, seed=1)},
        {"slurm-9.out": ERROR, "slurm-10.out": LOG},
    ],
    ids=["timestamps", "numbers", "first steps", "a launch without steps"],
)
def test_join_orders_launches_as_the_files_show(contents):
    first, second = contents
    job = the_job(contents, second, first, join=True)
    assert (job.files, job.main) == ([first, second], second)
    assert job.reasons == {second: "--join makes it a later launch"}


@pytest.mark.parametrize(
    "contents",
    [
        {"z.log": LOG, "a.log": log_text(seed=1)},
        {"z.log": log_text(11, 30), "a.log": log_text(seed=1), "nohup.out": ERROR},
    ],
    ids=["equal first steps", "one without steps"],
)
def test_join_otherwise_keeps_the_order_given(contents):
    assert the_job(contents, *contents, join=True).files == list(contents)


def test_join_keeps_the_files_of_one_launch_side_by_side():
    contents = {"a.out": LOG, "a.err": "", "x.csv": table_text(), "b.out": log_text(41, 60, seed=1)}
    record = the_job(contents, join=True).record
    assert (record.launches, record.series["train/loss"].values[0]) == (2, loss(1))


def test_join_takes_the_settings_beside_a_launch():
    contents = {"a/train.log": LOG, "a/config.yaml": "lr: 0.1\n", "b/train.log": log_text(41, 60)}
    record = the_job(contents, join=True).record
    assert (record.launches, record.settings["lr"]) == (2, "0.1")


def test_a_joined_run_keeps_its_key_when_an_earlier_launch_turns_up():
    (before,) = jobs_of({"slurm-2.out": LOG}, join=True)
    (after,) = jobs_of({"slurm-1.out": LOG}, join=True)
    assert (after.key, after.files) == (before.key, ["slurm-1.out", "slurm-2.out"])


def test_join_of_no_runs_gives_no_job():
    assert jobs_of({"pip.log": "hello\n"}, join=True) == []

"""Which files belong to a job only because they lie in its folder."""

import pytest

from support.grouped import (
    are_joined,
    file_lists,
    jobs_of,
    mentions_wandb,
    the_job,
    wandb_file,
    wandb_folder,
)
from support.jobs import ERROR, curve, event_file, log_text, state_text, table_text

LOG, OTHER_LOG, TABLE = log_text(), log_text(seed=1), table_text()
SCORES = {"val/acc": {20: 0.5, 40: 0.7}}
SCORE_TABLE = "step,val_f1\n20,0.5\n40,0.7\n"
SETTINGS = "lr: 0.1\n"
START, HOUR = 1_700_000_000, 3600


def test_a_trainers_own_files_need_no_value_in_common():
    board = event_file("run/tensorboard", SCORES)
    other, job = jobs_of({"run/train.log": LOG, "other/train.log": OTHER_LOG} | board)
    assert (other.files, job.files) == (["other/train.log"], ["run/train.log", *board])
    assert job.reasons == {min(board): "it lies in the job's folder, where no other job does"}
    assert job.record.series["val/acc"].steps.tolist() == [20, 40]


@pytest.mark.parametrize(
    ("table", "joined"),
    [
        ("run/metrics.csv", True),
        ("run/logs/version_0/metrics.csv", True),
        ("run/sft.csv", True),
        ("run/dpo.csv", False),
        ("run/dpo/metrics.csv", False),
    ],
)
def test_a_metrics_file_needs_a_standard_name_or_the_logs(table, joined):
    assert are_joined({"run/sft.log": LOG, table: SCORE_TABLE}) == joined


def test_a_log_is_no_standard_record_whatever_its_name():
    assert not are_joined({"log.txt": LOG, "dpo.csv": SCORE_TABLE})


def test_a_wandb_run_with_its_console_is_a_standard_record():
    console = {f"{wandb_folder('ab12')}/files/output.log": "hello\n"}
    assert are_joined({"sft.csv": SCORE_TABLE} | wandb_file("ab12", curve()) | console)


def test_a_metrics_file_beside_two_runs_joins_neither():
    assert not are_joined({"a.log": LOG, "b.log": OTHER_LOG, "metrics.csv": SCORE_TABLE})


def test_files_are_joined_in_their_own_folder_before_the_one_above():
    contents = {"logs/a.log": LOG, "logs/metrics.csv": SCORE_TABLE, "b.log": OTHER_LOG}
    assert file_lists(contents) == ["b.log", "logs/a.log logs/metrics.csv"]


def test_files_that_were_joined_below_can_join_the_log_above():
    assert are_joined(
        {"a.log": LOG, "tb/metrics.csv": SCORE_TABLE} | event_file("tb", {"val/acc": {40: 0.9}})
    )


def test_a_file_with_other_validation_losses_is_an_older_runs():
    log = LOG + "step 20 | val_loss 2.5012\nstep 40 | val_loss 2.2034\n"
    board = event_file("runs", {"val/loss": {20: 2.61, 40: 2.33}})
    assert not are_joined({"train.log": log} | board)


@pytest.mark.parametrize(
    ("losses", "joined"),
    [
        (curve(10, 30, every=10, seed=1), False),
        (curve(10, 20, every=10, seed=1), True),
        (curve(100, 1900, every=200, seed=1), True),
    ],
    ids=["far behind", "too short to tell", "about as far"],
)
def test_two_metrics_files_with_a_loss_must_reach_about_the_same_step(losses, joined):
    state = {"checkpoint-2000/trainer_state.json": state_text(2000, every=500)}
    board = event_file("runs/Jul10_17-58-15_host", {"train/loss": losses})
    assert are_joined(state | board) == joined


def test_a_log_may_be_far_ahead_of_its_metrics_file():
    log = {"train.log": log_text(100, 2000, every=100, total=None)}
    assert are_joined(log | event_file("tb", {"train/loss": curve(10, 30, every=10, seed=1)}))


@pytest.mark.parametrize(("hours", "joined"), [(15, True), (16, False), (-15, True), (-16, False)])
def test_a_log_and_a_tracker_may_be_a_time_zone_apart(hours, joined):
    board = event_file("tb", SCORES, opened=START + hours * HOUR)
    assert are_joined({"train.log": log_text(at=0)} | board) == joined


def test_timestamps_without_a_year_do_not_keep_files_apart():
    log = "".join(f"11/14 22:13:{n:02d} - {log_text(n, n)}" for n in range(1, 41))
    job = the_job({"train.log": log} | event_file("tb", SCORES))
    assert job.record.stamped


@pytest.mark.parametrize(
    ("later", "joined"), [(179, True), (180, False), (-198, True), (-199, False)]
)
def test_two_trackers_may_be_apart_by_two_minutes_and_the_length_of_the_run(later, joined):
    """The W&B run reports from second 1 to second 40, and the event file from 20 to 40."""
    board = event_file("tb", SCORES, opened=START + later)
    assert are_joined(wandb_file("ab12", curve()) | board) == joined


def test_names_that_the_user_gave_keep_the_files_of_a_folder_apart():
    assert not are_joined({"a.log": LOG, "metrics.csv": SCORE_TABLE}, "x=a.log", "y=metrics.csv")


def test_a_log_that_is_named_alone_takes_the_metrics_file_only_if_no_other_log_is_there():
    assert are_joined({"a.log": LOG, "metrics.csv": SCORE_TABLE}, "a.log")
    assert file_lists({"b.log": OTHER_LOG}, "a.log") == ["a.log"]


@pytest.mark.parametrize(
    ("log", "settings", "joined"),
    [
        ("run/a.log", "run/config.yaml", True),
        ("run/logs/a.log", "run/config.yaml", True),
        ("run/a.log", "run/.hydra/config.yaml", True),
        ("run/a.log", "run/logs/config.yaml", True),
        ("run/a.log", "run/model/config.yaml", False),
        ("run/a.log", "config.yaml", False),
    ],
)
def test_settings_must_lie_in_the_jobs_own_folder(log, settings, joined):
    (job,) = jobs_of({log: LOG, settings: SETTINGS})
    why = "it holds the settings of the only job in its folder"
    assert job.reasons == ({settings: why} if joined else {})


@pytest.mark.parametrize("source", [".", "a.log"])
def test_settings_beside_several_runs_belong_to_none(source):
    assert not are_joined({"a.log": LOG, "b.log": OTHER_LOG, "config.yaml": SETTINGS}, source)


def test_settings_join_the_named_file_and_not_an_older_run_that_is_only_consulted():
    older = event_file("runs", {"val/loss": {40: 2.33}})
    contents = {"a.log": LOG + "step 40 | val_loss 2.2034\n", "config.yaml": SETTINGS} | older
    assert file_lists(contents, "a.log") == ["a.log config.yaml"]


def test_each_attached_file_has_its_own_reason():
    assert the_job({"a.log": LOG, "config.yaml": SETTINGS, "nohup.out": ERROR}).reasons == {
        "config.yaml": "it holds the settings of the only job in its folder",
        "nohup.out": "it is the output of the only job in its folder",
    }


@pytest.mark.parametrize(
    ("record", "output", "joined"),
    [
        ({"exp/deep/a.log": LOG}, "slurm-7.out", True),
        ({"exp/a.log": LOG}, "logs/slurm-7.out", True),
        ({"exp/a.log": LOG}, "other/slurm-7.out", False),
        ({"slurm-6.out": LOG}, "slurm-7.out", False),
        ({"train.log": LOG}, "error.log", True),
        ({"a.log": LOG}, "eval.log", False),
        ({"a.log": LOG}, "main.log", False),
        ({"metrics.csv": TABLE}, "main.log", True),
        ({"metrics.csv": TABLE}, "eval.log", False),
        ({"metrics.csv": TABLE, ".hydra/config.yaml": SETTINGS}, "my_app.log", True),
    ],
)
def test_which_log_without_metrics_is_the_jobs_output(record, output, joined):
    assert are_joined(record | {output: ERROR}) == joined


def test_wandbs_copy_of_the_console_does_not_stand_for_the_jobs_own_log():
    console = {f"{wandb_folder('ab12')}/files/output.log": "hello\n"}
    assert are_joined(wandb_file("ab12", curve()) | console | {"main.log": "hello\n"})


def test_one_of_a_series_of_outputs_is_not_the_jobs_own():
    assert not are_joined({"a.log": LOG, "slurm-6.out": ERROR, "slurm-7.out": ERROR})


@pytest.mark.parametrize(
    ("name", "text", "joined"),
    [
        ("nohup.out", ERROR, False),
        ("nohup.out", ERROR.replace("ValueError: corrupt sample", "KeyboardInterrupt"), False),
        ("nohup.out", "hello\n", True),
        ("job.err", ERROR, True),
    ],
    ids=["failed", "stopped", "no ending", "an error stream"],
)
def test_a_failure_beside_a_finished_run_is_a_later_jobs(name, text, joined):
    assert are_joined({"a.log": log_text(total=40), name: text}) == joined


def test_the_output_of_a_slurm_job_is_never_given_to_another_job():
    slurm = {"a.log": ("sft", "6"), "slurm-7.out": ("sft", "7")}
    assert not are_joined({"a.log": LOG, "slurm-7.out": ERROR}, slurm=slurm)


def test_names_that_the_user_gave_keep_an_output_apart():
    contents = {"a.log": mentions_wandb("ab12") + LOG, "nohup.out": mentions_wandb("ab12") + ERROR}
    assert not are_joined(contents, "x=a.log", "y=nohup.out")


def test_a_log_without_metrics_joins_the_trackers_run_that_it_names():
    job = the_job(wandb_file("ab12", curve(), root="a/") | {"b/x.log": mentions_wandb("ab12")})
    assert job.reasons == {"b/x.log": "it names the tracker's run"}


def test_a_log_that_names_several_trackers_runs_joins_none():
    log = {"b/x.log": mentions_wandb("ab12") + mentions_wandb("cd34")}
    assert not are_joined(wandb_file("ab12", curve(), root="a/") | log)

"""Which records of different types are one job's, going by the values that they hold."""

import pytest

from support.grouped import (
    are_joined,
    file_lists,
    jobs_of,
    mentions_wandb,
    read,
    the_job,
    wandb_file,
)
from support.jobs import ERROR, curve, event_file, log_text, loss, table_text
from support.logs import OUT_OF_MEMORY
from trainwatch.core.discovery import by_agreement
from trainwatch.core.discovery.by_agreement import grouping_fingerprint
from trainwatch.core.discovery.grouping import Grouper

LOG, TABLE = log_text(), table_text()
TERSE_LOG = "".join(f"step {step} loss {value:.6f}\n" for step, value in curve().items())


def test_equal_values_join_files_in_unrelated_folders():
    board = event_file("tb/y", {"Loss/train": curve()})
    logs = {"a/train.log": log_text(every=5), "b/train.log": log_text(every=5, seed=1)}
    contents = logs | board | {"tables/x.csv": table_text(seed=1, shift=-1)}
    assert file_lists(contents) == [f"a/train.log {min(board)}", "b/train.log tables/x.csv"]


def test_three_records_of_one_job():
    job = the_job({"a/x.log": LOG, "b/y.csv": TABLE} | event_file("c/d", {"loss": curve()}))
    assert job.main == "a/x.log"
    assert list(job.reasons.values()) == ["it holds the same values of train/loss"] * 2


def test_runs_that_only_begin_alike_do_not_agree():
    table = table_text(last=10) + table_text(11, seed=1).partition("\n")[2]
    assert not are_joined({"a.log": LOG, "b.csv": table})


@pytest.mark.parametrize(("last", "joined"), [(2.2034, True), (2.9034, False)])
def test_an_equal_training_loss_does_not_outweigh_another_validation_loss(last, joined):
    board = event_file("b", {"loss": curve(), "val/loss": {40: last}})
    assert are_joined({"a.log": LOG + "step 40 | val_loss 2.2034\n"} | board) == joined


def test_other_values_at_equal_numbers_of_another_unit_are_no_contradiction():
    scores = curve(2, 8, every=2, seed=1)
    log = "".join(f"{log_text(n - 1, n)}step {n} | val_loss {x:.4f}\n" for n, x in scores.items())
    rows = "".join(f"{step // 2},{value}\n" for step, value in scores.items())
    assert are_joined({"a.log": log, "b.csv": "step,val_loss\n" + rows})


def test_of_equal_records_the_one_in_the_same_folder_is_taken():
    contents = {"a/x.log": LOG, "a/y.csv": TABLE, "b/y.log": LOG, "b/x.csv": TABLE}
    assert file_lists(contents) == ["a/x.log a/y.csv", "b/x.csv b/y.log"]


def test_of_equal_records_the_one_with_the_nearest_common_folder_is_taken():
    contents = {"a/1/x.log": LOG, "a/2/y.csv": TABLE, "b/1/x.csv": TABLE}
    assert file_lists(contents) == ["a/1/x.log a/2/y.csv", "b/1/x.csv"]


@pytest.mark.parametrize("table", ["tables/{}.csv", "tables/{}/x.csv", "tables/x-{}_y.csv"])
def test_of_equal_records_the_one_with_the_most_similar_path_is_taken(table):
    contents = {"logs/two.log": LOG, table.format("one"): TABLE, table.format("two"): TABLE}
    assert file_lists(contents) == [f"logs/two.log {table.format('two')}", table.format("one")]


def test_a_table_joins_only_the_most_similar_of_two_equal_logs():
    assert file_lists({"a.log": LOG, "b.log": LOG, "b.csv": TABLE}) == ["a.log", "b.csv b.log"]


def test_a_whole_name_is_more_similar_than_its_words_in_another_order():
    contents = {"2_1.log": LOG, "1_2.csv": TABLE, "2_1.csv": TABLE}
    assert file_lists(contents) == ["1_2.csv", "2_1.csv 2_1.log"]


def test_of_equally_near_records_the_one_at_the_nearest_step_is_taken():
    contents = {"a.log": LOG, "b.csv": table_text(last=20), "c.csv": TABLE}
    assert file_lists(contents) == ["a.log c.csv", "b.csv"]


def test_only_the_records_with_the_most_similar_paths_are_compared(monkeypatch):
    monkeypatch.setattr(by_agreement, "_MAX_COMPARED", 1)
    contents = {"a/x.log": LOG, "b/y.csv": TABLE, "c/x.csv": table_text(seed=1)}
    assert not are_joined(contents)
    monkeypatch.setattr(by_agreement, "_MAX_COMPARED", 2)
    assert file_lists(contents) == ["a/x.log b/y.csv", "c/x.csv"]


def test_names_that_the_user_gave_keep_equal_records_apart():
    assert not are_joined({"a.log": LOG, "a.csv": TABLE}, "x=a.log", "y=a.csv")


def test_a_log_that_names_a_trackers_run_joins_it_without_equal_values():
    log = {"a/x.log": mentions_wandb("ab12") + LOG}
    job = the_job(log | wandb_file("ab12", curve(seed=1), root="b/"))
    assert list(job.reasons.values()) == ["the log names the tracker's run"]


@pytest.mark.parametrize("ids", [["cd34"], ["ab12", "cd34"]])
def test_a_log_that_names_another_trackers_run_or_several_does_not(ids):
    log = {"a/x.log": "".join(map(mentions_wandb, ids)) + LOG}
    assert not are_joined(log | wandb_file("ab12", curve(seed=1), root="b/"))


@pytest.mark.parametrize(("apart", "joined"), [(0, True), (1, True), (2, False)])
def test_console_output_and_a_log_file_with_timestamps_must_start_together(apart, joined):
    contents = {"slurm-1.out": log_text(at=apart), "exp/train.log": log_text(at=0)}
    assert are_joined(contents) == joined


@pytest.mark.parametrize(
    ("console", "log", "joined"),
    [
        ("sft.out", "sft.log", True),
        ("sft.out", "dpo.log", False),
        ("slurm-12.out", "exp/train.log", True),
        ("slurm-12_3.out", "exp/train.log", True),
        ("logs/slurm-12.out", "exp/train.log", True),
        ("other/slurm-12.out", "exp/train.log", False),
        ("sft.out", "exp/train.log", False),
        ("output_seed3.out", "3/logging.log", True),
        ("v2_seed3.out", "v1_3/logging.log", True),
        ("output_seed3.out", "4/logging.log", False),
        ("3/output_seed3.out", "3/logging.log", False),
    ],
)
def test_without_timestamps_their_paths_must_connect_them(console, log, joined):
    reasons = jobs_of({console: LOG, log: LOG})[0].reasons
    assert reasons == ({console: "it holds the same values of train/loss"} if joined else {})


@pytest.mark.parametrize(
    ("console", "log"), [(LOG, log_text(at=0)), (log_text(at=0), LOG)], ids=range(2)
)
def test_if_only_one_has_timestamps_their_paths_decide(console, log):
    assert are_joined({"slurm-1.out": console, "exp/train.log": log})


def test_each_console_output_of_a_loop_joins_the_folder_with_its_number():
    contents = {}
    for seed in (1, 2):
        names = (f"output_seed{seed}.out", f"{seed}/logging.log")
        contents |= dict.fromkeys(names, log_text(seed=seed))
    assert file_lists(contents) == [
        "1/logging.log output_seed1.out",
        "2/logging.log output_seed2.out",
    ]


@pytest.mark.parametrize(("folder", "joined"), [("a", True), ("b", False)])
@pytest.mark.parametrize(
    "printed", [LOG, TERSE_LOG.replace("\n", " tokens/s 900\n")], ids=["lr", "speed"]
)
def test_a_scripts_terse_log_joins_what_it_printed_in_its_own_folder(printed, folder, joined):
    assert are_joined({"a/py-output.txt": printed, f"{folder}/log/log.txt": TERSE_LOG}) == joined


def test_a_log_of_only_the_validations_joins_the_log_that_has_them_too():
    scores = "".join(f"step {n} | val_loss {loss(n, 1):.4f}\n" for n in (10, 20, 30, 40))
    assert are_joined({"a.log": LOG + scores, "b.log": scores})


def test_a_grouper_compares_again_when_a_file_has_grown():
    grouper = Grouper()
    counts = [
        len(grouper.group(read({"a.log": LOG, "b.csv": table})).jobs)
        for table in (table_text(last=3, seed=1), table_text(last=3, seed=1), TABLE, TABLE)
    ]
    assert counts == [2, 2, 1, 1]


def fingerprint(text):
    (file,) = read({"train.log": text})
    return grouping_fingerprint(file.record)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (log_text(last=20), log_text(last=21)),
        (log_text(last=63), log_text(last=64)),
        (LOG, LOG + "step 40 | val_loss 2.5\n"),
        (LOG, LOG + ERROR),
        (LOG, LOG + mentions_wandb("ab12")),
        (LOG, "seed: 1\n" + LOG),
        (OUT_OF_MEMORY, "Resuming from checkpoint a/step_3.pt\n" + OUT_OF_MEMORY),
        ("loading the dataset\n", "loading the dataset\nbuilding the optimizer\n"),
    ],
    ids=["young", "doubled", "series", "ending", "tracker", "settings", "checkpoint", "start-up"],
)
def test_news_that_can_change_the_grouping(before, after):
    assert fingerprint(before) != fingerprint(after)


def test_one_more_step_of_a_long_run_cannot_change_the_grouping():
    assert fingerprint(LOG) == fingerprint(log_text(last=41))

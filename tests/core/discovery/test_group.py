"""Which of a job's files leads, which gives the steps, and which can lie side by side."""

import pytest

from support.grouped import are_joined, jobs_of, the_job, wandb_file
from support.jobs import ERROR, curve, event_file, log_text, loss, state_text, table_text

LOG, TABLE = log_text(), table_text()
JSON_LINES = "".join(
    f'{{"step": {n}, "loss": {loss(n)}, "a": 0.{n}, "b": 0.{n}}}\n' for n in curve()
)
SCORES = "".join(f"step {n} | val_loss {loss(n, 1):.4f} | val_acc 0.{n}\n" for n in (10, 20, 30))
BOARD = event_file("a", {"loss": curve(), "acc": curve(seed=2), "kl": curve(seed=3)})


@pytest.mark.parametrize(
    ("leader", "other"),
    [
        ({"z.log": LOG}, {"a.csv": TABLE}),
        ({"z.csv": TABLE}, {"a.jsonl": JSON_LINES}),
        ({"z.jsonl": JSON_LINES}, BOARD),
        (event_file("z", {"loss": curve()}), wandb_file("ab12", curve())),
        (event_file("z", {"loss": curve()}), {"checkpoint-40/trainer_state.json": state_text(40)}),
        ({"metrics.csv": TABLE}, {"a.log": SCORES}),
        ({"metrics.csv": TABLE}, {"a.log": "".join(f"step {n} | acc 0.{n}1\n" for n in curve())}),
        ({"z.log": "".join(f"step {n} loss {loss(n):.4f}\n" for n in curve())}, {"a.csv": TABLE}),
        ({"z.log": LOG}, {"slurm-1.out": LOG}),
        ({"a.out": LOG}, {"a.err": LOG}),
        ({"stdout.log": LOG}, {"stderr.log": LOG}),
        ({"a.err": LOG}, {"a.out": "hello\n"}),
        ({"a.out": "hello\n"}, {"a.err": ERROR}),
        ({"rank0.log": LOG}, {"rank1.log": LOG.replace("\n", " | acc 0.5\n")}),
        ({"a_debug.log": LOG.replace("\n", " | acc 0.5\n")}, {"a.log": LOG}),
    ],
    ids=[
        "a log before a table",
        "CSV before JSON Lines",
        "text before an event file",
        "an event file before a tracker",
        "an event file before a checkpoint's history",
        "training before validation",
        "a loss before one minor series",
        "a log with only the loss",
        "a log file before console output",
        ".out before .err",
        "stdout before stderr",
        "metrics before none",
        "without any metrics",
        "the lowest rank",
        "more series",
    ],
)
def test_which_file_leads(leader, other):
    assert [the_job(leader | other).main] == list(leader)


def test_a_file_that_is_named_alone_leads_those_that_are_only_consulted():
    assert the_job({"train.log": LOG, "metrics.csv": TABLE}, "metrics.csv").main == "metrics.csv"


def log_of_epochs(scores):
    lines = (f"Epoch {n}/9 loss {9 - n}.5 val_loss {x:.4f}\n" for n, x in enumerate(scores, 1))
    return {"train.log": "".join(lines)}


@pytest.mark.parametrize(
    ("every", "source", "axis", "step"),
    [(2, ".", "step", 10), (1, ".", "epoch", 5), (100, "train.log", "epoch", 5)],
    ids=["true steps", "epochs under the name of steps", "a log that is named alone"],
)
def test_true_steps_are_preferred_to_a_logs_epochs(every, source, axis, step):
    scores = curve(every, 5 * every, every=every)
    board = event_file("tb", {"train/kl_loss": curve(1, 5 * every, seed=1), "val/loss": scores})
    job = the_job(log_of_epochs(scores.values()) | board, source)
    assert (job.main, job.record.axis, job.record.step) == ("train.log", axis, step)


def test_a_log_that_counts_steps_keeps_them():
    rows = "".join(f"{10 * step},{value}\n" for step, value in curve().items())
    assert the_job({"a.log": LOG, "b.csv": "step,loss\n" + rows}).record.step == 40


OTHER_COLUMNS = "step,train_loss,lr\n" + "".join(f"{n},{loss(n)},0.1\n" for n in curve())


@pytest.mark.parametrize(
    ("name", "text", "joined"),
    [
        ("run/results.csv", OTHER_COLUMNS, True),
        ("run/results.csv", TABLE, False),
        ("run/logs/results.csv", OTHER_COLUMNS, False),
    ],
    ids=["other columns", "the same columns", "another folder"],
)
def test_a_script_may_keep_two_tables(name, text, joined):
    assert are_joined({"run/metrics.csv": TABLE, name: text}) == joined


def test_two_logs_with_other_fields_are_two_runs():
    other = "".join(f"step {n} | acc 0.{n}1\n" for n in curve())
    assert not are_joined({"a.log": LOG, "a.txt": other})


def test_a_table_of_test_results_is_of_another_type_than_one_of_training_steps():
    assert are_joined({"logs/metrics.csv": TABLE, "results.csv": "step,test_acc\n20,0.5\n40,0.7\n"})


def test_a_log_and_a_table_under_a_consoles_name_are_not_console_output_and_its_log():
    assert not are_joined({"a/metrics.csv": TABLE, "slurm-1.out": TABLE})


@pytest.mark.parametrize("names", [("a.err", "a.out"), ("stderr.log", "stdout.log")])
def test_a_slurm_jobs_output_leads_its_error_stream(names):
    slurm = dict.fromkeys(names, ("sft", "7"))
    assert the_job(dict.fromkeys(names, LOG), slurm=slurm).main == names[1]


def test_a_file_that_the_user_gave_a_name_still_takes_the_error_stream_beside_it():
    job = the_job({"a.out": LOG, "a.err": ERROR}, "base=a.out")
    assert (job.name, job.record.outcome) == ("base", "failed")


def test_launches_keep_the_reasons_of_their_own_files():
    contents = {"slurm-1.out": LOG, "slurm-1.err": ERROR, "slurm-2.err": ""}
    job = the_job(contents | {"slurm-2.out": log_text(31, 60, seed=1)})
    assert job.reasons == {
        "slurm-1.err": "it is the same job's error stream or debug log",
        "slurm-2.out": "it takes up at step 31, which slurm-1.out had reached",
        "slurm-2.err": "it is the same job's error stream or debug log",
    }
    assert (job.name, job.key.endswith("/slurm-1.out")) == ("slurm-1", True)


def test_a_doubt_survives_a_later_join():
    logs = {
        "train1.log": LOG,
        "train2.log": log_text(seed=2),
        "train3.log": log_text(31, 60, seed=1),
    }
    job = jobs_of(logs | {"x.csv": table_text(31, 60, seed=1)})[-1]
    assert job.files == ["train3.log", "x.csv"]
    assert "resumes one of 2 runs" in job.record.doubts[0]

"""Which files make one run. To join two jobs is as wrong as to split one."""

from pathlib import Path

import pytest

from support import jobs
from support.jobs import (
    ERROR,
    VICTIM,
    curve,
    events,
    files,
    groups,
    log_text,
    sizes,
    summary,
    table_text,
    the_run,
)
from support.logs import points, runs_in, trainwatch


@pytest.mark.parametrize(
    ("out", "err"),
    [
        ("job-7.out", "job-7.err"),
        ("job.o812", "job.e812"),
        ("stdout.log", "stderr.log"),
        ("run.log", "run.err"),
        ("out_7.txt", "err_7.txt"),
        ("out/7.out", "err/7.err"),
        ("12_0_log.out", "12_0_log.err"),
        ("train.log", "error.log"),
    ],
)
def test_an_error_stream_ends_its_outputs_run(out, err):
    files({out: log_text(), err: ERROR})
    for sources in (["."], [err, out], [out] if "/" not in out else ["."]):
        run = summary(*sources)
        assert (run["state"], run["step"], run["cause_file"]) == ("failed", 40, err)
        assert (run["source"], run["launches"]) == (out, 1)


def test_each_error_stream_goes_with_its_own_output():
    files({"a-1.out": log_text(), "a-1.err": "", "a-2.out": log_text(seed=1), "a-2.err": ERROR})
    assert groups() == {"a-1": ["a-1.err", "a-1.out"], "a-2": ["a-2.err", "a-2.out"]}
    assert summary("a-1.out")["state"] == "running"
    assert sizes(separate=True) == [1, 1, 1]


@pytest.mark.parametrize(
    "name",
    [
        "log_rank{}.txt",
        "rank_{}/train.log",
        "log.txt.rank{}",
        "workerlog.{}",
        "9_{}_log.out",
        "logs/id/attempt_0/{}/stderr.log",
    ],
)
def test_ranks_are_one_run_whose_cause_is_not_a_victims(name):
    ends = (VICTIM, VICTIM, ERROR, "")
    files({f"job/{name.format(r)}": log_text(seed=r) + end for r, end in enumerate(ends)})
    run = summary()
    assert [file["rank"] for file in run["files"]] == [0, 1, 2, 3]
    assert (run["events"][-1]["rank"], run["events"][-1]["text"]) == (
        2,
        "ValueError: corrupt sample",
    )
    assert run["series"]["train/loss"]["last"] == [40, round(jobs.loss(40), 4)]
    assert run["name"] in ("job", "9")
    by_rank = the_run().record.by_rank()
    assert [by_rank[r]["train/loss"].last for r in range(4)] == [
        round(jobs.loss(40, r), 4) for r in range(4)
    ]


def test_rank_0_may_write_the_file_without_a_mark():
    files({"log.txt": log_text(), "log.txt.rank1": "hello\n", "log.txt.rank2": ERROR})
    assert [file["rank"] for file in summary()["files"]] == [0, 1, 2]


@pytest.mark.parametrize(
    "names",
    [
        ("rank4.log", "rank16.log"),
        ("lora_rank_1.log", "lora_rank_2.log"),
        ("task0.log", "task1.log"),
        ("slurm-6_0.out", "slurm-6_1.out"),
        ("a.log", "a.txt"),
        ("a.out", "b.log"),
        ("seed1/train.log", "seed2/train.log"),
    ],
)
def test_like_records_from_the_beginning_stay_apart_even_with_equal_numbers(names):
    files(dict.fromkeys(names, log_text()))
    assert sizes() == [1, 1]


@pytest.mark.parametrize(("apart", "expected"), [(0, [2]), (500, [1, 1])])
def test_nodes_are_one_job_only_in_lockstep(apart, expected):
    files({"node-gpu01.log": log_text(at=0), "node-gpu02.log": log_text(at=apart, seed=1)})
    assert sizes() == expected


def test_attempts_are_launches_and_the_launcher_belongs_to_them():
    folder = "logs/none_abcd1234/attempt_{}/{}/stderr.log".format
    files({folder(0, 0): log_text() + VICTIM, folder(0, 1): ERROR, "launcher.log": "started\n"})
    files({folder(1, 0): log_text(31, 50), folder(1, 1): ""})
    run = summary()
    assert (run["state"], run["step"], run["launches"], len(run["files"])) == ("running", 50, 2, 5)
    assert [(e["kind"], e["rank"]) for e in run["events"]] == [("error", 1), ("restart", None)]


def test_a_log_and_its_metrics_files_agree():
    files({"a/train.log": log_text(every=5), "b/train.log": log_text(every=5, seed=1)})
    files({"tables/x.csv": table_text(seed=1, shift=-1)})
    board = str(events("tb/y", {"Loss/train": curve()}))
    assert groups() == {"a": ["a/train.log", board], "b": ["b/train.log", "tables/x.csv"]}


def test_of_equal_records_the_nearest_is_taken():
    files(
        {
            f"{run}/{name}": text
            for run in "ab"
            for name, text in (("x.log", log_text()), ("y.csv", table_text()))
        }
    )
    assert list(groups().values()) == [["a/x.log", "a/y.csv"], ["b/x.log", "b/y.csv"]]


def test_runs_that_only_begin_alike_do_not_agree():
    files(
        {
            "a.log": log_text(),
            "b.csv": table_text(last=10) + table_text(11, seed=1).partition("\n")[2],
        }
    )
    assert sizes() == [1, 1]


def test_a_trainers_own_files_need_no_value_in_common():
    files({"run/train.log": log_text(), "other/train.log": log_text(seed=1)})
    events("run/tensorboard", {"val/acc": {20: 0.5, 40: 0.7}})
    assert sizes() == [1, 2]
    assert points(the_run("run"), "val/acc") == [(20, 0.5), (40, 0.7)]


def test_but_an_older_runs_file_in_the_same_folder_is_not_its_own():
    files({"train.log": log_text() + "step 20 | val_loss 2.5012\nstep 40 | val_loss 2.2034\n"})
    events("runs", {"val/loss": {20: 2.61, 40: 2.33}})
    assert sizes() == [1, 1]


@pytest.mark.parametrize(("apart", "expected"), [(0, [2]), (500, [1, 1])])
def test_the_console_and_a_file_of_the_same_process(apart, expected):
    files({"slurm-1.out": log_text(at=apart), "exp/train.log": log_text(at=0)})
    assert sizes() == expected


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("slurm-9.out", "slurm-10.out"),
        ("train.log", "train2.log"),
        ("train.log", "resume.log"),
        ("train.log.1", "train.log"),
        ("2026-12-24/23-00-01/main.log", "2026-12-25/08-00-01/main.log"),
        ("version_0/log.txt", "version_1/log.txt"),
    ],
)
def test_a_resume_in_a_new_log(first, second):
    files({first: log_text() + ERROR, second: log_text(31, 60, seed=1)})
    run = the_run()
    assert (run.step, run.record.launches, run.reading.address) == (60, 2, second)
    assert points(run) == [(n, round(jobs.loss(n, int(n > 30)), 4)) for n in range(1, 61)]
    assert [part.steps.tolist() for part in run.series.superseded("train/loss")] == [
        [*range(31, 41)]
    ]
    assert [event.text for event in run.findings.events] == ["resumed, 10 steps lost"]
    assert (summary(first)["state"], summary(first)["step"]) == ("failed", 40)


@pytest.mark.parametrize(
    "contents",
    [
        {"seed1/train.log": log_text(), "seed2/train.log": log_text(31, 60, seed=1)},
        {"slurm-1.out": log_text(last=100), "slurm-2.out": log_text(61, 80, seed=1)},
        {"slurm-1.out": log_text(last=20), "slurm-2.out": log_text(61, 80)},
        {
            "slurm-1.out": "seed: 1\n" + log_text(),
            "slurm-2.out": "seed: 2\n" + log_text(31, 60, seed=1),
        },
        {"slurm-1.out": log_text(at=0), "slurm-2.out": log_text(31, 60, seed=1, at=-20)},
    ],
    ids=["another seed's folder", "a branch", "a gap", "other settings", "at the same time"],
)
def test_what_only_looks_like_a_resume(contents):
    files(contents)
    assert sizes() == [1, 1]


def test_a_resume_of_one_of_several_runs_takes_evidence():
    files(
        {
            f"slurm-{n}.out": log_text(seed=n) + f"Saved checkpoint to c{n}/step_30.pt\n"
            for n in (1, 2)
        }
    )
    files({"slurm-3.out": log_text(31, 60, seed=3)})
    assert "resumes one of 2 runs" in runs_in(".")[2].record.doubts[0]
    files({"slurm-3.out": "Resuming from c1/step_30.pt\n" + log_text(31, 60, seed=3)})
    files({"slurm-4.out": "Resuming from checkpoint c2/step_30.pt\n" + ERROR})
    assert list(groups().values()) == [
        ["slurm-1.out", "slurm-3.out"],
        ["slurm-2.out", "slurm-4.out"],
    ]
    assert [run.status(0).state for run in runs_in(".")] == ["running", "failed"]


def test_a_job_that_died_as_it_started_is_not_its_neighbours_error():
    files({"slurm-6.out": log_text(), "slurm-7.out": ERROR, "eval.log": ERROR})
    assert groups() == {"slurm-6": ["slurm-6.out"], "slurm-7": ["slurm-7.out"]}


def test_event_files_that_continue_or_start_afresh():
    events("a", {"loss": curve()}, opened=1_700_000_000)
    events("a", {"loss": curve(31, 60)}, opened=1_700_000_100)
    events("a", {"test/loss": {60: 1.5}}, opened=1_700_000_200)
    events("b", {"loss": curve()}, opened=1_700_000_000)
    events("b", {"loss": curve(seed=1)}, opened=1_700_000_100)
    assert sizes() == [1, 1, 3]
    assert (summary("a")["launches"], summary("a")["series"]["train/loss"]["count"]) == (2, 60)


@pytest.mark.parametrize(
    ("train", "val", "tag"),
    [
        ("train", "validation", "epoch_loss"),
        ("loss_train", "loss_val", "loss"),
        ("loss/train", "loss/val", "loss"),
    ],
    ids=["keras", "torch add_scalars", "tensorboardX add_scalars"],
)
def test_a_writers_sub_folders(train, val, tag):
    for run in "ab":
        events(f"{run}/{train}", {tag: curve()})
        events(f"{run}/{val}", {tag: curve(10, every=10, seed=1)})
    assert {name: len(own) for name, own in groups().items()} == {"a": 2, "b": 2}
    assert {name: s["count"] for name, s in summary("a")["series"].items()} == {
        "train/loss": 40,
        "val/loss": 4,
    }


def test_a_table_of_validation_results_beside_the_training_one():
    files({"train.csv": table_text(), "val.csv": "step,loss\n20,2.9\n40,2.4\n"})
    assert points(the_run(), "val/loss") == [(20, 2.9), (40, 2.4)]


def test_settings_files_give_the_config_and_the_total_but_no_credential():
    rows = "".join(f"{n},{jobs.loss(n)}\n" for n in range(1, 6))
    files({"run/results.csv": "epoch,train/box_loss\n" + rows, "config.yaml": "lr: 9\n"})
    files({"run/args.yaml": "epochs: 5\noptim:\n  lr: 0.01\nhub_token: hf_abcdefgh\n"})
    for source in (".", "run/results.csv"):
        run = summary(source)
        assert (run["config"], run["total_steps"]) == ({"epochs": "5", "optim.lr": "0.01"}, 5)


@pytest.mark.parametrize(
    ("settings", "total"),
    [
        ("max_steps: 90", 90),
        ("max_steps: 20", None),
        ("epochs: 90", None),
        ("env: {max_steps: 90}", None),
    ],
)
def test_a_total_must_be_in_the_steps_unit(settings, total):
    files({"train.log": log_text(total=None), ".hydra/config.yaml": settings})
    assert summary()["total_steps"] == total


def test_settings_beside_several_runs_are_no_ones():
    files({"a.log": log_text(), "b.log": log_text(seed=1), "config.yaml": "lr: 1\n"})
    assert [run.record.settings for run in (*runs_in("."), *runs_in("a.log"))] == [{}] * 3


def test_settings_that_cannot_be_read_are_a_doubt():
    files({"train.log": log_text(), "config.json": '{"lr": '})
    assert "config.json were not read" in summary()["doubts"][0]


def test_names_that_the_user_gave_keep_files_apart():
    files({"a.out": log_text(), "a.err": ERROR})
    assert list(groups("x=a.out", "y=a.err")) == ["x", "y"]


@pytest.mark.parametrize("names", [("slurm-9.out", "slurm-10.out"), ("z.log", "a.log")])
def test_join_takes_the_order_of_the_launches(names):
    files(dict(zip(names, (log_text(), log_text(11, 30, seed=1)), strict=True)))
    run = the_run(*sorted(names), join=True)
    assert (run.step, [file.address for file in run.files]) == (30, list(names))


def test_trainings_in_one_log():
    trainings = (f"seed: {seed}\n" + log_text(last=20, total=20, seed=seed) for seed in range(3))
    files({"loop.log": "".join(trainings)})
    runs = runs_in("loop.log", separate=True)
    assert [(run.name, run.record.settings["seed"], run.status(0).state) for run in runs] == [
        (f"loop/{seed + 1}", str(seed), "finished") for seed in range(3)
    ]
    assert [points(run)[-1] for run in runs] == [(20, round(jobs.loss(20, s), 4)) for s in range(3)]
    said = trainwatch("summary", "loop.log").stdout
    assert ("--separate" in said, "lost" in said) == (True, False)


def test_separate_leaves_a_resume_within_a_log_alone():
    files({"a.log": log_text() + ERROR + log_text(31, 60)})
    assert the_run("a.log", separate=True).record.launches == 2


def test_explain_tells_which_files_made_each_run_and_why():
    files({"a.out": log_text(), "a.err": ERROR, "a.csv": table_text(), "notes.txt": "hello\n"})
    said = " ".join(trainwatch("explain", ".").stdout.split())
    assert "a: 3 files a.out (log) a.err (log) it is the same job's error stream" in said
    assert "a.csv (csv metrics) it holds the same values of train/loss" in said
    assert "Part of no run notes.txt: no metrics" in said


def test_an_export_into_the_runs_folder_is_not_taken_for_its_record():
    files({"train.log": log_text(), "metrics.csv": table_text()})
    for _ in range(2):
        assert trainwatch("export", ".", "--to", "csv", "-o", "out.csv").returncode == 0
        assert trainwatch("export", ".", "--to", "tensorboard", "-o", "tb").returncode == 0
    assert len(list(Path("tb").rglob("events*"))) == 1
    refused = trainwatch("export", ".", "--to", "csv", "-o", "metrics.csv")
    assert (refused.returncode, Path("metrics.csv").read_text()) == (2, table_text())


def test_two_false_starts_of_one_report_each_are_no_chain():
    files({f"2026010{day}_120000/x.log": log_text(100, 100, seed=day) for day in (1, 2)})
    assert sizes() == [1, 1]


def test_an_output_folder_that_another_job_has_reused():
    files({"checkpoint-2000/trainer_state.json": jobs.state_text(2000, every=500)})
    events("runs/Jul10_17-58-15_host", {"train/loss": curve(10, 150, every=10, seed=1)})
    assert sizes() == [1, 1]


def test_a_scripts_terse_record_beside_what_it_printed():
    terse = "".join(f"step {step} loss {value:.6f}\n" for step, value in curve().items())
    files(
        {
            f"{run}/{name}": text
            for run in "ab"
            for name, text in (("py-output.txt", log_text()), ("log/log.txt", terse))
        }
    )
    assert sizes() == [2, 2]


def test_keras_validation_by_iterations_does_not_set_the_step():
    events("train", {"epoch_loss": curve(0, 9)})
    events(
        "validation",
        {
            "evaluation_loss_vs_iterations": curve(0, 900, every=100),
            "epoch_loss": curve(0, 9, seed=1),
        },
    )
    assert the_run().step == 9


def test_add_scalars_under_a_charts_title():
    for key in ("train_loss", "valid_acc"):
        events(f"run/Loss&Acc_{key}", {"Loss&Acc": curve()})
    assert set(the_run().series) == {"train/loss", "val/acc"}


def test_lightnings_columns_for_steps_and_epochs():
    rows = [f"{1 / n},{9 - n}.5,0,{10 * n},,\n,,0,{10 * n},{8 - n}.25,0.{n}\n" for n in range(1, 5)]
    files(
        {
            "metrics.csv": "train_kl_step,train_loss_step,epoch,step,val_loss_epoch,val_acc_epoch\n"
            + "".join(rows)
        }
    )
    run = the_run()
    assert (points(run)[-1], points(run, "val/loss")[-1]) == ((40, 5.5), (40, 4.25))


def test_a_table_of_scores_by_class_is_no_run_unless_it_is_named():
    table = "class_id,accuracy\n" + "".join(f"{n},0.{n * 37 % 90 + 10}\n" for n in range(20))
    files({"run/train.log": log_text(), "run/per_class.csv": table})
    assert list(groups("run").values()) == [["run/train.log"]]
    assert len(groups("run/per_class.csv")) == 1


def test_a_loops_console_output_joins_the_folder_with_its_number():
    texts = {seed: log_text(seed=seed) for seed in (1, 2)}
    files({f"output_seed{seed}.out": text for seed, text in texts.items()})
    files({f"{seed}/logging.log": text for seed, text in texts.items()})
    assert sorted(groups().values()) == [
        ["1/logging.log", "output_seed1.out"],
        ["2/logging.log", "output_seed2.out"],
    ]

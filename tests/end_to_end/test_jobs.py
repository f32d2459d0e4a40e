"""A job's files, from the folder to the summary and to the commands' output."""

import shutil
from pathlib import Path

import pytest

from support import jobs, logs
from support.jobs import (
    ERROR,
    VICTIM,
    age,
    files,
    groups,
    log_text,
    summary,
    table_text,
    the_run,
)
from support.logs import mlx_log, points, runs_in, trainwatch, write


@pytest.mark.parametrize("sources", [["."], ["job-7.err", "job-7.out"], ["job-7.out"]])
def test_an_error_stream_ends_its_outputs_run(sources):
    files({"job-7.out": log_text(), "job-7.err": ERROR, "notes.txt": "hello\n"})
    run = summary(*sources)
    assert (run["state"], run["step"], run["cause_file"]) == ("failed", 40, "job-7.err")
    assert (run["source"], run["launches"]) == ("job-7.out", 1)


def test_the_error_stream_of_another_job_does_not():
    files({"a-1.out": log_text(), "a-1.err": "", "a-2.out": log_text(seed=1), "a-2.err": ERROR})
    assert summary("a-1.out")["state"] == "running"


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


def test_attempts_are_launches_and_the_launcher_belongs_to_them():
    folder = "logs/none_abcd1234/attempt_{}/{}/stderr.log".format
    files({folder(0, 0): log_text() + VICTIM, folder(0, 1): ERROR, "launcher.log": "started\n"})
    files({folder(1, 0): log_text(31, 50), folder(1, 1): ""})
    run = summary()
    assert (run["state"], run["step"], run["launches"], len(run["files"])) == ("running", 50, 2, 5)
    assert [(e["kind"], e["rank"]) for e in run["events"]] == [("error", 1), ("restart", None)]


def test_a_resume_in_a_new_log():
    files({"slurm-9.out": log_text() + ERROR, "slurm-10.out": log_text(31, 60, seed=1)})
    run = the_run()
    assert (run.step, run.record.launches, run.reading.address) == (60, 2, "slurm-10.out")
    assert [event.text for event in run.findings.events] == ["resumed, 10 steps lost"]
    first = summary("slurm-9.out")
    assert (first["state"], first["step"]) == ("failed", 40)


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


def test_settings_files_give_the_config_and_the_total_but_no_credential():
    rows = "".join(f"{n},{jobs.loss(n)}\n" for n in range(1, 6))
    files({"run/results.csv": "epoch,train/box_loss\n" + rows, "config.yaml": "lr: 9\n"})
    files({"run/args.yaml": "epochs: 5\noptim:\n  lr: 0.01\nhub_token: hf_abcdefgh\n"})
    for source in (".", "run/results.csv"):
        run = summary(source)
        assert (run["config"], run["total_steps"]) == ({"epochs": "5", "optim.lr": "0.01"}, 5)


def test_settings_that_cannot_be_read_are_a_doubt():
    files({"train.log": log_text(), "config.json": '{"lr": '})
    assert "config.json were not read" in summary()["doubts"][0]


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


def test_two_records_of_one_run_count_once():
    shutil.copy(logs.CAPTURED / "marian.log", write(Path("nmt/train.log"), ""))
    validations = [
        line for line in Path("nmt/train.log").read_text().splitlines(True) if "[valid]" in line
    ]
    write(Path("nmt/valid.log"), "".join(validations))
    write(Path("lora/train.log"), mlx_log())
    rows = "".join(f"{step - 1},{1 + 20 / (step + 10)}\n" for step in range(10, 101, 10))
    write(Path("lora/version_0/metrics.csv"), "step,train_loss\n" + rows)
    write(Path("lora/same-seed.log"), mlx_log())
    assert sorted(run.reading.address for run in runs_in(".")) == [
        "lora/same-seed.log",
        "lora/train.log",
        "nmt/train.log",
    ]


def test_an_error_that_training_has_long_outlived_is_history():
    files({"a.out": log_text(), "a.err": ERROR})
    age("a.err", 30)
    assert summary()["state"] == "failed"
    age("a.err", 600)
    run = summary()
    assert (run["state"], [event["kind"] for event in run["events"]]) == ("running", ["error"])


def test_a_rank_that_the_others_have_left_far_behind_did_not_end_the_job():
    files({"rank0.log": log_text(), "rank1.log": log_text(last=10) + ERROR})
    assert summary()["state"] == "running"


def test_another_files_warnings_are_no_sign_of_life():
    files({"a.out": log_text(), "a.err": "warning: still here\n"})
    age("a.out", 3600)
    assert summary()["state"] == "stalled"


def test_a_scripts_last_echo_does_not_hide_the_error_beside_it():
    files({"a.out": log_text() + "Training complete\n", "a.err": logs.OUT_OF_MEMORY})
    assert summary()["cause"] == "out-of-memory"

"""Trackers' stores, from a folder to its runs."""

import gzip
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from support import jobs
from support.logs import points, runs_in, trainwatch, write
from support.tracker_stores import TRUTH
from support.trackers import FIXTURES


def unpack(store, path):
    return write(Path(path), gzip.decompress((FIXTURES / f"{store}.db.gz").read_bytes()))


@pytest.mark.parametrize("store", ["mlflow", "trackio"])
def test_a_database_gives_its_runs_under_their_names(store):
    unpack(store, "deep/anything.sqlite")
    runs = {run.name: run for run in runs_in(".")}
    assert runs.keys() == TRUTH.keys()
    for name, truth in TRUTH.items():
        assert points(runs[name]) == [tuple(point) for point in truth["series"]["train/loss"]]
        assert runs[name].record.settings.items() >= truth["settings"].items()


def test_a_log_is_merged_with_its_own_run_of_the_database():
    unpack("mlflow", "mlflow.db")
    losses = TRUTH["doomed"]["series"]["train/loss"]
    lines = "".join(f"step {step} loss {value:.3f}\n" for step, value in losses)
    jobs.files({"second.log": lines + jobs.ERROR})
    runs = {run.name: run for run in runs_in(".")}
    assert runs.keys() == {"steady", "second"}
    assert runs["second"].status(0).end.ending.text == "ValueError: corrupt sample"
    assert runs["second"].record.settings["hidden"] == "64"


def test_mlflows_folders():
    shutil.copytree(FIXTURES / "mlflow-run", "mlruns/1/0123456789abcdef0123456789abcdef")
    run = jobs.summary()
    assert (run["name"], run["state"], run["step"]) == ("doomed", "failed", 25)


def test_a_wandb_run_with_its_copy_of_the_console_and_its_link():
    folder = Path("wandb/run-20261225_114407-abc")
    write(folder / "run-abc.wandb", (FIXTURES / "wandb-0.32.wandb").read_bytes())
    alone = jobs.summary()
    write(folder / "files/output.log", jobs.log_text(last=3))
    Path("wandb/latest-run").symlink_to(folder.name)
    run = jobs.summary()
    assert (run["name"], run["series"], run["state"]) == (alone["name"], alone["series"], "failed")
    assert len(run["files"]) == 2


def test_an_unknown_schema_is_named_and_an_unrelated_database_passed_over():
    jobs.files({"train.log": jobs.log_text()})
    with closing(sqlite3.connect("shop.db")) as shop:
        shop.execute("create table orders (price)")
    assert trainwatch("check", ".").returncode == 0
    with closing(sqlite3.connect(unpack("mlflow", "mlflow.db"))) as database:
        database.execute("alter table metrics rename column value to amount")
    done = trainwatch("check", ".")
    assert (done.returncode, "running" in done.stdout) == (2, True)
    assert ("mlflow.db" in done.stderr, "value" in done.stderr) == (True, True)

"""Copies of the stores that MLflow and trackio wrote, and ways to change and follow them."""

import gzip
import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from support.logs import eventually, write
from support.trackers import FIXTURES, Observed
from trainwatch.core.sources.decoding import DecodedSource
from trainwatch.core.sources.files import LOCAL, LocalFiles
from trainwatch.core.sources.source import Replaced
from trainwatch.core.sources.trackers import tracker_source

TRUTH = json.loads((FIXTURES / "truth.json").read_text())
META = "store/run/meta.yaml"


class FarFiles(LocalFiles):
    """Stands for another machine. Its paths begin with `far:`, so SQLite cannot open them."""

    local = False

    def __init__(self):
        self.calls = []

    def open(self, path):
        self.calls.append(path)
        return super().open(path.removeprefix("far:"))

    def entries(self, folder):
        self.calls.append(folder)
        return super().entries(folder.removeprefix("far:"))


class Follower:
    def __init__(self, path, *, far=False, live=True):
        self.files = FarFiles() if far else LOCAL
        path = f"far:{path}" if far else str(path)
        self.source = DecodedSource(tracker_source(self.files, path, live=live))
        self.observed = Observed()

    def poll(self):
        try:
            while data := self.source.read(1 << 16):
                self.observed.feed(data)
        except Replaced:
            self.observed = Observed()
            return self.poll()
        return self.observed

    def until(self, condition):
        eventually(lambda: condition(self.poll()))
        return self.observed


def read(path):
    follower = Follower(path, live=False)
    with closing(follower.source):
        return follower.poll().finish()


def age():
    """Make the store's files old, as if their writer had long gone."""
    for path in Path("store").rglob("*"):
        os.utime(path, (1.7e9, 1.7e9))


def store(tracker):
    """Copy a store (`mlflow`, `trackio` or `folder`) into `store/`, and return its path."""
    if tracker == "folder":
        shutil.copytree(FIXTURES / "mlflow-run", "store/run")
        return META
    data = gzip.decompress((FIXTURES / f"{tracker}.db.gz").read_bytes())
    return str(write(Path("store/any name?#%.sqlite"), data))


def connect(path):
    return closing(sqlite3.connect(path, isolation_level=None))


def sql(path, *statements):
    with connect(path) as connection:
        for statement in statements:
            connection.execute(statement)


def log_points(path, points):
    """Add points, each a label, a step and a value, to MLflow's run `steady`."""
    with connect(path) as connection:
        (key,) = connection.execute("SELECT run_uuid FROM runs WHERE name = 'steady'").fetchone()
        connection.execute("BEGIN")
        connection.executemany(
            "INSERT INTO metrics (key, step, value, timestamp, run_uuid) VALUES (?, ?, ?, ?, ?)",
            [(*point, 2 * 10**12 + n, key) for n, point in enumerate(points)],
        )
        connection.execute("COMMIT")


def run_of_points(*points):
    path = store("mlflow")
    sql(path, "DELETE FROM metrics")
    log_points(path, points)
    return read(path).by_name["steady"]


def record(step, values='{"train/loss": 0.5}'):
    """The SQL that adds a record to trackio's run `steady`."""
    return (
        "INSERT INTO metrics (run_id, run_name, timestamp, step, metrics) SELECT run_id, run_name, "
        f"'2030-01-01T00:00:00', {step}, '{values}' FROM configs WHERE run_name = 'steady'"
    )


def reached(step):
    return lambda observed: any(run.ticks[-1:] == [step] for run in observed.runs.values())


def contents():
    return {path: path.read_bytes() for path in Path("store").rglob("*") if path.is_file()}

import gzip
import json
import math
import os
import shutil
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import pytest

from support.logs import append, eventually, write
from support.trackers import FIXTURES, Observed
from trainwatch.core.errors import MissingError, TrainwatchError
from trainwatch.core.sources.decoding import DecodedSource
from trainwatch.core.sources.files import LOCAL, LocalFiles
from trainwatch.core.sources.source import Replaced
from trainwatch.core.sources.trackers import feed, is_tracker_database, tracker_source

TRUTH = json.loads((FIXTURES / "truth.json").read_text())
META = "store/run/meta.yaml"


class FarFiles(LocalFiles):
    """Has the files under another name, so that nothing can open them but through it."""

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
    def __init__(self, path, *, far=False, patient=True):
        self.files = FarFiles() if far else LOCAL
        path = f"far:{path}" if far else str(path)
        self.source = DecodedSource(tracker_source(self.files, path, patient=patient))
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


@pytest.fixture(params=["here", "far"])
def follow(request):
    made = []

    def make(path, **options):
        made.append(Follower(path, far=request.param == "far", **options))
        return made[-1]

    yield make
    for follower in made:
        follower.source.close()


def read(path):
    follower = Follower(path, patient=False)
    with closing(follower.source):
        return follower.poll().finish()


def age():
    for path in Path("store").rglob("*"):
        os.utime(path, (1.7e9, 1.7e9))


def store(tracker):
    if tracker == "folder":
        shutil.copytree(FIXTURES / "mlflow-run", "store/run")
        return META
    data = gzip.decompress((FIXTURES / f"{tracker}.db.gz").read_bytes())
    return str(write(Path("store/any name?#%.sqlite"), data))


def connect(path):
    return closing(sqlite3.connect(path, isolation_level=None, check_same_thread=False))


def sql(path, *statements):
    with connect(path) as connection:
        for statement in statements:
            connection.execute(statement)


def log_points(path, points):
    """Into the run `steady`, a millisecond apart."""
    with connect(path) as connection:
        (key,) = connection.execute("SELECT run_uuid FROM runs WHERE name = 'steady'").fetchone()
        connection.execute("BEGIN")
        connection.executemany(
            "INSERT INTO metrics (key, step, value, timestamp, run_uuid) VALUES (?, ?, ?, ?, ?)",
            [(*point, 2 * 10**12 + n, key) for n, point in enumerate(points)],
        )
        connection.execute("COMMIT")


def run_of(*points):
    path = store("mlflow")
    sql(path, "DELETE FROM metrics")
    log_points(path, points)
    return read(path).by_name["steady"]


def record(step, values='{"train/loss": 0.5}'):
    return (
        "INSERT INTO metrics (run_id, run_name, timestamp, step, metrics) SELECT run_id, run_name, "
        f"'2030-01-01T00:00:00', {step}, '{values}' FROM configs WHERE run_name = 'steady'"
    )


def reached(step):
    return lambda observed: any(run.ticks[-1:] == [step] for run in observed.runs.values())


def contents():
    return {path: path.read_bytes() for path in Path("store").rglob("*") if path.is_file()}


@pytest.mark.parametrize("tracker", ["mlflow", "trackio", "folder"])
def test_a_store_equals_the_trackers_own_record(tracker, follow):
    path = store(tracker)
    age()
    before, follower = contents(), follow(path, patient=False)
    observed = follower.poll().finish()
    assert (observed.format.name, observed.skipped) == (tracker.replace("folder", "mlflow"), {})
    assert list(observed.by_name) == (["doomed"] if tracker == "folder" else ["steady", "doomed"])
    assert ("" in observed.runs) == (tracker == "folder")
    for name, run in observed.by_name.items():
        assert json.loads(json.dumps(run.series)) == TRUTH[name]["series"]
        assert run.settings == TRUTH[name]["settings"]
        assert run.ticks == [step for step, _ in run.series["train/loss"]]
        assert min(run.times["train/loss"]) > 1.7e9
        ending = run.ending and run.ending.state
        assert ending == (None if tracker == "trackio" else TRUTH[name]["ending"])
    assert (contents(), follower.source.extent.modified) == (before, 1.7e9)
    follower.source.rewind()
    follower.observed = Observed()
    assert follower.poll().finish().everything == observed.everything


def test_other_files_are_told_apart():
    sql("other.db", "CREATE TABLE metrics (host, load)", "CREATE TABLE runs (id)")
    assert tracker_source(LOCAL, str(write(Path("a.db"), "text")), patient=True) is None
    assert not any(is_tracker_database(LOCAL, path) for path in ("a.db", "other.db", "none.db"))
    assert all(is_tracker_database(LOCAL, store(tracker)) for tracker in ("mlflow", "trackio"))
    with pytest.raises(MissingError):
        tracker_source(LOCAL, "none.db", patient=True)
    with pytest.raises(TrainwatchError, match=r"neither MLflow's nor .* tables metrics, runs\."):
        read("other.db")
    with pytest.raises(TrainwatchError, match=r"not the meta\.yaml of an MLflow run.*: name\."):
        read(write(Path("meta.yaml"), "name: Default\n"))


def test_an_unknown_schema_is_named():
    path = store("mlflow")
    sql(path, "ALTER TABLE metrics RENAME step TO x", "UPDATE alembic_version SET version_num = 99")
    assert is_tracker_database(LOCAL, path)
    with pytest.raises(TrainwatchError, match=r"schema version 99, but lacks metrics\.step"):
        read(path)


def test_a_view_in_place_of_a_table_is_not_run():
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT i FROM n"
    columns = "i AS run_name, i AS timestamp, i AS step, i AS metrics"
    sql("a.db", f"CREATE VIEW metrics AS SELECT {columns} FROM ({endless})")
    with pytest.raises(TrainwatchError, match="no tables"):
        read("a.db")


@pytest.mark.parametrize("tracker", ["mlflow", "trackio", "folder"])
def test_an_idle_poll_looks_at_two_files(tracker):
    path = store(tracker)
    age()
    follower = Follower(path, far=True)
    follower.poll()
    follower.poll()
    follower.files.calls.clear()
    assert (follower.source.read(100), len(follower.files.calls)) == (b"", 2)
    follower.source.close()


def test_the_ending_always_follows_the_points(follow):
    path = store("mlflow")
    follower = follow(path)
    follower.poll()
    log_points(path, [("train/loss", step, 0.5) for step in range(31, 12_001)])
    run = follower.until(reached(12_000)).by_name["steady"]
    assert run.ticks == list(range(1, 12_001))
    assert run.noted[-1].note == run.ending
    assert run.noted[-1].offset > run.offsets["train/loss"][-1]


@pytest.mark.parametrize(
    ("tracker", "deletion"),
    [
        ("mlflow", "UPDATE runs SET lifecycle_stage = 'deleted' WHERE name = 'steady'"),
        ("trackio", "DELETE FROM metrics WHERE run_name = 'steady'"),
    ],
)
def test_a_deleted_run_is_left_out(tracker, deletion, follow):
    follower = follow(path := store(tracker))
    assert len(follower.poll().runs) == 2
    sql(path, deletion, *["DELETE FROM configs WHERE id = 1"] * (tracker == "trackio"))
    follower.until(lambda observed: list(observed.by_name) == ["doomed"])


def test_a_log_is_followed_without_a_trace(follow):
    follower = follow(path := store("trackio"))
    follower.poll()
    with connect(path) as writer:
        writer.execute(record(31))
        writer.execute("UPDATE metrics SET run_name = 'renamed' WHERE run_name = 'steady'")
        before = contents()
        assert len(before) == 3
        assert follower.until(reached(31)).by_name["renamed"].ticks == list(range(1, 32))
        assert contents() == before
    assert len(contents()) == 1


def test_tables_that_are_only_in_the_log():
    with connect("young.db") as writer:
        writer.execute("PRAGMA journal_mode = WAL")
        writer.execute("CREATE TABLE metrics (id, timestamp, run_name, step, metrics)")
        writer.execute("""INSERT INTO metrics VALUES (1, '', 'old', 3, '{"loss": "-Infinity"}')""")
        assert is_tracker_database(LOCAL, "young.db")
        assert read("young.db").runs["old"].series == {"train/loss": [(3, -math.inf)]}


def test_a_locked_database_is_waited_for(monkeypatch):
    follower = Follower(path := store("mlflow"))
    with connect(path) as writer:
        writer.execute("BEGIN EXCLUSIVE")
        assert follower.source.read(100) == b""
        with monkeypatch.context() as patch, pytest.raises(TrainwatchError, match="is locked"):
            patch.setattr(feed, "WAIT_SECONDS", 0.1)
            read(path)
        release = threading.Timer(0.2, writer.execute, ["COMMIT"])
        release.start()
        assert len(read(path).runs) == len(follower.poll().runs) == 2
        release.join()
        writer.execute("PRAGMA busy_timeout = 0")
        writer.execute("BEGIN EXCLUSIVE")  # no lock is held between polls


def test_a_writer_that_died_within_a_change(follow):
    path = store("mlflow")
    script = (
        "import os, sqlite3, sys; c = sqlite3.connect(sys.argv[1]); "
        "c.execute('PRAGMA cache_size = 1'); c.execute('UPDATE metrics SET value = rowid'); "
        "c.execute('UPDATE params SET value = zeroblob(99999)'); os._exit(1)"
    )
    subprocess.run([sys.executable, "-c", script, path], check=False)
    age()
    before = contents()
    run = follow(path, patient=False).poll().by_name["steady"]
    assert json.loads(json.dumps(run.series)) == TRUTH["steady"]["series"]
    assert (len(before), contents()) == (2, before)


def test_a_damaged_row_loses_only_itself():
    sql(path := store("trackio"), record(31, "{cut"), record("'x'"), record(32, "[]"), record(33))
    observed = read(path)
    assert observed.by_name["steady"].ticks[-2:] == [30, 33]
    assert observed.skipped == {"damaged records": 3}
    log_points(path := store("mlflow"), [("a", 1, "text"), ("a", b"\xff", 1), ("a", 3, 1)])
    observed = read(path)
    assert observed.by_name["steady"].series["train/a"] == [(3, 1)]
    assert observed.skipped == {"damaged records": 2}


def test_a_damaged_page_loses_only_its_rows():
    path = store("trackio")
    sql(path, *(record(n, json.dumps({"train/loss": n, "x": "." * 300})) for n in range(31, 131)))
    data = bytearray(Path(path).read_bytes())
    page = data.index(b'"train/loss": 80,') // 4096 * 4096
    data[page : page + 4096] = bytes(4096)
    write(Path(path), bytes(data))
    age()
    observed = read(path)
    ticks = observed.by_name["steady"].ticks
    assert ticks[-1] == 130
    assert 0 < 130 - len(ticks) == observed.skipped["damaged records"] < 13


def test_values_that_sql_cannot_hold():
    path = store("mlflow")
    log_points(path, [("a", 1, -sys.float_info.max), ("a", 2, 0), ("system/cpu", 99, 1)])
    sql(path, "UPDATE metrics SET is_nan = 1 WHERE key = 'a' AND step = 2")
    run = read(path).by_name["steady"]
    assert str(run.series.pop("train/a")) == "[(1.0, -inf), (2.0, nan)]"
    assert list(run.series) == ["train/loss", "val/loss"]


def test_the_labels_of_hugging_face():
    labels = ["loss", "learning_rate", "eval_loss", "test_f1", "train_runtime", "train_loss"]
    run = run_of(*((label, 10, n) for n, label in enumerate(labels)))
    assert list(run.series)[:4] == ["train/loss", "train/lr", "val/loss", "test/f1"]
    assert run.series["train/loss"] == [(10, 0)]


def test_points_without_steps_are_counted():
    run = run_of(*((label, 0, n) for n in range(3) for label in ("loss", "acc")))
    assert run.series["train/loss"] == run.series["train/acc"] == [(0, 0), (1, 1), (2, 2)]
    assert run.ticks == [0, 1, 2]


def test_metrics_with_steps_of_their_own_are_no_restarts():
    run = run_of(("reward", 100, 1), ("eval", 1, 1), ("reward", 200, 1), ("eval", 2, 1))
    assert run.ticks == [100, 200]
    run = run_of(("loss", 1, 1), ("by_tokens", 4096, 1), ("loss", 2, 1))
    assert run.ticks == [1, 2]


def test_a_closing_value_without_a_step_is_no_restart():
    run = run_of(("loss", 1, 3), ("loss", 2, 2), ("loss", 0, 9))
    assert run.series == {"train/loss": [(1, 3), (2, 2)], "train/loss_final": [(2, 9)]}
    assert run_of(*(("loss", step, 1) for step in (0, 1, 2, 0, 1))).ticks == [0, 1, 2, 0, 1]


def test_a_folder_is_followed(follow):
    meta = Path(store("folder"))
    failed = meta.read_text()
    write(meta, failed.replace("status: 4", "status: 1"))
    follower = follow(META)
    assert follower.poll().run.ending is None
    append("store/run/metrics/train/loss", "2000000000000 0.5 26\nnonsense\n2000000000001 0.25 2")
    write(Path("store/run/params/optim/name"), "adam")
    assert follower.until(reached(26)).run.settings["optim/name"] == "adam"
    write(meta, "")
    follower.poll()
    append("store/run/metrics/train/loss", "7 data digest\r\n")
    write(meta, failed)
    observed = follower.until(lambda observed: observed.run.ending)
    assert observed.run.series["train/loss"][-2:] == [(26, 0.5), (27, 0.25)]
    assert observed.skipped == {"damaged records": 1}
    write(meta, failed.replace("active", "deleted"))
    follower.until(lambda observed: not observed.runs)


def test_long_files_are_merged_in_order_of_time():
    store("folder")
    shutil.rmtree("store/run/metrics")
    for label, stride in (("loss", 1), ("eval_loss", 1000)):
        lines = (f"{1700000000000 + n} 0.123456789 {n}\n" for n in range(0, 40_000, stride))
        write(Path("store/run/metrics", label), "".join(lines) + "17 0.5 4")
    observed = read(META)
    offsets = observed.run.offsets
    assert offsets["train/loss"][29_999] < offsets["val/loss"][30] < offsets["train/loss"][30_001]
    assert (len(observed.run.ticks), observed.skipped) == (40_000, {"damaged records": 2})

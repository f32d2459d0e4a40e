import math
from pathlib import Path

import pytest

from support.logs import write
from support.tracker_stores import connect, read, sql, store
from trainwatch.core.errors import MissingError, TrainwatchError
from trainwatch.core.sources.files import LOCAL
from trainwatch.core.sources.trackers import is_tracker_database, tracker_source


def test_other_files_are_told_apart():
    sql("other.db", "CREATE TABLE metrics (host, load)", "CREATE TABLE runs (id)")
    assert tracker_source(LOCAL, str(write(Path("a.db"), "text")), live=True) is None
    assert not any(is_tracker_database(LOCAL, path) for path in ("a.db", "other.db", "none.db"))
    assert all(is_tracker_database(LOCAL, store(tracker)) for tracker in ("mlflow", "trackio"))
    with pytest.raises(MissingError):
        tracker_source(LOCAL, "none.db", live=True)
    with pytest.raises(TrainwatchError, match=r"neither MLflow's nor .* tables metrics, runs\."):
        read("other.db")
    with pytest.raises(TrainwatchError, match=r"not the meta\.yaml of an MLflow run.*: name\."):
        read(write(Path("meta.yaml"), "name: Default\n"))


def test_tables_that_are_only_in_the_log():
    with connect("young.db") as writer:
        writer.execute("PRAGMA journal_mode = WAL")
        writer.execute("CREATE TABLE metrics (id, timestamp, run_name, step, metrics)")
        writer.execute("""INSERT INTO metrics VALUES (1, '', 'old', 3, '{"loss": "-Infinity"}')""")
        assert is_tracker_database(LOCAL, "young.db")
        assert read("young.db").runs["old"].series == {"train/loss": [(3, -math.inf)]}

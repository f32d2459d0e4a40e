import pytest

from support.tracker_stores import read, sql, store
from trainwatch.core.errors import TrainwatchError
from trainwatch.core.sources.files import LOCAL
from trainwatch.core.sources.trackers import is_tracker_database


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

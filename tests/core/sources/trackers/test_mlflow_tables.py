import sys

from support.tracker_stores import log_points, reached, read, sql, store


def test_the_ending_always_follows_the_points(follow):
    path = store("mlflow")
    follower = follow(path)
    follower.poll()
    log_points(path, [("train/loss", step, 0.5) for step in range(31, 12_001)])
    run = follower.until(reached(12_000)).by_name["steady"]
    assert run.ticks == list(range(1, 12_001))
    assert run.noted[-1].note == run.ending
    assert run.noted[-1].offset > run.offsets["train/loss"][-1]


def test_values_that_sql_cannot_hold():
    path = store("mlflow")
    log_points(path, [("a", 1, -sys.float_info.max), ("a", 2, 0), ("system/cpu", 99, 1)])
    sql(path, "UPDATE metrics SET is_nan = 1 WHERE key = 'a' AND step = 2")
    run = read(path).by_name["steady"]
    assert str(run.series.pop("train/a")) == "[(1.0, -inf), (2.0, nan)]"
    assert list(run.series) == ["train/loss", "val/loss"]

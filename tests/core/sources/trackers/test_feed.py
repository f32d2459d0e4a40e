import json
from types import SimpleNamespace

import pytest

from support.tracker_stores import TRUTH, Follower, age, connect, contents, read, store
from support.trackers import Observed
from trainwatch.core.errors import TrainwatchError
from trainwatch.core.sources.trackers import feed


@pytest.mark.parametrize("tracker", ["mlflow", "trackio", "folder"])
def test_a_store_equals_the_trackers_own_record(tracker, follow):
    path = store(tracker)
    age()
    before, follower = contents(), follow(path, live=False)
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


def test_a_follower_leaves_a_locked_database_until_its_next_poll():
    follower = Follower(path := store("mlflow"))
    with connect(path) as writer:
        writer.execute("BEGIN EXCLUSIVE")
        assert follower.source.read(100) == b""
        writer.execute("COMMIT")
        assert len(follower.poll().runs) == 2
        writer.execute("PRAGMA busy_timeout = 0")
        writer.execute("BEGIN EXCLUSIVE")  # This would fail if the follower still held a lock.


def test_a_one_shot_read_waits_for_a_lock(monkeypatch):
    with connect(path := store("mlflow")) as writer:
        writer.execute("BEGIN EXCLUSIVE")
        clock = SimpleNamespace(monotonic=lambda: 0, sleep=lambda _: writer.execute("COMMIT"))
        monkeypatch.setattr(feed, "time", clock)
        assert len(read(path).runs) == 2


def test_a_one_shot_read_gives_up_on_a_lock_after_five_seconds(monkeypatch):
    sleeps = []
    clock = SimpleNamespace(monotonic=lambda: len(sleeps), sleep=sleeps.append)
    monkeypatch.setattr(feed, "time", clock)
    with connect(path := store("mlflow")) as writer:
        writer.execute("BEGIN EXCLUSIVE")
        with pytest.raises(TrainwatchError, match=r"is locked .* for 5 seconds"):
            read(path)
    assert len(sleeps) == 5

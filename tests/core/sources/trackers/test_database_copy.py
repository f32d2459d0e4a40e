import json
import subprocess
import sys
from contextlib import closing
from types import SimpleNamespace

from support.tracker_stores import TRUTH, Follower, age, contents, record, sql, store
from trainwatch.core.sources.trackers import database_copy


def test_a_copy_is_renewed_at_most_once_a_second(monkeypatch):
    now = 100.0
    monkeypatch.setattr(database_copy, "time", SimpleNamespace(monotonic=lambda: now))
    follower = Follower(path := store("trackio"), far=True)
    with closing(follower.source):
        follower.poll()
        sql(path, record(31))
        now = 100.9
        assert follower.poll().by_name["steady"].ticks[-1] == 30
        now = 101.0
        assert follower.poll().by_name["steady"].ticks[-1] == 31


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
    run = follow(path, live=False).poll().by_name["steady"]
    assert json.loads(json.dumps(run.series)) == TRUTH["steady"]["series"]
    assert (len(before), contents()) == (2, before)

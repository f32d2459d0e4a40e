import pytest

from support.tracker_stores import Follower, age, store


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

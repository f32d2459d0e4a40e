import pytest

from support.tracker_stores import Follower
from trainwatch.core.sources.trackers import database_copy


@pytest.fixture(params=["here", "far"])
def follow(request, monkeypatch):
    """Makes followers, of local files and of files on another machine, that never pause."""
    monkeypatch.setattr(database_copy, "_SHORTEST_PAUSE_SECONDS", 0)
    monkeypatch.setattr(database_copy, "_PAUSE_FACTOR", 0)
    made = []

    def make(path, **options):
        made.append(Follower(path, far=request.param == "far", **options))
        return made[-1]

    yield make
    for follower in made:
        follower.source.close()

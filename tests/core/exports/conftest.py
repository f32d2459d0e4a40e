from contextlib import closing

import pytest

from support.exports import Stream
from support.logs import write


@pytest.fixture
def stream(log):
    """Its log is seen to grow after the first poll, so pauses are measured by the fake clock."""
    stream = Stream(write(log, "starting\n"))
    assert stream.new_rows() == []
    with closing(stream.watcher):
        yield stream

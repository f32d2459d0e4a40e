"""A log reads the same in any encoding, and compressed."""

import gzip
from contextlib import closing

import pytest

from support import logs
from support.following import Follower
from support.logs import append


def lines(*steps):
    return "".join(logs.mlx_line(step, 1.5) for step in steps)


@pytest.fixture
def follower(log):
    with closing(Follower(log)) as follower:
        yield follower


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.encode("utf-16-be"),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.replace("1.500", "\x1b[1;38;2;9;9;9m1.5\x1b[0m00").encode(),
        lambda text: text.replace("\n", " \xff\xe9\b\b\n").encode("latin-1"),
        lambda text: gzip.compress(text[:150].encode()) + gzip.compress(text[150:].encode()),
    ],
)
def test_however_it_was_saved_it_reads_like_the_clean_file(log, follower, save):
    data = save(lines(1, 2, 3))
    for start in range(0, len(data), 101):
        append(log, data[start : start + 101])
        follower.poll()
    assert logs.points(follower.run) == [(1, 1.5), (2, 1.5), (3, 1.5)]
    assert "Iter 1: Train loss 1.500" in next(follower.run.reading.text.lines_from(0)).text

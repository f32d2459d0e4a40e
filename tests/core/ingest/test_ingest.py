"""Lines that are unfinished or too long, while a file is followed."""

from contextlib import closing

import pytest

from support import logs
from support.following import Follower
from support.logs import append, write


def lines(*steps):
    return "".join(logs.mlx_line(step, 1.5) for step in steps)


@pytest.fixture
def follower(log):
    with closing(Follower(log)) as follower:
        yield follower


def test_any_split_of_a_line_a_crlf_or_a_character_waits_for_the_rest(log, follower):
    text = "".join(f"    {step}    1.800 ▼    1,819      5.0k\r\n" for step in (10, 20)).encode()
    for byte in text:
        append(log, bytes([byte]))
        assert follower.poll() in ([], [10], [10, 20])
    assert logs.points(follower.run, "speed/tokens_per_s") == [(10, 1819), (20, 1819)]


def test_a_huge_line_is_skipped_and_counted(log, follower):
    write(log, lines(1) + "x" * (3 << 20) + "\n" + lines(2))
    assert (follower.poll(), dict(follower.run.record.skipped)) == (
        [1, 2],
        {"lines over 1 MiB": 1},
    )


def test_the_hole_after_copytruncate_is_skipped(log, follower):
    write(log, lines(1))
    follower.poll()
    with log.open("wb") as file:
        file.seek(20 << 20)
        file.write(lines(2).encode())
    assert (follower.settle(), dict(follower.run.record.skipped)) == ([1, 2], {})

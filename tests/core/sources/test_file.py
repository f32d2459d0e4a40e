"""Which bytes a followed file gives, whatever happens to it between two reads."""

import os
from contextlib import closing
from pathlib import Path

import pytest

from support.following import Clock, SpiedFiles
from support.jobs import age
from support.logs import append, write
from trainwatch.core.errors import MissingError, TrainwatchError
from trainwatch.core.sources import file as file_module
from trainwatch.core.sources.file import FileSource
from trainwatch.core.sources.source import Extent, Replaced

ALL = 1 << 20
#: It is longer than the fingerprint at each end of what was read.
BANNER = b"the same long banner\n" * 100
HOLE = b"\0" * 4


@pytest.fixture
def clock():
    clock = Clock()
    clock.now = 1000.0
    return clock


@pytest.fixture
def files():
    return SpiedFiles()


@pytest.fixture
def source(files, log, clock):
    with closing(FileSource(files, str(log), clock=clock)) as source:
        yield source
    assert files.open_handles == []


@pytest.fixture
def after_reading(source, log):
    """Gives the source once it has read a file with this content."""

    def after_reading(content):
        write(log, content)
        assert source.read(ALL) == content
        return source

    return after_reading


def new_content(source):
    with pytest.raises(Replaced):
        source.read(ALL)
    return source.read(ALL)


def assert_missing(source):
    with pytest.raises(MissingError):
        source.read(ALL)


def test_each_byte_comes_once_and_a_read_keeps_to_its_limit(source, log):
    assert source.extent == Extent(0, 0, None)
    age(write(log, b"abcdefgh"), 60)
    assert (source.read(3), source.extent) == (b"abc", Extent(3, 8, log.stat().st_mtime))
    assert [source.read(3) for _ in range(3)] == [b"def", b"gh", b""]
    append(log, b"ijklmn")
    age(log, 30)
    assert [source.read(3) for _ in range(3)] == [b"ijk", b"lmn", b""]


def test_rewinding_gives_everything_again_and_reading_elsewhere_keeps_the_place(source, log):
    age(write(log, b"one\ntwo\n"), 60)
    assert (source.read(4), source.read_at(1, 2), source.read(ALL)) == (b"one\n", b"ne", b"two\n")
    source.rewind()
    assert source.read(ALL) == b"one\ntwo\n"


def test_offsets_may_be_beyond_4_gib(source, log):
    with log.open("wb") as file:
        file.seek(2**32 + 5)
        file.write(b"the end\n")
    assert (len(source.read(1000)), source.extent.size) == (1000, 2**32 + 13)
    assert source.read_at(2**32 + 5, 100) == b"the end\n"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"step 1\nstep 2\n", b"other\n"),
        (b"step 1\n", b"step 2\nstep 3\n"),
        (BANNER + b"step 1\n", BANNER + b"step 2\n"),
        (BANNER + b"step 1\n", BANNER + b"step 2\nstep 3\n"),
        (b"seed 1\n" + BANNER, b"seed 2\n" + BANNER + b"step 1\n"),
        (BANNER[:1000] + b"seed 1\n" + BANNER, BANNER[:1000] + b"seed 2\n" + BANNER),
        (BANNER + b"step 1\n" + BANNER[:1000], BANNER + b"step 2\n" + BANNER[:1000]),
    ],
    ids=["shorter", "longer", "same size", "same start", "same end", "near start", "near end"],
)
@pytest.mark.parametrize("limit", [100, ALL])
def test_other_content_is_a_replacement_at_once(source, log, old, new, limit):
    write(log, old)
    assert b"".join(iter(lambda: source.read(limit), b"")) == old
    write(log, new)
    assert new_content(source) == new


def test_a_replacement_is_measured_as_soon_as_it_is_reported(after_reading, log):
    source = after_reading(b"step 1\nstep 2\n")
    write(log, b"other\n")
    with pytest.raises(Replaced):
        source.read(ALL)
    assert source.extent == Extent(0, 6, log.stat().st_mtime)


def test_a_copy_under_a_new_inode_is_more_of_the_same_file(after_reading, log):
    source = after_reading(BANNER)
    write(Path(".draft"), BANNER + b"more\n").replace(log)
    assert source.read(ALL) == b"more\n"


def test_a_copy_in_place_is_waited_for_each_time(after_reading, log, clock):
    content = BANNER
    source = after_reading(content)
    for copied in (0, 10, 2000):
        write(log, content[:copied])
        assert source.read(ALL) == b""
        content += b"more\n"
        write(log, content)
        assert source.read(ALL) == b"more\n"
        clock.now += 60


def test_a_file_that_stays_short_for_two_seconds_was_truncated(after_reading, log, clock):
    source = after_reading(BANNER)
    write(log, BANNER[:50])
    assert source.read(ALL) == b""
    clock.now += 1.5
    assert source.read(ALL) == b""
    clock.now += 0.5
    assert new_content(source) == BANNER[:50]


def test_a_file_that_stays_empty_was_truncated(after_reading, log, clock):
    source = after_reading(b"one\n")
    write(log, b"")
    assert source.read(ALL) == b""
    clock.now += 2
    assert new_content(source) == b""


def test_a_stale_size_is_no_truncation(after_reading, files, log):
    source = after_reading(b"one\n")
    files.stale_size = 2
    append(log, b"two\n")
    assert (source.read(ALL), source.extent.size) == (b"two\n", 8)


def test_after_a_rotation_the_old_file_is_read_until_the_new_one_has_content(
    after_reading, log, clock
):
    source = after_reading(b"one\n")
    old = log.rename("train.log.1")
    write(log, b"")
    for _ in range(2):
        assert source.read(ALL) == b""
        clock.now += 60
    append(old, b"two\n")
    append(log, b"three\n")
    assert [source.read(2), source.read(ALL)] == [b"tw", b"o\n"]
    assert new_content(source) == b"three\n"


def test_a_file_that_is_rotated_away_before_its_first_read_is_still_read(after_reading, log):
    source = after_reading(b"one\n")
    write(log, b"two\n")
    with pytest.raises(Replaced):
        source.read(ALL)
    log.rename("train.log.1")
    assert source.read(ALL) == b"two\n"


def test_an_old_file_that_can_no_longer_be_read_does_not_hide_the_new_one(
    after_reading, files, log
):
    source = after_reading(b"one\n")
    files.open_handles[0].error = TrainwatchError("Stale file handle")
    write(Path("new"), b"other\n").replace(log)
    assert new_content(source) == b"other\n"


def test_a_deleted_file_is_read_on_and_is_closed_after_five_seconds(
    after_reading, files, log, clock
):
    source = after_reading(b"one\n")
    with log.open("ab", buffering=0) as writer:
        log.unlink()
        writer.write(b"two\n")
    assert [source.read(2), source.read(ALL)] == [b"tw", b"o\n"]
    for seconds, open_handles in ((0, 1), (4.5, 1), (0.5, 0), (1, 0)):
        clock.now += seconds
        assert_missing(source)
        assert len(files.open_handles) == open_handles


def test_each_disappearance_gets_the_whole_grace_period(after_reading, files, log, clock):
    source = after_reading(b"one\n")
    for _ in range(2):
        away = log.rename("away")
        assert_missing(source)
        assert len(files.open_handles) == 1
        away.rename(log)
        assert source.read(ALL) == b""
        clock.now += 60


@pytest.mark.parametrize(("seconds", "open_handles"), [(500, 1), (700, 0)])
def test_a_quiet_file_costs_no_read_and_after_ten_minutes_no_descriptor(
    source, files, log, seconds, open_handles
):
    age(write(log, b"one\n"), seconds)
    assert [source.read(ALL) for _ in range(3)] == [b"one\n", b"", b""]
    assert (files.bytes_read, len(files.open_handles)) == (4, open_handles)
    append(log, b"two\n")
    assert source.read(ALL) == b"two\n"


def test_a_rewrite_within_one_tick_of_the_file_clock_is_noticed(source, log, monkeypatch):
    monkeypatch.setattr(file_module.time, "time", lambda: 5000.5)
    os.utime(write(log, b"one\n"), (5000, 5000))
    assert source.read(ALL) == b"one\n"
    os.utime(write(log, b"two\n"), (5000, 5000))
    assert new_content(source) == b"two\n"


def test_a_hole_that_is_filled_is_never_given(after_reading, log, clock):
    content = b"start\n"
    source = after_reading(content)
    for _ in range(2):
        age(write(log, content + b"a\n" + HOLE + b"b\n" + HOLE), 60)
        assert [source.read(ALL), source.read(ALL)] == [b"a\n", b""]
        content += b"a\nlateb\nlate"
        write(log, content)
        assert source.read(ALL) == b"lateb\nlate"
        clock.now += 60


def test_a_hole_that_stays_for_three_seconds_is_given(after_reading, log, clock):
    source = after_reading(b"one\n")
    append(log, HOLE + b"two\n")
    age(log, 60)
    for seconds, data in ((0, b""), (2.5, b""), (0.5, HOLE + b"two\n")):
        clock.now += seconds
        assert source.read(ALL) == data


def test_a_hole_is_waited_for_in_the_first_read_too(source, log):
    write(log, BANNER + HOLE)
    assert source.read(ALL) == BANNER


def test_a_hole_far_from_the_end_is_not_waited_for(after_reading, log):
    source = after_reading(b"one\n")
    append(log, HOLE + BANNER)
    assert source.read(6) == HOLE + b"th"


def test_nuls_in_a_binary_file_are_no_hole(after_reading, log):
    source = after_reading(b"\x18\0\0\0\0\0\0\0")
    append(log, BANNER + HOLE)
    assert source.read(ALL) == BANNER + HOLE


def test_a_source_that_reads_once_waits_for_nothing(files, log):
    with closing(FileSource(files, str(write(log, BANNER + HOLE)), live=False)) as source:
        assert source.read(ALL) == BANNER + HOLE
        write(log, BANNER[:50])
        assert new_content(source) == BANNER[:50]

"""What can happen to a file while it is watched."""

import gzip
import os
import re
import shutil
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from support import logs
from support.following import Follower
from support.logs import append, write
from trainwatch.core.ingest.log_text import GONE
from trainwatch.core.sources import file as file_source
from trainwatch.core.sources.files import LOCAL, FileState

BANNER = "the same long banner\n" * 100


def lines(*steps):
    return "".join(logs.mlx_line(step, 1.5) for step in steps)


@pytest.fixture
def follower(log):
    with closing(Follower(log)) as follower:
        yield follower


def test_a_missing_file_or_folder_is_waited_for(tmp_path):
    path = tmp_path / "later" / "train.log"
    follower = Follower(path)
    assert (follower.poll(), follower.run.reading.hopeless) == ([], False)
    write(path, lines(1))
    assert follower.poll() == [1]
    shutil.rmtree(path.parent)
    assert (follower.settle(), "no such file" in str(follower.run.reading.problem)) == ([1], True)
    write(path, lines(2))
    assert (follower.settle(), follower.run.reading.problem) == ([1, 2], None)


def test_an_empty_then_tiny_file_shows_at_once(log, follower):
    write(log, "")
    assert follower.poll() == []
    append(log, "Iter 1: Train loss 2.0,\n")
    assert follower.poll() == [1]


def test_rename_rotation_drains_late_writes(log, follower):
    write(log, lines(1))
    follower.poll()
    old = log.rename("train.log.1")
    write(log, "")
    follower.poll()
    append(old, lines(2))
    append(log, lines(3))
    assert follower.poll() == [1, 2, 3]


def test_a_retargeted_link_is_followed_by_name(log, follower):
    log.symlink_to(write(Path("a.log"), lines(1)))
    follower.poll()
    log.unlink()
    log.symlink_to(write(Path("b.log"), lines(2, 3)))
    assert follower.poll() == [1, 2, 3]


def test_truncation_is_a_new_launch_that_keeps_history_and_drops_the_partial_line(log, follower):
    write(log, lines(1, 2) + "Iter 3: Train loss 1.")
    follower.poll()
    write(log, "999, junk\n" + lines(4))
    assert (follower.settle(), follower.run.record.launches) == ([1, 2, 4], 2)
    assert next(follower.run.reading.text.lines_from(0)).text == GONE


@pytest.mark.parametrize("new_steps", [(3, 4), (3, 4, 5)])
def test_regrowth_between_polls_behind_the_same_banner(log, follower, new_steps):
    write(log, BANNER + lines(1, 2))
    follower.poll()
    write(log, BANNER + lines(*new_steps))
    assert follower.poll() == [1, 2, *new_steps]


def test_a_copy_under_a_new_inode_is_more_of_the_same_file(log, follower):
    write(log, lines(1, 2))
    follower.poll()
    write(Path(".draft"), lines(1, 2, 3)).replace(log)
    assert (follower.poll(), follower.run.record.launches) == ([1, 2, 3], 1)
    write(log, lines(1))  # as cp does, in place
    follower.poll()
    append(log, lines(2, 3, 4))
    assert (follower.poll(), follower.run.record.launches) == ([1, 2, 3, 4], 1)


class FaultyFiles:
    """Real files, seen through a file system that misreports or fails."""

    local, address, entries = True, staticmethod(LOCAL.address), staticmethod(LOCAL.entries)
    size = error = None

    def open(self, path):
        if self.error:
            raise self.error
        handle = LOCAL.open(path)
        if self.size is not None:
            true = handle.state()
            handle.state = lambda: FileState(true.identity, self.size, true.modified)
        return handle


def test_a_stale_size_is_no_truncation(log):
    files = FaultyFiles()
    follower = Follower(write(log, lines(1, 2)), files)
    follower.poll()
    files.size = 10
    append(log, lines(3))
    assert (follower.settle(), follower.run.record.launches) == ([1, 2, 3], 1)


def test_a_failed_read_keeps_the_place(log):
    files = FaultyFiles()
    follower = Follower(write(log, lines(1)), files)
    follower.poll()
    files.error = file_source.TrainwatchError("Stale file handle")
    append(log, lines(2))
    assert (follower.poll(), str(follower.run.reading.problem)) == ([1], "Stale file handle")
    files.error = None
    assert (follower.poll(), follower.run.record.launches) == ([1, 2], 1)


def test_nuls_from_network_storage_are_read_again_and_at_last_skipped(log, follower):
    write(log, lines(1))
    follower.poll()
    append(log, "\0" * len(lines(2)) + lines(3))
    assert follower.poll() == [1]
    write(log, lines(1, 2, 3))
    assert follower.poll() == [1, 2, 3]
    append(log, "\0" * 50 + lines(4))
    assert (follower.settle(), follower.run.record.launches) == ([1, 2, 3, 4], 1)


def test_the_hole_after_copytruncate_is_skipped(log, follower):
    write(log, lines(1))
    follower.poll()
    with log.open("wb") as file:
        file.seek(20 << 20)
        file.write(lines(2).encode())
    assert (follower.settle(), dict(follower.run.record.skipped)) == ([1, 2], {})


def test_any_split_of_a_line_a_crlf_or_a_character_waits_for_the_rest(log, follower):
    text = "".join(f"    {step}    1.800 ▼    1,819      5.0k\r\n" for step in (10, 20)).encode()
    for byte in text:
        append(log, bytes([byte]))
        assert follower.poll() in ([], [10], [10, 20])
    assert logs.points(follower.run, "speed/tokens_per_s") == [(10, 1819), (20, 1819)]


def test_an_unfinished_last_line_is_provisional_live_and_counts_when_read_once(log, follower):
    write(log, lines(1) + "Iter 2: Train loss 1.25")
    assert follower.poll() == [1]
    assert logs.points(logs.runs_in(log)[0])[-1] == (2, 1.25)
    append(log, ", It/sec 3")
    assert follower.poll() == [1, 2]
    assert follower.snapshot(settled_only=True).step == 1


def test_a_huge_line_is_skipped_and_counted(log, follower):
    write(log, lines(1) + "x" * (3 << 20) + "\n" + lines(2))
    assert (follower.poll(), dict(follower.run.record.skipped)) == (
        [1, 2],
        {"lines over 1 MiB": 1},
    )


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


def test_offsets_beyond_4_gib_and_each_read_is_bounded(log):
    with log.open("wb") as file:
        file.seek(2**32 + 5)
        file.write(b"the end\n")
    with closing(file_source.FileSource(LOCAL, str(log))) as source:
        assert (len(source.read(1000)), source.extent.size) == (1000, 2**32 + 13)
        assert source.read_at(2**32 + 5, 100) == b"the end\n"


def test_steps_going_back_are_a_restart_and_no_rotation(log, follower):
    write(log, lines(1, 2, 3))
    follower.poll()
    append(log, lines(2))
    assert (follower.poll(), follower.run.reading.replacements) == ([1, 2], 0)


def test_a_csv_that_its_trainer_rewrites_is_read_again(log, follower):
    write(log, "step,loss\n1,2.5\n2,1.5\n")
    follower.poll()
    write(log, "loss,step,val_loss\n2.5,1,\n1.5,2,\n,2,1.9\n")
    assert (follower.settle(), follower.run.record.launches, follower.run.best.value) == (
        [1, 2],
        1,
        1.9,
    )


def test_a_large_log_shows_its_end_while_it_loads(log, follower):
    write(log, logs.mlx_log(600_000, total=10**6))
    for _ in range(4):
        follower.file.advance()
    run = follower.snapshot()
    assert (0 < run.reading.loaded < 1, run.step < 600_000, run.now_showing.step) == (
        True,
        True,
        600_000,
    )
    assert (len(follower.poll()), follower.run.tail_preview) == (60_000, None)


class ChangingFile(RuleBasedStateMachine):
    """Every step is written once, with a loss of its own, so any slip shows."""

    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp(dir="."))
        self.path = self.folder / "train.log"
        self.follower = Follower(self.path)
        self.unwritten, self.step, self.files = b"", 0, 0
        self.written, self.readable = set(), set()

    def teardown(self):
        self.follower.close()

    def new_lines(self, count):
        first, self.step = self.step + 1, self.step + count
        self.written |= set(range(first, self.step + 1))
        return "".join(
            logs.mlx_line(step, step / 8) for step in range(first, self.step + 1)
        ).encode()

    def fresh_file(self, count):
        self.files, self.unwritten = self.files + 1, b""
        return write(self.folder / f"{self.files}.log", self.new_lines(count))

    @rule(count=st.integers(1, 12), share=st.floats(0, 1))
    def append_up_to_any_byte(self, count, share):
        data = self.unwritten + self.new_lines(count)
        cut = round(len(data) * share)
        append(self.path, data[:cut])
        self.unwritten = data[cut:]

    @rule(count=st.integers(0, 20))
    def truncate_and_regrow(self, count):
        self.unwritten = b""
        write(self.path, self.new_lines(count))

    @rule(count=st.integers(0, 5))
    def replace(self, count):
        self.fresh_file(count).replace(self.path)

    @rule(count=st.integers(0, 5))
    def link_elsewhere(self, count):
        self.path.unlink(missing_ok=True)
        self.path.symlink_to(self.fresh_file(count).name)

    @precondition(lambda self: self.path.exists())
    @rule()
    def copy_over_itself(self):
        Path(shutil.copy(self.path, self.folder / "copy")).replace(self.path)

    @precondition(lambda self: self.path.exists())
    @rule(deleted=st.booleans())
    def rotate_or_delete(self, deleted):
        self.files, self.unwritten = self.files + 1, b""
        os.unlink(self.path) if deleted else self.path.rename(self.folder / f"{self.files}.old")

    @rule()
    def poll(self):
        text = self.path.read_text() if self.path.exists() else ""
        self.readable |= {int(step) for step in re.findall(r"Iter (\d+): .*\n", text)}
        assert self.readable <= set(self.follower.settle())

    @invariant()
    def nothing_is_doubled_or_invented(self):
        run = getattr(self.follower, "run", None)
        if run and "train/loss" in run.series:
            assert all(step in self.written and loss == step / 8 for step, loss in logs.points(run))
            assert not run.series.superseded("train/loss")


TestChangingFile = ChangingFile.TestCase
TestChangingFile.settings = settings(max_examples=60, stateful_step_count=25)


def test_a_large_log_that_is_truncated_just_after_its_first_chunk(log, follower):
    write(log, logs.mlx_log(600_000, total=10**6))
    follower.file.advance()
    write(log, lines(1, 2))
    assert follower.settle()[:2] == [1, 2]

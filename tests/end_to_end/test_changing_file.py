"""Whatever happens to a followed file, in any order, no point is lost, doubled or invented."""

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


def lines(*steps):
    return "".join(logs.mlx_line(step, 1.5) for step in steps)


@pytest.fixture
def follower(log):
    with closing(Follower(log)) as follower:
        yield follower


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


def test_a_copy_under_a_new_inode_is_more_of_the_same_file(log, follower):
    write(log, lines(1, 2))
    follower.poll()
    write(Path(".draft"), lines(1, 2, 3)).replace(log)
    assert (follower.poll(), follower.run.record.launches) == ([1, 2, 3], 1)
    write(log, lines(1))  # as cp does, in place
    follower.poll()
    append(log, lines(2, 3, 4))
    assert (follower.poll(), follower.run.record.launches) == ([1, 2, 3, 4], 1)


def test_steps_going_back_are_a_restart_and_no_rotation(log, follower):
    write(log, lines(1, 2, 3))
    follower.poll()
    append(log, lines(2))
    assert follower.poll() == [1, 2]
    assert next(follower.run.reading.text.lines_from(0)).text == lines(1).strip()


def test_nuls_from_network_storage_are_read_again_and_at_last_skipped(log, follower):
    write(log, lines(1))
    follower.poll()
    append(log, "\0" * len(lines(2)) + lines(3))
    assert follower.poll() == [1]
    write(log, lines(1, 2, 3))
    assert follower.poll() == [1, 2, 3]
    append(log, "\0" * 50 + lines(4))
    assert (follower.settle(), follower.run.record.launches) == ([1, 2, 3, 4], 1)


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
TestChangingFile.settings = settings(max_examples=30, stateful_step_count=25)

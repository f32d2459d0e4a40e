"""Whatever happens to a followed file, in any order, no point is lost, doubled or invented."""

import os
import re
import shutil
import tempfile
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from support import logs
from support.following import Follower
from support.logs import append, write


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

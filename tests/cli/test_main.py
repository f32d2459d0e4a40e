"""What every command has in common: wrong calls, help, completion and a closed output."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from support import logs
from support.logs import mlx_log, trainwatch, write
from support.terminal import TRAINWATCH


@pytest.mark.parametrize(
    "call",
    [
        ("--nonsense",),
        ("summary", "x", "--format", "word"),
        ("export", "x"),
        ("summary", "--pattern", "("),
    ],
)
def test_a_wrong_call_is_two_lines_at_most(call):
    done = trainwatch(*call)
    assert (done.returncode, done.stdout, 1 <= len(done.stderr.splitlines()) <= 2) == (2, "", True)


def test_help_loads_neither_numpy_nor_textual():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", TRAINWATCH, "--help"], capture_output=True, text=True
    )
    assert "summary" in done.stdout
    assert not {"numpy", "textual"} & set(done.stderr.split())


def test_version_and_completion():
    assert trainwatch("--version").stdout.startswith("trainwatch 0.")
    asking = {
        "_TRAINWATCH_COMPLETE": "bash_complete",
        "COMP_WORDS": "trainwatch sum",
        "COMP_CWORD": "1",
    }
    assert trainwatch(env=os.environ | asking).stdout == "plain,summary\n"


def test_a_reader_that_leaves_early_gets_no_complaint(log):
    write(log, mlx_log(20_000, total=10**6))
    for command in ("summary", "export --to csv"):
        done = subprocess.run(
            f"set -o pipefail; {TRAINWATCH} {command} train.log | head -1",
            shell=True,
            executable="bash",
            capture_output=True,
        )
        assert (done.returncode, done.stderr, done.stdout.count(b"\n")) == (0, b"", 1)


def test_python_dash_m_is_the_same_command():
    arguments = ["check", str(write(Path("train.log"), mlx_log() + logs.OUT_OF_MEMORY))]
    command = [sys.executable, "-m", "trainwatch.cli", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, "failed (out-of-memory)" in done.stdout) == (1, True)

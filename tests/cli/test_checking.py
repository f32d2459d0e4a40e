"""The lines and the exit status of `trainwatch check`."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support import logs
from support.adapters import SCORED
from support.logs import append, mlx_line, mlx_log, trainwatch, write
from support.terminal import TRAINWATCH


@pytest.mark.parametrize(
    ("text", "age", "status", "word"),
    [
        (mlx_log(), 0, 0, "running"),
        (SCORED, 9999, 0, "finished"),
        (mlx_log(), 9999, 1, "stalled"),
        (mlx_log() + logs.OUT_OF_MEMORY, 0, 1, "failed (out-of-memory)"),
        (mlx_log() + "KeyboardInterrupt\n", 0, 1, "stopped"),
        (mlx_log() + mlx_line(110, float("nan")), 0, 1, "diverged"),
    ],
)
def test_check(log, text, age, status, word):
    os.utime(write(log, text), (time.time() - age,) * 2)
    done = trainwatch("check", log)
    assert (done.returncode, word in done.stdout, len(done.stdout.splitlines())) == (
        status,
        True,
        1,
    )


def test_check_follows_to_the_end_and_log_text_never_becomes_code(log):
    write(log, mlx_log())
    alert = 'printf "%s\\n" "$TRAINWATCH_TEXT" >> alerts; false'
    with subprocess.Popen(
        [TRAINWATCH, "check", "--follow", "--on-alert", alert, log],
        stdout=subprocess.PIPE,
        text=True,
    ) as check:
        append(log, logs.TRACEBACK + 'ValueError: "; touch owned; $(touch owned)\n')
        # A failure counts as final once the log has been quiet for a while.
        os.utime(log, (time.time() - 60,) * 2)
        assert "failed (exception)" in check.communicate(timeout=60)[0]
    assert (check.returncode, os.path.exists("owned")) == (1, False)
    assert Path("alerts").read_text() == 'ValueError: "; touch owned; $(touch owned)\n'


def test_check_stops_at_its_timeout_whatever_the_alert_command_does(log):
    write(log, mlx_log() + mlx_line(110, float("nan")))
    done = trainwatch(
        "check", log, "--follow", "--timeout", "0.5", "--on-alert", "echo $$ > pid; exec sleep 500"
    )
    pid = logs.eventually(lambda: Path("pid").exists() and Path("pid").read_text())
    os.kill(int(pid), signal.SIGKILL)
    assert (done.returncode, "diverged" in done.stdout) == (1, True)

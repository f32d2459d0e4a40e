"""Nothing from a log reaches the terminal as a control code."""

from pathlib import Path

from support import logs
from support.logs import mlx_log, trainwatch, write


def test_reports_hold_no_control_characters():
    log = write(
        Path("a\x1b]0;x\x07.log"), mlx_log() + logs.TRACEBACK + "ValueError: \x1bc\x9b2J[/x]\n"
    )
    for command in ("summary", "check", "explain"):
        assert trainwatch(command, log).stdout.replace("\n", "").isprintable()

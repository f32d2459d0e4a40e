"""Runs the user's shell command for an alert."""

from __future__ import annotations

import os
import signal
import subprocess
import tempfile
from contextlib import suppress
from typing import IO

from trainwatch.core.alerts.message import Message
from trainwatch.core.alerts.sender import Failure
from trainwatch.core.alerts.webhook_url import URL_VARIABLE
from trainwatch.parsers.lines.text import clean, printable

COMMAND_TIMEOUT_SECONDS = 60.0
#: Longer values are cut, because the system refuses to start a command with a huge variable.
_MAX_VARIABLE_LENGTH = 16_000
#: The last line of a failed command's stderr is looked for in this many bytes.
_STDERR_TAIL_BYTES = 4096


class AlertCommand:
    """The destination of `--on-alert`.

    The alert's details are passed in environment variables, so that text from a log never becomes
    shell code.
    """

    name = "the --on-alert command"
    max_concurrency = 8

    def __init__(self, command: str) -> None:
        self._command = command

    def deliver(self, message: Message) -> Failure | None:
        inherited = {name: value for name, value in os.environ.items() if name != URL_VARIABLE}
        try:
            with _scratch_file() as stderr:
                return self._run(inherited | _variables(message), stderr)
        except OSError as error:
            return Failure(f"it could not be started ({error.strerror})")

    def _run(self, environment: dict[str, str], stderr: IO[bytes]) -> Failure | None:
        process = subprocess.Popen(
            self._command,
            shell=True,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=stderr,
            start_new_session=True,
        )
        try:
            status = process.wait(COMMAND_TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            return Failure(f"it was ended after {COMMAND_TIMEOUT_SECONDS:g} s")
        if status == 0:
            return None
        how = f"exited with status {status}" if status > 0 else f"was ended by signal {-status}"
        last_line = _last_line(stderr)
        return Failure(f"it {how} ({last_line})" if last_line else f"it {how}")


def _scratch_file() -> IO[bytes]:
    """Returns a file for the command's stderr, or `/dev/null` if none can be made.

    A pipe would break when trainwatch exits before the command does.
    """
    try:
        return tempfile.TemporaryFile()
    except OSError:
        return open(os.devnull, "r+b")


def _last_line(file: IO[bytes]) -> str:
    """Returns the file's last line, or "" if it is too long to be read whole.

    Part of a line could hold part of the webhook's URL, which would not be recognised and hidden.
    """
    start = max(0, os.fstat(file.fileno()).st_size - _STDERR_TAIL_BYTES)
    lines = os.pread(file.fileno(), _STDERR_TAIL_BYTES, start).strip().splitlines()
    if start:
        del lines[:1]
    return clean(lines[-1]) if lines else ""


def _variables(message: Message) -> dict[str, str]:
    details = {
        "RUN": message.run,
        "SOURCE": message.source,
        "KIND": message.kind,
        "STATE": message.state,
        "CAUSE": message.cause,
        "STEP": None if message.step is None else f"{message.step:.15g}",
        "FILE": message.file,
        "LINE": message.line,
        "TEXT": message.text,
        "VERDICT": message.verdict,
        "INCIDENT": message.incident and message.incident.get("kind"),
        "RANK": message.rank,
        "NODE": message.node,
        "TIME": message.time,
        "RESUME": message.resume,
    }
    return {
        f"TRAINWATCH_{name}": "" if value is None else printable(str(value))[:_MAX_VARIABLE_LENGTH]
        for name, value in details.items()
    }

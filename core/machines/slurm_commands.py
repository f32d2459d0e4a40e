"""Runs Slurm's commands, on this machine or on a login node."""

from __future__ import annotations

import getpass
import os
import shlex
import subprocess
from functools import cached_property
from typing import NamedTuple, Protocol

from trainwatch.core.errors import TrainwatchError
from trainwatch.core.sources.remote_shell import RemoteShell
from trainwatch.parsers.lines.text import clean

#: This is less than a remote shell waits, so that a slow controller does not end the connection.
_ANSWER_SECONDS = 15
#: Slurm is asked to print times with their zone, because the cluster may be in another one.
TIME_FORMAT = "%Y-%m-%dT%H:%M:%S%z"
#: Users set these variables for their own use of squeue. Each would hide jobs, so they are unset.
_FILTERS = (
    *("SQUEUE_ACCOUNT", "SQUEUE_LICENSES", "SQUEUE_NAMES", "SQUEUE_PARTITION", "SQUEUE_QOS"),
    *("SQUEUE_STATES", "SQUEUE_USERS"),
)
#: The exit statuses that `timeout` and the shell give.
_TIMED_OUT, _NOT_FOUND = 124, 127
#: A remote shell returns only standard output, so the errors are appended after this byte.
_STDERR_SEPARATOR = b"\x1e"


class NotInstalledError(TrainwatchError):
    """The machine has no such command."""


class _Reply(NamedTuple):
    status: int
    output: bytes = b""
    stderr: bytes = b""


class Commands(Protocol):
    @property
    def user(self) -> str: ...

    def run(self, *command: str) -> str:
        """Returns the command's output, or raises `TrainwatchError` with its last error line."""


class LocalCommands:
    @property
    def user(self) -> str:
        return getpass.getuser()

    def run(self, *command: str) -> str:
        environment = {name: value for name, value in os.environ.items() if name not in _FILTERS}
        try:
            done = subprocess.run(
                command,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                env=environment | {"SLURM_TIME_FORMAT": TIME_FORMAT},
                timeout=_ANSWER_SECONDS,
                check=False,
            )
            reply = _Reply(done.returncode, done.stdout, done.stderr)
        except subprocess.TimeoutExpired:
            reply = _Reply(_TIMED_OUT)
        except OSError as error:
            status = _NOT_FOUND if isinstance(error, FileNotFoundError) else 1
            reply = _Reply(status, stderr=str(error).encode())
        return _output_or_raise(command[0], reply, host=None)


class RemoteCommands:
    def __init__(self, shell: RemoteShell) -> None:
        self._shell = shell

    @cached_property
    def user(self) -> str:
        return os.fsdecode(self._shell.run("id -un")[1]).strip()

    def run(self, *command: str) -> str:
        # The first line break ends whatever a login script has printed.
        script = (
            f"echo; unset {' '.join(_FILTERS)}; export SLURM_TIME_FORMAT={TIME_FORMAT}; "
            f"limit=$(command -v timeout >/dev/null && echo timeout {_ANSWER_SECONDS}); "
            f"{{ stderr=$($limit {shlex.join(command)} 2>&1 >&3); status=$?; }} 3>&1; "
            r"""printf '\036%s' "$stderr"; exit $status"""
        )
        status, answer = self._shell.run(script)
        if status == _NOT_FOUND:
            # Many sites put Slurm on the PATH in a profile, which ssh alone does not read.
            login_shell = '"$(command -v bash || echo sh)" -lc'
            status, answer = self._shell.run(f"{login_shell} {shlex.quote(script)}")
        output, _, stderr = answer.rpartition(_STDERR_SEPARATOR)
        return _output_or_raise(command[0], _Reply(status, output, stderr), host=self._shell.host)


def _output_or_raise(program: str, reply: _Reply, *, host: str | None) -> str:
    if not reply.status:
        return os.fsdecode(reply.output)
    where, by_hand = (f"{host}: ", f"ssh {host} {program}") if host else ("", program)
    if reply.status == _NOT_FOUND:
        advice = "Name a login node." if host else "Use a login node, or --slurm-host HOST."
        raise NotInstalledError(f"{where}Slurm's {program} is not on PATH. {advice}")
    if reply.status == _TIMED_OUT:
        raise TrainwatchError(f"{where}{program} does not answer. Try `{by_hand}`.")
    last = clean(reply.stderr.strip().rpartition(b"\n")[2]).rstrip(".")
    reason = last or f"exit status {reply.status}"
    raise TrainwatchError(f"{where}{program} failed: {reason}. Try `{by_hand}`.")

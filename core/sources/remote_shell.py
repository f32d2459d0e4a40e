"""One POSIX shell on another machine, reached through the system's ssh."""

from __future__ import annotations

import os
import re
import secrets
import select
import shlex
import subprocess
import tempfile
import threading
import time
from contextlib import suppress

from trainwatch.core.errors import DisconnectedError, TrainwatchError
from trainwatch.parsers.lines.text import clean

_SSH_OPTIONS = (
    *("-T", "-o", "RemoteCommand=none", "-o", "ClearAllForwardings=yes"),
    *("-o", "ConnectTimeout=10", "-o", "ServerAliveInterval=5", "-o", "ServerAliveCountMax=3"),
)
_ANSWER_SECONDS = 20.0
_LOGIN_SECONDS = 300.0
_LONGEST_BACKOFF_SECONDS = 30.0
_MAX_ANSWER_BYTES = 64 << 20
_NEEDS_A_PERSON = re.compile(r"Permission denied|Host key verification failed|passphrase")
_SET_UP = "LC_ALL=C; export LC_ALL; unset TIME_STYLE QUOTING_STYLE BLOCK_SIZE LS_BLOCK_SIZE"


class RemoteShell:
    """Runs one command at a time. After a failure it reconnects, ever less eagerly."""

    def __init__(self, host: str) -> None:
        if host.startswith("-") or "@-" in host:
            raise TrainwatchError(f"{host}: not a host name. For a local file, put ./ before it.")
        self.host = host
        #: Seconds that this machine's clock is ahead of the far one.
        self.clock_lead = 0.0
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._complaints = tempfile.TemporaryFile()  # noqa: SIM115 - lives as long as we do
        self._mark = secrets.token_hex(12)
        self._failure: DisconnectedError | None = None
        self._backoff = self._retry_at = 0.0
        self._closed = False

    @property
    def needs_a_person(self) -> bool:
        return self._failure is not None and bool(_NEEDS_A_PERSON.search(str(self._failure)))

    def log_in(self) -> None:
        """Connect with the terminal's help, for a password or a new host key."""
        with self._lock, suppress(DisconnectedError):
            self._connect(prompts=True)

    def run(self, command: str) -> tuple[int, bytes]:
        """The command's exit status and output. Raises `DisconnectedError`."""
        with self._lock:
            if self._process is None:
                if self._failure and (self._closed or time.monotonic() < self._retry_at):
                    raise self._failure.with_traceback(None)
                self._connect(prompts=False)
            return self._exchange(command, _ANSWER_SECONDS)

    def close(self) -> None:
        """The far shell ends when its input does."""
        self._closed, self._failure = True, DisconnectedError(f"{self.host}: closed")
        if process := self._process:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(1)

    def _connect(self, *, prompts: bool) -> None:
        self._complaints.seek(0)
        self._complaints.truncate()
        try:
            self._process = subprocess.Popen(
                self._command_line(prompts=prompts),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._complaints,
                bufsize=0,
                # Without a terminal of its own, nothing that ssh starts can write over the screen.
                start_new_session=not prompts,
            )
        except (OSError, ValueError) as error:
            raise self._fail(f"cannot start ssh ({error})") from None
        # The first answer also holds whatever the login scripts print.
        _, output = self._exchange(
            "echo; date +%s", _LOGIN_SECONDS if prompts else _ANSWER_SECONDS, _SET_UP
        )
        their_time = output.split()[-1:]
        lead = time.time() - int(their_time[0]) if their_time and their_time[0].isdigit() else 0
        self.clock_lead = lead if abs(lead) > 2 else 0
        self._failure, self._backoff = None, 0

    def _command_line(self, *, prompts: bool) -> list[str]:
        program = shlex.split(os.environ.get("TRAINWATCH_SSH") or "ssh")
        host = self.host.replace("[", "").replace("]", "")
        if os.path.basename(program[0]) != "ssh":
            return [*program, host, "sh"]  # as git does: only OpenSSH gets OpenSSH's options
        batch = () if prompts else ("-o", "BatchMode=yes")
        return [*program, *_SSH_OPTIONS, *batch, "--", host, "sh"]

    def _exchange(self, command: str, seconds: float, before: str = ":") -> tuple[int, bytes]:
        process = self._process
        assert process and process.stdin and process.stdout
        script = f"{before}; ({command}) </dev/null 2>/dev/null; printf '{self._mark}%03d' $?\n"
        answer, mark = bytearray(), self._mark.encode()
        try:
            unsent = os.fsencode(script)
            while unsent:
                unsent = unsent[process.stdin.write(unsent) :]
            while not answer.endswith(mark, 0, len(answer) - 3):
                if not select.select([process.stdout], [], [], seconds)[0]:
                    raise self._fail("no answer")
                data = os.read(process.stdout.fileno(), 1 << 20)
                if not data or len(answer) > _MAX_ANSWER_BYTES:
                    raise self._fail("the connection was lost")
                answer += data
        except OSError:
            raise self._fail("the connection was lost") from None
        return int(answer[-3:]), bytes(answer[: -len(mark) - 3])

    def _fail(self, otherwise: str) -> DisconnectedError:
        if process := self._process:
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.2)
            process.kill()
            with suppress(OSError), process:
                self._process = None
        complaints = os.pread(self._complaints.fileno(), 1 << 16, 0).strip().splitlines()
        reason = clean(complaints[-1]).rstrip(".") if complaints else otherwise
        self._backoff = min(max(0.5, 2 * self._backoff), _LONGEST_BACKOFF_SECONDS)
        self._retry_at = time.monotonic() + self._backoff
        self._failure = DisconnectedError(f"{self.host}: {reason}. Try `ssh {self.host}`.")
        return self._failure

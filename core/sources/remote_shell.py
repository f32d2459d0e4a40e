"""One POSIX shell on another machine, reached through the system's ssh."""

from __future__ import annotations

import os
import re
import secrets
import select
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from trainwatch.core.errors import DisconnectedError, TrainwatchError
from trainwatch.core.sources.ssh_command import ssh_command
from trainwatch.parsers.lines.text import clean

_ANSWER_SECONDS = 20.0
_LOGIN_SECONDS = 300.0
#: While the user logs in, ssh's standard error is checked for new lines this often.
_LOGIN_POLL_SECONDS = 0.02
_FIRST_BACKOFF_SECONDS, _LONGEST_BACKOFF_SECONDS = 0.5, 30.0
#: How long ssh gets to exit after it is told to, and when its connection has failed.
_CLOSE_WAIT_SECONDS, _EXIT_WAIT_SECONDS = 1.0, 0.2
_MAX_ANSWER_BYTES = 64 << 20
_READ_BYTES = 1 << 20
_MAX_STDERR_BYTES = 1 << 16
_END_MARK_BYTES, _STATUS_DIGITS = 12, 3
#: `date +%s` gives whole seconds and its answer takes time, so a smaller lead is taken for none.
_MIN_CLOCK_LEAD_SECONDS = 2
#: After any other failure, ssh may just need a password, a second factor or a new host key.
_NO_PROMPT_CAN_HELP = re.compile(
    r"timed out|Connection refused|Could not resolve|No route to host|unreachable|connect failed"
    r"|^no answer$|^cannot start ssh"
)
#: When a jump host fails, ssh prints these after the line that gives the cause.
_FOLLOW_UP_ERROR = re.compile(
    r"UNKNOWN port 65535|^\w+_exchange_identification|^stdio forwarding failed"
)
#: Clears the user's settings that would change the output of `ls`, `df` or `gzip`.
_SET_UP = "LC_ALL=C; export LC_ALL; unset TIME_STYLE QUOTING_STYLE BLOCK_SIZE LS_BLOCK_SIZE GZIP"


class RemoteShell:
    """Runs one command at a time. After a failure it reconnects, at growing intervals."""

    def __init__(self, host: str) -> None:
        if host.startswith("-") or "@-" in host:
            raise TrainwatchError(f"{host}: not a host name. For a local file, put ./ before it.")
        self.host = host
        #: By how many seconds this machine's clock is ahead of the other machine's.
        self.clock_lead = 0.0
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115 - kept for the shell's life
        #: What ssh printed while logging in, such as a banner, is no reason for a later failure.
        self._login_stderr_bytes = 0
        #: The shell prints this random word, and the exit status, after each command's output.
        self._end_mark = secrets.token_hex(_END_MARK_BYTES)
        self._failure: DisconnectedError | None = None
        self._backoff = self._retry_at = 0.0
        self._closed = False
        #: True if the last attempt to connect failed in a way that the user's answer may fix.
        self.may_need_prompt = False

    def log_in(self, show: Callable[[str], None]) -> None:
        """Connects, and lets ssh prompt at the terminal. `show` gets the server's messages."""
        with self._lock, suppress(DisconnectedError):
            self._connect(show)

    def run(self, command: str) -> tuple[int, bytes]:
        """Returns the command's exit status and output. Raises `DisconnectedError`."""
        with self._lock:
            if self._process is None:
                if self._failure and (self._closed or time.monotonic() < self._retry_at):
                    raise self._failure.with_traceback(None)
                self._connect(show=None)
            self._send(command)
            return self._read_answer(_ANSWER_SECONDS)

    def close(self) -> None:
        """Ends ssh. The shell on the other machine then ends, because its input has closed."""
        self._closed, self._failure = True, DisconnectedError(f"{self.host}: closed")
        if process := self._process:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(_CLOSE_WAIT_SECONDS)

    def _connect(self, show: Callable[[str], None] | None) -> None:
        """Starts ssh, which may prompt the user only if `show` is given."""
        self._stderr.seek(0)
        self._stderr.truncate()
        self._login_stderr_bytes = 0
        try:
            with ssh_command(self.host, prompts=show is not None) as command:
                self._process = subprocess.Popen(
                    command.words,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=self._stderr,
                    bufsize=0,
                    # Without a terminal, nothing that ssh starts can write over the screen.
                    start_new_session=show is None,
                )
                self._send("echo; date +%s", before=_SET_UP)
                if show:
                    self._relay_login_messages(show)
                # The first answer also holds whatever the login scripts print.
                _, output = self._read_answer(command.connect_seconds + _ANSWER_SECONDS)
        except (OSError, ValueError) as error:
            raise self._fail(f"cannot start ssh ({error})") from None
        their_time = output.split()[-1:]
        lead = time.time() - int(their_time[0]) if their_time and their_time[0].isdigit() else 0
        self.clock_lead = lead if abs(lead) > _MIN_CLOCK_LEAD_SECONDS else 0
        self._login_stderr_bytes = os.fstat(self._stderr.fileno()).st_size
        self._failure, self._backoff, self.may_need_prompt = None, 0, False

    def _relay_login_messages(self, show: Callable[[str], None]) -> None:
        """Passes on ssh's standard error, such as a link to open, until the shell answers.

        Prompts need no help, because ssh writes them to the terminal itself.
        """
        assert self._process and self._process.stdout
        deadline, shown = time.monotonic() + _LOGIN_SECONDS, 0
        while not select.select([self._process.stdout], [], [], _LOGIN_POLL_SECONDS)[0]:
            if time.monotonic() > deadline:
                raise self._fail("no answer")
            lines = self._stderr_lines()
            for line in lines[shown:]:
                show(line)
            shown = len(lines)

    def _send(self, command: str, before: str = ":") -> None:
        assert self._process and self._process.stdin
        print_status = f"printf '{self._end_mark}%0{_STATUS_DIGITS}d' $?"
        script = f"{before}; ({command}) </dev/null 2>/dev/null; {print_status}\n"
        unsent = os.fsencode(script)
        try:
            while unsent:
                unsent = unsent[self._process.stdin.write(unsent) :]
        except OSError:
            raise self._fail("the connection was lost") from None

    def _read_answer(self, seconds: float) -> tuple[int, bytes]:
        assert self._process and self._process.stdout
        answer, mark = bytearray(), self._end_mark.encode()
        try:
            while not answer.endswith(mark, 0, len(answer) - _STATUS_DIGITS):
                if not select.select([self._process.stdout], [], [], seconds)[0]:
                    raise self._fail("no answer")
                if not (data := os.read(self._process.stdout.fileno(), _READ_BYTES)):
                    raise self._fail("the connection was lost")
                answer += data
                if len(answer) > _MAX_ANSWER_BYTES:
                    raise self._fail(f"its answer was over {_MAX_ANSWER_BYTES >> 20} MiB")
        except OSError:
            raise self._fail("the connection was lost") from None
        return int(answer[-_STATUS_DIGITS:]), bytes(answer[: -len(mark) - _STATUS_DIGITS])

    def _stderr_lines(self) -> list[str]:
        text = os.pread(self._stderr.fileno(), _MAX_STDERR_BYTES, self._login_stderr_bytes)
        return [clean(line) for line in text.splitlines() if line.strip()]

    def _fail(self, default_reason: str) -> DisconnectedError:
        """Ends ssh, schedules the next attempt, and returns the error to raise."""
        has_exited = False
        if process := self._process:
            with suppress(subprocess.TimeoutExpired):
                has_exited = process.wait(_EXIT_WAIT_SECONDS) is not None
            process.kill()
            with suppress(OSError), process:
                self._process = None
        lines = self._stderr_lines()
        causes = [line for line in lines if not _FOLLOW_UP_ERROR.search(line)] or lines
        reason = causes[-1].rstrip(".") if causes else default_reason
        if causes and not has_exited:  # ssh was still running, so this may be only a warning.
            reason = f"{default_reason}, after ssh said: {reason}"
        self.may_need_prompt = not _NO_PROMPT_CAN_HELP.search(reason)
        self._backoff = min(
            max(_FIRST_BACKOFF_SECONDS, 2 * self._backoff), _LONGEST_BACKOFF_SECONDS
        )
        self._retry_at = time.monotonic() + self._backoff
        self._failure = DisconnectedError(f"{self.host}: {reason}. Try `ssh {self.host}`.")
        return self._failure

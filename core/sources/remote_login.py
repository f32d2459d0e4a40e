"""Lets ssh ask for passwords and host keys at the start, while the terminal is still free."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress

from trainwatch.core.errors import TrainwatchError
from trainwatch.core.sources.remote_shell import RemoteShell

#: If connecting takes longer than this, a message names the host.
_SILENT_SECONDS = 2.0


def log_in(shells: Sequence[RemoteShell]) -> None:
    """Tries all hosts at once without prompts, and then prompts for one host at a time."""
    tries = [threading.Thread(target=_try_quietly, args=(s,), daemon=True) for s in shells]
    silent_until = time.monotonic() + _SILENT_SECONDS
    for thread in tries:
        thread.start()
    for shell, thread in zip(shells, tries, strict=True):
        thread.join(max(0, silent_until - time.monotonic()))
        if thread.is_alive():
            _print_to_stderr(f"trainwatch: connecting to {shell.host}...")
            thread.join()
        if shell.may_need_prompt:
            shell.log_in(_print_to_stderr)


def _try_quietly(shell: RemoteShell) -> None:
    with suppress(TrainwatchError):
        shell.run(":")


def _print_to_stderr(line: str) -> None:
    print(line, file=sys.stderr, flush=True)

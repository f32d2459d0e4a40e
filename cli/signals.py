"""Lets a command that runs for a long time clean up when it is told to stop."""

from __future__ import annotations

import signal
import sys

#: By the shell's convention, a process that ends on signal N exits with 128 + N.
SIGNAL_EXIT_BASE = 128


def exit_cleanly_on_signals() -> None:
    """Makes SIGTERM and SIGHUP unwind the stack, as Ctrl+C does.

    A signal that is already ignored, as SIGHUP is under nohup, stays ignored.
    """
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda received, _: sys.exit(SIGNAL_EXIT_BASE + received))

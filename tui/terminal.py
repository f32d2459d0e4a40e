"""Runs the app on the real terminal: detects what that can show, and restores it at the end."""

from __future__ import annotations

import gc
import os
import select
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from trainwatch.core.alerts.alerter import Alerter
from trainwatch.core.live.monitor import Monitor
from trainwatch.tui.app import MonitorApp
from trainwatch.tui.drawing.palette import DARK, LIGHT, PALETTES, TERMINAL, Palette

_SAVE_TITLE, _RESTORE_TITLE = "\x1b[22;2t", "\x1b[23;2t"
_HANG_UP_STATUS = 128 + signal.SIGHUP
#: After SIGTERM or SIGINT, the process exits by force if the app has not closed within this time.
#: The app cannot close while the terminal is not reading its output.
_SECONDS_TO_CLOSE = 3.0


def choose_palette(name: str | None) -> Palette:
    """Returns the palette of this name, or the one that suits the terminal. NO_COLOR wins."""
    if "NO_COLOR" in os.environ:
        return TERMINAL
    if name:
        return next(palette for palette in PALETTES if palette.name == name)
    term = os.environ.get("TERM", "")
    rich_colour = os.environ.get("COLORTERM") in ("truecolor", "24bit")
    if not rich_colour and not any(sign in term for sign in ("256", "kitty")):
        return TERMINAL
    return LIGHT if os.environ.get("COLORFGBG", "").endswith((";7", ";15")) else DARK


def needs_ascii() -> bool:
    """Returns whether the terminal is likely to show only ASCII.

    An explicit C locale counts as a sign of that. An unset locale does not, as it is usual over
    ssh.
    """
    locale = os.environ.get("LC_ALL") or os.environ.get("LANG")
    basic = os.environ.get("TERM", "").startswith(("linux", "vt", "dumb"))
    return basic or locale in ("C", "POSIX") or "utf" not in (sys.stdout.encoding or "").lower()


def show(
    monitor: Monitor,
    *,
    theme: str | None,
    ascii_only: bool,
    alerter: Alerter | None = None,
    notice: str = "",
    after_hang_up: Callable[[], None] = lambda: None,
) -> int:
    """Runs the screen, and returns the exit status.

    If the terminal goes away, this calls `after_hang_up` and ends the process without returning.
    """
    app = MonitorApp(
        monitor,
        palette=choose_palette(theme),
        ascii_only=ascii_only or needs_ascii(),
        alerter=alerter,
        notice=notice,
        set_window_title=_set_window_title,
    )
    # A key must not wait long for a reader thread to release the interpreter lock.
    sys.setswitchinterval(0.001)
    # Otherwise a full garbage collection visits every imported object, and delays a key.
    gc.freeze()
    leaving = threading.Lock()

    def abandon(status: int) -> None:
        if leaving.acquire(blocking=False):
            _replace_terminal()
            monitor.close()
            after_hang_up()
            os._exit(status)

    def on_signal(number: int, _: object) -> None:
        grace_seconds = 0 if number == signal.SIGHUP else _SECONDS_TO_CLOSE
        timer = threading.Timer(grace_seconds, abandon, (128 + number,))
        timer.daemon = True
        timer.start()
        if number != signal.SIGHUP:
            app.stop_soon(128 + number)

    for number in (signal.SIGHUP, signal.SIGTERM, signal.SIGINT):
        signal.signal(number, on_signal)
    threading.Thread(target=_await_hang_up, args=(abandon,), name="hang-up", daemon=True).start()
    print(_SAVE_TITLE, end="", flush=True)
    try:
        app.run()
    finally:
        leaving.acquire()  # if `abandon` is running, this waits until it ends the process
        for number in (signal.SIGHUP, signal.SIGTERM, signal.SIGINT):
            signal.signal(number, signal.SIG_DFL)
        with suppress(OSError):
            print(_RESTORE_TITLE, end="", flush=True)
    return app.return_code or 0


def _set_window_title(title: str) -> None:
    """Sets the title, for which Textual has no call.

    It is one short write, so it cannot be mixed into a write of Textual's.
    """
    with suppress(OSError):
        print(f"\x1b]2;{title}\x07", end="", file=sys.__stderr__, flush=True)


def _await_hang_up(abandon: Callable[[int], None]) -> None:
    """Calls `abandon` when the terminal closes.

    If no SIGHUP arrives, Textual keeps reading the end of file from a closed terminal, and spins.
    """
    poller = select.poll()
    poller.register(0, select.POLLHUP)
    if any(flags & (select.POLLHUP | select.POLLERR) for _, flags in poller.poll()):
        abandon(_HANG_UP_STATUS)


def _replace_terminal() -> None:
    """Gives Textual's threads an input that never has data, and an output that never blocks."""
    silent, _never_written = os.pipe()
    os.dup2(silent, 0)
    for descriptor in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)

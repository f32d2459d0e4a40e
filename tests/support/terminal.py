"""Runs a command in a pseudo-terminal, and reads its screen as a person would see it."""

import fcntl
import math
import os
import pty
import select
import signal
import struct
import subprocess
import sys
import termios
import time
from functools import partial
from itertools import pairwise
from pathlib import Path

import pyte

TRAINWATCH = str(Path(sys.executable).with_name("trainwatch"))
KEYS = {
    "enter": "\r",
    "tab": "\t",
    "esc": "\x1b",
    "space": " ",
    "up": "\x1b[A",
    "down": "\x1b[B",
    "right": "\x1b[C",
    "left": "\x1b[D",
    "ctrl+c": "\x03",
    "ctrl+z": "\x1a",
}
_USUAL_ENVIRONMENT = {"TERM": "xterm-256color", "COLORTERM": "truecolor", "LANG": "C.UTF-8"}
#: In seconds. Pieces of output that are this close count as one.
_SAME_MOMENT = 0.002


class _Screen(pyte.Screen):
    def select_graphic_rendition(self, *attributes, **_private):
        super().select_graphic_rendition(*attributes)


def _prepare_child(controlling):
    # A shell that runs the tests in the background makes them ignore Ctrl+C, and that is inherited.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if controlling:
        fcntl.ioctl(1, termios.TIOCSCTTY, 0)


class Terminal:
    """With `controlling=False`, closing the terminal sends the command no SIGHUP."""

    def __init__(self, *command, size=(80, 24), cwd=None, env=None, stdin=None, controlling=True):
        self.output = bytearray()
        self.screen = _Screen(*size)
        self._stream = pyte.ByteStream(self.screen)
        #: How much of the output the emulator has been given, and its text at that point.
        self._shown, self._text = 0, None
        #: When output last arrived. Benchmarks use it, to leave out the time spent emulating.
        self.read_at = time.monotonic()
        #: For each piece of output: when it came, and where it ends.
        self._arrivals = []
        self.master, self.slave = pty.openpty()
        self._set_size(*size)
        self.modes_at_start = termios.tcgetattr(self.slave)
        unwanted = ("NO_COLOR", "LC_ALL", "COLUMNS", "LINES", "COLORFGBG", "TRAINWATCH_THEME")
        unwanted += ("TRAINWATCH_WEBHOOK",)
        inherited = {name: value for name, value in os.environ.items() if name not in unwanted}
        environment = inherited | _USUAL_ENVIRONMENT | (env or {})
        self.process = subprocess.Popen(
            [os.fspath(part) for part in command],
            stdin=self.slave if stdin is None else stdin,
            stdout=self.slave,
            stderr=self.slave,
            cwd=cwd,
            env={name: value for name, value in environment.items() if value is not None},
            start_new_session=True,
            preexec_fn=partial(_prepare_child, controlling),
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            self.process.terminate()
            try:
                self.wait_for_exit(10)
            finally:
                self.process.kill()
        self.hang_up()

    @property
    def text(self):
        self._arrivals.clear()
        return self._text_up_to(len(self.output))

    def _text_up_to(self, end):
        if self._text is None or end != self._shown:
            # pyte does not know the code that ends the kitty keyboard protocol.
            self._stream.feed(bytes(self.output[self._shown : end]).replace(b"\x1b[<u", b""))
            self._shown = end
            self._text = "\n".join(line.rstrip() for line in self.screen.display)
        return self._text

    def read(self, seconds):
        """Reads the output that arrives within this time, and returns whether there was any."""
        if self.master is None:
            time.sleep(seconds)
            return False
        if not select.select([self.master], [], [], seconds)[0]:
            return False
        while select.select([self.master], [], [], 0)[0]:
            self.output += os.read(self.master, 1 << 16)
        self.read_at = time.monotonic()
        self._arrivals.append((self.read_at, len(self.output)))
        return True

    def seconds_to_answer(self, key, wanted):
        """Presses the key, and returns the time until `wanted` is true of the screen's text.

        Emulating the screen is slow, so the output is first recorded with its times, and emulated
        later.
        """
        self._arrivals.clear()
        pressed = time.monotonic()
        self.press(key)
        while time.monotonic() < pressed + 30:
            self.idle(0.1)
            arrivals, self._arrivals = self._arrivals, []
            for (when, end), (following, _) in pairwise([*arrivals, (math.inf, 0)]):
                if following - when > _SAME_MOMENT and wanted(self._text_up_to(end)):
                    return when - pressed
        raise AssertionError(f"the key {key} got no answer:\n{self.text}")

    def idle(self, seconds):
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            self.read(left)

    def wait_for(self, wanted, seconds=60):
        """Waits until the screen shows `wanted`, which is text or a function of the
        screen's text.
        """
        found = wanted if callable(wanted) else lambda text: wanted in text
        deadline = time.monotonic() + seconds
        while not found(self.text):
            if time.monotonic() > deadline:
                raise AssertionError(f"the screen never showed {wanted!r}:\n{self.text}")
            self.read(0.1)

    def wait_for_exit(self, seconds=60):
        deadline = time.monotonic() + seconds
        while self.process.poll() is None:
            if time.monotonic() > deadline:
                raise AssertionError(f"the command did not end:\n{self.text}")
            self.read(0.05)
        self.read(0)
        return self.process.returncode

    def press(self, *keys):
        for key in keys:
            os.write(self.master, KEYS.get(key, key).encode())

    def resize(self, width, height):
        self.screen.resize(height, width)
        self._text = None
        self._set_size(width, height)

    def hang_up(self):
        if self.master is not None:
            os.close(self.master)
            os.close(self.slave)
            self.master = None

    def _set_size(self, width, height):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("HHHH", height, width, 0, 0))

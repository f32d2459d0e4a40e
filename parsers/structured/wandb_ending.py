"""How a W&B run ended, from its exit code and the last of its console output."""

from __future__ import annotations

import re
from collections import deque
from dataclasses import replace

from trainwatch.parsers.endings import ENDINGS
from trainwatch.parsers.lines.text import clean
from trainwatch.parsers.notes import Ending

_KEPT_BYTES = 1 << 16
_LONGEST_LINE = 2000
#: The SDK's exit code for Ctrl-C.
_INTERRUPTED = 255


class LastWords:
    def __init__(self) -> None:
        self.preempted = False
        self._pieces: deque[tuple[int, bytes]] = deque()
        self._bytes = 0

    def add(self, text: bytes, rows_so_far: int) -> None:
        if not text:
            return
        self._pieces.append((rows_so_far, text[-_KEPT_BYTES:]))
        self._bytes += len(self._pieces[-1][1])
        while self._bytes - len(self._pieces[0][1]) >= _KEPT_BYTES:
            self._bytes -= len(self._pieces.popleft()[1])

    def ending(self, exit_code: int, rows_so_far: int) -> Ending:
        text = f"W&B recorded exit code {exit_code}"
        if exit_code == 0:
            return Ending("finished", text=text, vague=True)
        if self.preempted:
            return Ending("stopped", "preempted", text)
        # The last row is written at exit. An exception with more rows after it was survived.
        if cause := _cause(b"".join(p for rows, p in self._pieces if rows >= rows_so_far - 1)):
            return cause
        if exit_code == _INTERRUPTED:
            return Ending("stopped", "interrupted", text, vague=True)
        return Ending("failed", "exception", text, vague=True)


def _cause(output: bytes) -> Ending | None:
    """As in a log, the first precise cause wins, and an exception needs a traceback before it."""
    found, traceback = None, False
    for line in re.split(rb"[\r\n]+", output):
        text = clean(line[:_LONGEST_LINE])
        for note in (note for rule in ENDINGS if rule.applies(text) for note in rule.notes(text)):
            if not isinstance(note, Ending) or note.state == "finished":
                continue
            if note.vague and not note.explanation:
                traceback = True
            elif traceback or not note.explanation:
                found = replace(note, explanation=False)
                if not found.vague:
                    return found
    return found

"""How a W&B run ended, from its exit code and the last of its console output."""

from __future__ import annotations

import re
from collections import deque

from trainwatch.parsers.endings import ENDINGS
from trainwatch.parsers.failures.sign import Mark, Role, Sign
from trainwatch.parsers.lines.text import clean
from trainwatch.parsers.notes import Ending, Note
from trainwatch.parsers.rule import RuleSet

_KEPT_BYTES = 1 << 16
_LONGEST_LINE = 2000
#: The SDK's exit code for Ctrl-C.
_INTERRUPTED = 255


class ConsoleTail:
    """Keeps the end of the run's console output, in which a failure's cause is looked for."""

    def __init__(self) -> None:
        self.preempted = False
        #: Each piece of output, with the number of history rows that came before it.
        self._pieces: deque[tuple[int, bytes]] = deque()
        self._bytes = 0

    def add(self, text: bytes, rows_so_far: int) -> None:
        if not text:
            return
        self._pieces.append((rows_so_far, text[-_KEPT_BYTES:]))
        self._bytes += len(self._pieces[-1][1])
        while self._bytes - len(self._pieces[0][1]) >= _KEPT_BYTES:
            self._bytes -= len(self._pieces.popleft()[1])

    def notes(self, exit_code: int, rows_so_far: int) -> list[Note]:
        """The signs of a failure in the last output, then the ending that the exit code shows."""
        text = f"W&B recorded exit code {exit_code}"
        if exit_code == 0:
            return [Ending("finished", text=text, vague=True)]
        if self.preempted:
            return [Sign(Role.CAUSE, "preempted", text)]
        # The SDK writes one last row at exit. If more rows than that follow an exception, the
        # script has survived it.
        output = b"".join(piece for rows, piece in self._pieces if rows >= rows_so_far - 1)
        lines = (clean(line[:_LONGEST_LINE]) for line in re.split(rb"[\r\n]+", output))
        rules = RuleSet(ENDINGS)
        found = (
            note for line in lines for rule in rules.applying_to(line) for note in rule.notes(line)
        )
        kind = "interrupted" if exit_code == _INTERRUPTED else "exception"
        return [
            *(note for note in found if isinstance(note, Sign | Mark)),
            Sign(Role.EXIT, kind, text),
        ]

"""The last text of a log, which shows what its job has done since the last step."""

from __future__ import annotations

import re
from typing import NamedTuple

from trainwatch.core.runs.place import Place
from trainwatch.parsers.lines.text import clean

TAIL_BYTES = 1 << 14
_LONGEST_LINE = 600
_LINE = re.compile(rb"[^\r\n\0]+")


class Quote(NamedTuple):
    """A line of a log, without colour codes, and where it stands."""

    place: Place
    text: str


class Tail(NamedTuple):
    """The last `TAIL_BYTES` of one log."""

    file: str
    data: bytes
    #: The position after the last byte, and the number of the line that is being written there.
    end: int
    line: int
    #: The position of the launch's last step in this file, if it has one.
    last_step: int | None = None
    #: The position at which the latest launch begins.
    launch_start: int = 0
    #: Another file of the job has reported a later step.
    is_behind: bool = False

    @property
    def start(self) -> int:
        return self.end - len(self.data)

    def extended(self, data: bytes, line: int) -> Tail:
        kept = (self.data + data[-TAIL_BYTES:])[-TAIL_BYTES:]
        return self._replace(data=kept, end=self.end + len(data), line=line)

    def lines(self) -> list[Quote]:
        """Returns the lines from that of the last step on, as far as the tail reaches back."""
        wanted = self.launch_start if self.last_step is None else self.last_step
        at = max(0, wanted - self.start)
        number, quotes = self.line - self.data.count(b"\n", at), []
        for match in _LINE.finditer(self.data, at):
            number, at = number + self.data.count(b"\n", at, match.start()), match.start()
            # The tail may begin inside a line, which is left out unless it is the only one.
            is_cut = at == 0 and wanted < self.start and match.end() < len(self.data)
            if not is_cut and (text := clean(match[0][:_LONGEST_LINE]).rstrip()):
                quotes.append(Quote(Place(self.file, self.start + at, number), text))
        return quotes

"""Reads a log's lines around any position, from the file itself, as no text is kept in memory."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

from trainwatch.core.errors import TrainwatchError
from trainwatch.core.sources.decoding import DecodedSource
from trainwatch.parsers.format import Format
from trainwatch.parsers.lines.text import clean

_BLOCK_BYTES = 1 << 16
_SEARCH_BLOCK_BYTES = 1 << 19
#: The view shows no more of a line than this.
_LONGEST_LINE = 4000
#: One line with its ending. A carriage return or a NUL ends a line too.
_LINE = re.compile(rb"[^\r\n\0]+(?:\r*\n|[\r\0]+)?|\r*\n|[\r\0]+")
#: Parts of the bars of tqdm (`45%|`), Keras (`3/10 [=>..`, `3/10 ━`) and others.
_PROGRESS_BAR = re.compile(r"\d%\||\d/\d+ \[[=>.]|\d/\d+ ━|[█░]{8}")
GONE = "── the text before here is gone: the file was truncated or replaced ──"


class Generation(NamedTuple):
    """The content of a file between two truncations or replacements."""

    #: The position of its first byte.
    base: int
    #: It is None once the file has been replaced, and this text is gone.
    source: DecodedSource | None


class LogLine(NamedTuple):
    position: int
    end: int
    text: str
    #: It is a progress bar, or it ends in a carriage return and so was overwritten by the next
    #: line.
    redrawn: bool = False


@dataclass(frozen=True)
class LogText:
    """The methods read files, so keep them off the event loop. They raise `TrainwatchError`."""

    generations: Sequence[Generation]
    end: int
    format: Format

    def is_metric_line(self, line: LogLine) -> bool:
        return line.redrawn or any(record.fields for record in self.format.records(line.text))

    def lines_from(self, position: int, block: int = _BLOCK_BYTES) -> Iterator[LogLine]:
        """Yields the lines from a position, which must be the start of one."""
        while position < self.end:
            generation, stop = self._generation_at(position)
            if generation.source is None:
                yield LogLine(position, stop, GONE)
                position = stop
                continue
            data = self._read(generation, position, min(stop, position + block))
            lines = _split(data, position)
            if position + len(data) < stop and len(lines) > 1:
                lines.pop()
            yield from lines
            position = lines[-1].end if lines else stop

    def lines_before(self, position: int, block: int = _BLOCK_BYTES) -> Iterator[LogLine]:
        """Yields the lines before a position, the nearest first."""
        while position > 0:
            generation, _ = self._generation_at(position - 1)
            if generation.source is None:
                yield LogLine(generation.base, position, GONE)
                position = generation.base
                continue
            start = max(generation.base, position - block)
            lines = _split(self._read(generation, start, position), start)
            if start > generation.base and len(lines) > 1:
                del lines[0]
            yield from reversed(lines)
            position = lines[0].position if lines else start

    def search(
        self, words: str, position: int, *, backwards: bool, cancelled: Callable[[], bool]
    ) -> LogLine | None:
        """Returns the next line that contains `words`, ignoring case."""
        wanted = words.lower()
        while not cancelled() and (position > 0 if backwards else position < self.end):
            generation, stop = self._generation_at(position - backwards)
            start = max(generation.base, position - _SEARCH_BLOCK_BYTES) if backwards else position
            stop = position if backwards else min(stop, position + _SEARCH_BLOCK_BYTES)
            data = self._read(generation, start, stop)
            # Cut at line ends, so that a line across two blocks is seen whole in one of them.
            may_start_mid_line = backwards and start > generation.base
            if may_start_mid_line and 0 < (cut := data.find(b"\n") + 1) < len(data):
                data, start = data[cut:], start + cut
            elif not backwards and (cut := data.rfind(b"\n") + 1):
                data, stop = data[:cut], start + cut
            # Only a block that may match is split into lines. A colour code can hide a match.
            if b"\x1b" in data or wanted in data.decode("utf-8", "replace").lower():
                hits = [line for line in _split(data, start) if wanted in line.text.lower()]
                if hits:
                    return hits[-1 if backwards else 0]
            position = start if backwards else stop
        return None

    def _generation_at(self, position: int) -> tuple[Generation, int]:
        """Returns the generation that holds a position, and the position of its end."""
        index = max(0, bisect_right(self.generations, position, key=attrgetter("base")) - 1)
        following = self.generations[index + 1 : index + 2]
        return self.generations[index], following[0].base if following else self.end

    def _read(self, generation: Generation, start: int, stop: int) -> bytes:
        if self.format.binary:
            raise TrainwatchError(f"A {self.format.name} file holds no text.")
        source, base = generation.source, generation.base
        return source.read_at(start - base, stop - start) if source else b""


def _split(data: bytes, position: int) -> list[LogLine]:
    lines = []
    for match in _LINE.finditer(data):
        raw = match[0]
        text = clean(raw[:_LONGEST_LINE]).expandtabs(4).rstrip()
        text += "…" if raw[_LONGEST_LINE:].strip(b" \r\n\0") else ""
        redrawn = raw.endswith((b"\r", b"\0")) or bool(_PROGRESS_BAR.search(text))
        lines.append(LogLine(position + match.start(), position + match.end(), text, redrawn))
    return lines

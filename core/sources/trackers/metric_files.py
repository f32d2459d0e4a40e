"""Reads the files in an MLflow run's `metrics/`, and merges their points in order of time.

There is a file for each metric, with a line `MILLISECONDS VALUE STEP` for each point.
"""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field
from operator import itemgetter

from trainwatch.core.errors import MissingError
from trainwatch.core.sources.files import Files
from trainwatch.core.sources.source import Replaced
from trainwatch.parsers.structured.tracked_run import CLOSING_LABELS

#: A label, a value, a step and a time.
Point = tuple[str, float, int, float]

#: One page reads about this many bytes in all. Each file gets a share, of at least `_MIN_BYTES`.
_PAGE_BYTES = 1 << 20
_MIN_BYTES = 4096
_FINGERPRINT_BYTES = 64


@dataclass
class _MetricFile:
    label: str
    size: int = 0
    offset: int = 0
    #: The last bytes that were read. They are read again each time, to notice a rewritten file.
    tail: bytes = b""
    #: The start of a line whose end has not been read.
    unfinished: bytes = b""
    latest: float = -math.inf
    #: The points that are not merged yet. Each is paired with the file's latest time up to it, and
    #: not its own, so that sorting keeps the file's order if its times go back.
    queue: list[tuple[float, Point]] = field(default_factory=list)


class MetricFiles:
    def __init__(self, files: Files, folder: str) -> None:
        self._files = files
        self._folder = folder
        self._known: dict[str, _MetricFile] = {}
        self.modified = 0.0
        #: The number of lines that could not be read. The caller resets it when it has reported
        #: them.
        self.damaged = 0

    @property
    def has_unread(self) -> bool:
        return any(file.queue or file.offset < file.size for file in self._known.values())

    @property
    def unfinished_lines(self) -> int:
        return sum(bool(file.unfinished) for file in self._known.values())

    @property
    def longest_file(self) -> list[str]:
        """A list of the longest file's path, or an empty one. That file is likeliest to grow."""
        longest = sorted(self._known.values(), key=lambda file: file.size)[-1:]
        return [f"{self._folder}/{file.label}" for file in longest]

    def update(self, sizes: Mapping[str, int]) -> None:
        """Take the files' current sizes. Raises `Replaced` if one has shrunk or gone."""
        if any(sizes.get(label, -1) < file.size for label, file in self._known.items()):
            raise Replaced
        for label, size in sizes.items():
            self._known.setdefault(label, _MetricFile(label)).size = size

    def next_page(self) -> list[Point]:
        """Reads some more, and returns the points that no unread point can come before."""
        growing = [file for file in self._known.values() if file.offset < file.size]
        for file in growing:
            try:
                if not file.queue:
                    self._read_into_queue(file, max(_MIN_BYTES, _PAGE_BYTES // len(growing)))
            except MissingError:  # It has gone since the folder was listed.
                file.size = file.offset
                self.damaged += 1
        horizon = min((f.latest for f in growing if f.offset < f.size), default=math.inf)
        merged: list[tuple[float, Point]] = []
        # Among points of one time, `train_runtime` must come before the closing `train_loss`, to
        # show that this is an average.
        for file in sorted(self._known.values(), key=lambda f: f.label not in CLOSING_LABELS):
            count = bisect_right(file.queue, horizon, key=itemgetter(0))
            merged += file.queue[:count]
            del file.queue[:count]
        return [point for _, point in sorted(merged, key=itemgetter(0))]

    def _read_into_queue(self, file: _MetricFile, limit: int) -> None:
        with closing(self._files.open(f"{self._folder}/{file.label}")) as handle:
            wanted = len(file.tail) + min(limit, file.size - file.offset)
            data = handle.read(file.offset - len(file.tail), wanted)
            self.modified = max(self.modified, handle.state().modified)
        if len(data) < wanted or not data.startswith(file.tail):
            raise Replaced
        *lines, rest = (file.unfinished + data[len(file.tail) :]).split(b"\n")
        file.offset += len(data) - len(file.tail)
        file.tail, file.unfinished = data[-_FINGERPRINT_BYTES:], rest[:_MIN_BYTES]
        for words in filter(None, map(bytes.split, lines)):
            try:
                # The oldest versions give no step, and newer ones may add a data set's name.
                time, step = int(words[0]) / 1000, int(words[2]) if len(words) > 2 else 0
                point = (file.label, float(words[1]), step, time)
            except (ValueError, IndexError, OverflowError):
                self.damaged += 1
                continue
            file.latest = max(file.latest, time)
            file.queue.append((file.latest, point))

"""Cuts a stream of bytes into whole lines, in bounded memory."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from trainwatch.parsers.columns import Ints

MAX_LINE_BYTES = 1 << 20
_MAX_STRETCH_BYTES = 4 << 20

#: A carriage return ends a line, because progress bars redraw with it. NUL does too, as it fills
#: the holes in a sparse file.
SEPARATORS = b"\n\r\0"


class Stretch(NamedTuple):
    """Consecutive whole lines of a log, each with its separator. `offset` is that of the first."""

    data: bytes
    offset: int
    #: The number of its first line. Only line feeds count, as in an editor.
    line: int
    #: The positions of the line feeds in `data`.
    feeds: Ints


class LineSpans(NamedTuple):
    """Where each line of a stretch starts and ends, and its number as an editor counts."""

    starts: Ints
    ends: Ints
    numbers: Ints

    def cut(self, data: bytes, indices: Ints) -> list[bytes]:
        """Return the lines with these indices, without their separators."""
        spans = zip(self.starts[indices].tolist(), self.ends[indices].tolist(), strict=True)
        return [data[start:end] for start, end in spans]

    def joined(self, data: bytes, indices: Ints) -> tuple[bytes, Ints]:
        """Join the lines with these indices by line feeds. Also return where each then starts."""
        starts, ends = self.starts[indices], self.ends[indices] + 1
        breaks = np.flatnonzero(starts[1:] != ends[:-1])
        spans = zip(starts[np.append(0, breaks + 1)], ends[np.append(breaks, -1)], strict=True)
        text = b"".join(data[start:end] for start, end in spans)
        return _with_line_feeds(text), np.cumsum(ends - starts) - (ends - starts)


def line_spans(stretch: Stretch) -> LineSpans:
    data, ends = stretch.data, stretch.feeds
    numbers = np.arange(stretch.line, stretch.line + len(ends))
    if others := [positions_of(one, data) for one in SEPARATORS[1:] if one in data]:
        ends = np.sort(np.concatenate((ends, *others)), kind="stable")
        is_feed = np.frombuffer(data, np.uint8)[ends] == ord("\n")
        numbers = stretch.line + np.cumsum(is_feed) - is_feed
    return LineSpans(np.concatenate(([0], ends[:-1] + 1)), ends, numbers)


def lines_of(stretch: Stretch) -> list[bytes]:
    return _with_line_feeds(stretch.data).split(b"\n")[:-1]


def _with_line_feeds(text: bytes) -> bytes:
    return text.replace(b"\r", b"\n").replace(b"\0", b"\n")


def _first_separator(data: bytes) -> int:
    first = len(data)
    for separator in SEPARATORS:
        at = data.find(separator, 0, first)
        first = first if at < 0 else at
    return first if first < len(data) else -1


def _last_separator(data: bytes) -> int:
    last = -1
    for separator in SEPARATORS:
        last = max(last, data.rfind(separator, last + 1))
    return last


def _may_hold_a_long_line(data: bytes) -> bool:
    """A line over the limit would cover a whole aligned block of half the limit's size."""
    half = MAX_LINE_BYTES // 2
    return any(data.find(b"\n", at, at + half) < 0 for at in range(0, len(data) - half, half))


class LineSplitter:
    """Holds the unfinished last line between chunks. A line over 1 MiB is skipped and counted."""

    def __init__(self) -> None:
        self.long_lines = 0
        self._pending = bytearray()
        self._skipping = False
        self._fed = 0
        self.line = 1

    @property
    def unfinished(self) -> Stretch:
        """The last line so far, as if it were whole."""
        data = bytes(self._pending) + b"\n" if self._pending else b""
        feeds = np.arange(len(self._pending), len(data))
        return Stretch(data, self._fed - len(self._pending), self.line, feeds)

    def feed(self, data: bytes) -> list[Stretch]:
        # The slices are chosen so that no line within one can exceed the limit. Only a line that
        # continues from one slice to the next has to be checked.
        size = MAX_LINE_BYTES if _may_hold_a_long_line(data) else _MAX_STRETCH_BYTES
        slices = (data[at : at + size] for at in range(0, len(data), size))
        return [stretch for stretch in map(self._feed_slice, slices) if stretch]

    def _feed_slice(self, data: bytes) -> Stretch | None:
        first = _first_separator(data)
        continuation = len(data) if first < 0 else first
        if not self._skipping and len(self._pending) + continuation > MAX_LINE_BYTES:
            self._skipping = True
            self.long_lines += 1
            self._pending.clear()
        if self._skipping:
            self._fed += continuation
            data = data[continuation:]
            self._skipping = first < 0
        offset = self._fed - len(self._pending)
        self._fed += len(data)
        if first < 0:
            self._pending += data
            return None
        end = _last_separator(data) + 1
        whole = b"".join((self._pending, memoryview(data)[:end]))
        self._pending[:] = data[end:]
        if whole[0] == 0 and whole.count(0) == len(whole):  # a hole in the file
            return None
        stretch = Stretch(whole, offset, self.line, positions_of(ord("\n"), whole))
        self.line += len(stretch.feeds)
        return stretch


def positions_of(byte: int, data: bytes) -> Ints:
    return np.flatnonzero(np.frombuffer(data, np.uint8) == byte)

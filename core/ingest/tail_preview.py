"""Reads the end of a large log first, so that its current step shows at once."""

from __future__ import annotations

from contextlib import suppress

from trainwatch.core.ingest.ingest import Ingest
from trainwatch.core.runs.record import Record
from trainwatch.core.sources.decoding import DecodedSource
from trainwatch.parsers.format import Format, Reread

_TAIL_BYTES = 1 << 17


def read_tail(source: DecodedSource, format: Format, *, detect: bool) -> Record | None:
    """Returns the record that the file's last lines give, or None if they have no metrics."""
    tail = source.read_at(source.extent.size - _TAIL_BYTES, _TAIL_BYTES)
    tail = tail[max(tail.find(b"\n"), 0) :]
    ingest = Ingest(format, detect=detect)
    # Each `Reread` sets `fed` back to 0. The tail is empty if the file was truncated just now, and
    # a format with a `reader` of its own is not made of lines.
    while tail and not ingest.fed and not ingest.format.reader:
        with suppress(Reread):
            ingest.feed(tail, None)
            ingest.preview(None)
    return ingest.runs[""].frozen(len(tail)) if ingest.series_count else None

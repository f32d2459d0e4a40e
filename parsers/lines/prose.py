"""Tells running text, such as a model's sampled output, from lines that may hold metrics.

Almost every line of prose has a shape of its own, so describing each one would be slow.
"""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from ahocorasick_rs import BytesAhoCorasick

from trainwatch.parsers.columns import Ints
from trainwatch.parsers.lines.number_spans import FRACTIONAL
from trainwatch.parsers.lines.splitter import positions_of

#: What each character adds to a shape's score as prose. A space stands for a word.
_EVIDENCE = {b" ": 1, b"0": -1, b":=|/": -5, FRACTIONAL + b"\t\x1b": -12}
#: A shape with at least this score is prose, unless it has a cue.
_PROSE_SCORE = 4
#: `_EVIDENCE` as a table for `bytes.translate`, whose result is read as signed bytes.
_WEIGHTS = bytes(
    next((weight for group, weight in _EVIDENCE.items() if byte in group), 0) % 256
    for byte in range(256)
)


class ProseFilter:
    """Prose has many words, few numbers, and none of the cues. The cues must be in lower case."""

    def __init__(self, cues: Iterable[str]) -> None:
        # Two spaces are a cue too, because they separate the columns of a table.
        self._cues = BytesAhoCorasick(sorted({cue.encode() for cue in (*cues, "  ")}))

    def not_prose(self, shapes: bytes) -> tuple[Ints, list[bytes]]:
        """Return the indices and texts of the lines of `shapes` that are not prose."""
        ends = positions_of(ord("\n"), shapes)
        starts = np.concatenate(([0], ends[:-1] + 1))
        weights = np.frombuffer(shapes.translate(_WEIGHTS), np.int8)
        is_prose = np.add.reduceat(weights, starts, dtype=np.int32) >= _PROSE_SCORE
        if not is_prose.any():
            return np.arange(len(ends)), shapes.split(b"\n")[:-1]
        cues = self._cues.find_matches_as_indexes(shapes.lower())
        is_prose[ends.searchsorted([start for _, start, _ in cues])] = False
        indices = np.flatnonzero(~is_prose)
        spans = zip(starts[indices].tolist(), ends[indices].tolist(), strict=True)
        return indices, [shapes[start:end] for start, end in spans]

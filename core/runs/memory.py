"""The latest memory figures of each rank."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from trainwatch.parsers import names
from trainwatch.parsers.batch import RANK, WRITER, Rows
from trainwatch.parsers.columns import first_present

_LARGEST_RANK = 2**31
_COLUMNS = (
    names.MEMORY_ALLOCATED,
    names.MEMORY_PEAK,
    names.MEMORY_RESERVED,
    names.MEMORY_PEAK_RESERVED,
)


@dataclass(frozen=True)
class RankMemory:
    """One rank's memory in bytes. `peak` is the launch's highest, and the rest are the latest."""

    rank: int
    launch: int
    allocated: float | None = None
    peak: float | None = None
    reserved: float | None = None
    #: The position in the log of the line that gave `allocated` and `reserved`.
    _position: float = -1

    @property
    def fullness(self) -> float:
        """The best figure that there is for how much memory the rank needs."""
        return self.peak or self.allocated or self.reserved or 0


def record_memory(ranks: dict[int, RankMemory], rows: Rows, base: int, launch: int) -> None:
    """Updates `ranks` from the rows. `base` is the position from which the rows' offsets count."""
    if not any(name in rows.columns for name in _COLUMNS):
        return
    for rank, own in _by_rank(rows):
        allocated, peak, reserved, peak_reserved = map(own.get, _COLUMNS)
        reserved = np.where(np.isfinite(reserved), reserved, peak_reserved)
        reports = np.flatnonzero(np.isfinite(allocated) | np.isfinite(peak) | np.isfinite(reserved))
        if not len(reports):
            continue
        known, last = ranks.get(rank), reports[-1]
        if known is None or known.launch != launch:
            known = RankMemory(rank, launch)
        peaks = peak[np.isfinite(peak)]
        if len(peaks):
            known = replace(known, peak=max(float(peaks.max()), known.peak or 0))
        position = base + int(own.offsets[last])
        # Kinds of line are recorded one after another, so an older report can come later.
        if position >= known._position:
            known = replace(
                known,
                allocated=_finite(allocated[last]),
                reserved=_finite(reserved[last]),
                _position=position,
            )
        ranks[rank] = known


def _by_rank(rows: Rows) -> Iterator[tuple[int, Rows]]:
    """Splits rows by rank. A line that names no rank is about the rank that wrote it, or rank 0."""
    if RANK not in rows.columns and WRITER not in rows.columns:
        yield 0, rows
        return
    ranks = first_present(rows.get(RANK), rows.get(WRITER))
    owners = np.nan_to_num(ranks, posinf=0).clip(0, _LARGEST_RANK).astype(np.int64)
    order = np.argsort(owners, kind="stable")
    for indices in np.split(order, np.flatnonzero(np.diff(owners[order])) + 1):
        yield int(owners[indices[0]]), rows.take(indices)


def _finite(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None

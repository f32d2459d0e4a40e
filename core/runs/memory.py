"""The latest memory figures of each rank."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from trainwatch.parsers import names
from trainwatch.parsers.batch import RANK, Rows

_MAX_RANKS = 100_000
_COLUMNS = (
    names.MEMORY_ALLOCATED,
    names.MEMORY_PEAK,
    names.MEMORY_RESERVED,
    names.MEMORY_PEAK_RESERVED,
)


@dataclass(frozen=True)
class RankMemory:
    """Bytes. `peak` is the highest of the launch; the others are the latest."""

    rank: int
    launch: int
    allocated: float | None = None
    peak: float | None = None
    reserved: float | None = None
    _position: float = -1

    @property
    def fullness(self) -> float:
        return self.peak or self.allocated or self.reserved or 0


def record_memory(ranks: dict[int, RankMemory], rows: Rows, base: int, launch: int) -> None:
    if not any(name in rows.columns for name in _COLUMNS):
        return
    owners = np.nan_to_num(rows.get(RANK), posinf=0).clip(0, _MAX_RANKS).astype(np.int64)
    order = np.argsort(owners, kind="stable")
    for indices in np.split(order, np.flatnonzero(np.diff(owners[order])) + 1):
        allocated, peak, reserved, peak_reserved = (rows.get(name)[indices] for name in _COLUMNS)
        reserved = np.where(np.isfinite(reserved), reserved, peak_reserved)
        told = np.flatnonzero(np.isfinite(allocated) | np.isfinite(peak) | np.isfinite(reserved))
        if not len(told):
            continue
        rank, last = int(owners[indices[0]]), told[-1]
        known = ranks.get(rank)
        if known is None or known.launch != launch:
            known = RankMemory(rank, launch)
        peaks = peak[np.isfinite(peak)]
        if len(peaks):
            known = replace(known, peak=max(float(peaks.max()), known.peak or 0))
        position = base + int(rows.offsets[indices[last]])
        # Kinds of line are recorded one after another, so an older report can come later.
        if position >= known._position:
            known = replace(
                known,
                allocated=_finite(allocated[last]),
                reserved=_finite(reserved[last]),
                _position=position,
            )
        ranks[rank] = known


def _finite(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None

"""Summarises inference timing logs, in which a run is one generation and a step is one token."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.runs.series import Series
from trainwatch.parsers import names
from trainwatch.parsers.columns import Floats
from trainwatch.parsers.structured.timelog import COMPILER, FIRST_TOKEN, MODEL_SIZE

HEADINGS = (
    "compiler",
    "size",
    "runs",
    "tokens",
    "first ms",
    "mean ms",
    "median ms",
    "p95 ms",
    "tokens/s",
)
#: Any three points lie on a parabola, so a fit says something only from four points on.
_MIN_POINTS_TO_FIT = 4
#: The fitted parabola is drawn through this many points.
_FITTED_POINTS = 64


class TimingGroup(NamedTuple):
    """The latencies of all generations with one compiler and one model size."""

    compiler: str
    size: str
    runs: int
    tokens: int
    first_token_ms: float
    mean_ms: float
    median_ms: float
    p95_ms: float

    @property
    def tokens_per_s(self) -> float:
        """This is tokens divided by time. A mean of per-token rates would be too high."""
        return 1000 / self.mean_ms

    def cells(self) -> list[str]:
        times = (self.first_token_ms, self.mean_ms, self.median_ms, self.p95_ms)
        counts = (f"{self.runs:,}", f"{self.tokens:,}")
        return [
            self.compiler,
            self.size,
            *counts,
            *(f"{t:,.2f}" for t in times),
            f"{self.tokens_per_s:,.1f}",
        ]


def is_timing(run: Snapshot) -> bool:
    return run.record.axis == "token"


def timing_groups(runs: Sequence[Snapshot]) -> list[TimingGroup]:
    members: dict[tuple[str, str], list[Snapshot]] = defaultdict(list)
    for run in runs:
        if is_timing(run) and names.STEP_TIME in run.series:
            members[run.record.settings[COMPILER], run.record.settings[MODEL_SIZE]].append(run)
    groups = []
    for (compiler, size), group in sorted(members.items(), key=lambda item: _group_key(*item[0])):
        latencies = 1000 * np.concatenate([run.series[names.STEP_TIME].values for run in group])
        first = 1000 * float(np.mean([run.series[FIRST_TOKEN].last for run in group]))
        median, p95 = np.percentile(latencies, (50, 95)).tolist()
        # The first token of each generation has no latency, only a time to first token.
        tokens = len(latencies) + len(group)
        groups.append(
            TimingGroup(
                compiler, size, len(group), tokens, first, float(latencies.mean()), median, p95
            )
        )
    return groups


def _group_key(compiler: str, size: str) -> tuple[int, str, str]:
    """Sorts by model size first. Sizes are text, so `15` comes before `110` by its length."""
    return len(size), size, compiler


def quadratic_fit(series: Series) -> tuple[Floats, Floats] | None:
    """Returns the x and y of points on the best-fit parabola, or None for a short series."""
    if len(series) < _MIN_POINTS_TO_FIT:
        return None
    curve = np.polynomial.Polynomial.fit(series.steps, series.values, 2)
    positions = np.linspace(series.steps[0], series.steps[-1], _FITTED_POINTS)
    return positions, np.asarray(curve(positions), dtype=np.float64)

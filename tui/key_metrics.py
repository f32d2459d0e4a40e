"""Chooses the key metrics: the series that are shown beside a run's main chart."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

import numpy as np

from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.runs.series import Series
from trainwatch.core.runs.series_set import SPEEDS
from trainwatch.parsers import metrics, names
from trainwatch.parsers.structured.timelog import FIRST_TOKEN
from trainwatch.tui.charts.plots import paired_validation
from trainwatch.tui.state import ViewState

_MAX_KEY_METRICS = 10
#: More series are examined than are kept, because some turn out to be copies of others.
_MAX_CANDIDATES = 2 * _MAX_KEY_METRICS
#: A long series is tested for being a constant or a counter at about this many points.
_SAMPLED_POINTS = 256
_MIN_COUNTER_POINTS = 5
#: A counter's fastest rise is less than this many times its slowest.
_STEADY_RATE = 2


def objective_beside(run: Snapshot, charted: tuple[str, ...]) -> str | None:
    """Returns the name of the run's objective, unless the main chart already shows it."""
    name = run.objective.series.name if run.objective else None
    return None if name in _on_chart(run, charted) else name


def metrics_beside(state: ViewState, run: Snapshot) -> list[str]:
    """Returns the pinned series, followed by the key metrics that are not on the main chart."""
    pinned, charted = state.choices.series("pinned", run), state.choices.main_chart(run)
    taken = _on_chart(run, charted)
    usual = (
        name for name in state.cache(key_metrics, state.snapshot_to_chart(run)) if name not in taken
    )
    return list(dict.fromkeys((*pinned, *usual)))


def key_metrics(run: Snapshot) -> list[str]:
    """Returns the most useful series first, without constants, counters and copies."""
    kept: dict[tuple[int, float, float], str] = {}
    candidates = filter(None, map(run.series.get, _names_by_interest(run)))
    for one in islice(filter(_is_informative, candidates), _MAX_CANDIDATES):
        # A training series is charted together with its validation, so one of the two is enough.
        if not any(_are_train_and_val(one.name, name) for name in kept.values()):
            # Series with the same length, first value and last value are taken for copies.
            kept.setdefault((len(one), float(one.values[0]), one.last), one.name)
    return list(kept.values())[:_MAX_KEY_METRICS]


def _names_by_interest(run: Snapshot) -> Iterator[str]:
    series = run.series
    leading = (run.objective and run.objective.series, series.headline())
    yield from (one.name for one in leading if one)
    yield from series.rewards.diagnostics if series.rewards else ()
    yield from [name for name in SPEEDS if name in series][:1]
    yield from (names.LR, names.GRAD_NORM)
    results = [name for name in series.to_show() if metrics.is_result(name) and name != FIRST_TOKEN]
    # A perplexity comes last, because it only repeats its loss.
    yield from sorted(results, key=lambda name: ("ppl" in name, not metrics.direction_of(name)))
    yield from (names.MEMORY_PEAK, names.MEMORY_ALLOCATED)


def _is_informative(series: Series) -> bool:
    """Returns False for a constant, and for a counter: whole numbers that rise steadily."""
    stride = max(1, len(series) // _SAMPLED_POINTS)
    sample = series.values[::stride]
    if not np.any(sample != series.last):
        return False
    if len(sample) < _MIN_COUNTER_POINTS or metrics.direction_of(series.name):
        return True
    with np.errstate(all="ignore"):
        rates = np.diff(sample) / np.diff(series.steps[::stride])
        is_whole = not np.any(sample % 1)
        return not (is_whole and 0 < rates.max() < _STEADY_RATE * rates.min())


def _are_train_and_val(one: str, other: str) -> bool:
    """Tells a pair such as `train/acc` and `val/acc`. The two losses do not count as one."""
    (split, _, name), (other_split, _, other_name) = one.partition("/"), other.partition("/")
    return name == other_name != "loss" and {split, other_split} == {"train", "val"}


def _on_chart(run: Snapshot, charted: tuple[str, ...]) -> tuple[str, ...]:
    scores = paired_validation(run, run.series[charted[0]]) if len(charted) == 1 else None
    return (*charted, scores.name) if scores else charted

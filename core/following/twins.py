"""Notices that two files record one run: a log and its metrics file, or train.log and valid.log."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from trainwatch.core.runs.series import Series
from trainwatch.core.runs.snapshot import Snapshot

#: A metrics file lies beside its log, or this far below (`lightning_logs/version_0/`).
_FOLDERS_APART = 3
_COMPARED_POINTS = 8
#: A progress bar rounds to three digits.
_TOLERANCE = 0.006


class Twins:
    def __init__(self) -> None:
        #: The verdict on a pair, with how many series the two had when it was reached.
        self._verdicts: dict[tuple[str, str], tuple[bool, object]] = {}

    def lesser(self, runs: Sequence[Snapshot]) -> set[str]:
        """The keys of the runs that another one records better."""
        hidden = set()
        for one, other in _neighbours(runs):
            evidence = (_evidence(one), _evidence(other))
            same, judged_on = self._verdicts.get((one.key, other.key), (False, None))
            if not same and judged_on != evidence:
                same = _same_run(one, other)
                self._verdicts[one.key, other.key] = (same, evidence)
            if same:
                hidden.add(min(other, one, key=_worth).key)
        return hidden


def _sort(run: Snapshot) -> tuple[str, bool]:
    return run.reading.format.name, run.record.step is None


def _neighbours(runs: Sequence[Snapshot]) -> Iterator[tuple[Snapshot, Snapshot]]:
    """Only unlike records are paired: two like logs with equal numbers are two seeded runs."""
    if len({_sort(run) for run in runs}) < 2:
        return
    by_folder: dict[str, dict[tuple[str, bool], list[Snapshot]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for run in runs:
        by_folder[posixpath.dirname(run.reading.address)][_sort(run)].append(run)
    for folder, sorts in list(by_folder.items()):
        for ones, others in combinations(sorts.values(), 2):
            yield from ((one, other) for one in ones for other in others)
        above = folder
        for _ in range(_FOLDERS_APART):
            if above == (above := posixpath.dirname(above)):
                break
            for sort, ones in by_folder.get(above, {}).items():
                others = [run for key, group in sorts.items() if key != sort for run in group]
                yield from ((one, other) for one in ones for other in others)


def _evidence(run: Snapshot) -> tuple[int, int]:
    """Changes often while a run is young, and seldom later."""
    return run.record.store.series_count, run.record.store.row_count.bit_length()


def _worth(run: Snapshot) -> tuple[bool, bool, int]:
    """A text log also tells of errors and saves."""
    headline = run.series.headline()
    trains = headline is not None and headline.name.startswith("train/")
    return trains, run.reading.format.reader is None, run.record.store.series_count


def _same_run(one: Snapshot, other: Snapshot) -> bool:
    """Names may differ between the two, so any loss or score of one is sought in the other."""
    ones, others = (
        [run.series[name] for name in run.series.by_importance()[:8] if name != "train/lr"]
        for run in (one, other)
    )
    return any(_agree(a, b) for a in ones[:3] for b in others if not b.name.startswith("speed/"))


def _agree(one: Series, other: Series) -> bool:
    for shift in (0, 1, -1):  # some files count steps from 0
        _, here, there = np.intersect1d(
            one.steps[:500], other.steps[:500] + shift, return_indices=True
        )
        ours, theirs = one.values[here[:_COMPARED_POINTS]], other.values[there[:_COMPARED_POINTS]]
        if (
            len(ours)
            and np.array_equal(ours, theirs)
            and len(ours) == min(len(one), len(other)) < 3
        ):
            return one.name == other.name
        with np.errstate(all="ignore"):
            varies = len(ours) >= 3 and np.ptp(ours) > 4 * _TOLERANCE * np.abs(ours).max()
            if varies and np.allclose(ours, theirs, rtol=_TOLERANCE, atol=0):
                return True
    return False

"""Tells the user, on stderr, what could not be read or found."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from trainwatch.cli.output import print_message
from trainwatch.core.errors import TrainwatchError

if TYPE_CHECKING:
    from trainwatch.core.analysis.snapshot import Snapshot
    from trainwatch.core.discovery.walking import Gap
    from trainwatch.core.live.once import ReadResult


def report_problems(outcome: ReadResult) -> None:
    for problem in (*map(str, outcome.problems), *(gap.message for gap in outcome.gaps)):
        print_message(problem)


def report_unknown_metric(runs: Sequence[Snapshot], metric: str | None) -> None:
    """Names each run that lacks the series of `--metric`, and so is judged by another one."""
    for run in runs:
        if run.series and (message := unknown_metric_message(run, metric)):
            print_message(message)


def unknown_metric_message(run: Snapshot, metric: str | None) -> str | None:
    """None if no metric was asked for, or if the run has it."""
    from trainwatch.core.analysis.objective.labels import find_metric, nearest_names

    if not metric or find_metric(run.series, metric) is not None:
        return None
    nearest = ", ".join(nearest_names(run.series, metric)) or "none"
    return f"{run.name} has no series {metric!r}. The nearest are: {nearest}."


class GapReporter:
    """Reports each place that could not be searched only once, however often it is seen."""

    def __init__(self) -> None:
        self._reported: set[Gap] = set()

    def report(self, gaps: Sequence[Gap]) -> None:
        for gap in gaps:
            if gap not in self._reported:
                self._reported.add(gap)
                print_message(gap.message)


def gaps_as_errors(gaps: Sequence[Gap]) -> list[TrainwatchError]:
    """An error for each place that could not be searched and may hide a run."""
    return [TrainwatchError(gap.message) for gap in gaps if gap.serious]

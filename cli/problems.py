"""Tells the user, on stderr, which sources and folders could not be read."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from trainwatch.cli.output import print_message
from trainwatch.core.errors import TrainwatchError

if TYPE_CHECKING:
    from trainwatch.core.discovery.walking import Gap
    from trainwatch.core.live.once import ReadResult


def report_problems(outcome: ReadResult) -> None:
    for problem in (*map(str, outcome.problems), *(gap.message for gap in outcome.gaps)):
        print_message(problem)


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

"""Prints a line for each run that `check --forever` finds, so that a wrong path is noticed."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Sequence

from trainwatch.cli.output import print_message
from trainwatch.cli.reports.state import state_line
from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.discovery.walking import Gap
from trainwatch.core.errors import MissingError, TrainwatchError


class RunAnnouncer:
    def __init__(self, write: Callable[[Iterable[str]], None]) -> None:
        self._print = write
        #: The keys of the runs that were announced, and the text of the messages that were printed.
        self._reported: set[str] = set()

    def announce(self, runs: Sequence[Snapshot], gaps: Sequence[Gap], now: float) -> None:
        """Announces the new runs. `GapReporter` prints the gaps, so they are not repeated here."""
        self._reported.update(gap.message for gap in gaps)
        if not runs:
            self._print_message_once("no training log yet. Waiting for one.")
        for run in runs:
            problem = run.reading.problem
            # A Slurm job without a log is announced as usual, because its state says why.
            if problem and not (run.job and isinstance(problem, MissingError)):
                self._print_message_once(_message_while_waiting(problem))
            elif run.key not in self._reported:
                self._reported.add(run.key)
                clock = time.strftime("%H:%M:%S")
                self._print([f"{clock} watching {run.name}: {state_line(run, now)}"])

    def _print_message_once(self, text: str) -> None:
        if text not in self._reported:
            self._reported.add(text)
            print_message(text)


def _message_while_waiting(problem: TrainwatchError) -> str:
    """The problem's message. For a missing log, its closing advice becomes "Waiting for it"."""
    if not isinstance(problem, MissingError):
        return str(problem)
    return f"{str(problem).rsplit('. ', 1)[0].rstrip('.')}. Waiting for it."

"""`trainwatch check`: looks at the runs once or repeatedly, sends alerts, and prints states."""

from __future__ import annotations

import math
import os
import sys
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress

from trainwatch.cli.alert_options import AlertOptions
from trainwatch.cli.output import EXIT_BAD_INPUT, EXIT_TROUBLE, print_lines, print_message
from trainwatch.cli.problems import (
    GapReporter,
    gaps_as_errors,
    report_problems,
    report_unknown_metric,
)
from trainwatch.cli.reports.state import state_line
from trainwatch.cli.request import Request
from trainwatch.cli.run_announcer import RunAnnouncer
from trainwatch.cli.signals import exit_cleanly_on_signals
from trainwatch.core.alerts.settling import LONGEST_WAIT_SECONDS, QUIET_SECONDS, is_settling
from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.analysis.trouble import has_ended, in_trouble
from trainwatch.core.errors import TrainwatchError
from trainwatch.core.live.once import ReadResult, read_once
from trainwatch.core.live.stalled_gpus import with_gpus_of_stalled_runs

_WAIT_FOR_CHANGES_SECONDS = 0.25
#: With many runs a look takes longer, so the pause grows to keep to this share of a core.
_MAX_CPU_SHARE = 0.02
_LONGEST_PAUSE_SECONDS = 2.0
#: A verdict on a half-read log would be wrong, so loading may overrun the timeout by this much.
_MAX_OVERTIME_SECONDS = 30.0
#: After Ctrl+C or another signal, alerts that are still being sent get this long to arrive.
_SECONDS_AFTER_A_SIGNAL = 3.0


class Check:
    """One call of `check`. On leaving its `with` block, it waits for the alerts to be sent."""

    def __init__(
        self, request: Request, alerts: AlertOptions, state: str | None, look_back: float
    ) -> None:
        if state:
            _check_state_is_no_source(state, request.sources)
        self.exit_status = 0
        self._request = request
        self._has_state_file = state is not None
        #: What could not be read at the latest look.
        self._problems: Sequence[TrainwatchError] = ()
        self._alerter = alerts.alerter(
            problems=lambda: self._problems,
            state=state,
            watched=" ".join((*request.sources, *(request.slurm_jobs or ()))),
            look_back=look_back,
        )

    def __enter__(self) -> Check:
        self._report_failures()
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        # An OSError is usually a closed stdout, which is no reason to give up on an alert.
        if error is None or issubclass(error, OSError):
            self._alerter.close()
        else:
            self._alerter.close(_SECONDS_AFTER_A_SIGNAL)
        self._report_failures()
        if self._alerter.files_have_failed:
            self.exit_status = EXIT_BAD_INPUT

    def look_once(self) -> None:
        outcome = self._read_when_settled()
        report_problems(outcome)
        self._problems = [*outcome.problems, *gaps_as_errors(outcome.gaps)]
        runs = with_gpus_of_stalled_runs(self._alerter.with_remembered_progress(outcome.runs))
        self._raise_alerts(runs, final=True, also_print=self._has_state_file)
        self._print_states_and_set_status(runs, is_partial=outcome.is_partial)

    def follow(self, timeout: float | None, *, forever: bool) -> None:
        from trainwatch.core.live.monitor import Monitor

        exit_cleanly_on_signals()
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        gaps, announcer = GapReporter(), RunAnnouncer(self._print)
        with Monitor(self._request.watchlist(), self._request.options) as monitor:
            while True:
                monitor.wait(_WAIT_FOR_CHANGES_SECONDS)
                started = time.thread_time()
                caught_up, now = monitor.caught_up, time.time()
                runs = self._alerter.with_remembered_progress(monitor.snapshots())
                if forever and caught_up:
                    announcer.announce(runs, monitor.gaps, now)
                self._problems = gaps_as_errors(monitor.gaps)
                self._raise_alerts(runs, final=False, also_print=True)
                gaps.report(monitor.gaps)
                is_over = not forever and self._all_have_ended(runs, now)
                overtime = time.monotonic() - deadline
                if (caught_up and (is_over or overtime >= 0)) or overtime > _MAX_OVERTIME_SECONDS:
                    break
                cost = time.thread_time() - started
                time.sleep(min(_LONGEST_PAUSE_SECONDS, cost / _MAX_CPU_SHARE))
        unread = [run for run in runs if run.reading.problem and not (run.series or run.job)]
        for run in unread:
            print_message(str(run.reading.problem))
        if not runs:
            print_message("no training log has appeared. Name the log file.")
        read = [run for run in runs if run not in unread]
        self._raise_alerts(runs, final=True, also_print=True)
        self._print_states_and_set_status(
            read, is_partial=bool(unread or not runs or self._problems)
        )

    def _print(self, lines: Iterable[str]) -> None:
        """Prints at once, and without the webhook's URL, which is a secret."""
        print_lines(map(self._alerter.redact, lines))
        sys.stdout.flush()

    def _read_when_settled(self) -> ReadResult:
        """Reads the runs, and reads them again while a crash is still being written.

        The ranks that lost their peer often print first, and an alert must not blame one of them.
        A pipe cannot be read twice.
        """
        deadline = time.monotonic() + LONGEST_WAIT_SECONDS
        while True:
            outcome = read_once(self._request.watchlist(), self._request.options)
            has_a_pipe = any(file.reading.input_ended for file in outcome.files.values())
            if has_a_pipe or not self._alerter.has_destinations or time.monotonic() > deadline:
                return outcome
            if not any(is_settling(run, time.time()) for run in outcome.runs):
                return outcome
            time.sleep(QUIET_SECONDS)

    def _all_have_ended(self, runs: Sequence[Snapshot], now: float) -> bool:
        if self._alerter.has_destinations and self._alerter.is_waiting(now):
            return False
        return bool(runs) and all(has_ended(run, now) or run.reading.is_unreadable for run in runs)

    def _raise_alerts(self, runs: Sequence[Snapshot], *, final: bool, also_print: bool) -> None:
        alerts = self._alerter.update(runs, time.time(), final=final)
        if also_print and alerts:
            clock = time.strftime("%H:%M:%S")
            self._print(f"{clock} {alert.run.name}: {alert.kind}: {alert.text}" for alert in alerts)
        self._report_failures()

    def _report_failures(self) -> None:
        for problem in self._alerter.new_problems():
            print_message(problem)

    def _print_states_and_set_status(self, runs: Sequence[Snapshot], *, is_partial: bool) -> None:
        now = time.time()
        report_unknown_metric(runs, self._request.options.metric)
        self._print(f"{run.name}: {state_line(run, now)}" for run in runs)
        has_trouble = any(in_trouble(run, now) for run in runs)
        self.exit_status = EXIT_BAD_INPUT if is_partial else EXIT_TROUBLE if has_trouble else 0


def _check_state_is_no_source(state: str, sources: Sequence[str]) -> None:
    """Raises if the state file is one of the logs, which saving the state would overwrite."""
    for source in sources:
        with suppress(OSError, ValueError):
            if os.path.samefile(state, source):
                raise TrainwatchError(
                    f"{state}: that is one of the sources. Choose another --state."
                )

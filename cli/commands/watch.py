from __future__ import annotations

import os
import sys
from contextlib import suppress

import click

from trainwatch.cli.alert_options import AlertOptions, takes_alert_options
from trainwatch.cli.commands.summary import print_summary
from trainwatch.cli.options import ascii_option, takes_sources, theme_option
from trainwatch.cli.output import EXIT_BAD_INPUT, print_message
from trainwatch.cli.problems import gaps_as_errors
from trainwatch.cli.request import Request
from trainwatch.core.errors import TrainwatchError

#: The screen opens this much later, so that a source that cannot be read is a plain error instead.
_SECONDS_FOR_A_FIRST_LOOK = 0.3
#: After the user quits, alerts that are still being sent get this long to arrive.
_SECONDS_FOR_THE_LAST_ALERTS = 2.0
_PIPE_READ_BYTES = 1 << 16


@click.command()
@takes_alert_options
@theme_option
@ascii_option
@takes_sources(slurm=True)
def watch(request: Request, alerts: AlertOptions, theme: str | None, ascii_only: bool) -> int:
    """Open the live monitor. This is the default command.

    Prints the summary instead when stdout is not a terminal.
    """
    if not sys.stdout.isatty():
        if alerts.command or alerts.webhook or alerts.prometheus:
            print_message("without a terminal no alert is sent. Use `trainwatch check --forever`.")
        return print_summary(request)
    from trainwatch.core.live.monitor import Monitor

    piped = any(source == "-" or source.endswith("=-") for source in request.sources)
    if piped and os.isatty(0):
        raise TrainwatchError(
            "nothing is piped in. Try `python train.py 2>&1 | tee log | trainwatch -`."
        )
    log_input = take_keyboard()
    with Monitor(request.watchlist(), request.options, stdin=log_input) as monitor:
        # Reading has begun, and goes on while Textual is imported.
        from trainwatch.tui.terminal import show

        monitor.wait_for_first_look(_SECONDS_FOR_A_FIRST_LOOK)
        # Only the readings are kept. A snapshot would hold on to its arrays until the user quits.
        readings = [run.reading for run in monitor.snapshots()]
        if monitor.caught_up and readings and all(r.is_unreadable for r in readings) and not piped:
            for reading in readings:
                print_message(str(reading.problem))
            return EXIT_BAD_INPUT
        alerter = alerts.alerter(problems=lambda: gaps_as_errors(monitor.gaps))
        status = show(
            monitor,
            theme=theme,
            ascii_only=ascii_only,
            alerter=alerter,
            after_hang_up=lambda: _pass_through(log_input) if piped else None,
        )
    alerter.close(_SECONDS_FOR_THE_LAST_ALERTS)
    for problem in alerter.new_problems():
        print_message(problem)
    if piped and not status:
        _pass_through(log_input)
    return status


def take_keyboard() -> int:
    """Connects stdin and stderr to the terminal, because Textual reads keys and draws there.

    Returns a descriptor for the original stdin, which may be a pipe that carries a log.
    """
    original = os.dup(0)
    if not os.isatty(0):
        os.dup2(os.open(os.ttyname(1), os.O_RDONLY | os.O_NOCTTY), 0)
    if not os.isatty(2):
        os.dup2(1, 2)
    return original


def _pass_through(descriptor: int) -> None:
    """Copies the pipe to stdout as `cat` does.

    A full pipe would block the trainer, and a closed one would kill it.
    """
    while data := os.read(descriptor, _PIPE_READ_BYTES):
        with suppress(OSError):
            while data:
                data = data[os.write(1, data) :]

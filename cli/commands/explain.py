from __future__ import annotations

from contextlib import closing

import click

from trainwatch.cli.options import Request, takes_sources
from trainwatch.cli.output import BAD_INPUT, complain, say
from trainwatch.core.errors import TrainwatchError


@click.command()
@takes_sources()
def explain(request: Request) -> int:
    """Show how a log was read, and what went unread."""
    from trainwatch.cli.reports.explanation import report
    from trainwatch.core.explanation import explain_target

    status = 0
    with closing(request.watchlist()) as watchlist:
        for number, target in enumerate(watchlist.targets()):
            try:
                say([""] * bool(number) + list(report(explain_target(target, request.options))))
            except TrainwatchError as error:
                complain(str(error))
                status = BAD_INPUT
    return status

from __future__ import annotations

import math
from dataclasses import replace

import click

from trainwatch.cli.alert_options import AlertOptions, takes_alert_options
from trainwatch.cli.options import takes_sources
from trainwatch.cli.request import Request
from trainwatch.core.alerts import kinds

#: When `--forever` begins, a run whose files are older than this raises no alert.
_FOREVER_LOOKS_BACK_SECONDS = 86_400.0


@click.command()
@click.option("--follow", is_flag=True, help="Keep checking until every run has ended.")
@click.option(
    "--forever", is_flag=True, help="Keep checking through crashes, relaunches and new jobs."
)
@click.option(
    "--timeout",
    type=click.FloatRange(min=0),
    metavar="SECONDS",
    help="Stop following after this long.",
)
@click.option(
    "--state",
    metavar="FILE",
    type=click.Path(dir_okay=False, readable=False),
    help="Remember in this file what was sent, so that repeated checks send each alert once.",
)
@takes_alert_options
@takes_sources(slurm=True)
def check(
    request: Request,
    follow: bool,
    forever: bool,
    timeout: float | None,
    state: str | None,
    alerts: AlertOptions,
) -> int:
    """Print a line per run, and exit with 1 on trouble.

    Trouble is a run that has failed, stalled, diverged or stopped short, or is not learning.
    """
    from trainwatch.cli.checking import Check

    if follow and forever:
        raise click.UsageError("--follow and --forever contradict each other.")
    if timeout is not None and not (follow or forever):
        raise click.UsageError("--timeout needs --follow or --forever.")
    if forever or state:
        # Each alert is then sent only once, so the user also needs to hear when a run recovers.
        alerts = replace(alerts, wanted=alerts.wanted or kinds.DEFAULT)
    look_back = _FOREVER_LOOKS_BACK_SECONDS if forever else math.inf
    with Check(request, alerts, state, look_back) as checking:
        if follow or forever:
            checking.follow(timeout, forever=forever)
        else:
            checking.look_once()
    return checking.exit_status

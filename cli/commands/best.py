from __future__ import annotations

import os
import sys

import click

from trainwatch.cli.options import Request, takes_sources
from trainwatch.cli.output import BAD_INPUT, TROUBLE, complain
from trainwatch.core.errors import TrainwatchError


@click.command()
@takes_sources()
def best(request: Request) -> int:
    """Print the path of the best checkpoint that exists.

    The path stands alone on stdout, and any caveat goes to stderr. Exits with 1 if there is none.
    """
    from trainwatch.core.analysis.advice import advise
    from trainwatch.core.analysis.checkpoints.best import find_metric, score_names
    from trainwatch.parsers.lines.text import printable

    outcome = request.read()
    runs = outcome.runs
    if outcome.problems or not runs:
        return BAD_INPUT
    if len(runs) > 1:
        raise TrainwatchError(
            f"that is {len(runs)} runs. Name one log, or add --join if they are one."
        )
    run, metric = runs[0], request.options.metric
    if metric and find_metric(run.series, metric) is None:
        known = ", ".join((score_names(run.series) or run.series.by_importance())[:8]) or "none"
        raise TrainwatchError(f"{run.name} has no series {metric!r}. It has: {known}.")
    checkpoint, caveats = advise(run)
    if checkpoint is None:
        complain(
            f"no checkpoint of {run.name} is on disk. Run this where they are, beside the log."
        )
        return TROUBLE
    if caveats:
        complain("; ".join(caveats) + ".")
    # A script needs the very bytes of the name; a terminal must not get its control codes.
    path = printable(checkpoint.path) if sys.stdout.isatty() else checkpoint.path
    sys.stdout.buffer.write(os.fsencode(path) + b"\n")
    return 0

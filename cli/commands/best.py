from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING

import click

from trainwatch.cli.options import Request, takes_sources
from trainwatch.cli.output import BAD_INPUT, TROUBLE, complain
from trainwatch.core.errors import TrainwatchError

if TYPE_CHECKING:
    from trainwatch.core.analysis.snapshot import Snapshot


@click.command()
@click.option(
    "--resume", is_flag=True, help="Print the latest complete one from before any divergence."
)
@takes_sources()
def best(request: Request, resume: bool) -> int:
    """Print the path of the best checkpoint that exists.

    The path stands alone on stdout, and any caveat goes to stderr. Exits with 1 if there is none.
    """
    from trainwatch.core.analysis.advice import advise, advise_resuming
    from trainwatch.core.analysis.objective.labels import find_metric, nearest_names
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
        known = ", ".join(nearest_names(run.series, metric)) or "none"
        raise TrainwatchError(f"{run.name} has no series {metric!r}. The nearest are: {known}.")
    checkpoint, caveats = advise_resuming(run) if resume else advise(run)
    if checkpoint is None:
        complain(_why_none(run))
        return TROUBLE
    if caveats:
        complain("; ".join(caveats) + ".")
    # A script needs the very bytes of the name; a terminal must not get its control codes.
    path = printable(checkpoint.path) if sys.stdout.isatty() else checkpoint.path
    sys.stdout.buffer.write(os.fsencode(path) + b"\n")
    return 0


def _why_none(run: Snapshot) -> str:
    if any(checkpoint.presence == "saved" for checkpoint in run.checkpoints):
        return f"no checkpoint of {run.name} is known to be from before the run went wrong."
    for checkpoint in reversed(run.checkpoints):
        if checkpoint.presence == "incomplete":
            return f"{run.name} has no complete checkpoint. {checkpoint.path}: {checkpoint.caveat}."
    return f"no checkpoint of {run.name} was found. Run this where they are, beside the log."

from __future__ import annotations

import os
import sys
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from trainwatch.cli.options import takes_sources
from trainwatch.cli.output import EXIT_BAD_INPUT, EXIT_TROUBLE, print_message
from trainwatch.cli.problems import unknown_metric_message
from trainwatch.cli.request import Request
from trainwatch.cli.sweep_options import read_to_compare
from trainwatch.core.errors import TrainwatchError

if TYPE_CHECKING:
    from trainwatch.core.analysis.snapshot import Snapshot


@click.command()
@click.option(
    "--resume", is_flag=True, help="Print the latest complete one from before any divergence."
)
@click.option("--across", is_flag=True, help="Print the best one of several runs.")
@takes_sources()
def best(request: Request, resume: bool, across: bool) -> int:
    """Print the path of the best checkpoint that exists.

    The path stands alone on stdout, and any caveat goes to stderr. Exits with 1 if there is none.
    """
    from trainwatch.core.analysis.advice import advise, advise_resuming

    if across and resume:
        raise click.UsageError(
            "--across and --resume contradict each other. Name the run to resume."
        )
    if across:
        return _best_across(request)
    outcome = request.read()
    runs = outcome.runs
    if outcome.problems or not runs:
        return EXIT_BAD_INPUT
    if len(runs) > 1:
        raise TrainwatchError(
            f"that is {len(runs)} runs. Name one log, or add --join if they are one, "
            "or --across for the best of them all."
        )
    run = runs[0]
    if message := unknown_metric_message(run, request.options.metric):
        raise TrainwatchError(message)
    checkpoint, caveats = advise_resuming(run) if resume else advise(run)
    if checkpoint is None:
        print_message(
            " ".join([_why_no_checkpoint(run), *(f"But {gap}." for gap in run.verdict.search_gaps)])
        )
        return EXIT_TROUBLE
    return _print_path(checkpoint.path, [*caveats, *run.verdict.search_gaps])


def _best_across(request: Request) -> int:
    from trainwatch.core.analysis.sweeps.across import advise_across
    from trainwatch.core.analysis.sweeps.leaderboard import leaderboard

    outcome = read_to_compare(request)
    # A source that could not be read may hold the best run, so no path is printed.
    if outcome.is_partial or not outcome.runs:
        return EXIT_BAD_INPUT
    board = leaderboard(outcome.runs, time.time(), metric=request.options.metric)
    checkpoint, caveats = advise_across(board, outcome.runs)
    if checkpoint is None:
        reason = "no checkpoint of the best run was found. " if board.ranked else ""
        print_message(reason + board.headline)
        return EXIT_TROUBLE
    return _print_path(checkpoint.path, caveats)


def _print_path(path: str, caveats: Sequence[str]) -> int:
    from trainwatch.parsers.lines.text import printable

    if caveats:
        print_message("; ".join(caveats) + ".")
    # A script needs the exact bytes of the name, but a terminal must not get control codes.
    path = printable(path) if sys.stdout.isatty() else path
    sys.stdout.buffer.write(os.fsencode(path) + b"\n")
    return 0


def _why_no_checkpoint(run: Snapshot) -> str:
    if any(checkpoint.presence == "saved" for checkpoint in run.checkpoints):
        return f"no checkpoint of {run.name} is known to be from before the run went wrong."
    for checkpoint in reversed(run.checkpoints):
        if checkpoint.presence == "incomplete":
            return f"{run.name} has no complete checkpoint. {checkpoint.path}: {checkpoint.caveat}."
    return f"no checkpoint of {run.name} was found. Run this where they are, beside the log."

"""The options and the reading that `compare`, `plot`, `report` and `best --across` share."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from trainwatch.cli.problems import report_problems
from trainwatch.cli.request import Request

if TYPE_CHECKING:
    from trainwatch.core.live.once import ReadResult

group_option = click.option(
    "--group",
    "group_by",
    metavar="SETTING",
    multiple=True,
    callback=lambda context, option, given: [n for g in given for n in g.split(",") if n],
    help="Average the runs with one value of this setting, not only seeds. May be repeated.",
)
where_option = click.option(
    "--where",
    metavar="CONDITION",
    multiple=True,
    help="Keep the runs that meet this, such as 'lr<0.01'. May be repeated.",
)


def read_to_compare(request: Request) -> ReadResult:
    """Reads everything, and reports each source that could not be read."""
    from trainwatch.core.reports.sweep_reading import read_sweep

    outcome = read_sweep(request.watchlist, request.options)
    report_problems(outcome)
    return outcome


def refuse_inputs(output: str, request: Request, outcome: ReadResult) -> None:
    """Raises `TrainwatchError` if the output would replace a file that was read."""
    from trainwatch.core.exports.destination import refuse_sources

    typed = [source.lstrip("@") for source in request.sources]
    refuse_sources(output, [*typed, *(file.address for run in outcome.runs for file in run.files)])

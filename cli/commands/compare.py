from __future__ import annotations

import json
import shutil
import time
from collections.abc import Sequence
from dataclasses import replace

import click

from trainwatch.cli.options import json_option, takes_sources
from trainwatch.cli.output import EXIT_BAD_INPUT, print_lines
from trainwatch.cli.request import Request
from trainwatch.cli.sweep_options import group_option, read_to_compare, where_option


@click.command()
@group_option
@where_option
@click.option(
    "--sort",
    metavar="KEY",
    default="rank",
    help="Order the rows by a setting, or by test, name, progress or state.",
)
@click.option("--runs", "with_runs", is_flag=True, help="List each group's runs under it.")
@json_option
@click.option("--markdown", is_flag=True, help="Print Markdown.")
@takes_sources(slurm=True)
def compare(
    request: Request,
    group_by: Sequence[str],
    where: Sequence[str],
    sort: str,
    with_runs: bool,
    as_json: bool,
    markdown: bool,
) -> int:
    """Rank the runs of a sweep, and say who wins.

    Runs that differ only in a seed or fold are averaged.
    """
    from trainwatch.cli.reports.leaderboard import leaderboard_lines
    from trainwatch.core.analysis.sweeps.leaderboard import sorted_groups
    from trainwatch.core.reports import leaderboard as forms
    from trainwatch.core.reports.markdown import leaderboard_lines as markdown_lines
    from trainwatch.core.reports.sweep_reading import leaderboard_with_processes

    if as_json and markdown:
        raise click.UsageError("--json and --markdown contradict each other.")
    outcome = read_to_compare(request)
    if not outcome.runs:
        return EXIT_BAD_INPUT
    board = leaderboard_with_processes(
        outcome.runs, time.time(), metric=request.options.metric, group_by=group_by, where=where
    )
    board = replace(board, groups=sorted_groups(board, outcome.runs, sort))
    if as_json:
        print(json.dumps(forms.as_json(board), indent=2, allow_nan=False))
    elif markdown:
        print_lines(markdown_lines(board, runs=with_runs))
    else:
        print_lines(leaderboard_lines(board, shutil.get_terminal_size().columns, runs=with_runs))
    return EXIT_BAD_INPUT if outcome.is_partial else 0

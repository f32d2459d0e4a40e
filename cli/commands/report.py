from __future__ import annotations

import os
import sys
import time
from collections.abc import Sequence

import click

from trainwatch.cli.durations import Duration
from trainwatch.cli.options import takes_sources
from trainwatch.cli.output import EXIT_BAD_INPUT, print_lines
from trainwatch.cli.request import Request
from trainwatch.cli.sweep_options import group_option, read_to_compare, refuse_inputs, where_option

_ASCII_BARS = str.maketrans("▁▂▃▄▅▆▇█", "12345678")
_PAGE_SUFFIXES = (".html", ".htm")
_MARKDOWN_SUFFIXES = (".md", ".markdown")


@click.command()
@click.option(
    "--since", type=Duration(), help="Only the runs that were active in this time, such as 12h."
)
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    help="An .html page with charts, or an .md file. The default is Markdown on stdout.",
)
@group_option
@where_option
@takes_sources(slurm=True)
def report(
    request: Request,
    since: float | None,
    output: str | None,
    group_by: Sequence[str],
    where: Sequence[str],
) -> int:
    """Write up what finished, what died and why, who leads, and which checkpoints to use."""
    from trainwatch.core import wording
    from trainwatch.core.exports.destination import replacing
    from trainwatch.core.reports.digest import active_since, charts_of, digest_of
    from trainwatch.core.reports.markdown import report_lines
    from trainwatch.core.reports.page import render_page
    from trainwatch.core.reports.sweep_reading import leaderboard_with_processes

    suffix = os.path.splitext(output or "")[1].lower()
    if output is not None and suffix not in (*_PAGE_SUFFIXES, *_MARKDOWN_SUFFIXES):
        raise click.UsageError(f"{output}: the name must end in .html or .md.")
    outcome = read_to_compare(request)
    runs, now, scope = outcome.runs, time.time(), []
    if not runs:
        return EXIT_BAD_INPUT
    if since is not None:
        runs = active_since(runs, since, now)
        older = wording.counted(len(outcome.runs) - len(runs), "older run")
        left_out = f", and leaves out {older}" if len(runs) < len(outcome.runs) else ""
        scope.append(f"This covers the last {wording.duration(since)}{left_out}.")
    board = leaderboard_with_processes(
        runs, now, metric=request.options.metric, group_by=group_by, where=where
    )
    if where:
        scope.append(f"It has only the runs with {' and '.join(where)}.")
    gaps = [*map(str, outcome.problems), *(gap.message for gap in outcome.gaps)]
    digest = digest_of(runs, board, now, scope=scope, gaps=gaps)
    if output is None:
        lines = report_lines(digest)
        is_unicode = "utf" in (sys.stdout.encoding or "").lower()
        print_lines(lines if is_unicode else (line.translate(_ASCII_BARS) for line in lines))
    else:
        refuse_inputs(output, request, outcome)
        with replacing(output) as file:
            if suffix in _PAGE_SUFFIXES:
                file.write(render_page(digest, charts_of(board, runs)))
            else:
                file.writelines(f"{line}\n" for line in report_lines(digest))
    return EXIT_BAD_INPUT if outcome.is_partial else 0

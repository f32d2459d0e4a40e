from __future__ import annotations

import json
import time

import click

from trainwatch.cli.options import json_option, takes_sources
from trainwatch.cli.output import EXIT_BAD_INPUT, print_lines
from trainwatch.cli.problems import report_unknown_metric
from trainwatch.cli.request import Request


@click.command()
@json_option
@takes_sources(slurm=True)
def summary(request: Request, as_json: bool) -> int:
    """Print each run's state, figures and best checkpoint.

    Several runs are also compared with the first.
    """
    return print_summary(request, as_json=as_json)


def print_summary(request: Request, *, as_json: bool = False) -> int:
    from trainwatch.cli.reports.summary import report
    from trainwatch.core.live.stalled_gpus import with_gpus_of_stalled_runs
    from trainwatch.core.reports.summary import summarize

    outcome = request.read()
    runs = with_gpus_of_stalled_runs(outcome.runs)
    now = time.time()
    report_unknown_metric(runs, request.options.metric)
    if not as_json:
        print_lines(report(runs, now))
    elif runs:
        print(json.dumps([summarize(run, now) for run in runs], indent=2, allow_nan=False))
    return EXIT_BAD_INPUT if outcome.is_partial else 0

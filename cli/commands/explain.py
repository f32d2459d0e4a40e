from __future__ import annotations

import click

from trainwatch.cli.options import takes_sources
from trainwatch.cli.output import EXIT_BAD_INPUT, print_lines
from trainwatch.cli.problems import report_problems
from trainwatch.cli.request import Request


@click.command()
@takes_sources()
def explain(request: Request) -> int:
    """Show which files make each run, how a log was read, and what went unread."""
    from trainwatch.cli.reports.explanation import report
    from trainwatch.cli.reports.grouping import grouping_report
    from trainwatch.core.live.once import reading_once
    from trainwatch.core.reports.explanation import explain_file

    with reading_once(request.watchlist(), request.options, keep_batches=True) as outcome:
        report_problems(outcome)
        files = list(outcome.files.values())
        explained = [file for file in files if file.target.origin == "named"]
        if not explained and len(outcome.runs) == 1:
            explained = [file for file in files if file.address == outcome.runs[0].reading.address]
        # A file that holds several runs is listed for each, but is explained only once.
        by_path = {file.path: file for file in reversed(explained) if file.role != "settings"}
        parts = [list(grouping_report(outcome))]
        for file in reversed(by_path.values()):
            parts.append(list(report(explain_file(file, outcome.batches[file.key]))))
    for number, part in enumerate(filter(None, parts)):
        print_lines(["", *part] if number else part)
    return EXIT_BAD_INPUT if outcome.is_partial else 0

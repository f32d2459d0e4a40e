from __future__ import annotations

import glob
import os
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

import click

from trainwatch.cli.options import takes_sources
from trainwatch.cli.output import EXIT_BAD_INPUT, print_message
from trainwatch.cli.problems import GapReporter, report_problems
from trainwatch.cli.request import Request
from trainwatch.cli.signals import exit_cleanly_on_signals

if TYPE_CHECKING:
    from trainwatch.core.analysis.snapshot import Snapshot
    from trainwatch.core.exports.following import Export

_MIN_PAUSE_SECONDS = 0.2
#: The pause between writes grows so that writing takes at most this share of the time.
_WRITING_SHARE = 0.1


@click.command()
@click.option(
    "--to", "form", required=True, type=click.Choice(["csv", "jsonl", "modellink", "tensorboard"])
)
@click.option(
    "-o",
    "--output",
    type=click.Path(readable=False),
    help="A file (the default is stdout); for modellink a prefix, and for tensorboard a folder.",
)
@click.option("--follow", is_flag=True, help="Keep the export up to date until stopped.")
@takes_sources()
def export(request: Request, form: str, output: str | None, follow: bool) -> int:
    """Write runs as CSV, JSON Lines, ModelLink or TensorBoard files."""
    output = None if output == "-" else output
    if output is None and (form in ("modellink", "tensorboard") or (follow and form == "csv")):
        call = "--to csv --follow" if form == "csv" else f"--to {form}"
        raise click.UsageError(f"{call} needs -o.")
    if form == "modellink":
        if follow:
            raise click.UsageError("--to modellink compares finished runs, so it cannot --follow.")
        return _export_modellink(request, output or "")
    from trainwatch.core.exports.own_output import may_be_replaced

    if output and form != "tensorboard" and may_be_replaced(output):
        request = replace(request, own_export=os.path.abspath(output))
    return (_follow if follow else _export_once)(request, form, output)


def _export_once(request: Request, form: str, output: str | None) -> int:
    from trainwatch.core.exports.own_output import OwnOutput
    from trainwatch.core.exports.tables import write_csv
    from trainwatch.core.live.once import read_once

    watchlist = request.watchlist()
    watchlist.is_own_output = OwnOutput(output).holds
    outcome = read_once(watchlist, request.options)
    report_problems(outcome)
    runs = outcome.runs
    if runs and form == "csv" and output is None:
        write_csv(runs, sys.stdout, named=len(runs) > 1)
    elif runs:
        with _open_export(request, form, output, several=False) as export:
            export.update(runs)
    for run in runs:
        if not run.series:
            print_message(f"{run.name} has no metrics to export. See `trainwatch explain`.")
    _SkipReporter().report(runs)
    return EXIT_BAD_INPUT if outcome.is_partial else 0


def _may_have_several_runs(request: Request) -> bool:
    """Whether the export needs the layout for several runs, because more may appear later."""
    first = request.sources[0]
    searched = os.path.isdir(first) or (
        not os.path.exists(first) and (first[:1] == "@" or glob.has_magic(first))
    )
    return not request.join and (len(request.sources) > 1 or searched)


@contextmanager
def _open_export(
    request: Request, form: str, output: str | None, *, several: bool
) -> Iterator[Export]:
    from trainwatch.core.exports.stream import JsonStream
    from trainwatch.core.exports.tables import TableFile

    if output is None:
        yield JsonStream(sys.stdout, several=several)
    elif form == "tensorboard":
        from trainwatch.core.exports.tensorboard import TensorBoardFolder

        with closing(TensorBoardFolder(output, several=several)) as folder:
            yield folder
    else:
        yield TableFile(output, form, several=several, typed=request.sources)


def _follow(request: Request, form: str, output: str | None) -> int:
    from trainwatch.core.exports.following import FollowedExport
    from trainwatch.core.exports.own_output import OwnOutput
    from trainwatch.core.exports.stream import JsonStream
    from trainwatch.core.live.monitor import Monitor

    exit_cleanly_on_signals()
    watchlist, own = request.watchlist(), OwnOutput(output)
    watchlist.is_own_output = own.holds
    problems: dict[str, str] = {}
    gaps, skips = GapReporter(), _SkipReporter()
    with (
        _open_export(request, form, output, several=_may_have_several_runs(request)) as export,
        Monitor(watchlist, request.options, settled_only=True) as monitor,
    ):
        own.stream = export if isinstance(export, JsonStream) else None
        followed = FollowedExport(export)
        monitor.wait(1)
        while True:
            caught_up, runs = monitor.caught_up, monitor.snapshots()
            gaps.report(monitor.gaps)
            problems, started = _report_new_problems(runs, problems), time.monotonic()
            if caught_up and followed.update(runs):
                own.is_written = True
            skips.report(runs if caught_up else ())
            has_ended = all(run.reading.is_unreadable or run.reading.input_ended for run in runs)
            if caught_up and runs and has_ended:
                followed.finish(runs)
                return EXIT_BAD_INPUT if problems else 0
            try:
                time.sleep(max(_MIN_PAUSE_SECONDS, (time.monotonic() - started) / _WRITING_SHARE))
                monitor.wait(1)
            except (SystemExit, KeyboardInterrupt):
                followed.finish(runs if caught_up else ())
                raise


def _report_new_problems(runs: Sequence[Snapshot], known: dict[str, str]) -> dict[str, str]:
    """Prints the problems that are not in `known`, and returns all current ones by run key."""
    problems = {run.key: str(run.reading.problem) for run in runs if run.reading.problem}
    for run in runs:
        if run.key in problems and known.get(run.key) != problems[run.key]:
            print_message(
                problems[run.key] + ("" if run.reading.is_unreadable else " Waiting for it.")
            )
    return problems


class _SkipReporter:
    """Reports once for each run what is missing from the export because it was over a limit."""

    def __init__(self) -> None:
        self._reported: set[tuple[str, str]] = set()

    def report(self, runs: Sequence[Snapshot]) -> None:
        for run in runs:
            for what, count in run.record.skipped.items():
                if count and (run.key, what) not in self._reported:
                    self._reported.add((run.key, what))
                    print_message(f"{run.name}: skipped {count:,} {what}.")


def _export_modellink(request: Request, prefix: str) -> int:
    from trainwatch.core.exports.destination import file_name, inputs_of, refuse_sources
    from trainwatch.core.exports.modellink import SUFFIXES, check_format, write_modellink

    outcome = request.read(keep_batches=True)
    runs = outcome.runs
    prefixes = [f"{prefix}_{file_name(run.name)}" if len(runs) > 1 else prefix for run in runs]
    for run, own_prefix in zip(runs, prefixes, strict=True):
        check_format(run)
        for suffix in SUFFIXES:
            refuse_sources(own_prefix + suffix, inputs_of(request.sources, runs))
    for run, own_prefix in zip(runs, prefixes, strict=True):
        own = (file for file in run.files if not file.consulted)
        batches = [batch for file in own for batch in outcome.batches.get(file.key, ())]
        write_modellink(run, batches, own_prefix)
    return EXIT_BAD_INPUT if outcome.is_partial else 0

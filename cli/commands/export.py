from __future__ import annotations

import glob
import os
import re
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

import click

from trainwatch.cli.options import GapReporter, Request, exit_cleanly_on_signals, takes_sources
from trainwatch.cli.output import BAD_INPUT, complain

if TYPE_CHECKING:
    from trainwatch.core.analysis.snapshot import Snapshot

Write = Callable[[Sequence["Snapshot"]], None]

_EXPORT_START = re.compile(rb'(?:run,)?step,\w+/|\{(?:"run": ".*?", )?"step": [\d.]+, "\w+/')
_LEAST_PAUSE_SECONDS = 0.2
#: Writing may take this share of the time, however large the runs are.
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
        raise click.UsageError(f"--to {form}{' --follow' * (form == 'csv')} needs -o.")
    if form == "modellink":
        if follow:
            raise click.UsageError("--to modellink compares finished runs, so it cannot --follow.")
        return _export_modellink(request, output or "")
    if output and form != "tensorboard" and _may_be_replaced(output):
        request = replace(request, own_export=os.path.abspath(output))
    if follow:
        with _writer(request, form, output, several=_may_grow(request)) as write:
            return _follow(request, write)
    outcome = request.read()
    runs = outcome.runs
    if runs:
        with _writer(request, form, output, several=False) as write:
            write(runs)
    for run in runs:
        if not run.series:
            complain(f"{run.name} has no metrics to export. See `trainwatch explain`.")
    return BAD_INPUT if outcome.is_partial else 0


def _may_be_replaced(path: str) -> bool:
    """It is not there, or begins as an export does. Any other file may be one of a job's own."""
    if not os.path.isfile(path):
        return True
    try:
        with open(path, "rb") as file:
            return _EXPORT_START.match(file.read(1000)) is not None
    except OSError:
        return False


def _may_grow(request: Request) -> bool:
    """More runs may turn up later, so the layout must be one for several from the start."""
    first = request.sources[0]
    searched = os.path.isdir(first) or (
        not os.path.exists(first) and (first[:1] == "@" or glob.has_magic(first))
    )
    return not request.join and (len(request.sources) > 1 or searched)


def _inputs(request: Request, runs: Sequence[Snapshot]) -> list[str]:
    read = [file.address for run in runs for file in run.files]
    typed = (form for s in request.sources for form in (s, s.lstrip("@"), s.partition("=")[2]))
    return [*filter(None, typed), *read]


@contextmanager
def _writer(request: Request, form: str, output: str | None, *, several: bool) -> Iterator[Write]:
    from trainwatch.core.exports.destination import refuse_sources, replacing
    from trainwatch.core.exports.tables import write_csv, write_jsonl

    if form == "tensorboard":
        from trainwatch.core.exports.tensorboard import TensorBoardFolder

        with closing(TensorBoardFolder(output or "", several=several)) as folder:
            yield folder.update
        return
    sent: dict[str, Snapshot] = {}

    def write(runs: Sequence[Snapshot]) -> None:
        named = several or len(runs) > 1
        if output is not None:
            refuse_sources(output, _inputs(request, runs))
            with replacing(output) as file:
                (write_csv if form == "csv" else write_jsonl)(runs, file, named=named)
        elif form == "csv":
            write_csv(runs, sys.stdout, named=named)
        else:
            write_jsonl(runs, sys.stdout, named=named, sent=sent)
            sent.update({run.key: run for run in runs})
            sys.stdout.flush()

    yield write


def _follow(request: Request, write: Write) -> int:
    from trainwatch.core.live.monitor import Monitor

    exit_cleanly_on_signals()
    reported: dict[str, str] = {}
    written: object = None
    gaps = GapReporter()
    with Monitor(request.watchlist(), request.options, settled_only=True) as monitor:
        while True:
            monitor.wait(1)
            caught_up, runs = monitor.caught_up, monitor.snapshots()
            gaps.report(monitor.gaps)
            problems = {run.key: str(run.reading.problem) for run in runs if run.reading.problem}
            for run in runs:
                if run.key in problems and reported.get(run.key) != problems[run.key]:
                    complain(
                        problems[run.key] + ("" if run.reading.hopeless else " Waiting for it.")
                    )
            reported, started = problems, time.monotonic()
            ready = [run for run in runs if run.series and run.reading.loaded is None]
            news = [(run.key, run.reading.end, run.record.rows) for run in ready]
            if caught_up and ready and news != written:
                write(ready)
                written = news
            if (
                caught_up
                and runs
                and all(r.reading.hopeless or r.reading.input_ended for r in runs)
            ):
                return BAD_INPUT if problems else 0
            time.sleep(max(_LEAST_PAUSE_SECONDS, (time.monotonic() - started) / _WRITING_SHARE))


def _export_modellink(request: Request, prefix: str) -> int:
    from trainwatch.core.exports.destination import file_name, refuse_sources
    from trainwatch.core.exports.modellink import SUFFIXES, check_format, write_modellink

    outcome = request.read(keep_batches=True)
    runs = outcome.runs
    prefixes = [f"{prefix}_{file_name(run.name)}" if len(runs) > 1 else prefix for run in runs]
    for run, own_prefix in zip(runs, prefixes, strict=True):
        check_format(run)
        for suffix in SUFFIXES:
            refuse_sources(own_prefix + suffix, _inputs(request, runs))
    for run, own_prefix in zip(runs, prefixes, strict=True):
        own = (file for file in run.files if not file.consulted)
        batches = [batch for file in own for batch in outcome.batches.get(file.key, ())]
        write_modellink(run, batches, own_prefix)
    return BAD_INPUT if outcome.is_partial else 0

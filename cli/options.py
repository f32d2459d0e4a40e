"""The options that several commands share."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Callable
from typing import Any

import click

from trainwatch.cli.durations import Duration
from trainwatch.cli.request import Request

Command = Callable[..., int]

json_option = click.option("--json", "as_json", is_flag=True, help="Print strict JSON.")
ascii_option = click.option("--ascii", "ascii_only", is_flag=True, help="Draw with ASCII only.")
theme_option = click.option(
    "--theme",
    type=click.Choice(["dark", "light", "terminal"]),
    envvar="TRAINWATCH_THEME",
    help="Colours. `terminal` keeps the terminal's own.",
)

_READING_OPTIONS = (
    click.option(
        "--metric", metavar="NAME", help="Judge runs and rank checkpoints by this series."
    ),
    click.option(
        "--direction",
        type=click.Choice(["min", "max"]),
        help="Whether lower or higher is better for that series.",
    ),
    click.option(
        "--join", is_flag=True, help="Read the sources as consecutive launches of one run."
    ),
    click.option(
        "--separate",
        is_flag=True,
        help="Make every file, and every training within a log, a run of its own.",
    ),
    click.option("--format", metavar="NAME", help="Read as this format, instead of detecting it."),
    click.option(
        "--pattern",
        "patterns",
        metavar="REGEX",
        multiple=True,
        help="Take metrics from this pattern's named groups. May be repeated.",
    ),
    click.option("--step", metavar="NAME", help="The label of the step in the log."),
    click.option("--loss", metavar="NAME", help="The label of the training loss in the log."),
)
_STALL_AFTER_OPTION = click.option(
    "--stall-after",
    type=Duration(),
    help="Call a run stalled after this long without a step, such as 90s, 20m or 2h.",
)
_SLURM_OPTIONS = (
    click.option(
        "--slurm",
        is_flag=True,
        help="Add your Slurm jobs of the last day, or those whose IDs are given.",
    ),
    click.option("--slurm-host", metavar="HOST", help="Like --slurm, over ssh to this login node."),
)
#: Matches a job (`81`), a task of an array (`81_3`) and a part of a heterogeneous job (`81+0`).
_SLURM_JOB_ID = re.compile(r"[0-9]+([_+][0-9]+)?")


def takes_sources(*, slurm: bool = False) -> Callable[[Command], Command]:
    """Adds the sources and the reading options to a command, which receives them as a `Request`.

    With `slurm`, the command also takes the Slurm options and `--stall-after`.
    """

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_request(**values: Any) -> int:
            return command(_take_request(values), **values)

        sources = click.argument(
            "sources", metavar="[SOURCE]...", nargs=-1, type=click.Path(readable=False)
        )
        job_options = (*_SLURM_OPTIONS, _STALL_AFTER_OPTION) if slurm else ()
        decorated: Command = with_request
        for option in reversed((sources, *job_options, *_READING_OPTIONS)):
            decorated = option(decorated)
        return decorated

    return decorate


def _take_request(values: dict[str, Any]) -> Request:
    """Builds the request, and removes the options that it has used from `values`."""
    from trainwatch.core.config.options import ReadOptions
    from trainwatch.core.live.allocator import share_one_heap

    share_one_heap()
    names = ("format", "metric", "direction", "patterns", "step", "loss", "separate")
    given = {name: values.pop(name) for name in names}
    options = ReadOptions(**given, stall_after=values.pop("stall_after", None))
    # This checks the options, so that a mistake is reported once and not for each log.
    options.first_format()
    if options.separate and values["join"]:
        raise click.UsageError("--join and --separate contradict each other.")
    sources, jobs = list(values.pop("sources")), None
    host = values.pop("slurm_host", None)
    if host is not None and not re.fullmatch(r"[^\s/]*[^\s/:]", host):
        raise click.UsageError("--slurm-host takes a host as ssh does, such as me@login1.")
    if values.pop("slurm", False) or host:
        jobs = [s for s in sources if _SLURM_JOB_ID.fullmatch(s) and not os.path.isfile(s)]
        sources = [source for source in sources if source not in jobs]
    elif not sources:
        sources = ["."]
    # The exit status of `check --follow` must not depend on jobs that ended before it began.
    history = not values.get("follow")
    return Request(
        sources, options, values.pop("join"), jobs, slurm_host=host, slurm_history=history
    )

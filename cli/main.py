"""The `trainwatch` command."""

from __future__ import annotations

import gc
import os
import signal
import sys
from typing import NoReturn

import click
from click.shell_completion import CompletionItem

from trainwatch.cli.commands.best import best
from trainwatch.cli.commands.check import check
from trainwatch.cli.commands.compare import compare
from trainwatch.cli.commands.demo import demo
from trainwatch.cli.commands.explain import explain
from trainwatch.cli.commands.export import export
from trainwatch.cli.commands.mixture import mixture
from trainwatch.cli.commands.plot import plot
from trainwatch.cli.commands.report import report
from trainwatch.cli.commands.summary import summary
from trainwatch.cli.commands.watch import watch
from trainwatch.cli.output import EXIT_BAD_INPUT, print_message
from trainwatch.cli.signals import SIGNAL_EXIT_BASE
from trainwatch.core.errors import TrainwatchError

_EXIT_INTERRUPTED = SIGNAL_EXIT_BASE + signal.SIGINT
#: In version 0.1.0 these were not commands, so `trainwatch report` watched a folder of that name.
#: To keep that working, a path that exists wins when it is the only argument.
_COMMANDS_THAT_MAY_BE_PATHS = ("compare", "plot", "report")
#: Importing creates many objects and no garbage, so Python's default of 700 only slows the start.
_ALLOCATIONS_BETWEEN_COLLECTIONS = 20_000


class _WatchByDefault(click.Group):
    """`trainwatch run/train.log` means `trainwatch watch run/train.log`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # `resilient_parsing` is set during shell completion, when the arguments are unfinished.
        known_words = (*self.commands, "-h", "--help", "--version")
        is_a_path = (
            len(args) == 1 and args[0] in _COMMANDS_THAT_MAY_BE_PATHS and os.path.exists(args[0])
        )
        is_a_command = args and args[0] in known_words and (ctx.resilient_parsing or not is_a_path)
        if not is_a_command and (args or not ctx.resilient_parsing):
            args = ["watch", *args]
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            # click would exit with status 1, which here means that a run is in trouble.
            _discard_output()
            return 0

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def format_usage(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        formatter.write_usage(ctx.command_path, "[OPTIONS] [SOURCE]...")
        formatter.write_usage(ctx.command_path, "COMMAND [OPTIONS] [ARGS]...", prefix="   or: ")

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        commands = super().shell_complete(ctx, incomplete)
        return commands if incomplete and commands else [CompletionItem(incomplete, type="file")]


@click.group(
    cls=_WatchByDefault,
    commands=[watch, summary, best, check, compare, plot, report, export, explain, mixture, demo],
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="`trainwatch COMMAND --help` lists a command's options.",
)
@click.version_option(package_name="trainwatch-tui", message="trainwatch %(version)s")
def trainwatch() -> None:
    """Watch training logs live: is the run alive, is it learning, how fast, and which
    checkpoint to use.

    \b
    A SOURCE is one of:
      run/train.log     a file, also gzipped or not there yet
      runs/             a folder to search (the default is the current one)
      'runs/*/out.log'  a quoted glob
      gpu1:train.log    a path on another machine, through ssh
      @jobs.txt         a file that lists sources, one a line
      -                 standard input
      NAME=SOURCE       any of these, under a name
    """


def main() -> NoReturn:
    # numpy would start a thread for each core. Login nodes have many cores, and often limit how
    # many threads a user may start.
    for variable in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS"):
        os.environ[variable] = "1"
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="replace")
    sys.exit(_run())


def _run() -> int:
    try:
        status = trainwatch.main(prog_name="trainwatch", standalone_mode=False)
        sys.stdout.flush()
    except click.ClickException as error:
        context = getattr(error, "ctx", None)
        command = context.command_path.removesuffix(" watch") if context else "trainwatch"
        print_message(f"{' '.join(error.format_message().split())}\nSee `{command} --help`.")
        return EXIT_BAD_INPUT
    except TrainwatchError as error:
        print_message(str(error))
        return EXIT_BAD_INPUT
    except (click.Abort, KeyboardInterrupt):
        return _EXIT_INTERRUPTED
    except BrokenPipeError:
        _discard_output()
        return 0
    except OSError as error:
        print_message(f"{error.filename or 'the output'}: {error.strerror}.")
        _discard_output()
        return EXIT_BAD_INPUT
    return int(status or 0)


def _discard_output() -> None:
    """Points stdout at /dev/null, or Python would print a traceback when it flushes at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())

from __future__ import annotations

import os
import shutil
import sys
import tempfile
from pathlib import Path

import click

from trainwatch.cli.commands.summary import print_summary
from trainwatch.cli.commands.watch import take_keyboard
from trainwatch.cli.options import ascii_option, theme_option
from trainwatch.cli.output import print_lines
from trainwatch.cli.request import Request


@click.command()
@theme_option
@ascii_option
def demo(theme: str | None, ascii_only: bool) -> int:
    """Watch a few simulated runs, written live into a temporary folder."""
    from trainwatch.core.config.options import ReadOptions
    from trainwatch.core.demo.simulation import Simulation
    from trainwatch.core.live.monitor import Monitor

    folder = tempfile.mkdtemp(prefix="trainwatch-demo-")
    try:
        with Simulation(Path(folder)) as simulation:
            request = Request([os.fspath(log) for log in simulation.logs], ReadOptions())
            if not sys.stdout.isatty():
                print_lines(["These runs are simulated.", ""])
                return print_summary(request)
            take_keyboard()
            with Monitor(request.watchlist(), request.options) as monitor:
                from trainwatch.tui.terminal import show

                return show(
                    monitor,
                    theme=theme,
                    ascii_only=ascii_only,
                    notice="simulated",
                    after_hang_up=lambda: shutil.rmtree(folder, ignore_errors=True),
                )
    finally:
        shutil.rmtree(folder, ignore_errors=True)

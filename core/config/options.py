"""The options for one log, from the command line or from `trainwatch.toml`."""

from __future__ import annotations

import re
from dataclasses import dataclass

from trainwatch.core.errors import TrainwatchError
from trainwatch.parsers.format import Format, Hints
from trainwatch.parsers.formats import FORMATS, GENERIC


@dataclass(frozen=True)
class ReadOptions:
    """How a log is read, judged and first shown. An empty field means that it was not given."""

    format: str | None = None
    metric: str | None = None
    patterns: tuple[str, ...] = ()
    step: str | None = None
    loss: str | None = None
    direction: str | None = None
    #: Every file, and every training within a log, is a run of its own.
    separate: bool = False
    #: The seconds without a step after which a run is stalled. By default this follows from how
    #: often the run has logged so far.
    stall_after: float | None = None
    #: Set by commands that list no events, such as `compare`, to save the search for spikes.
    skips_spikes: bool = False
    #: What the screen opens with: the series on the main chart and in the comparison, those that
    #: are pinned to the dashboard, and the x axis.
    chart: tuple[str, ...] = ()
    compare: tuple[str, ...] = ()
    pinned: tuple[str, ...] = ()
    x: str | None = None

    def first_format(self) -> Format:
        """The format that reading starts with, before detection. Raises if an option is wrong."""
        if self.direction not in (None, "min", "max"):
            raise TrainwatchError(f"the direction is {self.direction!r}. Write min or max.")
        format = next((f for f in FORMATS if f.name == (self.format or GENERIC.name)), None)
        if format is None:
            known = ", ".join(sorted(format.name for format in FORMATS))
            raise TrainwatchError(f"no format is called {self.format!r}. Choose from {known}.")
        return format.with_hints(
            Hints(tuple(map(_compile_pattern, self.patterns)), self.step, self.loss)
        )


def _compile_pattern(pattern: str) -> re.Pattern[str]:
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise TrainwatchError(f"the pattern {pattern} is no regular expression: {error}.") from None
    if not compiled.groupindex:
        raise TrainwatchError(
            f"the pattern {pattern} names no group. Write, say, (?P<loss>[0-9.]+)."
        )
    return compiled

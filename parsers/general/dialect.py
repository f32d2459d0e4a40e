"""What the general reader can be told: by a format about its trainer, and by the user."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from trainwatch.parsers.batch import Rows
from trainwatch.parsers.format import Hints
from trainwatch.parsers.general.notations.tokens import Token
from trainwatch.parsers.record import AS_PRINTED, Unit

IGNORED = ""


@dataclass(frozen=True)
class Dialect:
    """Its patterns and `tokens` see a line's shape, so they must not ask for particular digits."""

    #: From a label, in lower case with underscores, to a plainer label, a series, or `IGNORED`.
    aliases: Mapping[str, str] = field(default_factory=dict)
    #: From a table's heading, as it is printed, to a plainer label.
    headers: Mapping[str, str] = field(default_factory=dict)
    #: The unit of labels that are printed without one.
    units: Mapping[str, Unit] = field(default_factory=dict)
    #: Lines that hold validation results without saying so, and lines that hold nothing.
    validation: re.Pattern[str] | None = None
    ignored: re.Pattern[str] | None = None
    #: The line after which a validation is a closing test, and belongs to no epoch.
    closing: re.Pattern[str] | None = None
    #: Reads a line that the general rules would misread. None leaves the line to them.
    tokens: Callable[[str], Iterable[Token] | None] = lambda text: None
    #: What `tokens` reads is a training's progress, even without a known metric or a counter.
    tokens_are_sure: bool = False
    #: Corrects the rows of one kind of line. Each reader has a copy, so it may keep some state.
    tidy: Callable[[Rows], Rows] = lambda rows: rows
    hints: Hints = field(default_factory=Hints)

    def unit_of(self, key: str) -> Unit:
        return self.units.get(key, AS_PRINTED)

"""What the general reader can be told: by a format about its trainer, and by the user."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from trainwatch.parsers.batch import Rows
from trainwatch.parsers.format import Hints
from trainwatch.parsers.general.tokens import Token
from trainwatch.parsers.record import AS_PRINTED, Unit

IGNORED = ""


@dataclass(frozen=True)
class Dialect:
    #: From a label, in lower case with underscores, to a plainer label, a series, or `IGNORED`.
    aliases: Mapping[str, str] = field(default_factory=dict)
    #: The unit of labels that are printed without one.
    units: Mapping[str, Unit] = field(default_factory=dict)
    #: Reads a line that the general rules would misread. None leaves the line to them.
    tokens: Callable[[str], Iterable[Token] | None] = lambda text: None
    #: Takes placeholders out of the rows of one kind of line.
    tidy: Callable[[Rows], Rows] = lambda rows: rows
    hints: Hints = field(default_factory=Hints)

    def unit_of(self, key: str) -> Unit:
        return self.units.get(key, AS_PRINTED)

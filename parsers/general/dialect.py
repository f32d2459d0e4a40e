"""How a format adapts the general reader to its trainer."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from trainwatch.parsers.batch import Rows
from trainwatch.parsers.format import Hints
from trainwatch.parsers.general.notations.tokens import Token

#: An alias with this value makes the reader skip the label's number.
IGNORED = ""


@dataclass(frozen=True)
class Dialect:
    """Corrections to the general reader's guesses, from a format and from the user's `hints`.

    The patterns and `tokens` see a line's shape, so they must not ask for particular digits.
    """

    #: Maps a label, in lower case with underscores, to a plainer label, to a series, or to
    #: `IGNORED`.
    aliases: Mapping[str, str] = field(default_factory=dict)
    #: Maps the name of a table's column, as it is printed, to a plainer label.
    headers: Mapping[str, str] = field(default_factory=dict)
    #: Matches lines that hold validation results without saying so.
    validation: re.Pattern[str] | None = None
    #: Matches lines that must not be read.
    ignored: re.Pattern[str] | None = None
    #: Matches the line after which a validation is a final test, and belongs to no epoch.
    closing: re.Pattern[str] | None = None
    #: Reads a line that the general rules would misread. It returns None to leave the line to them.
    tokens: Callable[[str], Iterable[Token] | None] = lambda text: None
    #: True if what `tokens` reads is training progress, even without a known metric or a counter.
    tokens_are_sure: bool = False
    #: Corrects the rows of one kind of line. Each reader has a copy, so it may keep some state.
    correct_rows: Callable[[Rows], Rows] = lambda rows: rows
    hints: Hints = field(default_factory=Hints)

"""What a reader can report about how it read a log: its decisions and its doubts."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple


class Decision(NamedTuple):
    """One choice that `explain` prints, such as which line is the main line."""

    subject: str
    #: The names of the rules, or of the evidence, that decided.
    reasons: tuple[str, ...]
    #: For a choice among candidates, these are the candidate's score and its first line's offset.
    points: int | None = None
    offset: int | None = None


@dataclass(frozen=True)
class Diagnostics:
    decisions: tuple[Decision, ...] = ()
    #: The name of the rule that accepted or rejected each kind of line, by the offset of the first
    #: such line.
    rulings: Mapping[int, str] = field(default_factory=dict)
    #: Sentences for the user that say why the reading may be wrong.
    doubts: tuple[str, ...] = ()
    #: True if the log has many changing numbers, and none was recognised as a metric.
    is_unrecognised: bool = False

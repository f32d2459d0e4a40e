"""What every notation gives: numbers, each with the words that go with it."""

from __future__ import annotations

from typing import NamedTuple

from trainwatch.parsers.general import vocabulary
from trainwatch.parsers.record import Span

_FILLERS = frozenset(
    {"is", "was", "the", "a", "an", "and", "with", "at", "on", "for", "of", "in", "after"}
)
_LONGEST_LABEL_WORDS = 4


class Token(NamedTuple):
    label: str
    label_span: Span | None
    value: Span
    #: The text between the previous number and the label.
    lead: str = ""
    total: Span | None = None
    average: Span | None = None
    unit: str = ""
    #: A colon or an equals sign ties it to its label.
    tied: bool = True
    whole: bool = False
    bracketed: bool = False
    #: The split that the structure around it names.
    split: str = ""


def is_whole(number: str) -> bool:
    return number.replace(",", "").isdigit()


def label_words(token: Token) -> list[str]:
    """A label in running text is its last few words, without fillers."""
    parts = [vocabulary.words_of(part) for part in token.label.split()]
    parts = [part for part in parts if part and (len(part) > 1 or part[0] not in _FILLERS)] or parts
    if len(parts) > _LONGEST_LABEL_WORDS:
        metrics = (i for i, part in enumerate(parts) if vocabulary.is_metric("_".join(part)))
        parts = parts[max(0, min(max(metrics, default=len(parts)) - 1, len(parts) - 3)) :]
    return [word for part in parts for word in part]

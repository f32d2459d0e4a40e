"""Tokens, which the notations make of a line: numbers, each with the words that go with it."""

from __future__ import annotations

from typing import NamedTuple

from trainwatch.parsers import metrics
from trainwatch.parsers.general import vocabulary
from trainwatch.parsers.record import Span

_FILLERS = frozenset(
    {"is", "was", "the", "a", "an", "and", "with", "at", "on", "for", "of", "in", "after"}
)
#: A label of more than `_LONGEST_LABEL_WORDS` words is cut to its last `_KEPT_WORDS`. If its last
#: metric stands earlier than that, the label is kept from the word before that metric.
_LONGEST_LABEL_WORDS, _KEPT_WORDS = 4, 3


class Token(NamedTuple):
    """One number. In `step 3/10 loss: 0.5 (0.7)`, 10 is a `total` and 0.7 an `average`."""

    label: str
    label_span: Span | None
    value: Span
    #: The text between the previous number and the label.
    preceding: str = ""
    total: Span | None = None
    average: Span | None = None
    unit: str = ""
    #: True if a colon or an equals sign stands between the label and the number.
    has_separator: bool = True
    #: True for a whole number.
    whole: bool = False
    #: True if a bracket opens just before the number.
    bracketed: bool = False
    #: The split that the structure around it names, such as the key of an enclosing dict.
    split: str = ""


def is_whole(number: str) -> bool:
    return number.replace(",", "").isdigit()


def label_words(token: Token) -> list[str]:
    """Return the words of a token's label, without fillers. Of a sentence, only the end is kept."""
    parts = [vocabulary.text_words(part) for part in token.label.split()]
    parts = [part for part in parts if part and (len(part) > 1 or part[0] not in _FILLERS)] or parts
    if len(parts) > _LONGEST_LABEL_WORDS:
        at_metrics = (i for i, part in enumerate(parts) if metrics.is_metric("_".join(part)))
        before_metric = max(at_metrics, default=len(parts)) - 1
        parts = parts[max(0, min(before_metric, len(parts) - _KEPT_WORDS)) :]
    return [word for part in parts for word in part]

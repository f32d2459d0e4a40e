"""The general reader's first stage: what one line holds, judged by that line alone."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from trainwatch.parsers.bars import TQDM_BAR, bar_fields
from trainwatch.parsers.batch import Kind, is_series
from trainwatch.parsers.general import vocabulary
from trainwatch.parsers.general.dialect import Dialect
from trainwatch.parsers.general.masking import is_program_text, masked
from trainwatch.parsers.general.meaning import COUNT, COUNT_TOTAL, interpret
from trainwatch.parsers.general.splits import with_splits
from trainwatch.parsers.general.tables import row_in
from trainwatch.parsers.general.tokens import Token, dict_tokens, is_whole, text_tokens
from trainwatch.parsers.numbers import NUMBER
from trainwatch.parsers.record import Field, Record, groups

RESTATED = "restated"
#: Running text longer than this is a dump of something, not a line of metrics.
_LONGEST_TEXT = 5000
_LONGEST_GLUED = 100_000
_LONGEST_HEADING = 8
_OTHER_BAR = re.compile(r"\d{1,3}% [─━╸]+ (\d+)/(\d+).*")
_BAR_WITHOUT_TOTAL = re.compile(r"(?<![\w.])(\d+)(?:it|batch|step) \[\d+:[\d:]+, +[\d.?]+\w+/\w+")
_DICT = re.compile(r"""\{ ?["'][^"']{1,100}["'] ?: ?""")
_SETTINGS_TITLE = re.compile(
    r"(?:config\w*|cfg|args|arguments|param(?:eter)?s|opt(?:ion)?s|settings)\W*$", re.IGNORECASE
)
_ANY_NUMBER = re.compile(r"[0-9]|nan|inf", re.IGNORECASE)
_IS_NUMBER = re.compile(NUMBER, re.ASCII)


@dataclass(frozen=True)
class Heading(Kind):
    """A line such as `Validation results:`, which says what the next lines are."""

    split: str = ""


def describe(text: str, dialect: Dialect) -> Iterator[Record]:
    wanted = [
        token for pattern in dialect.hints.patterns for token in _pattern_tokens(pattern, text)
    ]
    if wanted:
        records = [interpret(wanted, dialect, wanted=True)]
    elif (own := dialect.tokens(text)) is not None:
        records = [interpret(list(own), dialect)]
    else:
        records = _records_in(text, dialect)
    return filter(None, records)


def _pattern_tokens(pattern: re.Pattern[str], text: str) -> list[Token]:
    match = pattern.search(text)
    if match is None:
        return []
    spans = {
        name: match.span(name)
        for name, value in match.groupdict().items()
        if value and _IS_NUMBER.fullmatch(value)
    }
    totals = {"step": spans.pop("total", None), "epoch": spans.pop("epochs", None)}
    return [
        Token(
            name, None, span, total=totals.get(name), whole=name == "step" or is_whole(match[name])
        )
        for name, span in spans.items()
    ]


def _records_in(text: str, dialect: Dialect) -> list[Record | None]:
    opening = _DICT.search(text, 0, 400)
    if opening is None and len(text) > _LONGEST_TEXT and not _are_glued_records(text):
        return [row_in(text, [])]
    if opening and _restates(text[max(0, opening.start() - 20) : opening.start()]):
        text, opening = text[: opening.start() + 1], None
    head, bar = _without_bar(text[: opening.start()] if opening else text)
    if is_program_text(head):
        return []
    head = masked(head)
    tokens = with_splits(list(text_tokens(head)), head) if _ANY_NUMBER.search(head) else []
    if opening:
        split = "" if tokens else vocabulary.split_in(vocabulary.words_of(head[-40:]))
        tokens += dict_tokens(text, opening.start())
        if _are_settings(head, tokens):
            return []
        return [interpret(tokens, dialect, bar=bar, split=split)]
    if tokens and (row := row_in(head if "|" in text and not bar else head.replace("|", " "), bar)):
        return [row]
    if len(tokens) == 1 and _is_in_a_sentence(tokens[0]):
        tokens = []
    if len(tokens) == 1 and not (tokens[0].label or tokens[0].whole) and _says_loss(tokens[0].lead):
        tokens = [tokens[0]._replace(label="loss", tied=True)]  # its label stands further off
    records = [interpret(part, dialect, bar=bar) for part in _one_record_each(tokens)]
    fields = records[0].fields if records[0] else ()
    if starts := [field.span[0] for field in fields if field.span and is_series(field.name)]:
        return [] if _restates(head[: min(starts)]) else records
    heading = _heading(head)
    if heading is None or (bar and fields):
        return records
    if not fields or heading.kind.name == RESTATED:
        return [heading]
    # A line such as `Epoch 3: validating` both counts and heads.
    return [interpret(tokens, dialect, split=getattr(heading.kind, "split", "")), heading]


def _are_settings(opening: str, tokens: list[Token]) -> bool:
    """A dump of them recurs, and even changes, in a log of several launches."""
    labels = {token.label.lower() for token in tokens}
    if _SETTINGS_TITLE.search(opening[-60:]):
        return True
    return len(labels & vocabulary.SETTINGS) > 1 and not any(map(vocabulary.is_sure_metric, labels))


def _is_in_a_sentence(token: Token) -> bool:
    """As in `reopened the shard after 0.3s`: a lone number that no known word names."""
    wordy = token.label.count(" ") >= 2 and not (token.tied or token.whole)
    return wordy and not vocabulary.mentions_a_metric(token.label) and "rate" not in token.label


def _says_loss(text: str) -> bool:
    return "loss" in vocabulary.words_of(text[:200]) and text.rstrip().endswith((":", "="))


def _are_glued_records(text: str) -> bool:
    return len(text) < _LONGEST_GLUED and vocabulary.is_sure_metric(text[:100])


def _one_record_each(tokens: list[Token]) -> list[list[Token]]:
    """A script that forgets its newlines repeats its opening label on the same line."""
    starts = [i for i, token in enumerate(tokens) if token.whole and token.label == tokens[0].label]
    lengths = {stop - start for start, stop in pairwise([*starts, len(tokens)])}
    if len(starts) < 2 or starts[0] or not tokens[0].label or min(lengths) < 2:
        return [tokens]
    return [tokens[start:stop] for start, stop in pairwise([*starts, len(tokens)])]


def _without_bar(text: str) -> tuple[str, list[Field]]:
    if "%" in text and (bar := TQDM_BAR.search(text)):
        fields = bar_fields(bar, COUNT, COUNT_TOTAL)
        # Words after a bar that holds nothing itself were only printed next to it.
        if (
            text.startswith("]", bar.end())
            and text[bar.end() + 1 :].strip()
            and not re.search(r"\d", text[: bar.start()])
        ):
            text = " " * bar.start() + text[bar.start() :]
            fields = []
    elif bar := _OTHER_BAR.search(text) or _BAR_WITHOUT_TOTAL.search(text):
        fields = groups(bar, *(COUNT, COUNT_TOTAL)[: bar.re.groups])
    else:
        return text, []
    return f"{text[: bar.start()]}|{' ' * (len(bar[0]) - 1)}{text[bar.end() :]}", fields


def _restates(opening: str) -> bool:
    """`New best validation loss: 1.9` repeats a value; `loss 2.0, best 1.9` does not."""
    words = vocabulary.words_of(opening)
    return not vocabulary.RESTATING.isdisjoint(words) or "最佳" in opening or "最优" in opening


def _heading(text: str) -> Record | None:
    words = [word for word in vocabulary.words_of(text) if not word.isdigit()]
    if not words or len(words) > _LONGEST_HEADING:
        return None
    if text.rstrip().endswith(":") and _restates(text):
        return Record(Heading(RESTATED, split=RESTATED), (Field("heading", None),))
    split = vocabulary.split_in(words)
    over = not {"done", "finished", "complete", "completed", "end"}.isdisjoint(words)
    return (
        Record(Heading("heading", split="train" if over else split), (Field("heading", None),))
        if split
        else None
    )

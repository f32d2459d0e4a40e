"""The general reader's first stage: finds what one line holds, judging by that line alone.

The rules of `NOTATIONS` are tried in order. A rule returns the line's records, an empty list if the
line holds nothing to read, or None to leave the line to the next rule.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from trainwatch.parsers import user_patterns
from trainwatch.parsers.batch import is_series
from trainwatch.parsers.general import vocabulary
from trainwatch.parsers.general.dialect import Dialect
from trainwatch.parsers.general.family import CLOSING, RESTATED, UNLABELLED, Heading
from trainwatch.parsers.general.meaning import Trace, interpret
from trainwatch.parsers.general.named_rules import Rules
from trainwatch.parsers.general.notations import dicts, rows
from trainwatch.parsers.general.notations.masking import is_program_text, masked
from trainwatch.parsers.general.notations.pairs import text_tokens
from trainwatch.parsers.general.notations.progress_bars import Bar, bar_in, end_of_a_bar_before_text
from trainwatch.parsers.general.notations.scores import coco_tokens, with_slashed_lists
from trainwatch.parsers.general.notations.splits import with_splits
from trainwatch.parsers.general.notations.tokens import Token, is_whole
from trainwatch.parsers.numerals import NUMBER
from trainwatch.parsers.record import Field, LineRecord

#: A longer line is taken for a dump and not read, unless it is a dict, a table's row, or dense with
#: labelled numbers.
LONGEST_TEXT = 5000
#: A line is dense if, on average, it has a labelled number within this many characters.
_CHARACTERS_PER_PAIR = 100
_LONGEST_HEADING_WORDS = 8
#: A dict is sought within this many characters from the start of a line.
_LATEST_DICT_START = 400
#: How many characters before a dict are searched for a title such as `Config:`, for a split, and
#: for a word such as `best`.
_TITLE_REACH, _SPLIT_REACH, _RESTATING_REACH = 60, 40, 20
#: How much of the text before an unlabelled number is searched for the word `loss`.
_LOSS_REACH = 200
#: Beside a progress bar, this many wide gaps between words make a table's header.
_FEWEST_COLUMN_GAPS = 3
#: With more words than this, a line with an unlabelled fraction is taken for a sentence.
_MAX_WORDS_BESIDE_FRACTIONS = 2
#: A label of this many words, with no `:` or `=` after it, may be the start of a sentence.
_SENTENCE_WORDS = 3
_SETTINGS_TITLE = re.compile(
    r"(?:config\w*|cfg|args|arguments|param(?:eter)?s|opt(?:ion)?s|settings)\W*$", re.IGNORECASE
)
_ANY_NUMBER = re.compile(r"[0-9]|nan|inf", re.IGNORECASE)
_PAIR = re.compile(r"\w ?[:= ] ?(?:np\.\w+\()?-?\d")
_IS_NUMBER = re.compile(NUMBER, re.ASCII)
#: With one of these words, a line such as `Evaluation finished` is the end of a pass.
_PASS_IS_OVER = frozenset({"done", "finished", "complete", "completed", "end"})


@dataclass
class Line:
    """A line, and what each notation finds in it. Each part is computed when a rule first asks."""

    text: str
    dialect: Dialect
    trace: Trace | None = None

    @cached_property
    def dict_start(self) -> int | None:
        opening = "{" in self.text and dicts.OPENING.search(self.text, 0, _LATEST_DICT_START)
        return opening.start() if opening else None

    @cached_property
    def bar(self) -> Bar:
        return bar_in(self.text[: self.dict_start])

    @cached_property
    def head(self) -> str:
        """The text before any dict, with its bar, timestamps and paths blanked out."""
        return masked(self.bar.rest)

    @cached_property
    def tokens(self) -> list[Token]:
        head = self.head
        if not _ANY_NUMBER.search(head):
            return []
        return with_slashed_lists(with_splits(list(text_tokens(head)), head), head)

    @cached_property
    def dict_tokens(self) -> list[Token]:
        return [] if self.dict_start is None else dicts.dict_tokens(self.text, self.dict_start)

    @cached_property
    def records(self) -> list[LineRecord]:
        """The records that the labelled numbers in `head` give."""
        parts = _split_into_records(_check_lone_number(self.tokens))
        return [record for part in parts for record in self.read(part, self.bar.fields)]

    @cached_property
    def first_value_at(self) -> int | None:
        """Where the first value of a series stands, or None if the line has only counters."""
        fields = self.records[0].fields if self.records else ()
        return min((f.span[0] for f in fields if f.span and is_series(f.name)), default=None)

    def read(
        self, tokens: Sequence[Token], bar: Sequence[Field] = (), split: str = ""
    ) -> list[LineRecord]:
        validation = self.dialect.validation
        if validation and validation.search(self.text):
            tokens = [token._replace(split="val") for token in tokens]
            split = "val"
        record = interpret(tokens, self.dialect, bar=bar, split=split, trace=self.trace)
        return [record] if record else []


NOTATIONS: Rules[Line, list[LineRecord]] = Rules()


def describe(text: str, dialect: Dialect) -> list[LineRecord]:
    return NOTATIONS.decide(Line(text, dialect))[0]


def is_too_long_to_read(text: str) -> bool:
    """Whether a line is skipped, wholly or in part, for its length.

    That is so for a dump, and for progress bars that are glued together beyond `LONGEST_TEXT`.
    """
    if len(text) <= LONGEST_TEXT:
        return False
    has_late_bars = end_of_a_bar_before_text(text[LONGEST_TEXT:]) is not None
    return has_late_bars or (_is_a_dump(Line(text, Dialect())) and not rows.row_in(text, []))


def _is_a_dump(line: Line) -> bool:
    if len(line.text) <= LONGEST_TEXT or line.dict_start is not None:
        return False
    return len(_PAIR.findall(line.text, 0, LONGEST_TEXT)) * _CHARACTERS_PER_PAIR < LONGEST_TEXT


def explain_line(text: str, dialect: Dialect) -> tuple[str, Trace]:
    """Return the name of the rule that reads a line, and what each number was taken for."""
    trace: Trace = []
    return NOTATIONS.decide(Line(text, dialect, trace))[1], list(dict.fromkeys(trace))


@NOTATIONS.rule("your pattern", "--pattern <(?P<loss>[\\d.]+)>\n<0.5>")
def _(line: Line) -> list[LineRecord] | None:
    patterns = line.dialect.hints.patterns
    tokens = [token for pattern in patterns for token in _pattern_tokens(pattern, line.text)]
    record = tokens and interpret(tokens, line.dialect, is_trusted=True, trace=line.trace)
    return [record] if record else None


@NOTATIONS.rule(
    "a bar with another line glued to it",
    " 50%|██  | 5/10 [00:01<00:01, 5.0it/s, loss=0.5]Validation loss: 0.7",
)
def _(line: Line) -> list[LineRecord] | None:
    end = end_of_a_bar_before_text(line.text)
    if end is None:
        return None
    records, text = [], line.text
    while end is not None and end < LONGEST_TEXT:
        records += describe(text[:end], line.dialect)
        # The part that was read is blanked, not cut off, so that the spans stay right.
        text = " " * end + text[end:]
        end = end_of_a_bar_before_text(text)
    return records + (describe(text, line.dialect) if end is None else [])


@NOTATIONS.rule("the end of this trainer's training", "--format ultralytics\n3 epochs completed in")
def _(line: Line) -> list[LineRecord] | None:
    closing = line.dialect.closing
    return [_heading(CLOSING)] if closing and closing.search(line.text) else None


@NOTATIONS.rule("a line that this trainer's dialect ignores", "--format fastai\nEpoch 1/9 : |--|")
def _(line: Line) -> list[LineRecord] | None:
    ignored = line.dialect.ignored
    return [] if ignored and ignored.search(line.text) else None


@NOTATIONS.rule("this trainer's own notation", "--format torchtune\n1|5|Loss: 0.5")
def _(line: Line) -> list[LineRecord] | None:
    tokens = line.dialect.tokens(line.text)
    if tokens is None:
        return None
    is_sure = line.dialect.tokens_are_sure
    record = interpret(list(tokens), line.dialect, is_trusted=is_sure, trace=line.trace)
    return [record] if record else []


@NOTATIONS.rule(
    "COCO's summary",
    "Average Precision  (AP) @[ IoU=0.50:0.95 | area=   all | maxDets=100 ] = 0.351",
)
def _(line: Line) -> list[LineRecord] | None:
    tokens = coco_tokens(line.text)
    return None if tokens is None else line.read(tokens)


@NOTATIONS.rule("a long dump", "weights " + "abcdefgh " * 600 + "loss 0.5")
def _(line: Line) -> list[LineRecord] | None:
    if not _is_a_dump(line):
        return None
    row = rows.row_in(line.text, [])
    return [row] if row else []


@NOTATIONS.rule("source code or a command", "print(f'loss {loss:.4f}')", "Namespace(lr=0.1)")
def _(line: Line) -> list[LineRecord] | None:
    return [] if is_program_text(line.bar.rest) else None


@NOTATIONS.rule(
    "a bar that prepares the job",
    "Capturing batches (bs=8 avail_mem=7.5 GB): 25%|█ | 1/4 [00:01<00:03, 1.1s/it]",
)
def _(line: Line) -> list[LineRecord] | None:
    return [] if line.bar.is_preparing else None


@NOTATIONS.rule("a dict of settings", "Config: {'gamma': 0.9}", "{'seed': 1, 'dropout': 0.1}")
def _(line: Line) -> list[LineRecord] | None:
    """Skip the dict. Over several launches it recurs and changes, so it would pass for metrics."""
    if line.dict_start is None:
        return None
    are_settings = vocabulary.are_settings(token.label for token in line.dict_tokens)
    return [] if are_settings or _SETTINGS_TITLE.search(line.head[-_TITLE_REACH:]) else None


@NOTATIONS.rule("a dict that repeats the best values", "the best loss: {'loss': 0.1, 'epoch': 0}")
def _(line: Line) -> list[LineRecord] | None:
    if line.dict_start is None or not _restates(line.text[: line.dict_start][-_RESTATING_REACH:]):
        return None
    return describe(line.text[: line.dict_start + 1], line.dialect)


@NOTATIONS.rule("a dict", "{'loss': 0.5, 'step': 3}", 'Eval step 3: {"acc": 0.5}')
def _(line: Line) -> list[LineRecord] | None:
    if line.dict_start is None:
        return None
    split = vocabulary.split_in(vocabulary.text_words(line.head[-_SPLIT_REACH:]))
    tokens = [token._replace(split=token.split or split) for token in line.dict_tokens]
    return line.read([*line.tokens, *tokens], line.bar.fields, split if not line.tokens else "")


@NOTATIONS.rule("a table's header", "Class  Images  mAP50  mAP50-95: 100% ━━━━ 5/5 2.3it/s")
def _(line: Line) -> list[LineRecord] | None:
    is_in_columns = (
        line.bar.fields and len(re.findall(r"\S  +\w", line.head)) >= _FEWEST_COLUMN_GAPS
    )
    return [] if is_in_columns and rows.headers_in_line(line.text) else None


@NOTATIONS.rule("a table's row", "  10   0.52   0.91", "| 10 | 0.52 |")
def _(line: Line) -> list[LineRecord] | None:
    if not line.tokens:
        return None
    # Text after a row's bar is left over from a longer line that the row was drawn over.
    text = rows.table_text(line.text[: line.bar.start] if line.bar.fields else line.text)
    row = rows.row_in(text, line.bar.fields)
    return [row] if row else None


@NOTATIONS.rule("a repeat of an earlier value", "New best validation loss: 1.9")
def _(line: Line) -> list[LineRecord] | None:
    at = line.first_value_at
    return [] if at is not None and _restates(line.head[:at]) else None


@NOTATIONS.rule("labelled numbers", "step 3 loss 0.5", "loss 2.0, best 1.9")
def _(line: Line) -> list[LineRecord] | None:
    return None if line.first_value_at is None else line.records


@NOTATIONS.rule("a heading over repeated values", "Best results so far:")
def _(line: Line) -> list[LineRecord] | None:
    is_heading = line.head.rstrip().endswith(":") and _heading_words(line) and _restates(line.head)
    return [_heading(RESTATED)] if is_heading and not line.bar.fields else None


@NOTATIONS.rule("a heading that names a split", "Validation results:", "Epoch 3: validating")
def _(line: Line) -> list[LineRecord] | None:
    words = _heading_words(line)
    split = vocabulary.split_in(words)
    if not split or (line.bar.fields and any(token.label for token in line.tokens)):
        return None
    # `Evaluation finished` ends a pass, while `Finished evaluating. Metrics:` opens its results.
    is_over = not _PASS_IS_OVER.isdisjoint(words) and not line.head.rstrip().endswith(":")
    counters = line.read(line.tokens, line.bar.fields, "train" if is_over else split)
    is_final = split == "test" and not {"best", "final"}.isdisjoint(words)
    return [*counters, _heading("" if is_over else CLOSING if is_final else split)]


@NOTATIONS.rule("fractions without a label", "0.5312", "=> (0.53, 0.91)")
def _(line: Line) -> list[LineRecord] | None:
    bare = [token for token in line.tokens if not (token.label or token.whole or token.unit)]
    is_terse = len(re.findall(r"[A-Za-z]{3,}", line.head)) <= _MAX_WORDS_BESIDE_FRACTIONS
    if not (bare and is_terse):
        return None
    return [*line.records, LineRecord(UNLABELLED, (Field("first", bare[0].value),))]


@NOTATIONS.rule("a counter alone", "Epoch 3/10", " 50%|██  | 5/10 [00:01<00:01, 5.0it/s]")
def _(line: Line) -> list[LineRecord] | None:
    return line.records or None


@NOTATIONS.rule("text", "building the model")
def _(line: Line) -> list[LineRecord]:
    return []


def _pattern_tokens(pattern: re.Pattern[str], text: str) -> list[Token]:
    """Return a token for each named group of the user's pattern that matched a number."""
    match = user_patterns.search(pattern, text)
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


def _check_lone_number(tokens: list[Token]) -> list[Token]:
    """Check a line's only number, which may be part of a sentence, or stand far from its label."""
    if len(tokens) != 1 or tokens[0].whole:
        return tokens
    (token,) = tokens
    if len(token.label.split(" ")) >= _SENTENCE_WORDS and not token.has_separator:
        is_named = vocabulary.mentions_a_metric(token.label) or "rate" in token.label
        return tokens if is_named else []  # `reopened the shard after 0.3s`
    says_loss = "loss" in vocabulary.text_words(token.preceding[:_LOSS_REACH])
    if says_loss and not token.label and token.preceding.rstrip().endswith((":", "=")):
        return [token._replace(label="loss", has_separator=True)]
    return tokens


def _split_into_records(tokens: list[Token]) -> list[list[Token]]:
    """Split the tokens wherever the opening label recurs, for a script that prints no newlines."""
    starts = [i for i, token in enumerate(tokens) if token.whole and token.label == tokens[0].label]
    lengths = {stop - start for start, stop in pairwise([*starts, len(tokens)])}
    if len(starts) < 2 or starts[0] or not tokens[0].label or min(lengths) < 2:
        return [tokens]
    return [tokens[start:stop] for start, stop in pairwise([*starts, len(tokens)])]


def _restates(opening: str) -> bool:
    """Whether the text introduces a value that was already printed, as `New best loss` does."""
    words = vocabulary.text_words(opening)
    return not vocabulary.RESTATING.isdisjoint(words) or "最佳" in opening or "最优" in opening


def _heading_words(line: Line) -> list[str]:
    """Return the line's words, or an empty list if there are too many for a heading."""
    words = [word for word in vocabulary.text_words(line.head) if not word.isdigit()]
    return words if len(words) <= _LONGEST_HEADING_WORDS else []


def _heading(split: str) -> LineRecord:
    return LineRecord(Heading("heading", split=split), (Field("heading", None),))

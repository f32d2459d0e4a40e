"""Makes a record of a line's tokens, going from left to right and keeping track of the split."""

from __future__ import annotations

import re
from collections.abc import Sequence

from trainwatch.parsers import metrics, names
from trainwatch.parsers.batch import TIME
from trainwatch.parsers.general import vocabulary
from trainwatch.parsers.general.dialect import Dialect
from trainwatch.parsers.general.family import (
    AVERAGE,
    COUNT,
    COUNT_TOTAL,
    EPOCH,
    EPOCH_TOTAL,
    HELD_OUT,
    INNER_COUNT,
    INNER_TOTAL,
    Family,
)
from trainwatch.parsers.general.naming import MULTIPLES, NAMES, Name, Value
from trainwatch.parsers.general.notations.tokens import Token, label_words
from trainwatch.parsers.general.roles import ROLES, LineSoFar, Number, NumberRole, Part
from trainwatch.parsers.general.vocabulary import SPLITS, CounterKind
from trainwatch.parsers.record import AS_PRINTED, Field, LineRecord, Span

#: For `explain`: each number's label, what it was taken for, and the rule that decided.
Trace = list[tuple[str, str, str]]

#: A private column without a value. Its only purpose is to mark a label whose digits matter.
_REPEATED = "repeated label"
#: This many of a line's first counters are part of its family's name.
_COUNTERS_IN_A_NAME = 4
#: How much of the text before a label is searched for a split.
_SPLIT_REACH = 200
_AVERAGING = frozenset({"avg", "average", "mean"})
_DROPPED_FROM_NAMES = frozenset({*SPLITS, "set", "current", "当前"})


def interpret(
    tokens: Sequence[Token],
    dialect: Dialect,
    *,
    bar: Sequence[Field] = (),
    split: str = "",
    is_trusted: bool = False,
    trace: Trace | None = None,
) -> LineRecord | None:
    """Return the record of a line, or None if it has no value and nothing that counts steps.

    `bar` holds the fields of a progress bar on the line, and `split` applies until the line names
    another. Each decision is appended to `trace`.
    """
    reader = _LineReader(dialect, split, _bare_splits_are_scores(tokens), trace)
    for token, following in zip(tokens, [*tokens[1:], None], strict=False):
        reader.take(token, following)
    return reader.record(bar, is_trusted=is_trusted)


class _LineReader:
    def __init__(self, dialect: Dialect, split: str, scores: bool, trace: Trace | None) -> None:
        self._line = LineSoFar(dialect)
        self._trace = [] if trace is None else trace
        self._bare_splits_are_scores = scores
        self._running_split = split
        #: Within brackets that name a split, the split to go back to when they close.
        self._split_outside: str | None = None
        self._splits: set[str] = set()
        self._total: Token | None = None
        self._leading_counters = self._first_label = ""
        #: The label of the first held-out loss (under True) and of the first other loss (False).
        self._loss_labels: dict[bool, str] = {}
        self._repeated_labels: list[Span | None] = []
        self._last_metric = ["loss"]
        self._named_for_training: set[str] = set()

    def take(self, token: Token, following: Token | None) -> None:
        line, words = self._line, label_words(token)
        key = "_".join(words)
        alias = line.dialect.aliases.get(key)
        if alias and "/" not in alias:
            token = token._replace(label=alias, has_separator=True)
            words = vocabulary.text_words(alias)
        number = Number(token, words, key, following, line)
        self._follow_split(number)
        if not line.fields:
            leading = line.counters[:_COUNTERS_IN_A_NAME]
            self._leading_counters = "".join(str(int(kind)) for kind, _ in leading)
        role, rule = ROLES.decide(number)
        self._trace.append((token.label, role.part.name.lower().replace("_", " "), rule))
        if role.part == Part.VALUE:
            self._take_value(number)
        else:
            self._take_counter(role, token)

    def _follow_split(self, number: Number) -> None:
        """Update the split that applies to this number and the following ones.

        In `Val Loss: 1, Acc: 2` both are validation. In `val_loss=1, acc=2` only the first is.
        """
        token, words = number.token, number.words
        free_words = _plain_words(token.preceding)
        counts = token.whole and (vocabulary.ends_in_epoch(words) or vocabulary.counter_in(words))
        if counts and not self._line.fields:
            # `Eval after train step 3` is an evaluation.
            splits = {
                SPLITS.get(word) for word in (*free_words, *vocabulary.text_words(token.label))
            }
            free_words += ["val"] if splits >= {"val", "train"} else words
        elif " " in token.label.strip() or all(word in SPLITS for word in words):
            free_words += _plain_words(token.label)
        # In `loss 1.0 (val 2.0) acc 0.5`, the split holds only within the brackets.
        if ")" in token.preceding and self._split_outside is not None:
            self._running_split, self._split_outside = self._split_outside, None
        opens_brackets = token.preceding.rstrip().endswith("(")
        if opens_brackets and self._line.fields and vocabulary.split_in(words):
            self._split_outside = self._running_split
        self._running_split = vocabulary.split_in(free_words) or self._running_split

    def _take_counter(self, role: NumberRole, token: Token) -> None:
        line = self._line
        if role.part == Part.COUNTER:
            line.counters.append((role.counter, token))
        elif role.part == Part.TOTAL:
            self._total = self._total or token
        elif role.part == Part.EPOCH:
            line.epoch = line.epoch or token
        elif role.part == Part.EPOCH_AND_COUNTER:
            # In `epoch/step: 3/200` the counter looks like a total. In `epoch-step: 3-200` it is
            # the next token.
            line.epoch = token._replace(total=None)
            if token.total:
                line.counters.append((role.counter, token._replace(value=token.total, total=None)))

    def _take_value(self, number: Number) -> None:
        token, own_split = number.token, vocabulary.split_in(number.words)
        split = own_split or token.split or self._running_split
        words = self._name_words(number, has_own_split=bool(own_split))
        name, rule = NAMES.decide(Value(number, words, "_".join(words), split))
        self._trace[-1:] = [
            (token.label, name.series or "nothing", f"{self._trace[-1][2]}; {rule}")
        ]
        if not name.series or token.total:
            return
        if not _has_no_split(name.series):
            if not (self._splits and metrics.is_best_so_far(number.key)):
                self._splits.add(split)
            self._last_metric = words or self._last_metric
        elif split in HELD_OUT and self._is_dropped_in_validation(name.series):
            return
        if name.series == names.LR:
            self._line.fields.pop(names.LR, None)
        if self._is_new(name.series, token, is_named_for_training=own_split == "train"):
            self._add(name, token)
            self._first_label = self._first_label or number.key
            if metrics.is_loss_like(name.series):
                self._loss_labels.setdefault(split in HELD_OUT, number.key)

    def _is_dropped_in_validation(self, series: str) -> bool:
        """Whether a value that has no split must be dropped from a validation's part of a line.

        A validation's speed is not the training's. A line with only validation results merely
        repeats the learning rate.
        """
        return series.startswith("speed/") or (series != TIME and self._splits <= {*HELD_OUT})

    def _name_words(self, number: Number, *, has_own_split: bool) -> list[str]:
        words = [word for word in number.words if word not in _DROPPED_FROM_NAMES]
        if has_own_split and not words and not number.token.whole:
            # The label is only a split, as `val` is in `loss train: 1.6, val: 1.7`.
            if number.token.unit == "%":
                return ["acc"]
            return ["score"] if self._bare_splits_are_scores else self._last_metric
        if words and _AVERAGING.issuperset(words) and self._line.fields:
            return [*words, *self._last_metric]
        return words

    def _is_new(self, series: str, token: Token, *, is_named_for_training: bool) -> bool:
        """Of two values with one name the first is kept, unless only the second says `train`."""
        known = self._line.fields.get(series)
        if known:
            # In a shape, `top1` and `top5` look like one name. Their digits must still be read.
            self._repeated_labels += [known.label, token.label_span]
        is_new = not known or (is_named_for_training and series not in self._named_for_training)
        if is_named_for_training:
            self._named_for_training.add(series)
        return is_new

    def _add(self, name: Name, token: Token) -> None:
        fields, (series, unit) = self._line.fields, name
        fields[series] = Field(series, token.value, unit, token.label_span)
        # After a value that is itself an average, a number in brackets is its change.
        if token.average and _AVERAGING.isdisjoint(vocabulary.text_words(series)[1:2]):
            fields[AVERAGE + series] = Field(AVERAGE + series, token.average, unit)

    def record(self, bar: Sequence[Field], *, is_trusted: bool) -> LineRecord | None:
        line = self._line
        (kind, counter), epoch = self._counter(), line.epoch
        if not (line.fields or line.epoch or bar or kind > CounterKind.BATCH):
            return None
        fields = [*line.fields.values(), *self._counting_fields(counter, bar)]
        fields += [Field(_REPEATED, None, label=span) for span in self._repeated_labels if span]
        splits = self._splits or {self._running_split}
        is_bare = not (counter and counter.label)
        if kind == CounterKind.BATCH and is_bare and {"train", "val"} <= splits:
            # A bare `[3/10]` before both a training and a validation loss does not count batches.
            kind = CounterKind.ITERATION
        label = self._loss_labels.get(False) or self._loss_labels.get(True) or self._first_label
        family = Family(
            f"{label}:{self._leading_counters}",
            counter=kind or (CounterKind.BAR if bar else CounterKind.NONE),
            has_epoch=line.epoch is not None,
            split="" if "" in splits else "train" if "train" in splits else min(splits),
            is_trusted=is_trusted,
            redrawn=bool(bar),
            epoch_trails=bool(counter and counter.total and epoch and epoch.value > counter.value),
        )
        return LineRecord(family, tuple(fields))

    def _counter(self) -> tuple[CounterKind, Token | None]:
        """Return the line's main counter, which is the one of the highest kind."""
        line = self._line
        if line.counters:
            kind, counter = max(line.counters, key=lambda pair: pair[0])
            return min(kind, CounterKind.GLOBAL), counter
        if self._total and (line.fields or line.epoch):
            return CounterKind.STEP, self._total  # with no other counter, it is the steps so far
        return CounterKind.NONE, None

    def _counting_fields(self, counter: Token | None, bar: Sequence[Field]) -> list[Field]:
        fields = list(bar)
        if counter:
            fields = [field for field in bar if field.name not in (COUNT, COUNT_TOTAL)]
            fields.append(Field(COUNT, counter.value, MULTIPLES.get(counter.unit, AS_PRINTED)))
            if counter.total:
                fields.append(Field(COUNT_TOTAL, counter.total))
            elif (total := self._total) and total is not counter:
                fields.append(
                    Field(COUNT_TOTAL, total.value, MULTIPLES.get(total.unit, AS_PRINTED))
                )
            fields += self._inner_fields(counter, bar)
        if epoch := self._line.epoch:
            fields.append(Field(EPOCH, epoch.value))
            fields += [Field(EPOCH_TOTAL, epoch.total)] if epoch.total else []
        return fields

    def _inner_fields(self, counter: Token, bar: Sequence[Field]) -> list[Field]:
        for _, other in self._line.counters:
            if other.total and other is not counter:
                return [Field(INNER_COUNT, other.value), Field(INNER_TOTAL, other.total)]
        renamed = {COUNT: INNER_COUNT, COUNT_TOTAL: INNER_TOTAL}
        return [field._replace(name=renamed[field.name]) for field in bar if field.name in renamed]


def _bare_splits_are_scores(tokens: Sequence[Token]) -> bool:
    """Whether a label that is only a split stands for a score, and not for a loss.

    It does in `Loss: 0.3, Train: 0.91, Val: 0.85`, where the loss has already been given.
    """
    labels = [token.label.lower() for token in tokens if not token.whole]
    later = labels[labels.index("loss") :] if "loss" in labels else []
    return any(SPLITS.get(label) in ("train", "test") for label in later)


def _plain_words(text: str) -> list[str]:
    """Return the words that stand alone, unlike those in `train_loss` or `pkg.test.util`."""
    if not text.strip(" ,|-"):
        return []
    return vocabulary.text_words(re.sub(r"\w+(?:[_./]\w+)+", " ", text[-_SPLIT_REACH:]))


def _has_no_split(name: str) -> bool:
    standard = (names.LR, names.GRAD_NORM, names.TOKENS, TIME)
    return name.startswith(("speed/", "memory/")) or name in standard

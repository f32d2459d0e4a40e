"""Decides the role of a number in its line: a counter, an epoch, a total, a value or nothing."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from trainwatch.parsers import metrics, names
from trainwatch.parsers.general import vocabulary
from trainwatch.parsers.general.dialect import IGNORED, Dialect
from trainwatch.parsers.general.named_rules import Rules
from trainwatch.parsers.general.notations.tokens import Token, label_words
from trainwatch.parsers.general.vocabulary import SPLITS, CounterKind
from trainwatch.parsers.record import Field


class Part(Enum):
    """`explain` prints these names."""

    COUNTER = auto()
    EPOCH = auto()
    EPOCH_AND_COUNTER = auto()
    TOTAL = auto()
    VALUE = auto()
    NOTHING = auto()


class NumberRole(NamedTuple):
    part: Part
    #: The kind of counter, if the number is one.
    counter: CounterKind = CounterKind.NONE


@dataclass
class LineSoFar:
    """What the numbers to the left of the current one were taken for."""

    dialect: Dialect
    fields: dict[str, Field] = field(default_factory=dict)
    counters: list[tuple[CounterKind, Token]] = field(default_factory=list)
    epoch: Token | None = None


class Number(NamedTuple):
    """A token with its surroundings, as the rules see it."""

    token: Token
    #: The label's words, after the dialect's alias is applied.
    words: list[str]
    #: The label's words as they were printed, joined by underscores.
    key: str
    following: Token | None
    line: LineSoFar

    @property
    def is_bare(self) -> bool:
        """True if it has no label, or one that is only a split."""
        return all(word in SPLITS or word == "set" for word in self.words)


_TOTALS = frozenset({"total_steps", "max_steps", "total_iters", "max_iters", "num_steps"})
#: These labels number whole trainings or workers, as in `Fold 2`, and never count steps.
RUN_AND_WORKER_LABELS = frozenset(
    {"run", "fold", "trial", "seed", "repeat", "model", "rank", "gpu"}
)

ROLES: Rules[Number, NumberRole] = Rules()


@ROLES.rule("the step that you named", "--step tick\ntick 4 loss 0.5")
def _(number: Number) -> NumberRole | None:
    named = "_".join(vocabulary.text_words(number.line.dialect.hints.step or ""))
    return NumberRole(Part.COUNTER, CounterKind.NAMED) if named and number.key == named else None


@ROLES.rule("a label that this trainer's dialect ignores", "--format fairseq\nloss=5.1, update=1.5")
def _(number: Number) -> NumberRole | None:
    return (
        NumberRole(Part.NOTHING) if number.line.dialect.aliases.get(number.key) == IGNORED else None
    )


@ROLES.rule("a copy of the step among the values", "step:3 - a/loss:0.5 - training/global_step:3")
def _(number: Number) -> NumberRole | None:
    line = number.line
    is_copy = (
        "/" in number.token.label and vocabulary.counter_in(number.words) == CounterKind.GLOBAL
    )
    opens_with_step = any(
        kind == CounterKind.STEP and not token.total for kind, token in line.counters
    )
    return NumberRole(Part.NOTHING) if is_copy and line.fields and opens_with_step else None


@ROLES.rule("an epoch and a counter under one label", "Epoch/Iter: 3/200 loss 0.5")
def _(number: Number) -> NumberRole | None:
    kind, token = vocabulary.counter_in(number.words), number.token
    is_pair = kind and token.whole and re.fullmatch(r"(?i)ep(?:och)?[/-]\w+", token.label)
    return NumberRole(Part.EPOCH_AND_COUNTER, kind) if is_pair else None


@ROLES.rule("a word for the epoch", "Epoch 3/10 loss 0.5", "loss 0.5, epoch: 0.25")
def _(number: Number) -> NumberRole | None:
    # `epochs: 3` is a setting, unless a counter or a value comes with it.
    is_a_total = number.words == ["epochs"] and not (number.following or number.token.total)
    is_epoch = vocabulary.ends_in_epoch(number.words) and not (number.token.unit or is_a_total)
    return NumberRole(Part.EPOCH) if is_epoch else None


@ROLES.rule("a word for the total", "current_steps: 5, total_steps: 90, loss: 0.5")
def _(number: Number) -> NumberRole | None:
    return (
        NumberRole(Part.TOTAL) if "_".join(number.words) in _TOTALS and number.token.whole else None
    )


@ROLES.rule("a word for a counter", "iter 5 loss 0.5", "step:12K, loss:0.5")
def _(number: Number) -> NumberRole | None:
    kind, token = vocabulary.counter_in(number.words), number.token
    counts = (
        kind and (token.whole or kind == CounterKind.GLOBAL) and token.unit in ("", "k", "K", "M")
    )
    return NumberRole(Part.COUNTER, kind) if counts else None


@ROLES.rule(
    "progress after the loss", "loss: 2.3  [  64/60000]", "Loss: 2.3 | Acc: 50% (64/128) 1/391"
)
def _(number: Number) -> NumberRole | None:
    token, line = number.token, number.line
    alone = not (token.label or line.counters or line.epoch)
    set_apart = "[" in token.preceding or (number.following is None and ")" in token.preceding)
    is_progress = alone and token.total and set_apart and names.LOSS in line.fields
    return NumberRole(Part.COUNTER, CounterKind.BATCH) if is_progress else None


@ROLES.rule("a value", "loss 0.5", "loss 0.5 tokens: 400")
def _(number: Number) -> NumberRole | None:
    """This leaves only whole numbers that stand before the first value to the rules below."""
    token = number.token
    is_value = not token.whole or token.unit or number.line.fields
    return NumberRole(Part.VALUE) if is_value or metrics.is_metric("_".join(number.words)) else None


@ROLES.rule("the number of a training or a worker", "Fold 2/5 epoch 3 loss 0.5")
def _(number: Number) -> NumberRole | None:
    return (
        NumberRole(Part.NOTHING)
        if number.words and number.words[-1] in RUN_AND_WORKER_LABELS
        else None
    )


@ROLES.rule(
    "the outer of two bare counters",
    "[3, 200] loss: 0.5",
    "[3/10][200/500] Loss: 0.5",
    "Train: 3 [200/500] Loss: 0.5",
    "[3/10] Step 200/500 Loss 0.5",
)
def _(number: Number) -> NumberRole | None:
    outer, inner = number.token, number.following
    if not (number.is_bare and inner) or number.line.epoch:
        return None
    if inner.label:
        is_within = outer.total and inner.total and vocabulary.counter_in(label_words(inner))
        return NumberRole(Part.EPOCH) if is_within else None
    is_next_to_it = not inner.preceding.strip(" \t[](),|:-")
    is_pair = inner.whole and is_next_to_it and (outer.bracketed or inner.total)
    return NumberRole(Part.EPOCH) if is_pair else None


@ROLES.rule("a bare counter", "[200] loss 0.5", "200/500 loss 0.5", "Epoch 3 [200] loss 0.5")
def _(number: Number) -> NumberRole | None:
    token, epoch = number.token, number.line.epoch
    stands_out = token.bracketed or epoch or not token.preceding.strip("|# ")
    if not (token.total or (number.is_bare and stands_out)):
        return None
    return NumberRole(
        Part.COUNTER, CounterKind.BATCH if token.total or epoch else CounterKind.ITERATION
    )


@ROLES.rule("a letter or index at the head of the line", "i = 5, loss = 0.5")
def _(number: Number) -> NumberRole | None:
    is_vague = "_".join(number.words) in vocabulary.VAGUE_COUNTERS and not number.line.counters
    return NumberRole(Part.COUNTER, CounterKind.ITERATION) if is_vague else None


@ROLES.rule("a whole value", "buffer: 500 loss 0.5")
def _(number: Number) -> NumberRole:
    return NumberRole(Part.VALUE)

"""Gives a line's numbers their meaning: which count, which are metrics, and of which split."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest

from trainwatch.parsers import names
from trainwatch.parsers.batch import TIME, Kind
from trainwatch.parsers.general import vocabulary
from trainwatch.parsers.general.dialect import IGNORED, Dialect
from trainwatch.parsers.general.tokens import Token, label_words
from trainwatch.parsers.general.vocabulary import SPLITS, Count
from trainwatch.parsers.record import AS_PRINTED, KILO, MILLI, Field, Record, Span, Unit

COUNT, COUNT_TOTAL, EPOCH, EPOCH_TOTAL = "count", "count total", "epoch", "epoch total"
#: Before a series' name: the running average printed beside its value.
AVERAGE = "average of "

_REPEATED = "repeated label"
_MAX_FIELDS = 400
_TIME_UNITS = {"ms": MILLI, "us": Unit(shift=-6), "s": AS_PRINTED, "sec": AS_PRINTED}
_MEMORY_UNITS = {"K": Unit(factor=1024), "M": Unit(factor=names.MIB), "G": Unit(factor=names.GIB)}
_RATES = {
    names.TOKENS_PER_S: r"(?:tok|toks|tokens?|words?)_(?:per_)?(?:s|sec|second)|wps",
    names.SAMPLES_PER_S: (
        r"(?:samples?|imgs?|im|images?|examples?|ex|seqs?)_(?:per_)?(?:s|sec|second)|ips"
    ),
    names.STEPS_PER_S: r"(?:speed_)?(?:it|iters?|steps?|batch(?:es)?)_(?:per_)?(?:s|sec|second)",
    names.STEP_TIME: (
        r"(?:ms|us|s|sec|time)_(?:per_)?(?:it|iter|step|batch)|(?:step|iter|batch)_time(?:_s|_ms)?"
        r"|dt"
    ),
    names.GRAD_NORM: r"(?:total_)?grad(?:ient)?_?norm|gnorm|grad",
    names.TOKENS: r"(?:total|consumed|trained|num)_tokens|tokens_seen",
    names.SAMPLES: r"consumed_samples|samples_seen",
}
_RATE = re.compile("|".join(f"({pattern})" for pattern in _RATES.values()))
_MEMORY = re.compile(
    r"(?:(max|peak)_)?(?:gpu_|cuda_)?(?:mem|memory|vram)(?:_used|_usage)?(?:_([kmg])i?b)?"
)
_NOT_VALUES = re.compile(
    r"eta|rank|pid|v_num|fold|seed|percentage|(?:.*_)?timestamp|gpu|worker|line|class|"
)
_TOTALS = frozenset({"total_steps", "max_steps", "total_iters", "max_iters", "num_steps"})
#: These number trainings, or workers, rather than the steps of one.
_WHOLE_TRAININGS = frozenset({"run", "fold", "trial", "seed", "repeat", "model", "rank", "gpu"})
_AVERAGING = frozenset({"avg", "average", "mean"})


@dataclass(frozen=True)
class Family(Kind):
    """Lines that say the same sort of thing, though they may differ in some fields."""

    count: Count = Count.NONE
    has_epoch: bool = False
    #: The split of its values; empty if the line does not name one.
    split: str = ""
    #: The user's pattern has read it.
    wanted: bool = False


class _Line:
    def __init__(self, dialect: Dialect, split: str, *, scores: bool) -> None:
        self.dialect = dialect
        self.scores = scores
        self.fields: dict[str, Field] = {}
        self.counters: list[tuple[Count, Token]] = []
        self.epoch: Token | None = None
        self.splits: set[str] = set()
        self.first_label = ""
        self.repeated_labels: list[Span | None] = []
        #: The first loss's label, among training values and among held-out ones.
        self.loss_labels: dict[bool, str] = {}
        self.leading_counters = ""
        self.running_split = split
        self._last_metric = ["loss"]
        self._named_for_training: set[str] = set()

    def take(self, token: Token, following: Token | None) -> None:
        words = label_words(token)
        key = "_".join(words)
        self.running_split = vocabulary.split_in(_plain_words(token.lead)) or self.running_split
        alias = self.dialect.aliases.get(key)
        if key and key == "_".join(vocabulary.words_of(self.dialect.hints.step or "")):
            self.counters.insert(0, (Count.GLOBAL, token))
            return
        if alias is not None and "/" not in alias:
            token, words = token._replace(label=alias, tied=True), vocabulary.words_of(alias)
        counts = token.whole and (vocabulary.ends_in_epoch(words) or vocabulary.counter_in(words))
        if counts and not self.fields:
            self.running_split = vocabulary.split_in(words) or self.running_split
        elif " " in token.label.strip() or all(word in SPLITS for word in words):
            # `Val Loss: 1, Acc: 2` goes on in its split, while `val_loss=1, acc=2` does not.
            spoken = vocabulary.split_in(_plain_words(token.label))
            self.running_split = spoken or self.running_split
        if not self.fields:
            self.leading_counters = "".join(str(int(count)) for count, _ in self.counters[:4])
        if alias != IGNORED and not self._take_counter(token, words, following):
            self._take_value(token, words, key, alias if alias and "/" in alias else None)

    def _take_counter(self, token: Token, words: list[str], following: Token | None) -> bool:
        count = vocabulary.counter_in(words)
        only_split = all(word in SPLITS or word == "set" for word in words)
        if count and token.whole and re.fullmatch(r"(?i)ep(?:och)?[/-]\w+", token.label):
            self._take_epoch_and_count(token, count)
        elif vocabulary.ends_in_epoch(words) and not token.unit:
            self.epoch = self.epoch or token
        elif "_".join(words) in _TOTALS and token.whole:
            self.counters.append((Count.NONE, token))
        elif count and (token.whole or count == Count.GLOBAL) and token.unit in ("", "k", "K"):
            self.counters.append((count, token))
        elif self._is_trailing_progress(token, last=following is None):
            self.counters.append((Count.BATCH, token))
        elif not token.whole or token.unit or self.fields or vocabulary.is_metric("_".join(words)):
            return False
        elif words and words[-1] in _WHOLE_TRAININGS:
            return True
        elif only_split and following and not self.epoch and _counts_within(following, token):
            self.epoch = token
        elif token.total or (
            only_split and (token.bracketed or self.epoch or not token.lead.strip("|# "))
        ):
            alone = not (token.total or self.epoch)
            self.counters.append((Count.ITERATION if alone else Count.BATCH, token))
        elif "_".join(words) in vocabulary.VAGUE_COUNTERS and not self.counters:
            self.counters.append((Count.ITERATION, token))
        else:
            return False
        return True

    def _take_epoch_and_count(self, token: Token, count: Count) -> None:
        """`Epoch/Iter: 3/200`. In `epoch-step: 3-200`, the count is the next token."""
        self.epoch = token._replace(total=None)
        if token.total:
            self.counters.append((count, token._replace(value=token.total, total=None)))

    def _is_trailing_progress(self, token: Token, *, last: bool) -> bool:
        """`loss: 2.3  [  64/60000]`, or `Loss: 2.3 | Acc: 50% (64/128) 1/391`."""
        alone = not (token.label or self.counters or self.epoch)
        set_apart = "[" in token.lead or (last and ")" in token.lead)
        return alone and bool(token.total) and set_apart and names.LOSS in self.fields

    def _take_value(self, token: Token, words: list[str], key: str, series: str | None) -> None:
        own_split = vocabulary.split_in(words)
        split = own_split or token.split or self.running_split
        rest = [
            word for word in words if word not in SPLITS and word not in ("set", "current", "当前")
        ]
        if own_split and not rest and not token.whole:
            # `loss train: 1.6, val: 1.7`
            rest = ["acc"] if token.unit == "%" else ["score"] if self.scores else self._last_metric
        elif rest and all(word in _AVERAGING for word in rest) and self.fields:
            rest = [*rest, *self._last_metric]
        name, unit = (
            (series, self.dialect.unit_of(key)) if series else self._name(token, rest, split)
        )
        if name == names.STEP_TIME:
            unit = _TIME_UNITS.get(token.unit, unit)
        if name is None or token.total or len(self.fields) >= _MAX_FIELDS:
            return
        if (
            not name.startswith(("val/", "test/"))
            and "/" in name
            and split in ("val", "test")
            and _is_of_the_run(name)
        ):
            if self.splits <= {"val", "test"} or name.startswith("speed/"):
                return  # a validation's own speed, or the rate restated
        elif not _is_of_the_run(name):
            self.splits.add(split)
            self._last_metric = rest or self._last_metric
        if name in self.fields:
            # In a shape, `top1` and `top5` look like one name. Their digits must still be read.
            self.repeated_labels += [self.fields[name].label, token.label_span]
            if own_split != "train" or name in self._named_for_training:
                return
        self._named_for_training |= {name} if own_split == "train" else set()
        self.fields[name] = Field(name, token.value, unit, token.label_span)
        if token.average:
            self.fields[AVERAGE + name] = Field(AVERAGE + name, token.average, unit)
        self.first_label = self.first_label or key
        if names.is_loss_like(name):
            self.loss_labels.setdefault(split in ("val", "test"), key)

    def _name(self, token: Token, words: list[str], split: str) -> tuple[str | None, Unit]:
        key = "_".join(words)
        if key and key == "_".join(
            w for w in vocabulary.words_of(self.dialect.hints.loss or "") if w not in SPLITS
        ):
            return f"{split or 'train'}/loss", AS_PRINTED
        rate = _RATE.fullmatch(token.unit.lower().replace("/", "_")) or _RATE.fullmatch(key)
        if rate and rate.lastindex:
            spelled = re.search(r"(?:^|_)(ms|us)(?:_|$)", rate[0])
            unit = (
                _TIME_UNITS[spelled[1]]
                if spelled
                else KILO
                if token.unit in ("k", "K")
                else AS_PRINTED
            )
            return list(_RATES)[rate.lastindex - 1], unit
        if key == "step" and token.unit in _TIME_UNITS:
            return names.STEP_TIME, AS_PRINTED
        if memory := _MEMORY.fullmatch(key):
            size = _MEMORY_UNITS.get((memory[2] or token.unit[:1] or "M" * token.whole).upper())
            if size:
                return names.MEMORY_PEAK if memory[1] else names.MEMORY_ALLOCATED, size
        if key.endswith("timestamp") and token.value[1] - token.value[0] >= 10:
            return TIME, MILLI if token.whole and token.value[1] - token.value[
                0
            ] == 13 else AS_PRINTED
        known = vocabulary.is_metric(key) or vocabulary.is_learning_rate(key)
        if _NOT_VALUES.fullmatch(key) or (token.whole and not token.tied and not known):
            return None, AS_PRINTED
        if key in ("lr", "learning_rate") or (
            vocabulary.is_learning_rate(key) and names.LR not in self.fields
        ):
            self.fields.pop(names.LR, None)
            return names.LR, AS_PRINTED
        if self.dialect.hints.loss and key == "loss" and split in ("", "train"):
            return "train/printed_loss", AS_PRINTED
        if (
            re.fullmatch(r"\S*\w/\w\S*", token.label)
            and key != "loss"
            and "(" not in token.label.partition("/")[0]
        ):
            return token.label, AS_PRINTED
        name = f"{split or 'train'}/{_as_spelled(words, token.label)}"
        return name, KILO if token.unit in ("k", "K") else AS_PRINTED


def _bare_splits_are_scores(tokens: Sequence[Token]) -> bool:
    """As in `Loss: 0.3, Train: 0.91, Val: 0.85`, where the loss has been given already."""
    labels = [token.label.lower() for token in tokens if not token.whole]
    later = labels[labels.index("loss") :] if "loss" in labels else []
    return any(SPLITS.get(label) in ("train", "test") for label in later)


def _counts_within(inner: Token, outer: Token) -> bool:
    """As in `[3, 200]`, `[3/10][200/500]`, `Train: 3 [200/500]` and `[3/10] Step 200/500`."""
    if inner.label:
        return bool(outer.total and inner.total and vocabulary.counter_in(label_words(inner)))
    return inner.whole and bool(outer.bracketed or inner.total)


def _as_spelled(words: list[str], label: str) -> str:
    """The words joined as in the label, with underscores for spaces: `f1-score`, `smoothloss`."""
    key, label = "_".join(words), label.lower()
    joints = (next((j for j in ("-", "") if a + j + b in label), "_") for a, b in pairwise(words))
    spelled = "".join(word + joint for word, joint in zip_longest(words, joints, fillvalue=""))
    known_alike = vocabulary.is_metric(spelled) == vocabulary.is_metric(key)
    return spelled if known_alike and key not in names.TOTAL_LOSSES else key


def _plain_words(text: str) -> list[str]:
    """Words that stand alone, unlike those in `train_loss` or `pkg.test.util`."""
    return vocabulary.words_of(
        re.sub(r"\w+(?:[_./]\w+)+", " ", text[-200:]).replace("train_inner", "train")
    )


def _is_of_the_run(name: str) -> bool:
    """Such a value belongs to no split."""
    return name.startswith(("speed/", "memory/")) or name in (
        names.LR,
        names.GRAD_NORM,
        names.TOKENS,
        TIME,
    )


def interpret(
    tokens: Sequence[Token],
    dialect: Dialect,
    *,
    bar: Sequence[Field] = (),
    split: str = "",
    wanted: bool = False,
) -> Record | None:
    """`bar` holds the fields of a progress bar on the line."""
    line = _Line(dialect, split, scores=_bare_splits_are_scores(tokens))
    for token, following in zip(tokens, [*tokens[1:], None], strict=False):
        line.take(token, following)
    fields = list(line.fields.values())
    count, counter = max(line.counters, key=lambda pair: pair[0], default=(Count.NONE, None))
    if counter and not count and (fields or line.epoch):
        count = Count.STEP  # with no other counter, `total_steps` is the steps so far
    if counter and count:
        total = counter.total or next(
            (t.value for c, t in line.counters if not c and t is not counter), None
        )
        fields.append(Field(COUNT, counter.value, KILO if counter.unit else AS_PRINTED))
        fields += [Field(COUNT_TOTAL, total)] if total else []
        fields += [field for field in bar if field.name not in (COUNT, COUNT_TOTAL)]
    elif bar:
        count = Count.BAR
        fields += bar
    if line.epoch:
        fields.append(Field(EPOCH, line.epoch.value))
        fields += [Field(EPOCH_TOTAL, line.epoch.total)] if line.epoch.total else []
    if not line.fields and not line.epoch and count <= Count.BATCH:
        return None
    fields += [Field(_REPEATED, None, label=span) for span in line.repeated_labels if span]
    splits = line.splits or {line.running_split}
    if count == Count.BATCH and not (counter and counter.label) and {"train", "val"} <= splits:
        count = Count.ITERATION  # a bare `[3/10]` before both losses counts no batches
    label = line.loss_labels.get(False) or line.loss_labels.get(True) or line.first_label
    family = Family(
        f"{label}:{line.leading_counters}",
        count=count,
        has_epoch=line.epoch is not None,
        split="" if "" in splits else "train" if "train" in splits else min(splits),
        wanted=wanted,
        redrawn=bool(bar),
    )
    return Record(family, tuple(fields))

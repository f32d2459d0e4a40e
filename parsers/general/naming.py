"""Decides which series a labelled value belongs to, and in what unit it is printed."""

from __future__ import annotations

import re
from itertools import pairwise, zip_longest
from typing import NamedTuple

from trainwatch.parsers import metrics, names
from trainwatch.parsers.batch import TIME
from trainwatch.parsers.general import vocabulary
from trainwatch.parsers.general.named_rules import Rules
from trainwatch.parsers.general.roles import Number
from trainwatch.parsers.general.vocabulary import SPLITS
from trainwatch.parsers.record import AS_PRINTED, KILO, MILLI, Unit

_TIME_UNITS = {"ms": MILLI, "us": Unit(shift=-6), "s": AS_PRINTED, "sec": AS_PRINTED}
_TIME_UNITS |= dict.fromkeys(("min", "mins", "minutes"), Unit(factor=60))
_MEMORY_UNITS = {"K": Unit(factor=1024), "M": Unit(factor=names.MIB), "G": Unit(factor=names.GIB)}
MULTIPLES = {"k": KILO, "K": KILO, "M": Unit(shift=6), "B": Unit(shift=9)}
#: For each standard series, a pattern for the labels and units that mean it.
_STANDARD = {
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
_STANDARD_LABEL = re.compile("|".join(f"({pattern})" for pattern in _STANDARD.values()))
_MEMORY = re.compile(
    r"(?:(max|peak)_)?(?:gpu_|cuda_)?(?:mem|memory|vram)(?:_used|_usage)?(?:_([kmg])i?b)?"
)
#: Labels of numbers that are no metrics. The last alternative matches an empty label.
_NOT_VALUES = re.compile(r"eta|rank|pid|v_num|fold|seed|percentage|gpu|worker|line|class|")


class Value(NamedTuple):
    """A number that is to be named. `key` is its `words` joined by underscores."""

    number: Number
    #: The label's words, without those that name a split.
    words: list[str]
    key: str
    split: str


class Name(NamedTuple):
    #: This is "" for a number that belongs to no series.
    series: str
    unit: Unit = AS_PRINTED


NAMES: Rules[Value, Name] = Rules()


@NAMES.rule("a name that this trainer's dialect gives", "--format nanogpt\nloss 0.5 norm 1.2")
def _(value: Value) -> Name | None:
    dialect, key = value.number.line.dialect, value.number.key
    series = dialect.aliases.get(key, "")
    unit = _TIME_UNITS.get(value.number.token.unit) if series == names.STEP_TIME else None
    return Name(series, unit or AS_PRINTED) if "/" in series else None


@NAMES.rule("the loss that you named", "--loss J\nstep 1 J 0.5")
def _(value: Value) -> Name | None:
    named = vocabulary.text_words(value.number.line.dialect.hints.loss or "")
    is_named = value.key and value.key == "_".join(word for word in named if word not in SPLITS)
    return Name(f"{value.split or 'train'}/loss") if is_named else None


@NAMES.rule("a loss that gives way to yours", "--loss J\nstep 1 J 0.5 loss 0.7")
def _(value: Value) -> Name | None:
    gives_way = value.number.line.dialect.hints.loss and value.split in ("", "train")
    return Name("train/printed_loss") if gives_way and value.key == "loss" else None


@NAMES.rule("a rate, time or count with a standard name", "loss 0.5, 900 tok/s", "dt: 5.0ms")
def _(value: Value) -> Name | None:
    printed = value.number.token.unit
    match = _STANDARD_LABEL.fullmatch(printed.lower().replace("/", "_"))
    match = match or _STANDARD_LABEL.fullmatch(value.key)
    if not (match and match.lastindex):
        return None
    series = list(_STANDARD)[match.lastindex - 1]
    in_label = re.search(r"(?:^|_)(ms|us)(?:_|$)", match[0])
    time_unit = _TIME_UNITS.get(in_label[1] if in_label else printed)
    is_time = series == names.STEP_TIME and time_unit
    return Name(series, time_unit if is_time and time_unit else MULTIPLES.get(printed, AS_PRINTED))


@NAMES.rule("the time of a step", "Step: 9ms | Loss: 0.5")
def _(value: Value) -> Name | None:
    unit = _TIME_UNITS.get(value.number.token.unit)
    return Name(names.STEP_TIME, unit) if value.key == "step" and unit else None


@NAMES.rule("a rate after the time of a batch", "Batch (t): 0.3, 825.7/s Loss: 0.5")
def _(value: Value) -> Name | None:
    is_rate = value.number.token.unit == "/s" and not value.key and value.number.line.fields
    return Name(names.SAMPLES_PER_S) if is_rate else None


@NAMES.rule("memory", "loss 0.5 max mem: 9000", "loss 0.5 memory: 3.1GiB")
def _(value: Value) -> Name | None:
    token = value.number.token
    if not (memory := _MEMORY.fullmatch(value.key)):
        return None
    size = _MEMORY_UNITS.get((memory[2] or token.unit[:1] or "M" * token.whole).upper())
    return Name(names.MEMORY_PEAK if memory[1] else names.MEMORY_ALLOCATED, size) if size else None


@NAMES.rule("a timestamp", "timestamp: 1714470115.5 loss 0.5")
def _(value: Value) -> Name | None:
    return Name(TIME) if value.key.endswith("timestamp") else None


@NAMES.rule("an id, or a number with no label", "loss 0.5 rank 3", "loss 0.5, 0.7")
def _(value: Value) -> Name | None:
    return Name("") if _NOT_VALUES.fullmatch(value.key) else None


@NAMES.rule("a whole number in a sentence", "found 12 files", "so the apples cost 12 in all.")
def _(value: Value) -> Name | None:
    token = value.number.token
    if token.has_separator or not token.whole:
        return None
    key = value.key
    is_known = vocabulary.is_metric_even_in_prose(key) or vocabulary.is_learning_rate(key)
    stands_among_values = value.number.line.fields and metrics.is_metric(key)
    return None if is_known or stands_among_values else Name("")


@NAMES.rule("a label that holds its own scale", "step:1 - train/lr(1e-3):0.5")
def _(value: Value) -> Name | None:
    label = value.number.token.label
    if not re.search(r"\w\(\de-?\d+\)$", label):
        return None
    return Name(label if "/" in label else f"{value.split or 'train'}/{label.lower()}")


@NAMES.rule("the learning rate", "loss 0.5 lr 1e-4", "loss 0.5 backbone_lr 1e-4")
def _(value: Value) -> Name | None:
    is_first = vocabulary.is_learning_rate(value.key) and names.LR not in value.number.line.fields
    return Name(names.LR) if value.key in ("lr", "learning_rate") or is_first else None


@NAMES.rule("a label with a slash, kept as it is", "actor/entropy:0.5")
def _(value: Value) -> Name | None:
    label = value.number.token.label
    has_groups = re.fullmatch(r"\S*\w/\w\S*", label) and "(" not in label.partition("/")[0]
    return Name(label) if has_groups and value.key != "loss" else None


@NAMES.rule("its split and label", "Val Acc: 0.5")
def _(value: Value) -> Name:
    token = value.number.token
    series = f"{value.split or 'train'}/{_join_like_label(value.words, token.label)}"
    is_size = token.unit in ("M", "B") and "mem" in value.key
    return Name(series, AS_PRINTED if is_size else MULTIPLES.get(token.unit, AS_PRINTED))


def _join_like_label(words: list[str], label: str) -> str:
    """Join the words as the label does, with underscores for spaces: `f1-score`, `smoothloss`.

    Underscores are used throughout if the label's own spelling would hide which metric it is.
    """
    key, label = "_".join(words), label.lower()
    joints = (next((j for j in ("-", "") if a + j + b in label), "_") for a, b in pairwise(words))
    joined = "".join(word + joint for word, joint in zip_longest(words, joints, fillvalue=""))
    known_alike = metrics.is_metric(joined) == metrics.is_metric(key)
    return joined if known_alike and key not in names.TOTAL_LOSSES else key

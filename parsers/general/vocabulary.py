"""Cuts the text of a log into words, and knows the words for counters, epochs and settings.

The words for metrics and splits are in `parsers/metrics.py`.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from enum import IntEnum

from trainwatch.parsers import metrics
from trainwatch.parsers.metrics import is_metric, is_sure_metric, word_set


class CounterKind(IntEnum):
    """The kind of a line's counter. Of two counters on a line, the higher kind is the step."""

    NONE = 0
    BAR = 1
    BATCH = 2
    ITERATION = 3
    STEP = 4
    GLOBAL = 5
    #: The user has named it with `--step`.
    NAMED = 6


_TRANSLATIONS = {
    "loss": (
        r"损失(?:函数)?值?|損失|손실|p[ée]rdida|perda|perdita|perte|verlust"
        r"|kay[ıi]p|kayb[ıi]|потер[ия]ь?"
        r"|лосс"
    ),
    "accuracy": (
        r"准确[率度]|正确率|精度|正解率|정확도|точность"
        r"|doğruluk|acur[áa]cia|genauigkeit|exactitud"
    ),
    "train": (
        r"训练集?|訓練|学習(?!率)|훈련|학습(?!률)"
        r"|entrenamiento|treino|treinamento|entra[îi]nement|e[ğg]itim"
        r"|обучени[ея]"
    ),
    "val": (
        r"验证集?|驗證|検証|검증|validaci[óo]n"
        r"|valida[çc][ãa]o|validierung|doğrulama|валидаци[яи]"
    ),
    "test": r"测试集?|測試|テスト|테스트|prueba|\bteste\b|тест",
    "epoch": r"轮次|轮数|周期|エポック|에포크|에폭|[ée]poca|[ée]poque|epoche|epoka|эпоха",
    "step": r"步数|步骤|迭代(?:次数)?|训练次数|ステップ|스텝|\bpaso\b|шаг|итерация|iteraci[óo]n",
    "batch": r"批次|バッチ|배치|\blote\b|батч",
    "reward": r"奖励|報酬|보상|наград[аы]|recompensa|r[ée]compense|belohnung",
    "episode": r"回合|エピソード|에피소드|эпизод(?![а-я])|epis[óo]dio|épisode",
    "lr": r"学习率|学習率|학습률",
}
_FOREIGN = re.compile("|".join(f"(?P<{word}>{p})" for word, p in sorted(_TRANSLATIONS.items())))
#: A quick test for foreign words in ASCII, so that English labels can skip the long pattern.
_PLAIN_FOREIGN = re.compile(
    "per[dt]|verl|paso|lote|epo[qk]|epoca|epoche|trein|entre|valida[cç]|teste|prue|kay|recompens|belohn|episodio"
)
_LETTER = r"[^\W_\u3040-\u9fff]"
#: Chinese and Japanese characters form words of their own, even when they touch Latin letters.
_WORD = re.compile(rf"[\u3040-\u9fff]+|{_LETTER}+(?:[@.\-]\d+{_LETTER}*)*")
_HELD_OUT = re.compile(r"h[eo]ld[-_ ]out")
_CAMEL = re.compile(r"(?<=[a-z]{3})(?=[A-Z][a-z])")

SPLITS = metrics.SPLITS | metrics.SHORT_SPLITS
_COUNTS = {
    **dict.fromkeys(
        ("global step", "global steps", "globalstep", "gstep", "global iter"), CounterKind.GLOBAL
    ),
    **dict.fromkeys(
        ("num updates", "current steps", "total timesteps", "timesteps total"), CounterKind.GLOBAL
    ),
    **dict.fromkeys(
        ("step", "steps", "update", "updates", "timestep", "timesteps"), CounterKind.STEP
    ),
    **dict.fromkeys(
        ("iter", "iters", "iteration", "iterations", "itr", "it", "ite"), CounterKind.ITERATION
    ),
    **dict.fromkeys(("episode", "round", "generation"), CounterKind.ITERATION),
    **dict.fromkeys(("batch", "batches", "minibatch"), CounterKind.BATCH),
}
#: These are counters only before the values of a line that has no other counter.
VAGUE_COUNTERS = word_set("i idx t n_iter niter n_iters nstep n_step n_steps total_it tick")
_EPOCH_WORDS = frozenset({"epoch", "ep", "epo", "epoches", "epochs", "e"})
_ORDINAL_WORDS = frozenset({"no", "number", "num", "id", "idx", "index", "i"})
#: After one of these, a counter's word is part of another label, as in `max steps` and
#: `time per batch`.
_NOT_COUNTING = word_set(
    "max per best num n warmup last start of every save log accumulation decay total remaining "
    "this sec ms s time min seed"
)
_RATE = re.compile(
    r"(?:^|[_/.])(?:lr\d*|learning_?rate|lrate)(?:$|[_/.-](?!(?:scale|decay|mult|step|factor)))"
)
#: A value after one of these words was already printed, as in `Saving best model, loss 0.5`.
RESTATING = word_set(
    "best improved improvement decreased increased saving saved loaded improve improves decrease "
    "decreases increase increases lowest highest previous restored resumed resuming stopping"
)
#: Labels that are settings, and are not reported as the training goes on.
_SETTINGS = word_set(
    "seed workers num_workers dropout weight_decay hidden_size num_classes batch_size epochs "
    "num_epochs max_epoch max_epochs num_layers patience"
)


def text_words(label: str) -> list[str]:
    """Split text from a log into lower-case words, with common foreign terms put into English.

    `Val AvgLoss` has the words val, avg and loss. Unlike `metrics.name_words`, which judges the
    names of series, this keeps a word such as `acc@5` whole and does not merge phrases.
    """
    text = _CAMEL.sub(" ", label).lower().replace("'s", "")
    text = _HELD_OUT.sub("heldout", text)
    if not text.isascii() or _PLAIN_FOREIGN.search(text):
        text = _FOREIGN.sub(lambda match: f" {match.lastgroup} ", text)
    words: list[str] = []
    for word in _WORD.findall(text):
        words += metrics.split_glued_word(word)
    return words


def split_in(words: list[str]) -> str:
    """Return the last split that the words name, or "". `Eval on test` is a test."""
    if "test" in words and "eval" in words:
        return "test"
    return next((SPLITS[word] for word in reversed(words) if word in SPLITS), "")


def counter_in(words: list[str]) -> CounterKind:
    """Return the kind of counter that the words end in, which may be `NONE`."""
    words = [word for word in words if word not in SPLITS and word not in ("no", "number", "at")]
    words = words[:-1] if len(words) > 1 and words[-1] in _ORDINAL_WORDS else words
    if (count := _COUNTS.get(" ".join(words[-2:]))) and len(words) > 1:
        return count
    if not words or (len(words) > 1 and (words[-2] in _NOT_COUNTING or is_sure_metric(words[-2]))):
        return CounterKind.NONE
    return _COUNTS.get(words[-1], CounterKind.NONE)


def ends_in_epoch(words: list[str]) -> bool:
    words = [word for word in words if word not in SPLITS and word not in _ORDINAL_WORDS]
    if not words or words[-1] not in _EPOCH_WORDS:
        return False
    if words[-1] in ("e", "epochs"):
        return len(words) == 1
    return len(words) == 1 or words[-2] not in _NOT_COUNTING - {"start", "of"}


def is_metric_even_in_prose(name: str) -> bool:
    """Whether the name shows a whole number to be a metric even in a sentence.

    `bleu 31` does, but `the apples cost 12` does not.
    """
    return is_sure_metric(name) and not re.search(r"(?:cost|map|reward|entropy)s?$", name)


def mentions_a_metric(text: str) -> bool:
    """Whether any word is a metric. Whole lines are not passed on, as they would fill a cache."""
    return "loss" in text.lower() or any(map(is_metric, re.findall(r"[\w@-]{2,60}", text)))


#: A line that is mostly words is skipped as prose, unless it has one of these or another cue.
CUES = (
    *("loss", "acc", "poch", "step", "iter", "batch", "update", "episode", "nan", "reward"),
    *("train", "valid", "val ", "eval", "test"),
    *("poca", "poque", "пох"),
)


def are_settings(labels: Iterable[str]) -> bool:
    """Whether the keys of a dict are settings: at least two known ones, and no metric."""
    keys = {label.lower() for label in labels}
    return len(keys & _SETTINGS) > 1 and not any(map(is_sure_metric, keys))


def is_learning_rate(name: str) -> bool:
    return bool(_RATE.search(name.lower()))

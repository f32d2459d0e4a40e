"""What a log of any kind may say in words: settings, totals, saves and that it has finished."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from trainwatch.parsers.format import Rule
from trainwatch.parsers.general import tables, vocabulary
from trainwatch.parsers.general.masking import masked
from trainwatch.parsers.general.tokens import MAX_JSON_DEPTH
from trainwatch.parsers.notes import Ending, Note, Save, Setting, Skipped, Total
from trainwatch.parsers.numbers import INTEGER, parse_count


@dataclass(frozen=True)
class Epochs(Note):
    count: int


@dataclass(frozen=True)
class MaybeSetting(Note):
    """A `name: value` line, which is a setting unless it turns out to be a metric."""

    setting: Setting


_TOTAL_NAMES = (
    r"max[_ ](?:steps?|iters?|iterations|updates?|train_steps)|num_iterations"
    r"|(?:num_)?train(?:ing)?_steps"
)
_EPOCHS_NAMES = r"(?:(?:num|n|max|total|num_train|number of)[_ ])?epochs|(?:num|n|max)_epoch"
_STATED = (
    rf"""(?<![\w-])(?i:(?:({_TOTAL_NAMES})|{_EPOCHS_NAMES}))["']? *[:=|] *({INTEGER})(?![\d./])"""
)
_FINISH = (
    r"(?i)\b(?:training (?:is |has been |has |process )?(?:completed?|finished|done|ended)"
    r"|(?:finished|done|end of|completed) training"
    r"|early stopping(?: triggered| at|, best iter|[.!]*\s*$)"
    r"|training stopped early|early stop since)"
    r"|训练(?:完成|结束)"
)
_WEIGHTS = (
    r"(?<![\w./\\~=-])((?:[A-Za-z]:)?[\w./\\~=+-]{1,300}"
    r"\.(?:pth\.tar|pt|pth|ckpt|safetensors|keras|h5|hdf5|npz|pdparams))(?![\w/])"
)
_ITEM = re.compile(
    r"""["']?([A-Za-z_][\w.-]{0,60})["']?(?:=|: )"""
    r"""('[^']{0,200}'|"[^"]{0,200}"|\[[^\]]{0,200}\]|[^,(){}\s]{1,200})"""
)
_SETTING_LINE = re.compile(
    r"[\s|:>-]*(?:\[\w*\] *)?([A-Za-z_][\w.-]{0,60}(?: \w+){0,2}) *[:=] +(\S.{0,300})"
)
_NO_SETTING = re.compile(r"[:=] .*\w\(|%\||Warning: |Error: ")
_LONGEST_HEADER = 100_000


def _stated(match: re.Match[str]) -> Note | None:
    count = parse_count(match[2])
    return None if not count else Total(count) if match[1] else Epochs(count)


def _finished(match: re.Match[str]) -> Ending | None:
    """Some scripts say so after every epoch, and some print their own source.

    PPO "stops early" within one update when its KL grows too large.
    """
    text = match.string
    if re.search(r"(?i)loss|print|\bkl\b|\(['\"]|#", text) or (
        "poch" in text and "arly" not in text and "pochs" not in text
    ):
        return None
    return Ending("finished", text=text[match.start() :][:200].strip(), vague=True)


def _saved(match: re.Match[str]) -> Save | None:
    words = match.string.lower()
    undone = re.search(r"remov|delet|\bload|print|will be|\bnot\b|save\(", words)
    if undone or not re.search(r"sav(?:e|ed|ing)\b|writ|保存", words):
        return None
    is_beginning = bool(re.search(r"saving|writing", words)) and "saved" not in words
    return Save(match[1], is_beginning=is_beginning)


def _one_setting(text: str) -> re.Match[str] | None:
    match = _SETTING_LINE.fullmatch(masked(text[:80]) + text[80:]) if len(text) < 500 else None
    if match is None or ": " in match[2] or "=" in match[2] or _NO_SETTING.search(text):
        return None
    words = vocabulary.words_of(match[1])
    numeric = match[2][0].isdigit() or match[2].lower() in ("nan", "inf")
    counts = vocabulary.counter_in(words) or vocabulary.ends_in_epoch(words)
    return None if numeric and (counts or vocabulary.is_metric(match[1])) else match


class _Settings(Rule):
    """One `name: value` on a line, or many in a settings object."""

    def __init__(self) -> None:
        super().__init__(
            r"Namespace\(|(?:[Cc]onfig|[Aa]rgs|[Pp]arams|[Aa]rguments|[Oo]ptions)\W{1,4}\{",
            Note(),
            cue=("namespace(", "{"),
        )

    def applies(self, text: str) -> bool:
        return (
            (": " in text or "= " in text) and _one_setting(text) is not None
        ) or super().applies(text)

    def notes(self, text: str) -> list[Note]:
        if match := _one_setting(text):
            return [MaybeSetting(Setting(match[1], text[match.start(2) :].strip()))]
        return [Setting(item[1], item[2].strip("'\"")) for item in _ITEM.finditer(text[:20_000])]


class _Headers(Rule):
    def __init__(self) -> None:
        super().__init__(
            "", Note(), cue=("loss", "epoch", "step", "iter", "acc", "map", "reward", "mse")
        )

    def applies(self, text: str) -> bool:
        return len(text) < _LONGEST_HEADER and super().applies(text) and bool(self.notes(text))

    def notes(self, text: str) -> list[Note]:
        text = re.sub(r": +\d+%.*", "", text)  # a progress bar may follow the names
        return list(tables.headers_in(text if "|" in text else masked(text).replace("|", " ")))


def _too_deep(match: re.Match[str]) -> Iterator[Note]:
    if not match.start():
        depth = deepest = 0
        for bracket in re.findall(r"[\[\]{}]", match.string):
            depth += 1 if bracket in "[{" else -1
            deepest = max(deepest, depth)
        if deepest > MAX_JSON_DEPTH:
            yield Skipped(f"lines of JSON nested over {MAX_JSON_DEPTH} deep")


HEADERS = _Headers()
TOO_DEEP = Rule(r"^(?:[^\[{]{0,200}[\[{]){65}", _too_deep, cue='{"')
STATEMENTS = (
    HEADERS,
    TOO_DEEP,
    _Settings(),
    Rule(_STATED, _stated, cue=("max", "epoch", "steps", "num_iter")),
    Rule(_FINISH, _finished, cue=("training", "stop", "训练")),
)
SAVES = Rule(_WEIGHTS, _saved, cue=("sav", "writ", "保存"))

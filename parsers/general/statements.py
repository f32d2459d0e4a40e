"""Rules for what a log of any kind may say in words: totals, saves, a start and a finish."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from trainwatch.parsers.general.describing import LONGEST_TEXT, is_too_long_to_read
from trainwatch.parsers.general.notations.dicts import MAX_JSON_DEPTH
from trainwatch.parsers.general.notations.masking import masked
from trainwatch.parsers.general.notations.rows import headers_in_line
from trainwatch.parsers.general.settings_lines import SETTINGS
from trainwatch.parsers.notes import Ending, Launch, Note, PossibleFinish, Save, Skipped, Total
from trainwatch.parsers.numerals import INTEGER, parse_count
from trainwatch.parsers.rule import Rule


@dataclass(frozen=True)
class Epochs(Note):
    """The number of epochs that the run will take."""

    count: int


@dataclass(frozen=True)
class EpochLength(Note):
    """The number of steps in an epoch."""

    steps: int


TOO_DEEP = Skipped(f"lines of JSON nested over {MAX_JSON_DEPTH} deep")

_COUNT = rf"(\d{{1,3}}(?:_\d{{3}})+|{INTEGER})(?![\d/_]|\.\d|[eEkKM]\b|[eE]\d)"
_ASSIGNED = rf"""["']? *[:=|] *{_COUNT}"""
_STEPS = r"(?:steps|iters|iterations|updates)"
_STEPS_SETTING = (
    r"(?i)(?<![\w-])(max[_ ](?:steps?|iters?|iterations|updates?|train_steps)|num_iterations"
    r"|(?:num_|total_)?train(?:ing)?_(?:steps|iters)|(?<=param )steps|(?<=cfg\.)steps"
    rf"|total_(?:iters?|timesteps)(?=: \d+$)){_ASSIGNED}"
)
#: A quoted `"epoch_num"` is left out, because in an MLPerf event it is the current epoch.
_EPOCHS_SETTING = (
    r"(?i)(?<![\w-])(?<!\d )(?:(?:(?:num|n|nb|max|total|num_train|train|number of)[_ ])?epochs"
    rf'|(?:num|n|max|total)_?epochs?|epoch_num(?!")){_ASSIGNED}'
)
_STEPS_IN_WORDS = (
    rf"(?i)\btotal (?:number of )?(?:training|train|optimi[sz]ation) {_STEPS} ?[:=] ?{_COUNT}"
    rf"|\btotal epochs: \d+; iters: {_COUNT}|(?<![\w.]){_COUNT} max iterations"
    rf"|\btrain(?:ing)? for (?:a total of )?{_COUNT} {_STEPS}\b(?! per| each)"
)
_EPOCHS_IN_WORDS = (
    rf"(?i)\btrain(?:ing)? for (?:a total of )?{_COUNT} epochs\b|(?<![\w.]){_COUNT} total epochs\b"
)
_BAR_OF_THE_RUN = r"(?i)\b(?:training|overall|total) progress: +\d+%\|[^|]*\| *\d+/(\d{1,18}) \["
#: Matches a bar of tqdm-loggable that has no description.
_LOGGED_BAR = r"Progress on: \S+it/(\d{1,9}(?:\.\d+)?)([kM]?)it"
_BAR_OF_EPOCHS = r"(?i)\bepochs?: +\d+%\|[^|]*\| *\d+/(\d+) \["
_EPOCH_LENGTH = (
    rf"(?i)(?<![\w.])(?<!test ){_COUNT} {_STEPS} per epoch|\btrain dataloader has {_COUNT} iters"
    rf"|(?<![\w-])(?:number of )?(?:train(?:ing)?[_ ])?{_STEPS}[_ ]per[_ ]epoch{_ASSIGNED}"
)
_FINISH = (
    r"(?i)\b(?:train(?:ing)? (?:is |was |has been |has |process )?"
    r"(?:completed?|finished|done|ended)"
    r"|(?:finished|finish|done|end of|completed|quitting) (?:the )?training"
    r"|early[ _]stopp(?:ing|ed)(?: triggered| at|, best iter|[.!]*\s*$)|stopping[ _]early"
    r"|stopping\. best iteration|did not meet early stopping"
    r"|training stopped early|early stop since|total training time|stop criterion .{0,80} fulfilled"
    r"|optimization (?:done|finished)|total run time: \d)"
    r"|训练(?:完成|结束)"
)
_NOT_THE_FINISH = re.compile(
    r"(?i)\b(?:will|when|once|until|if|false|stage \d|phase \d|warm-?up|starting|assistant)\b"
)
_POSSIBLE_FINISH = (
    r"(?i)\b(?:done|finish(?:ed)?|completed?|success|exiting|final|best (?:test|val)\w*"
    r"|(?:training|total(?: elapsed| running)?) time|elapsed time)\b"
)
_NOT_A_POSSIBLE_FINISH = re.compile(
    r"(?i)\b(?:not|no|fail\w*|error|cannot|to finish|rate|warn\w*|epoch \d+|step:? \d+)\b|[/%]"
)
_START = r"(?i)\b(?:start(?:ing)?|begin) training\b(?!.*epoch \d)|\bresuming (?:training )?from\b"
_WEIGHTS = (
    r"(?<![\w./\\~=-])((?:[A-Za-z]:)?[\w./\\~=+-]{1,300}"
    r"\.(?:pth\.tar|pt|pth|ckpt|safetensors|keras|h5|hdf5|npz|pdparams))(?![\w/])"
)
_LONGEST_HEADER = 100_000
#: A line with more words than this is not taken for a possible finish.
_MAX_WORDS_OF_A_FINISH = 16
#: This many characters of a line about a finish are kept, to be shown.
_LONGEST_QUOTE = 200


def _steps_setting(match: re.Match[str]) -> Total | None:
    count = parse_count(match[2])
    return Total(count, setting=match[1].lower()) if count else None


def _steps_in_words(match: re.Match[str]) -> Total | None:
    count = parse_count(match[match.lastindex or 0])
    return Total(count) if count else None


def _epoch_length(match: re.Match[str]) -> EpochLength | None:
    count = parse_count(match[match.lastindex or 0])
    return EpochLength(count) if count else None


def _logged_bars_total(match: re.Match[str]) -> Total:
    return Total(round(float(match[1]) * {"": 1, "k": 1e3, "M": 1e6}[match[2]]), is_estimate=True)


def _epochs(match: re.Match[str]) -> Epochs | None:
    count = parse_count(match[match.lastindex or 0])
    return Epochs(count) if count else None


def _finish_note(match: re.Match[str]) -> Ending | None:
    """Return the ending, unless the line only seems to announce a finish.

    Some scripts say `Training finished` after every epoch, and some print their own source code.
    PPO "stops early" within one update when its KL grows too large.
    """
    text = match.string
    reports_values = re.search(r"(?i)loss", text) and not re.search(r"(?i)best|final|early", text)
    is_of_one_epoch = "poch" in text and not re.search(r"(?i)early|epochs|best", text)
    if (
        _NOT_THE_FINISH.search(text)
        or reports_values
        or is_of_one_epoch
        or re.search(r"(?i)print|\bkl\b|\(['\"]|^\s*#\W*$", text)
    ):
        return None
    words, is_early = text[match.start() :][:_LONGEST_QUOTE].strip(), "stop" in match[0].lower()
    return Ending(
        "finished", text=words, vague=True, printed_by_script=True, ends_only_the_loop=is_early
    )


def _launch_note(match: re.Match[str]) -> Launch | None:
    """Ignore a resume from iteration 0, which Ignite announces for every validation."""
    return None if re.match(r" \w+ 0\b", match.string[match.end() :]) else Launch(vague=True)


def _save_note(match: re.Match[str]) -> Save | None:
    """Return the save, if the line that names a weights file says that it was written."""
    words = match.string.lower()
    is_no_save = re.search(r"remov|delet|\bload|print|will be|\bnot\b|save\(", words)
    if is_no_save or not re.search(r"sav(?:e|ed|ing)\b|writ|保存", words):
        return None
    is_beginning = bool(re.search(r"saving|writing", words)) and "saved" not in words
    return Save(match[1], is_beginning=is_beginning)


class _HeaderRule(Rule):
    """Notes each line that could be the header of a table."""

    def __init__(self) -> None:
        cues = ("loss", "epoch", "step", "iter", "acc", "map ", "map0", "map@", "reward", "mse")
        super().__init__("", Note(), cue=cues)
        self.cues_in_prose = ()

    def applies(self, shape: str) -> bool:
        return len(shape) < _LONGEST_HEADER and bool(self.notes(shape))

    def notes(self, text: str) -> list[Note]:
        return list(headers_in_line(text))


class _PossibleFinishRule(Rule):
    """Notes short lines such as `Done!`, which may be the end of the job."""

    def __init__(self) -> None:
        cues = ("done", "finish", "complete", "success", "exiting", "final", "best ", " time")
        super().__init__(_POSSIBLE_FINISH, Note(), cue=cues)
        self.cues_in_prose = ("done", "finish", "complete", "exiting")

    def applies(self, shape: str) -> bool:
        words = masked(shape)
        is_brief = len(words.split()) <= _MAX_WORDS_OF_A_FINISH
        return is_brief and super().applies(words) and not _NOT_A_POSSIBLE_FINISH.search(words)

    def notes(self, text: str) -> list[Note]:
        return [PossibleFinish(text.strip()[-_LONGEST_QUOTE:])]


class _LongLineRule(Rule):
    """Counts the lines that seem to hold a loss, but are too long to be read."""

    def __init__(self) -> None:
        skipped = Skipped(f"lines of text over {LONGEST_TEXT:,} characters that hold a loss")
        super().__init__(r"(?i)loss\W{1,4}\d", skipped, cue="loss")

    def applies(self, shape: str) -> bool:
        return is_too_long_to_read(shape) and super().applies(shape)

    def notes(self, text: str) -> list[Note]:
        return super().notes(text)[:1]


def _too_deep(match: re.Match[str]) -> Iterator[Note]:
    depth = deepest = 0
    for bracket in re.findall(r"[\[\]{}]", match.string):
        depth += 1 if bracket in "[{" else -1
        deepest = max(deepest, depth)
    if deepest > MAX_JSON_DEPTH:
        yield TOO_DEEP


TOTALS = (
    Rule(_STEPS_SETTING, _steps_setting, cue=("max_", "max step", "max iter", "step", "iter")),
    Rule(_STEPS_IN_WORDS, _steps_in_words, cue=("train", "optimi", "iter")),
    Rule(_BAR_OF_THE_RUN, lambda m: Total(int(m[1]), is_estimate=True), cue=" progress: "),
    Rule(_LOGGED_BAR, _logged_bars_total, cue="progress on: "),
    Rule(_EPOCH_LENGTH, _epoch_length, cue=("per epoch", "per_epoch", "dataloader has")),
    Rule(_EPOCHS_SETTING, _epochs, cue="epoch"),
    Rule(_EPOCHS_IN_WORDS, _epochs, cue="epochs"),
    Rule(_BAR_OF_EPOCHS, _epochs, cue=("epoch: ", "epochs: ")),
)
FINISHES = (
    Rule(
        _FINISH,
        _finish_note,
        cue=("train", "early", "stop crit", "stopping", "optimization", "run time", "训练"),
    ),
    _PossibleFinishRule(),
)
STATEMENTS = (
    _HeaderRule(),
    _LongLineRule(),
    Rule(rf"^(?:[^\[{{]{{0,200}}[\[{{]){{{MAX_JSON_DEPTH + 1}}}", _too_deep, cue='{"'),
    SETTINGS,
    *TOTALS,
    Rule(_START, _launch_note, cue=("start train", "starting train", "begin train", "resuming")),
    *FINISHES,
)
SAVES = Rule(
    _WEIGHTS,
    _save_note,
    cue=(".pt", ".ckpt", ".safetensors", ".keras", ".h0", ".hdf", ".npz", ".pdp"),
)

"""Classifies, compares and looks up the settings of runs."""

from __future__ import annotations

import difflib
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Literal

from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.analysis.sweeps import run_names
from trainwatch.core.errors import TrainwatchError
from trainwatch.parsers import metrics
from trainwatch.parsers.lines.text import printable
from trainwatch.parsers.metrics import word_set

Value = bool | int | float | str
#: A `choice` is part of the experiment, such as `lr`. An `incidental` setting only says where or
#: when the run took place, such as `output_dir`.
Kind = Literal["seed", "incidental", "choice"]

#: The live leaderboard asks about the same names and values at every ranking, so answers are
#: cached.
_CACHE_SIZE = 16_384
_MAX_SUGGESTIONS = 8
_SEED_WORDS = word_set("seed seeds fold kfold replicate")
_SEED_NAMES = word_set("random_state rng_state cv_split split_idx split_index rep repetition")
#: These words make a count: `n_folds` is a choice, while `fold` says which repeat a run is.
_COUNT_WORDS = word_set("n num number total k")
#: A name with any of these words is about outputs, the machine or the tracker.
_INCIDENTAL_WORDS = word_set(
    "wandb mlflow tensorboard comet neptune hydra slurm sbatch pid port host hostname uuid "
    "timestamp datetime date resume git commit flos logdir outdir savedir workdir logfile "
    "now elapsed requirement"
)
#: These are incidental only as the whole last part of a name.
_INCIDENTAL_NAMES = word_set(
    "device devices gpu gpus gpu_id gpu_ids cuda_visible_devices local_rank global_rank node_rank "
    "master_addr dist_url node nodes nodelist num_workers workers dataloader_num_workers project "
    "group tag tags notes comment description version experiment exp run job trial command cmd "
    "argv out output save load exist_ok start_epoch global_step"
)
#: A name with such an ending is incidental if it is that one word, or also has an output word.
_LABEL_ENDINGS = word_set(
    "dir directory folder path root file filename url name id prefix suffix time at num index"
)
_OUTPUT_WORDS = word_set(
    "output out save saving log logs logging logger result results run exp experiment job trial "
    "ckpt checkpoint checkpoints cache work tmp temp hub start end created current array"
)
_PATH_ENDINGS = word_set("dir directory folder path root file filename url")
_DURATION_WORDS = word_set("total this since training taken")
_DATA_WORDS = word_set("data dataset datasets env environment task")
_SHORT_NAMES = {
    "learning_rate": "lr",
    "batch_size": "bs",
    "train_batch_size": "bs",
    "per_device_train_batch_size": "bs",
    "weight_decay": "wd",
    "num_train_epochs": "epochs",
    "num_epochs": "epochs",
    "gradient_accumulation_steps": "accum",
    "model_name_or_path": "model",
    "_name_or_path": "model",
}


@lru_cache(maxsize=_CACHE_SIZE)
def _words(name: str) -> tuple[str, ...]:
    """Splits a name into words: `optim.learningRate` gives `optim`, `learning` and `rate`."""
    return tuple(re.findall(r"[a-z]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()))


def _last_part(name: str) -> str:
    return re.split(r"[./]", name)[-1].replace("-", "_").lower()


@lru_cache(maxsize=_CACHE_SIZE)
def kind_of(name: str) -> Kind:
    words, last = _words(name), _last_part(name)
    if last in _SEED_NAMES or (_SEED_WORDS & set(words[-2:]) and _COUNT_WORDS.isdisjoint(words)):
        return "seed"
    if not words or _INCIDENTAL_WORDS & set(words) or last in _INCIDENTAL_NAMES:
        return "incidental"
    if "time" in words and not _DURATION_WORDS.isdisjoint(words):
        return "incidental"
    # `model_name` and `data_path` say what was trained, while `run_name` and `name` do not.
    is_label = words[-1] in _LABEL_ENDINGS and (len(words) == 1 or _OUTPUT_WORDS & set(words))
    return "incidental" if is_label or words[0] == "best" else "choice"


@lru_cache(maxsize=_CACHE_SIZE)
def value_of(text: str) -> Value:
    """Parses a setting's text, so that `1e-3` equals `0.001`, and `True` equals `true`."""
    text = text.strip()
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if text.lower() in ("none", "null"):
        return "None"
    if re.fullmatch(r"[+-]?\d{1,30}", text):
        return int(text)
    is_number = re.fullmatch(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?", text, re.I)
    return float(text) if is_number and math.isfinite(float(text)) else text


def is_number(value: Value | None) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def is_path(name: str, value: Value | None) -> bool:
    words = _words(name)
    is_named_as_path = not _PATH_ENDINGS.isdisjoint(words[-1:]) and "name" not in words
    return isinstance(value, str) and (
        is_named_as_path or value.startswith(("/", "./", "../", "~"))
    )


def is_about_data(name: str) -> bool:
    """Says whether the setting names the data or the task, as `data_dir` and `env_id` do."""
    words = [word for word in _words(name) if word not in _LABEL_ENDINGS]
    return bool(words) and words[-1] in _DATA_WORDS


def sort_key(value: Value | None) -> tuple[int, float, str]:
    """Sorts numbers by size, then text, and then None for runs that lack the setting."""
    if isinstance(value, int | float):
        return 0, value, ""
    return (2, 0, "") if value is None else (1, 0, value)


def format_value(value: Value | None) -> str:
    if isinstance(value, float):
        return re.sub(r"e([+-])0", r"e\1", f"{value:.6g}")
    return "-" if value is None else printable(str(value))


def short_names(names: Sequence[str]) -> dict[str, str]:
    """Maps each name to a short one, such as `lr` for `optim.learning_rate`, if that is unique."""

    def shortened(name: str) -> str:
        last = _last_part(name)
        return name if last in ("name", "type", "_target_", "id") else _SHORT_NAMES.get(last, last)

    short = list(map(shortened, names))
    pairs = zip(names, short, strict=True)
    return {name: printable(own if short.count(own) == 1 else name) for name, own in pairs}


def differing_names(runs: Sequence[Snapshot]) -> list[str]:
    """Returns the settings that differ or are missing in some run, with the shortest names first.

    Runs that state no settings at all are ignored.
    """
    stated = [run.record.settings for run in runs if run.record.settings]
    if not stated:
        return []
    first = stated[0]
    names = {name for settings in stated[1:] for name, _ in settings.items() ^ first.items()}
    return sorted(names, key=lambda name: (len(name), name))


def choices_of(run: Snapshot, names: Iterable[str]) -> dict[str, Value]:
    """Returns the run's values of those named settings that are choices.

    Seeds and times are removed from text values, and job ids from paths. So `data/fold_1` and
    `data/fold_2` are the same choice.
    """
    settings, choices = run.record.settings, {}
    for name in names:
        if name in settings and kind_of(name) == "choice":
            value = value_of(settings[name])
            if isinstance(value, str):
                value = (run_names.stem_without_ids if "/" in value else run_names.stem)(value)
            if not (isinstance(value, float) and _is_a_result(name)):
                choices[name] = value
    return choices


@lru_cache(maxsize=_CACHE_SIZE)
def _is_a_result(name: str) -> bool:
    """Says whether the name is a metric's. Tuners store the last `val_loss` among the settings."""
    return not metrics.SPLITS.keys().isdisjoint(_words(name)) and metrics.is_sure_metric(name)


def varying_in(table: Sequence[Mapping[str, Value]], names: Iterable[str]) -> list[str]:
    """Returns the names that have more than one value among the rows that have them."""
    return [name for name in names if len({row[name] for row in table if name in row}) > 1]


def without_aliases(table: Sequence[Mapping[str, Value]], names: Sequence[str]) -> list[str]:
    """Returns the names without those that repeat an earlier one.

    A trainer may state `lr` again as `learning_rate`. Two names are aliases if they have the same
    values in every row of the table, and the words of one are among the words of the other.
    """
    kept: dict[tuple[Value | None, ...], list[str]] = {}
    for name in names:
        distinct_names = kept.setdefault(tuple(row.get(name) for row in table), [])
        if not any(_mean_the_same(name, other) for other in distinct_names):
            distinct_names.append(name)
    distinct = {name for distinct_names in kept.values() for name in distinct_names}
    return [name for name in names if name in distinct]


def _mean_the_same(one: str, other: str) -> bool:
    first, second = (set(_words(_usual_name(name))) for name in (one, other))
    return first <= second or second <= first


@lru_cache(maxsize=_CACHE_SIZE)
def _usual_name(name: str) -> str:
    last = _last_part(name)
    return _SHORT_NAMES.get(last, last)


class Setting:
    """A setting that the user has named, as in `--group lr`.

    The label may be the full name, its ending or its short form. Where a run does not state the
    setting, the value is read from the run's name.
    """

    def __init__(self, label: str, runs: Sequence[Snapshot]) -> None:
        """Raises `TrainwatchError` if no run has it, or if it could be one of several."""
        stated = sorted({name for run in runs for name in run.record.settings}, key=len)
        self._names = _names_matching(label, stated)
        self._long_names = run_names.long_names(runs)
        in_run_names = {
            n for name in self._long_names.values() for n in run_names.settings_in(name)
        }
        self._names_in_run_names = _names_matching(label, sorted(in_run_names, key=len))
        if not (self._names or self._names_in_run_names):
            raise TrainwatchError(
                _unknown_setting_message(label, runs, [*stated, *in_run_names], in_run_names)
            )
        for run in runs if len(self._names) > 1 else ():
            own = run.record.settings
            if len({value_of(own[name]) for name in self._names if name in own}) > 1:
                raise TrainwatchError(f"{label!r} could be {' or '.join(self._names)}. Say which.")
        self.name = (self._names or self._names_in_run_names)[0]

    def of(self, run: Snapshot) -> Value | None:
        """Returns the run's value, or None if neither its settings nor its name has one."""
        for names, settings in (
            (self._names, run.record.settings),
            (self._names_in_run_names, run_names.settings_in(self._long_names.get(run.key, ""))),
        ):
            for name in names:
                if name in settings:
                    return value_of(settings[name])
        return None


def _names_matching(label: str, names: Sequence[str]) -> list[str]:
    if label in names:
        return [label]
    ending = "." + label.lower().replace("-", "_")
    alike = [name for name in names if f".{name}".lower().replace("-", "_").endswith(ending)]
    usual = [] if "." in label else [n for n in names if _usual_name(n) == _usual_name(label)]
    return alike or usual


def _unknown_setting_message(
    label: str, runs: Sequence[Snapshot], known: list[str], in_run_names: set[str]
) -> str:
    differing = [name for name in differing_names(runs) if kind_of(name) != "incidental"]
    near = difflib.get_close_matches(label, known)
    offered = list(dict.fromkeys([*near, *(differing or sorted(in_run_names))]))[:_MAX_SUGGESTIONS]
    advice = f"Try {', '.join(offered)}." if offered else "These runs state none that differs."
    return f"no run has a setting {label!r}. {advice}"

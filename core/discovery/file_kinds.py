"""What a file or folder is likely to be, going by its name."""

from __future__ import annotations

import posixpath
import re

from trainwatch.core.discovery.checkpoint_names import is_checkpoint_folder


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE | re.DOTALL)


_IGNORED_FOLDERS = frozenset(
    {"__pycache__", "node_modules", "site-packages", "dist-packages", "venv", "conda-meta"}
    | {"lost+found", "mlartifacts"}
)
#: Besides the usual endings: `job.o812` from PBS, `train.log.1`, `log.txt.rank1` and `a.log.gz`.
_LOG_NAME = _pattern(
    r"(?:.*\.(?:log|out|err|stdout|stderr|txt|jsonl|ndjson|csv|tsv|wandb|[oe]\d+(?:[-.]\d+)?)"
    r"|log|stdout|stderr|.*\.log\.json|.*log\.\d{1,4}"
    r"|(?:trainer_state|scalars|result|log|(?:\w*[_-])?(?:metrics|history))\.json)"
    r"(?:[._-]rank_?\d+)?(?:\.gz)?|.*tfevents.*"
)
#: Files with the ending of a log that are something else, such as `requirements.txt`.
_NOT_A_LOG = _pattern(
    r"(?:requirements|license|readme|vocab|merges|cmakelists|latest_checkpointed|avg-|\.).*"
    r"|debug-(?:internal|core|cli.*)\.log"
)
_SETTINGS_NAME = _pattern(
    r"(?:(?:train(?:ing)?|run|exp(?:eriment)?)[_-])?"
    r"(?:config|cfg|args|arguments|h?params|hyper_?param(?:eter)?s|hyp|opts?|options|settings)"
    r"\.(?:ya?ml|json|toml|txt)"
)
_DATABASE_NAME = _pattern(r".*\.(?:db|sqlite3?)")
#: A name without any of these words, such as `0001.txt`, may be a file of a data set.
_NO_LOG_WORD = _pattern(r"(?!.*(?:log|train|loss|metric|result|progress|out|err|hist)).*")
_DATA_ENDINGS = (".txt", ".csv", ".tsv", ".jsonl", ".ndjson")
_CONSOLE_NAME = _pattern(
    r".*\.(?:out|err|stdout|stderr|[oe]\d+(?:[-.]\d+)?)"
    r"|(?:.*[._-])?(?:std(?:out|err)|out(?:put)?|err(?:ors?)?|console|nohup|launch(?:er)?|slurm"
    r"|torchrun)(?:[._-]?\d[\d_]*)?(?:\.(?:log|txt))?"
)
#: Names that a trainer gives to the metrics files of every run, such as `metrics.csv`.
_STANDARD_RECORD = _pattern(
    r".*tfevents.*|.*\.(?:wandb|db|sqlite3?)|meta\.yaml"
    r"|(?:(?:train(?:ing|er)?|val|eval|loss)[_-])?"
    r"(?:metrics|results?|progress|scalars|history|state|log|logs|stats|summary|loss(?:es)?)"
    r"\.(?:csv|tsv|jsonl?|txt)"
)
#: A date or a time in a path: `2026-12-25_08-00-01`, `Jul10_17-58-15`, or Hydra's `08-00-01`.
STAMP = (
    r"(?:\d{4}[-_.]?\d\d[-_.]?\d\d|[A-Z][a-z]{2}-?\d\d(?:-\d{4})?)"
    r"(?:[-_T ]+\d\d[-_.:]?\d\d(?:[-_.:]?\d\d)?)?|\d\d-\d\d-\d\d"
)
#: The folder of one W&B run: `run-20261225_080001-ab12cd34`.
WANDB_RUN = r"(?:offline-)?run-\d{8}_\d{6}-[^/]+"
_IN_WANDB_RUN = re.compile(rf"/{WANDB_RUN}/")
#: Folders that a trainer or a tracker makes inside the folder of a job.
_TRAINERS_SUBFOLDER = _pattern(
    r"runs|tb|tb_?logs?|tensorboard(?:_?logs?)?|tfevents|events|summar(?:y|ies)|logs?|logging|wandb"
    r"|files|mlruns|trackio|lightning_logs|csv(?:_logs)?|version_\d+|vis_data|metrics|\.hydra|default"
    r"|train|val|valid|validation|eval|test|fit|outputs?|results|checkpoints?|checkpoint-\*"
    rf"|slurm(?:[_-]?logs)?|(?:{STAMP})(?:_[^/]*)?|{WANDB_RUN}|[0-9a-f]{{32}}"
    r"|(?:PPO|A2C|DQN|SAC|TD3|DDPG|TQC|TRPO|QRDQN)_\d+"
)
_LOG_FOLDER = _pattern(r"logs?|slurm(?:[_-]?(?:logs?|out(?:puts?)?))?")
#: Numbers in names are padded to this many digits, so that they sort as text.
_LONGEST_NUMBER = 20


def is_ignored_folder(folder_name: str) -> bool:
    return folder_name.startswith(".") or folder_name in _IGNORED_FOLDERS


def could_be_log(name: str) -> bool:
    """Whether it is named like a log or a metrics file. Only reading it shows whether it is one."""
    return bool(_LOG_NAME.fullmatch(name)) and not (_NOT_A_LOG.fullmatch(name) or is_settings(name))


def is_settings(name: str) -> bool:
    return bool(_SETTINGS_NAME.fullmatch(name))


def could_be_database(name: str) -> bool:
    return bool(_DATABASE_NAME.fullmatch(name))


def could_be_data(name: str) -> bool:
    return name.endswith(_DATA_ENDINGS) and bool(_NO_LOG_WORD.fullmatch(name))


def is_event_file(path: str) -> bool:
    """Whether it is a TensorBoard event file, such as `events.out.tfevents.1700000000.gpu1`."""
    return "tfevents" in posixpath.basename(path)


def is_text_log(name: str) -> bool:
    """Whether it is named like a log of text. `log.txt` is, though it is also a standard record."""
    return could_be_log(name) and not _STANDARD_RECORD.fullmatch(name.replace("log.txt", "x.log"))


def is_console_output(path: str) -> bool:
    """Whether it is named like a job's standard output or error, and not a file that it opened."""
    return bool(_CONSOLE_NAME.fullmatch(posixpath.basename(path)))


def is_standard_record(path: str) -> bool:
    return bool(_STANDARD_RECORD.fullmatch(posixpath.basename(path)))


def in_wandb_run(path: str) -> bool:
    return _IN_WANDB_RUN.search(path) is not None


def is_trainers_subfolder(folder_name: str) -> bool:
    return bool(_TRAINERS_SUBFOLDER.fullmatch(folder_name)) or is_checkpoint_folder(folder_name)


def is_log_folder(folder_name: str) -> bool:
    """Whether a log in a folder of this name belongs to the folder above, as in `run/logs/`."""
    return bool(_LOG_FOLDER.fullmatch(folder_name))


def possible_job_folders(path: str) -> tuple[str, ...]:
    """Returns the folders that could be the job's own, from the file's folder upwards.

    For `run/tb/version_0/events…` these are `run/tb/version_0`, `run/tb` and `run`.
    """
    found = [posixpath.dirname(path)]
    while True:
        above, name = posixpath.split(found[-1])
        in_mlflow = name.isdigit() and posixpath.basename(above) == "mlruns"
        if not (in_mlflow or is_trainers_subfolder(name)):
            return tuple(found)
        found.append(above)


def without_numbers(path: str) -> str:
    """Returns what `slurm-9.out` and `slurm-10.out` have in common: `slurm-#.out`."""
    return re.sub(r"\d+", "#", path)


def natural_order(path: str) -> list[str]:
    """Returns a sort key by which `slurm-999.out` comes before `slurm-1000.out`."""
    return [
        part.zfill(_LONGEST_NUMBER) if part.isdigit() else part for part in re.split(r"(\d+)", path)
    ]

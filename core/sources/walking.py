"""Finds the files in a folder that could be training logs."""

from __future__ import annotations

import posixpath
import re

from trainwatch.core.checkpoints.naming import is_checkpoint_folder
from trainwatch.core.sources.files import Files

_MAX_DEPTH = 4
_MAX_FOLDERS = 2000
_CLUTTER = frozenset(
    {"__pycache__", "node_modules", "site-packages", "dist-packages", "venv", "wandb", "conda-meta"}
)
_ENVIRONMENT_SIGNS = frozenset({"pyvenv.cfg", "conda-meta"})
_LOG_NAME = re.compile(
    r"(?:.*\.(?:log|out|err|txt|jsonl|ndjson|csv|tsv|o\d+)|log|stdout|stderr|.*\.log\.json"
    r"|(?:trainer_state|scalars|metrics)\.json)(?:\.gz)?|.*tfevents.*",
    re.IGNORECASE | re.DOTALL,
)
_NOT_A_LOG = re.compile(
    r"(?:requirements|license|readme|vocab|merges|cmakelists|latest_checkpointed|avg-).*",
    re.IGNORECASE | re.DOTALL,
)


def is_clutter(folder_name: str) -> bool:
    return folder_name.startswith(".") or folder_name in _CLUTTER


def could_be_log(name: str) -> bool:
    return bool(_LOG_NAME.fullmatch(name)) and not _NOT_A_LOG.fullmatch(name)


def find_logs(files: Files, root: str) -> list[str]:
    """Nearest first. Whether a file really is a training log shows only when it is read."""
    found: list[str] = []
    level, budget = [root], _MAX_FOLDERS
    for _ in range(_MAX_DEPTH + 1):
        below = []
        for folder in level:
            entries = files.entries(folder)
            if any(entry.name in _ENVIRONMENT_SIGNS for entry in entries):
                continue
            for name, is_folder, _size in entries:
                path = posixpath.normpath(posixpath.join(folder, name))
                if is_folder and not (is_clutter(name) or is_checkpoint_folder(name)):
                    below.append(path)
                elif not is_folder and not name.startswith(".") and could_be_log(name):
                    found.append(path)
        budget -= len(level)
        level = below[: max(0, budget)]
    return found

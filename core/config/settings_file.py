"""`trainwatch.toml`, which says how the logs near it are to be read."""

from __future__ import annotations

import difflib
import fnmatch
import os
import re
import sys
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from trainwatch.core.config.options import ReadOptions
from trainwatch.core.errors import TrainwatchError
from trainwatch.core.sources.files import file_error

SETTINGS_FILE = "trainwatch.toml"
VERSION = 1
#: How many folders are searched for the file: the log's own, and those above it.
FOLDERS_UP = 4
#: The settings that may be lists, each with the name of its field in `ReadOptions`.
_LISTS = {"pattern": "patterns", "chart": "chart", "compare": "compare", "pinned": "pinned"}
_SETTINGS = ("format", "metric", "direction", "step", "loss", "x", *_LISTS)


def settings_file_for(path: str | None) -> Path | None:
    """The settings file nearest to a local log, or else the one in the current folder."""
    folders = [os.path.dirname(os.path.abspath(path))] if path else []
    while 0 < len(folders) < FOLDERS_UP and (above := os.path.dirname(folders[-1])) != folders[-1]:
        folders.append(above)
    files = (os.path.join(folder, SETTINGS_FILE) for folder in (*folders, ""))
    return next((Path(file) for file in files if os.path.isfile(file)), None)


def is_matched(log: str | None, glob: str, folder: Path) -> bool:
    """Whether a `[[log]]` section of the file in this folder applies to the log."""
    relative = os.path.relpath(log, folder) if log else ""
    return any(fnmatch.fnmatch(name, glob) for name in (relative, os.path.basename(relative)))


def options_for_log(options: ReadOptions, path: str | None) -> ReadOptions:
    """The options, with those that were not given taken from the settings file for this log."""
    file = settings_file_for(path)
    if file is None:
        return options
    given = {
        field.name: value for field in fields(options) if (value := getattr(options, field.name))
    }
    stated = SettingsFile(file).options_for(path)
    # The file's direction belongs to the file's metric, so it does not apply to another one.
    if stated.metric and options.metric not in (None, stated.metric):
        stated = replace(stated, direction=None)
    return replace(stated, **given)


class SettingsFile:
    def __init__(self, path: Path) -> None:
        if sys.version_info >= (3, 11):
            import tomllib
        else:
            import tomli as tomllib
        self._path = path
        try:
            raw = path.read_bytes()
            self._text = raw.decode(
                "utf-16" if raw.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig"
            )
            self._table = tomllib.loads(self._text)
        except OSError as error:
            raise file_error(error, str(path)) from None
        except (ValueError, RecursionError) as error:
            raise TrainwatchError(f"{path}: not valid TOML: {error}.") from None

    def options_for(self, log: str | None) -> ReadOptions:
        """The top-level settings, overridden by those of each `[[log]]` that matches."""
        table = dict(self._table)
        version, sections = table.pop("version", VERSION), table.pop("log", [])
        if version != VERSION:
            later = isinstance(version, int) and version > VERSION
            advice = "Upgrade it" if later else f"Write version = {VERSION}"
            raise self._error("version", f"this trainwatch reads version {VERSION}. {advice}")
        if not isinstance(sections, list) or not all(
            isinstance(s, dict) and isinstance(s.get("match"), str) for s in sections
        ):
            raise self._error("log", 'write each section as [[log]], with match = "GLOB"')
        values = self._validate(table)
        for section in sections:
            own = self._validate({key: value for key, value in section.items() if key != "match"})
            if is_matched(log, section["match"], self._path.parent):
                values |= own
        return ReadOptions(**values)

    def _validate(self, table: dict[str, Any]) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for key, value in table.items():
            if key not in _SETTINGS:
                guess = difflib.get_close_matches(key, _SETTINGS, 1) or [", ".join(_SETTINGS)]
                raise self._error(key, f"{key} is no setting. Use {guess[0]}")
            texts = value if key in _LISTS and isinstance(value, list) else [value]
            if not all(isinstance(text, str) for text in texts):
                raise self._error(key, f"{key} must be text in quotes")
            entry: dict[str, Any] = {_LISTS[key]: tuple(texts)} if key in _LISTS else {key: value}
            try:
                ReadOptions(**entry).first_format()
            except TrainwatchError as error:
                raise self._error(key, str(error).rstrip(".")) from None
            values |= entry
        return values

    def _error(self, key: str, what: str) -> TrainwatchError:
        found = re.search(rf"""^[ \t]*\[*["']?{re.escape(key)}\b""", self._text, re.MULTILINE)
        line = self._text.count("\n", 0, found.start()) + 1 if found else 1
        return TrainwatchError(f"{self._path}:{line}: {what}.")

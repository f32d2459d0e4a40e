"""Writes choices into `trainwatch.toml`, and keeps its comments, order and encoding."""

from __future__ import annotations

import codecs
import errno
import glob
import os
import re
from collections.abc import Mapping, MutableMapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from trainwatch.core.config.settings_file import (
    FOLDERS_UP,
    SETTINGS_FILE,
    VERSION,
    SettingsFile,
    is_matched,
    settings_file_for,
)
from trainwatch.core.errors import TrainwatchError
from trainwatch.core.sources.atomic import replacing

#: Values by the names that they have in the file. None removes a setting.
Settings = Mapping[str, str | Sequence[str] | None]

_ENCODINGS = (
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


class Change(NamedTuple):
    settings: Settings
    #: A glob of the absolute paths of the logs that the settings are for. None means every log.
    logs: str | None
    #: The path of one such log. It is used to find other sections that would override the change.
    example: str | None


def logs_like(path: str, folder: str | None) -> str:
    """A glob for a log, and for those in the folder whose paths differ from it only in numbers."""
    is_inside = folder is not None and Path(path).is_relative_to(folder)
    base = folder if folder and is_inside else os.path.dirname(path)
    return os.path.join(
        glob.escape(base), re.sub(r"\d+", "[0-9]*", glob.escape(os.path.relpath(path, base)))
    )


def file_to_save_in(log: str | None, watched: str | None) -> Path:
    """The settings file that applies to this log.

    If there is none, it is a new one in the watched folder, or beside the log if the search for
    settings would not reach that far up.
    """
    if known := settings_file_for(log):
        return known.absolute()
    folders = Path(os.path.abspath(log)).parents[:FOLDERS_UP] if log else [Path.cwd()]
    is_found_there = watched is not None and Path(watched) in folders
    return (Path(watched) if watched and is_found_there else folders[0]) / SETTINGS_FILE


def save(path: Path, changes: Sequence[Change]) -> None:
    """Writes the changes. If that fails it raises `TrainwatchError`, and the file is unchanged."""
    import tomlkit

    try:
        raw = path.read_bytes() if path.exists() else b""
        if raw:
            # This raises if the file has a mistake, which the user should mend first.
            SettingsFile(path).options_for(None)
        encoding = next((name for mark, name in _ENCODINGS if raw.startswith(mark)), "utf-8")
        text = raw.decode(encoding) if raw else f"version = {VERSION}\n"
        document = tomlkit.parse(text.replace("\r\n", "\n"))
        for change in changes:
            _apply(document, change, path.parent)
        written = tomlkit.dumps(document).replace("\n", "\r\n" if "\r\n" in text else "\n")
        if path.exists() and not os.access(path, os.W_OK):
            raise PermissionError(errno.EACCES, "The file is read-only")
        with replacing(str(path)) as file:
            file.buffer.write(written.encode(encoding))
    except OSError as error:
        raise TrainwatchError(
            f"Cannot write {path}: {(error.strerror or str(error)).lower()}."
            + _advice_on_failure(path)
        ) from None
    except ValueError as error:
        raise TrainwatchError(f"Cannot write {path}: {error}.") from None


def _advice_on_failure(path: Path) -> str:
    if path.exists() or path.parent == Path.cwd():
        return ""
    return (
        f" A {SETTINGS_FILE} in the current folder is used too: make an empty one, and save again."
    )


def _apply(document: Any, change: Change, folder: Path) -> None:
    import tomlkit

    match = None if change.logs is None else _relative(change.logs, folder)
    sections = list(document.get("log", []))
    if match in (None, "*"):
        table = document
    elif (table := next((s for s in sections if s["match"] == match), None)) is None:
        if "log" not in document:
            document["log"] = tomlkit.aot()
        document["log"].append({"match": match})
        table = document["log"][-1]
    for name, value in change.settings.items():
        _put(table, name, value)
        # Another section that matches the log would override the new value, so it changes too.
        for section in sections:
            is_for_it = is_matched(change.example, section["match"], folder)
            if name in section and section is not table and is_for_it:
                _put(section, name, value)


def _put(table: MutableMapping[str, Any], name: str, value: str | Sequence[str] | None) -> None:
    import tomlkit

    if value is None:
        table.pop(name, None)
    elif isinstance(value, str):
        table[name] = value
    else:
        # A pattern is written as a literal string, so that its backslashes are not doubled.
        as_is = (name == "pattern" and "'" not in text and text.isprintable() for text in value)
        table[name] = [tomlkit.string(t, literal=raw) for t, raw in zip(value, as_is, strict=True)]


def _relative(pattern: str, folder: Path) -> str:
    return os.path.relpath(pattern, glob.escape(str(folder)))

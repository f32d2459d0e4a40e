"""Finds where a run's checkpoints are now, which need not be where its log says."""

from __future__ import annotations

import posixpath
from collections.abc import Collection, Iterator
from pathlib import PurePosixPath

from trainwatch.core.discovery.checkpoint_names import is_checkpoint_folder
from trainwatch.core.discovery.file_kinds import is_clutter
from trainwatch.core.sources.files import Entry, Files

_SEARCH_DEPTH = 3
_MAX_FOLDERS = 200
#: A log in a folder of this name belongs to the folder above.
_LOG_FOLDERS = ("log", "logs", "slurm", "slurm_logs", "slurm-logs")


class Surroundings:
    """The folders around a log, each listed at most once."""

    def __init__(self, files: Files, log_path: str) -> None:
        self.files = files
        self.log_name = posixpath.basename(log_path)
        self._home = posixpath.dirname(log_path)
        self._listings: dict[str, dict[str, Entry]] = {}

    def listing(self, folder: str) -> dict[str, Entry]:
        if folder not in self._listings:
            self._listings[folder] = {entry.name: entry for entry in self.files.entries(folder)}
        return self._listings[folder]

    def folder_for(self, logged: str, names: Collection[str]) -> str | None:
        """The folder that the log calls `logged`: the first candidate with any of the names."""
        for folder in self._candidates(logged):
            if not self.listing(folder).keys().isdisjoint(names):
                return folder
        if logged:
            return None
        holders = [f for f in self.nearby() if not self.listing(f).keys().isdisjoint(names)]
        return self.likeliest(holders)

    def _candidates(self, logged: str) -> Iterator[str]:
        """The trainer's working folder is unknown, and the run may have been moved since."""
        parts = PurePosixPath(logged.replace("\\", "/")).parts
        above = posixpath.normpath(posixpath.join(self._home, ".."))
        absolute = logged.startswith("/")
        yield _join(self._home, *parts)
        if not absolute and parts:
            yield _join(above, *parts)
            yield _join(*parts)
        for start in range(1, len(parts) + 1):
            yield _join(self._home, *parts[start:])
            if len(parts) - start >= 2 or (start < len(parts) and self._in_log_folder()):
                yield _join(above, *parts[start:])

    def nearby(self) -> list[str]:
        """The log's folder and those under it, nearest first."""
        in_log_folder = self._in_log_folder()
        found = [_join(self._home, "..") if in_log_folder else _join(self._home)]
        level = list(found)
        for _ in range(_SEARCH_DEPTH):
            level = [
                _join(folder, entry.name)
                for folder in level
                for entry in self.listing(folder).values()
                if entry.is_folder
                and not (
                    is_clutter(entry.name)
                    or entry.name == "wandb"
                    or is_checkpoint_folder(entry.name)
                )
            ][: _MAX_FOLDERS - len(found)]
            found += level
        return found

    def likeliest(self, folders: list[str]) -> str | None:
        """Of several runs' folders, the one that goes with this log; rather none than a guess."""
        stem = self.log_name.partition(".")[0]
        own = [folder for folder in folders if not self._has_other_log(folder)]
        named = [folder for folder in own if stem in PurePosixPath(folder).parts]
        beside = [folder for folder in own if folder == _join(self._home)]
        return next((choice[0] for choice in (named, beside, own) if len(choice) == 1), None)

    def _has_other_log(self, folder: str) -> bool:
        """A folder on the way down that has a log of this name is another run's."""
        while folder not in (_join(self._home), "", "/") and folder in self._listings:
            if self.log_name in self._listings[folder]:
                return True
            folder = posixpath.dirname(folder)
        return False

    def _in_log_folder(self) -> bool:
        return posixpath.basename(self._home) in _LOG_FOLDERS


def _join(*parts: str) -> str:
    path = posixpath.normpath(posixpath.join("", *parts))
    return "" if path == "." else path

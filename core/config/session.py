"""What the user has chosen on the screen about how logs are read and judged."""

from __future__ import annotations

import fnmatch
import glob
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from trainwatch.core.config import saving
from trainwatch.core.config.corrections import Correction
from trainwatch.core.config.options import ReadOptions
from trainwatch.core.config.saving import Change, Settings
from trainwatch.core.config.settings_file import SETTINGS_FILE


class WatchedLog(NamedTuple):
    """A run's main log."""

    #: Absolute for a local file; None for a pipe or a file on another machine.
    path: str | None
    #: The user has named this file, and not its folder.
    is_named: bool
    has_the_objective: bool


class ChosenObjective(NamedTuple):
    metric: str
    #: None means that the direction is worked out from the metric, as it is without a choice.
    direction: str | None


class _CorrectedLog(NamedTuple):
    correction: Correction
    #: The local log that it was made on.
    example: str | None


@dataclass
class Session:
    """The choices so far. Reader threads use the fields, so a field is replaced, never changed."""

    objective: ChosenObjective | None = None
    #: The key is a glob of the logs that the correction is for. A later one wins over an earlier.
    corrections: dict[str, _CorrectedLog] = field(default_factory=dict)

    def correct(
        self, key: str, path: str | None, correction: Correction, watched: Sequence[WatchedLog]
    ) -> None:
        """Corrects this log and those whose paths differ only in numbers, such as other ranks'."""
        logs = saving.logs_like(path, _common_folder(watched)) if path else glob.escape(key)
        others = {known: one for known, one in self.corrections.items() if known != logs}
        self.corrections = others | {logs: _CorrectedLog(correction, path)}

    def options_for(self, key: str, options: ReadOptions) -> ReadOptions:
        for logs, (correction, _) in reversed(self.corrections.items()):
            if fnmatch.fnmatch(key, logs):
                return correction.applied_to(options)
        return options

    def save(self, shown: Settings, watched: Sequence[WatchedLog]) -> str:
        """Saves the screen's settings, the objective and the corrections. Returns a message."""
        folder, by_file = _common_folder(watched), dict[Path, list[Change]]()
        for path, change in (
            *self._changes_for_runs(shown, watched, folder),
            *self._changes_for_corrections(folder),
        ):
            by_file.setdefault(path, []).append(change)
        if not by_file:
            return f"There is nothing to save to {SETTINGS_FILE} yet. Press e to customise."
        for path, changes in by_file.items():
            saving.save(path, changes)
        changes = [change for listed in by_file.values() for change in listed]
        names = dict.fromkeys(
            n for change in changes for n, value in change.settings.items() if value
        )
        first, *others = by_file
        more = f" and {len(others)} more such files" if others else ""
        return f"Saved {', '.join(names) or 'your choices'} to {first}{more}."

    def _changes_for_runs(
        self, shown: Settings, watched: Sequence[WatchedLog], folder: str | None
    ) -> Iterator[tuple[Path, Change]]:
        """The changes that save the screen's settings and the objective.

        The objective decides what `best` prints, so it is saved only for runs with that series.
        """
        objective = self.objective._asdict() if self.objective else {}
        is_shared = all(log.has_the_objective for log in watched)
        for log in watched:
            path = saving.file_to_save_in(log.path, folder)
            own = log.path and glob.escape(log.path)
            scope = own if log.is_named else _glob_within(folder, path) if log.path else None
            if shown:
                yield path, Change(shown, scope, log.path)
            if objective and log.has_the_objective:
                yield path, Change(objective, scope if is_shared else own, log.path)

    def _changes_for_corrections(self, folder: str | None) -> Iterator[tuple[Path, Change]]:
        for (patterns, step, loss), log in self.corrections.values():
            path = saving.file_to_save_in(log, folder)
            logs = saving.logs_like(log, _deeper_folder(folder, path)) if log else None
            yield path, Change({"pattern": patterns or None, "step": step, "loss": loss}, logs, log)


def _common_folder(watched: Sequence[WatchedLog]) -> str | None:
    folders = [os.path.dirname(log.path) for log in watched if log.path]
    return os.path.commonpath(folders) if folders else None


def _deeper_folder(folder: str | None, file: Path) -> str:
    """The watched folder or the folder of the settings file, whichever is deeper."""
    return folder if folder and not file.parent.is_relative_to(folder) else str(file.parent)


def _glob_within(folder: str | None, file: Path) -> str:
    return os.path.join(glob.escape(_deeper_folder(folder, file)), "*")

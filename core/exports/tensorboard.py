"""Exports to TensorBoard: a folder of event files for each run, and an index of the folders.

The index lets a later export continue in the same folders. It is a stored format:

- `version` is 1.
- `folders` maps each run's key to its sub-folder, which is "" for the top folder.
- `per_file` lists the keys that stand for a single file of a run. The first release exported each
  file as a run of its own and wrote no such list, so without it all keys are of that sort.
"""

from __future__ import annotations

import fcntl
import json
import os
from collections.abc import Sequence
from pathlib import Path

from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.discovery.naming import run_names
from trainwatch.core.errors import TrainwatchError
from trainwatch.core.exports.destination import cannot_write, file_name, replacing
from trainwatch.core.exports.event_files import EventFiles

INDEX_NAME = "trainwatch-export.json"
_INDEX_VERSION = 1


class TensorBoardFolder:
    """Holds a lock on the output folder until `close`.

    With `several`, even a single run gets a sub-folder. A run keeps its folder if its name changes.
    """

    is_stream = False

    def __init__(self, path: str, *, several: bool) -> None:
        self._path = Path(path)
        self._several = several
        self._runs: dict[str, EventFiles] = {}
        try:
            self._path.mkdir(parents=True, exist_ok=True)
            self._lock = os.open(path, os.O_RDONLY)
        except OSError as error:
            raise cannot_write(error, path) from None
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise TrainwatchError(
                f"{path}: another trainwatch is exporting here. Stop it first."
            ) from None
        except OSError:
            pass  # some network file systems have no locks
        self._folders, self._per_file = self._read_index()

    def update(self, runs: Sequence[Snapshot]) -> None:
        try:
            parts = [part for run in runs for part in self._split_if_exported_per_file(run)]
            for run in parts:
                key = self._merge_folders_of(run)
                if key not in self._runs and run.series:
                    continues = key in self._folders
                    folder = (
                        self._folders[key] if continues else self._add_folder(key, run, len(parts))
                    )
                    self._runs[key] = EventFiles(self._path / folder, continues=continues)
                if key in self._runs:
                    self._runs[key].update(run)
        except OSError as error:
            raise cannot_write(error, str(self._path)) from None

    def close(self) -> None:
        for folder in self._runs.values():
            folder.close()
        os.close(self._lock)

    def _split_if_exported_per_file(self, run: Snapshot) -> list[Snapshot]:
        """Returns a snapshot for each file if the export has a folder for each, else the run."""
        own = [file for file in run.files if not file.consulted and file.record.has_metrics]
        exported = [file for file in own if file.key in self._per_file]
        if len(exported) < 2:
            return [run]
        formats = {file.reading.format.name for file in exported}
        names = run_names([file.address for file in own])
        return [
            Snapshot(file.key, name, file.reading, file.record)
            for file, name in zip(own, names, strict=True)
            if file.reading.format.name in formats
        ]

    def _merge_folders_of(self, run: Snapshot) -> str:
        """Returns the key of the run's one folder, after removing any others that it has.

        A run's files may have looked like several runs at first, each with a folder. The one that
        stays is that of a per-file export, or else the one with the run's name.
        """
        own = dict.fromkeys((run.key, *(file.key for file in run.files if not file.consulted)))
        exported = [key for key in own if key in self._folders]
        exported.sort(
            key=lambda k: (k not in self._per_file, self._folders[k] != file_name(run.name))
        )
        for key in exported[1:]:
            folder = self._path / self._folders[key]
            (self._runs.pop(key, None) or EventFiles(folder, continues=False)).remove()
            del self._folders[key]
            self._write_index()
        return exported[0] if exported else run.key

    def _add_folder(self, key: str, run: Snapshot, run_count: int) -> str:
        name = "" if run_count == 1 and not self._several else file_name(run.name)
        while name and name in self._folders.values():
            name += "+"
        self._folders = {k: folder for k, folder in self._folders.items() if folder != name}
        self._folders[key] = name
        self._write_index()
        return name

    def _write_index(self) -> None:
        self._per_file &= self._folders.keys()
        index = {
            "version": _INDEX_VERSION,
            "folders": self._folders,
            "per_file": sorted(self._per_file),
        }
        with replacing(str(self._path / INDEX_NAME)) as file:
            json.dump(index, file, indent=2)

    def _read_index(self) -> tuple[dict[str, str], set[str]]:
        path = self._path / INDEX_NAME
        try:
            index = json.loads(path.read_bytes())
            if index["version"] > _INDEX_VERSION:
                raise TrainwatchError(
                    f"{path}: written by a newer trainwatch. Upgrade, or choose another -o."
                )
            folders = {key: name and file_name(name) for key, name in index["folders"].items()}
            return folders, set(index.get("per_file", folders))
        except FileNotFoundError:
            return {}, set()
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            raise TrainwatchError(f"{path}: damaged. Delete it, or choose another -o.") from None

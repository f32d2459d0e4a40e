"""One run of MLflow's file store: its `meta.yaml`, `params/`, `metrics/` and `tags/`."""

from __future__ import annotations

import posixpath
import time
from contextlib import closing, suppress

from trainwatch.core.errors import DisconnectedError, MissingError, TrainwatchError
from trainwatch.core.sources.files import MAX_ENTRIES, Files
from trainwatch.core.sources.source import Replaced
from trainwatch.core.sources.trackers.changes import ChangeDetector, Stamp
from trainwatch.core.sources.trackers.metric_files import MetricFiles
from trainwatch.parsers.format import FormatError
from trainwatch.parsers.settings import read_settings
from trainwatch.parsers.structured.documents import LONGEST_VALUE
from trainwatch.parsers.structured.tracked_run import DAMAGED
from trainwatch.parsers.structured.tracker_lines import first_line, line

_STATUSES = {"1": "RUNNING", "2": "SCHEDULED", "3": "FINISHED", "4": "FAILED", "5": "KILLED"}
_LARGEST_META = 1 << 16
_MAX_FOLDERS = 2000
#: A poll checks only `meta.yaml` and the longest metric. To notice the other files, the folders are
#: also listed after a pause, which is a tenth of the time that the run has been quiet.
_SHORTEST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 1.0, 60.0
_QUIET_TIME_PER_PAUSE = 10
#: An error message lists at most this many keys.
_MAX_NAMED = 12
_MAX_BYTES_PER_CHARACTER = 4


class MlflowFolder:
    def __init__(self, files: Files, path: str, *, live: bool) -> None:
        self.modified: float | None = None
        self._files = files
        self._path = path
        self._folder = posixpath.dirname(path) or "."
        self._live = live
        self._changes = ChangeDetector(files)
        self.rewind()

    def rewind(self) -> None:
        self._metrics = MetricFiles(self._files, f"{self._folder}/metrics")
        self._param_sizes: dict[str, int] = {}
        self._listed_stamp: Stamp | None = None
        self._next_listing = 0.0
        #: The run's id and name. It is empty for a deleted run, and None before the first read.
        self._identity: tuple[str, ...] | None = None
        self._status = ""
        self._status_is_due = False
        self._left_out: set[str] = set()
        #: Lines that have not been returned yet. They are kept here so that an error does not lose
        #: them.
        self._lines: list[bytes] = []

    def read_lines(self) -> bytes | None:
        if not self._metrics.has_unread and (self._live or self._listed_stamp is None):
            stamp = self._changes.stamp(self._path, *self._metrics.longest_file)
            self.modified = max(self.modified or 0, stamp.modified)
            is_due = time.monotonic() >= self._next_listing
            if (
                is_due or not (self._listed_stamp and self._listed_stamp.covers(stamp))
            ) and self._read_folder(stamp):
                pause = max(
                    _SHORTEST_PAUSE_SECONDS, (time.time() - self.modified) / _QUIET_TIME_PER_PAUSE
                )
                self._listed_stamp = stamp
                self._next_listing = time.monotonic() + min(pause, _LONGEST_PAUSE_SECONDS)
        if self._metrics.has_unread:
            self._add_points()
        if self._status_is_due and not self._metrics.has_unread:
            self._lines.append(line("status", "", self._status))
            self._status_is_due = False
        lines, self._lines = b"".join(self._lines), []
        return lines if lines or self._metrics.has_unread else None

    def close(self) -> None:
        """Nothing is held open."""

    def _read_folder(self, stamp: Stamp) -> bool:
        """Reads `meta.yaml`, and lists the parameters and metrics. Returns False to try later.

        The status is read before the files' sizes, so that no point before an ending is missed.
        """
        try:
            meta = self._read_meta()
        except FormatError as error:
            if self._live and not stamp.settled:
                return False  # MLflow is rewriting the file.
            raise TrainwatchError(f"{self._files.address(self._path)}: {error}") from None
        identity = () if meta.get("lifecycle_stage") == "deleted" else self._identity_in(meta)
        if self._identity is None:
            self._lines.append(first_line("mlflow"))
        elif identity[:1] != self._identity[:1]:
            raise Replaced
        if identity and identity != self._identity:
            self._lines.append(line("id", "", identity[0]) + line("name", "", identity[1]))
        self._identity = identity
        if identity:
            self._add_settings()
            self._metrics.update(self._file_sizes("metrics"))
            status = _STATUSES.get(meta["status"], meta["status"])
            self._status_is_due |= status != self._status
            self._status = status
        return True

    def _read_meta(self) -> dict[str, str]:
        meta = read_settings(self._path, self._read_bytes(self._path, _LARGEST_META))
        if "status" not in meta or not meta.keys() & {"run_id", "run_uuid"}:
            keys = ", ".join(list(meta)[:_MAX_NAMED]) or "none"
            raise FormatError(f"not the meta.yaml of an MLflow run. Its keys are: {keys}.")
        return meta

    def _identity_in(self, meta: dict[str, str]) -> tuple[str, str]:
        run_id = meta.get("run_id") or meta["run_uuid"]
        name = meta.get("run_name") or meta.get("name")
        if not name or name == "None":
            name = ""
            with suppress(MissingError):
                name = self._read_text("tags/mlflow.runName")
        return run_id, name or run_id

    def _add_settings(self) -> None:
        for name, size in self._file_sizes("params").items():
            if self._param_sizes.get(name) != size:
                try:
                    self._lines.append(
                        line("settings", "", {name: self._read_text(f"params/{name}")})
                    )
                except DisconnectedError:
                    raise
                except TrainwatchError:
                    self._leave_out("unreadable settings", name)
                self._param_sizes[name] = size

    def _add_points(self) -> None:
        if points := self._metrics.next_page():
            self._lines.append(line("points", "", points))
            self._status_is_due = True
        self.modified = max(self.modified or 0, self._metrics.modified)
        damaged, self._metrics.damaged = self._metrics.damaged, 0
        if not self._live and not self._metrics.has_unread:
            damaged += self._metrics.unfinished_lines
        if damaged:
            self._lines.append(line("skipped", "", DAMAGED, damaged))

    def _file_sizes(self, part: str) -> dict[str, int]:
        """The size of each file in a part of the run. `train/loss` is a file in a sub-folder."""
        sizes: dict[str, int] = {}
        groups = [""]
        for group in groups:
            for name, is_folder, size, *_ in self._files.entries(f"{self._folder}/{part}/{group}"):
                if name.startswith("."):
                    continue  # It is a .DS_Store, or a file that rsync has not finished.
                if len(groups) >= _MAX_FOLDERS if is_folder else len(sizes) >= MAX_ENTRIES:
                    self._leave_out(f"entries beyond the limits on {part}/", group + name)
                elif is_folder:
                    groups.append(f"{group}{name}/")
                else:
                    sizes[group + name] = size
        return sizes

    def _leave_out(self, what: str, name: str) -> None:
        """Count a file as skipped, once however often its folder is listed."""
        if name not in self._left_out:
            self._left_out.add(name)
            self._lines.append(line("skipped", "", what, 1))

    def _read_text(self, name: str) -> str:
        data = self._read_bytes(f"{self._folder}/{name}", _MAX_BYTES_PER_CHARACTER * LONGEST_VALUE)
        return data.decode(errors="replace").strip()

    def _read_bytes(self, path: str, limit: int) -> bytes:
        with closing(self._files.open(path)) as handle:
            return handle.read(0, limit)

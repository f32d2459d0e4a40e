"""One run of MLflow's file store: its `meta.yaml`, `params/`, `metrics/` and `tags/`."""

from __future__ import annotations

import posixpath
import time
from contextlib import closing, suppress

from trainwatch.core.errors import DisconnectedError, MissingError, TrainwatchError
from trainwatch.core.sources.files import MAX_ENTRIES, Files
from trainwatch.core.sources.source import Replaced
from trainwatch.core.sources.trackers.changes import Changes, Look
from trainwatch.core.sources.trackers.metric_files import MetricFiles
from trainwatch.parsers.format import FormatError
from trainwatch.parsers.settings import read_settings
from trainwatch.parsers.structured.documents import LONGEST_VALUE
from trainwatch.parsers.structured.tracked_run import DAMAGED
from trainwatch.parsers.structured.tracker_lines import first_line, line

_STATUSES = {"1": "RUNNING", "2": "SCHEDULED", "3": "FINISHED", "4": "FAILED", "5": "KILLED"}
_LARGEST_META = 1 << 16
_MAX_FOLDERS = 2000
#: Appending changes no folder's time, so the folders are also listed now and then: the longer the
#: run has been quiet, the less often.
_SHORTEST_REST_SECONDS, _LONGEST_REST_SECONDS = 1.0, 60.0


class MlflowFolder:
    def __init__(self, files: Files, path: str, *, patient: bool) -> None:
        self.modified: float | None = None
        self._files = files
        self._path = path
        self._folder = posixpath.dirname(path) or "."
        self._patient = patient
        self._changes = Changes(files)
        self.rewind()

    def rewind(self) -> None:
        self._metrics = MetricFiles(self._files, f"{self._folder}/metrics")
        self._param_sizes: dict[str, int] = {}
        self._seen: Look | None = None
        self._next_listing = 0.0
        #: The run's id and name, or nothing for a deleted run. None before the first read.
        self._identity: tuple[str, ...] | None = None
        self._status = ""
        self._status_is_due = False
        self._left_out: set[str] = set()
        #: Lines that are made and not given yet, which an error must not lose.
        self._lines: list[bytes] = []

    def more(self) -> bytes | None:
        if not self._metrics.behind and (self._patient or self._seen is None):
            look = self._changes.look(self._path, *self._metrics.busiest)
            self.modified = max(self.modified or 0, look.modified)
            due = time.monotonic() >= self._next_listing
            if (due or not (self._seen and self._seen.covers(look))) and self._survey(look):
                rest = max(_SHORTEST_REST_SECONDS, (time.time() - self.modified) / 10)
                self._seen = look
                self._next_listing = time.monotonic() + min(rest, _LONGEST_REST_SECONDS)
        if self._metrics.behind:
            self._add_points()
        if self._status_is_due and not self._metrics.behind:
            self._lines.append(line("status", "", self._status))
            self._status_is_due = False
        lines, self._lines = b"".join(self._lines), []
        return lines if lines or self._metrics.behind else None

    def close(self) -> None:
        """Nothing is held open."""

    def _survey(self, look: Look) -> bool:
        """The status is read before the sizes, so that no point before an ending is missed."""
        try:
            meta = self._meta()
        except FormatError as error:
            if self._patient and not look.settled:
                return False  # it is being written again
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
            self._metrics.update(self._sizes("metrics"))
            status = _STATUSES.get(meta["status"], meta["status"])
            self._status_is_due |= status != self._status
            self._status = status
        return True

    def _meta(self) -> dict[str, str]:
        meta = read_settings(self._path, self._bytes(self._path, _LARGEST_META))
        if "status" not in meta or not meta.keys() & {"run_id", "run_uuid"}:
            keys = ", ".join(list(meta)[:12]) or "none"
            raise FormatError(f"not the meta.yaml of an MLflow run. Its keys are: {keys}.")
        return meta

    def _identity_in(self, meta: dict[str, str]) -> tuple[str, str]:
        run_id = meta.get("run_id") or meta["run_uuid"]
        name = meta.get("run_name") or meta.get("name")
        if not name or name == "None":
            name = ""
            with suppress(MissingError):
                name = self._text("tags/mlflow.runName")
        return run_id, name or run_id

    def _add_settings(self) -> None:
        for name, size in self._sizes("params").items():
            if self._param_sizes.get(name) != size:
                try:
                    self._lines.append(line("settings", "", {name: self._text(f"params/{name}")}))
                except DisconnectedError:
                    raise
                except TrainwatchError:
                    self._leave_out("unreadable settings", name)
                self._param_sizes[name] = size

    def _add_points(self) -> None:
        if points := self._metrics.page():
            self._lines.append(line("points", "", points))
            self._status_is_due = True
        self.modified = max(self.modified or 0, self._metrics.modified)
        damaged, self._metrics.damaged = self._metrics.damaged, 0
        if not self._patient and not self._metrics.behind:
            damaged += self._metrics.unfinished_lines
        if damaged:
            self._lines.append(line("skipped", "", DAMAGED, damaged))

    def _sizes(self, part: str) -> dict[str, int]:
        """By name. A name with slashes is a file in nested folders."""
        sizes: dict[str, int] = {}
        groups = [""]
        for group in groups:
            for name, is_folder, size, *_ in self._files.entries(f"{self._folder}/{part}/{group}"):
                if name.startswith("."):
                    continue  # such as .DS_Store, or a file that rsync has not finished
                if len(groups) >= _MAX_FOLDERS if is_folder else len(sizes) >= MAX_ENTRIES:
                    self._leave_out(f"entries beyond the limits on {part}/", group + name)
                elif is_folder:
                    groups.append(f"{group}{name}/")
                else:
                    sizes[group + name] = size
        return sizes

    def _leave_out(self, what: str, name: str) -> None:
        if name not in self._left_out:
            self._left_out.add(name)
            self._lines.append(line("skipped", "", what, 1))

    def _text(self, name: str) -> str:
        data = self._bytes(f"{self._folder}/{name}", 4 * LONGEST_VALUE)
        return data.decode(errors="replace").strip()

    def _bytes(self, path: str, limit: int) -> bytes:
        with closing(self._files.open(path)) as handle:
            return handle.read(0, limit)

"""Reads the scores that a trainer, such as Marian, keeps in small files beside its log."""

from __future__ import annotations

import posixpath
import time
from contextlib import closing, suppress

from trainwatch.core.errors import TrainwatchError
from trainwatch.core.runs.recorder import Recorder
from trainwatch.core.sources.decoding import DecodedSource
from trainwatch.core.sources.file import FileSource
from trainwatch.core.sources.location import Location
from trainwatch.parsers.batch import STEP, Batch, Rows
from trainwatch.parsers.format import SideScores
from trainwatch.parsers.notes import LocatedNote, Skipped

_MAX_BYTES = 1 << 20
_READ_EVERY_SECONDS = 20.0


class SideScoreReader:
    def __init__(self, log: Location, kind: SideScores) -> None:
        self._log = log
        self._kind = kind
        self._contents: dict[str, bytes] = {}
        self._rows: list[Rows] = []
        self._due = 0.0

    def refresh(self) -> bool:
        """Reads the files if that is due, and returns whether they have changed."""
        if time.monotonic() < self._due:
            return False
        self._due, known = time.monotonic() + _READ_EVERY_SECONDS, self._contents
        with suppress(TrainwatchError):
            self._contents = self._read_files()
        if self._contents == known:
            return False
        contents = self._contents.items()
        read = (self._kind.read(name, data) for name, data in contents if len(data) <= _MAX_BYTES)
        self._rows = [rows for rows in read if rows]
        return True

    def added_to(self, recorder: Recorder) -> Recorder:
        """Returns a copy with the scores. The original stays without them, as they may change."""
        copy = recorder.copy()
        for rows in self._rows:
            copy.store.add(rows, rows.get(STEP), copy.base, None)
        if too_large := sum(len(data) > _MAX_BYTES for data in self._contents.values()):
            copy.record(
                Batch(notes=[LocatedNote(0, 1, Skipped("files of scores over 1 MiB", too_large))])
            )
        return copy

    def _read_files(self) -> dict[str, bytes]:
        files, folder = self._log.files, posixpath.dirname(self._log.path)
        entries = (e for e in files.entries(folder) if not e.is_folder)
        names = [entry.name for entry in entries if self._kind.names.fullmatch(entry.name)]
        contents = {}
        for name in names:
            source = DecodedSource(FileSource(files, posixpath.join(folder, name), live=False))
            data = b""
            with closing(source):
                while len(data) <= _MAX_BYTES and (more := source.read(_MAX_BYTES)):
                    data += more
            contents[name] = data
        return contents

"""Reads a run's settings file, such as `config.yaml`, and reads it again whenever it changes."""

from __future__ import annotations

import posixpath
from contextlib import closing

from trainwatch.core.discovery.targets import Target
from trainwatch.core.errors import TrainwatchError
from trainwatch.core.ingest.reading import FileRun, Reading
from trainwatch.core.runs.record import Record
from trainwatch.core.runs.statements import Statements
from trainwatch.core.sources.files import FileState
from trainwatch.core.sources.location import Location
from trainwatch.parsers.format import FormatError
from trainwatch.parsers.formats import GENERIC
from trainwatch.parsers.notes import Setting


class SettingsFollower:
    """A `Follower` of a settings file.

    A run can be judged without its settings, so a file that cannot be read gives a doubt and not an
    error.
    """

    def __init__(self, target: Target, location: Location) -> None:
        self.changed = True
        self._target = target
        self._location = location
        self._state: FileState | str | None = None
        self._record = Record()

    def advance(self) -> bool:
        from trainwatch.parsers.settings import MAX_BYTES  # Imported late, as most runs have none.

        address = self._location.address
        try:
            with closing(self._location.files.open(self._location.path)) as handle:
                if (state := handle.state()) == self._state:
                    return False
                self._state = state
                self._record = self._read(handle.read(0, MAX_BYTES + 1))
        except FormatError as error:
            self._record = Record(doubts=(f"the settings in {address} were not read: {error}",))
        except TrainwatchError as error:
            if self._state is not None:
                return False  # What was read before still holds.
            self._state = str(error)
            self._record = Record(doubts=(f"settings were not read: {error}",))
        self.changed = True
        return False

    def runs(self, *, settled_only: bool = False) -> list[FileRun]:
        self.changed = False
        reading = Reading(address=self._location.address)
        return [FileRun(self._target, GENERIC, self._record, reading=reading)]

    def close(self) -> None:
        """Nothing is held open."""

    def _read(self, data: bytes) -> Record:
        from trainwatch.parsers.settings import read_settings

        stated = Statements()
        for name, value in read_settings(posixpath.basename(self._location.path), data).items():
            stated.take(Setting(name, value), 0, run_has_steps=False)
        return Record(settings=stated.settings, skipped=stated.skipped)

"""What has been read of a file, and how the reading is going."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Protocol

from trainwatch.core.config.options import ReadOptions
from trainwatch.core.discovery.job import FileRecord
from trainwatch.core.errors import DisconnectedError, MissingError, TrainwatchError
from trainwatch.core.ingest.log_text import LogText
from trainwatch.core.runs.record import Record
from trainwatch.parsers.diagnostics import Diagnostics
from trainwatch.parsers.format import Format
from trainwatch.parsers.formats import GENERIC


@dataclass(frozen=True)
class Reading:
    """The state of reading one file, or all the files of a run."""

    format: Format = GENERIC
    address: str = ""
    #: Gives access to the file's text. It is None until the file has been opened.
    text: LogText | None = None
    #: The share that has been read, from 0 to 1, while a large file loads. Otherwise it is None.
    loaded_share: float | None = None
    #: True until everything that the file held when it was opened has been read.
    catching_up: bool = False
    #: How many bytes have been read, over all generations of the file.
    end: int = 0
    #: When the file last changed, by this machine's clock.
    modified: float | None = None
    #: No more bytes can come, as after a pipe has closed.
    input_ended: bool = False
    #: Nothing has been written for some seconds. It is set only when following for an export.
    is_at_rest: bool = False
    problem: TrainwatchError | None = None
    #: The problem lies in an option or in `trainwatch.toml`, and not in the file.
    is_users_mistake: bool = False
    #: How the file's lines were read, for `explain`.
    diagnostics: Diagnostics = field(default_factory=Diagnostics)

    @property
    def is_unreadable(self) -> bool:
        """Whether the file cannot be read, and waiting is unlikely to help."""
        may_pass = isinstance(self.problem, MissingError | DisconnectedError)
        return self.problem is not None and not may_pass


@dataclass(frozen=True, eq=False)
class FileRun(FileRecord):
    """One run's record from one file, together with how that file was read."""

    reading: Reading = field(default_factory=Reading)
    #: The user's options, with what `trainwatch.toml` adds for this file.
    options: ReadOptions = field(default_factory=ReadOptions)
    #: While a large log loads, this is the record that its last lines alone give.
    tail_preview: Record | None = None


class Follower(Protocol):
    """Reads one target. Only one thread may use it at a time."""

    #: True if `runs` would give something other than it gave last time.
    changed: bool

    def advance(self) -> bool:
        """Reads one chunk, and returns whether there may be more to read at once."""

    def runs(self, *, settled_only: bool = False) -> list[FileRun]:
        """Returns at least one run, which is empty if nothing could be read.

        `settled_only` is for exports: it leaves out the points that later bytes could still change.
        """

    def close(self) -> None: ...

"""Reads one file a chunk at a time, and copes with its replacement and with rereads.

A file that cannot be opened or read is tried again by the next call. A mistaken option, or content
that its format's reader rejects, stops the follower for good. Either way the error is reported in
`Reading.problem` and is not raised.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from trainwatch.core.config.options import ReadOptions
from trainwatch.core.config.settings_file import options_for_log
from trainwatch.core.discovery.file_kinds import is_event_file
from trainwatch.core.discovery.layout import layout_of
from trainwatch.core.discovery.targets import Target
from trainwatch.core.errors import TrainwatchError
from trainwatch.core.ingest.file_runs import FileRuns
from trainwatch.core.ingest.ingest import Ingest
from trainwatch.core.ingest.log_text import Generation, LogText
from trainwatch.core.ingest.reading import FileRun, Follower, Reading
from trainwatch.core.ingest.settings_follower import SettingsFollower
from trainwatch.core.ingest.settled import SettledView
from trainwatch.core.ingest.tail_preview import read_tail
from trainwatch.core.runs.record import Record
from trainwatch.core.sources.decoding import DecodedSource
from trainwatch.core.sources.file import FileSource
from trainwatch.core.sources.location import Location
from trainwatch.core.sources.pipe import STDIN, PipeSource
from trainwatch.core.sources.source import Replaced
from trainwatch.core.sources.trackers import tracker_source
from trainwatch.parsers.format import FormatError, Reread
from trainwatch.parsers.formats import GENERIC
from trainwatch.parsers.user_patterns import PatternError

#: The first chunk is small, because the format is still unknown and the chunk may be read again.
_FIRST_CHUNK_BYTES = 1 << 16
#: It is larger if files are not followed live, so that most logs of a sweep are read in one piece.
_FIRST_ONE_SHOT_CHUNK_BYTES = 1 << 18
_CHUNK_BYTES = 1 << 20
#: Larger chunks are faster, but a monitor would keep their working memory for weeks.
_ONE_SHOT_CHUNK_BYTES = 4 << 20
#: With more than this left to read, a file's end is read first.
_LARGE_BYTES = 4 << 20
#: A large file that was taken for data is checked for changes this often.
_DATA_FILE_RECHECK_SECONDS = 10.0
#: Parsing a chunk can take a cell of memory for each row and series. So a file with this many
#: series is read in smaller chunks, of about this many cells.
_MANY_SERIES, _CELLS_PER_CHUNK = 200, 1 << 19
_TRACKER_FILE_ENDINGS = (".wandb", ".db", ".sqlite", ".sqlite3", "/meta.yaml")


@dataclass(frozen=True)
class ReadMode:
    """How files are read."""

    #: If true, the end of a file is never final, because more bytes may be appended.
    live: bool
    #: Whether to fill `Ingest.batches`.
    keep_batches: bool = False
    #: The file descriptor that the source `-` stands for.
    stdin: int = 0
    #: Called from another thread when a pipe has new bytes.
    on_data: Callable[[], None] = lambda: None
    clock: Callable[[], float] = time.monotonic

    @property
    def chunk_bytes(self) -> int:
        return _CHUNK_BYTES if self.live else _ONE_SHOT_CHUNK_BYTES


def follower_for(target: Target, options: ReadOptions, mode: ReadMode) -> Follower:
    if target.holds_settings and target.location:
        return SettingsFollower(target, target.location)
    return LogFollower(target, options, mode)


class LogFollower:
    """A `Follower` of a log, a metrics file or a tracker's store."""

    def __init__(self, target: Target, options: ReadOptions, mode: ReadMode) -> None:
        self.changed = True
        self._target = target
        self._mode = mode
        self._problem = target.problem
        self._stopped = target.location is None
        self._is_users_mistake = False
        try:
            options = _options_for(target, options)
            first_format = options.first_format()
        except TrainwatchError as error:
            first_format, self._problem, self._stopped = GENERIC, error, True
            self._is_users_mistake = True
        self._detect = options.format is None
        self.ingest = Ingest(
            first_format,
            detect=self._detect,
            file=target.location.address if target.location else target.key,
            separate=options.separate,
            keep_batches=mode.keep_batches,
        )
        self._runs = FileRuns(target, options, self.ingest)
        self._source: DecodedSource | None = None
        self._generations: list[Generation] = []
        #: True once everything that the file held at the start has been read.
        self._caught_up = False
        #: Bytes have been fed since the end of the file was last reached.
        self._needs_preview = False
        #: When the latest bytes were read, if they were new. It is None for a backlog.
        self._arrival: float | None = None
        #: The record that a large file's last lines give, until the reading has reached them.
        self._tail: Record | None = None
        self._tail_was_read = False
        self._recheck_at = 0.0
        self._settled = SettledView(self.ingest, mode.clock)

    def advance(self) -> bool:
        location = self._target.location
        if self._stopped or location is None:
            return False
        problem, more = None, False
        try:
            more = self._advance(self._source or self._open(location))
        except Reread:
            self._start_over()
            more = True
        except Replaced:
            self._begin_replacement()
            more = True
        except TrainwatchError as error:
            problem = error
        except FormatError as error:
            problem, self._stopped = TrainwatchError(f"{location.address}: {error}"), True
            self._is_users_mistake = isinstance(error, PatternError)
        except Exception as error:  # noqa: BLE001 - a fault in one format must not end other runs
            text = f"the {self.ingest.format.name} reader failed ({error!r}). Try another --format."
            problem, self._stopped = TrainwatchError(f"{location.address}: {text}"), True
        self.changed |= more or str(problem) != str(self._problem)
        self.changed |= not more and self._runs.refresh_side_scores()
        self.changed |= self._settled.has_come_to_rest
        self._problem = problem
        return more

    def runs(self, *, settled_only: bool = False) -> list[FileRun]:
        self.changed = False
        if settled_only:
            return self._settled.runs(self._reading(), partial(self._runs.current, tail=self._tail))
        return self._runs.current(self._reading(), self._tail)

    def close(self) -> None:
        if self._source:
            self._source.close()

    def _open(self, location: Location) -> DecodedSource:
        mode = self._mode
        if location.is_pipe:
            descriptor = mode.stdin if location.path == STDIN else None
            pipe = PipeSource(location.path, descriptor, live=mode.live)
            pipe.on_data = mode.on_data
            self._source = DecodedSource(pipe)
        else:
            # Telling a database from a log costs a read, so a file that was found in a folder is
            # checked only if it has a database's name.
            may_be_store = self._target.origin == "named" or _is_tracker_file(self._target)
            store = may_be_store and tracker_source(*location, live=mode.live)
            self._source = DecodedSource(
                store or FileSource(*location, live=mode.live, clock=mode.clock)
            )
        self._generations.append(Generation(self.ingest.base, self._source))
        return self._source

    def _advance(self, source: DecodedSource) -> bool:
        self._read_tail_of_large_file(source)
        if self._is_data_file(source):
            return self._has_data_file_changed(source)
        modified = source.extent.modified
        data = source.read(self._chunk_bytes())
        self.changed |= source.extent.modified != modified
        if data:
            self._arrival = time.time() if self._caught_up else None
            read, size, self.ingest.written, _ = source.extent
            self.ingest.feed(data, self._arrival, unread=size - read)
            self._needs_preview = True
            self._settled.note_data(is_news=self._caught_up)
            return True
        if not self._mode.live or source.extent.ended:
            self.ingest.finish()
            self._stopped = self.changed = True
        elif self._needs_preview:
            self.ingest.preview(self._arrival)
            self.changed = True
        self.changed |= not self._caught_up
        self._caught_up, self._needs_preview, self._tail = True, False, None
        return False

    def _chunk_bytes(self) -> int:
        ingest, most = self.ingest, self._mode.chunk_bytes
        if not ingest.fed:
            return _FIRST_CHUNK_BYTES if self._mode.live else _FIRST_ONE_SHOT_CHUNK_BYTES
        store = ingest.runs[""].store
        if store.series_count >= _MANY_SERIES:
            cells = store.series_count * max(1, store.row_count)
            most = min(most, _CELLS_PER_CHUNK * ingest.fed // cells)
        return max(most, _FIRST_CHUNK_BYTES)

    def _begin_replacement(self) -> None:
        self._tail, self._tail_was_read = None, False
        if self.ingest.format.rewritten:
            # A CSV file that its trainer writes anew holds the whole history again.
            self.ingest.restart()
            return
        self.ingest.next_generation()
        gone = Generation(self._generations[-1].base, None)
        self._generations[-1:] = [gone, Generation(self.ingest.base, self._source)]

    def _start_over(self) -> None:
        if self._source:
            self._source.rewind()
        self._caught_up = False

    def _read_tail_of_large_file(self, source: DecodedSource) -> None:
        """The end gives the screen the current step early, and tells a log from a data file."""
        if self._tail_was_read or not self._has_large_backlog(source):
            return
        if self._mode.live or self._may_be_data():
            self._tail_was_read = True
            self._tail = read_tail(source, self.ingest.format, detect=self._detect)

    def _has_large_backlog(self, source: DecodedSource) -> bool:
        """False for a compressed or UTF-16 file, whose end cannot be read before its start."""
        read, size, *_ = source.extent
        return size - read > _LARGE_BYTES and not self._caught_up and source.plain

    def _may_be_data(self) -> bool:
        """Whether the file was only found in a folder, and nothing shows yet that it is a log."""
        if self._target.origin == "named" or self.ingest.format.binary or self.ingest.series_count:
            return False
        # An error stream, or a rank's file, may hold a job's error and no metrics.
        layout = layout_of(self._target.key)
        return not layout.is_error_stream and layout.rank is None

    def _is_data_file(self, source: DecodedSource) -> bool:
        """A large file with no metrics at either end is taken for data, and is not read on."""
        ends_were_read = self._tail_was_read and source.extent.read > _CHUNK_BYTES
        return (
            ends_were_read
            and self._tail is None
            and self._has_large_backlog(source)
            and self._may_be_data()
        )

    def _has_data_file_changed(self, source: DecodedSource) -> bool:
        """It may be a log with a long start-up after all, so a change has its end read again."""
        now, size = self._mode.clock(), source.extent.size
        if not self._mode.live or now < self._recheck_at or not isinstance(source.raw, FileSource):
            return False
        self._recheck_at = now + _DATA_FILE_RECHECK_SECONDS
        source.read(0)  # This measures the file again, and notices a replacement.
        self._tail_was_read = source.extent.size == size
        return not self._tail_was_read

    def _reading(self) -> Reading:
        location, ingest = self._target.location, self.ingest
        address = location.address if location else self._target.key
        reading = Reading(
            ingest.format,
            address,
            end=ingest.end,
            problem=self._problem,
            is_users_mistake=self._is_users_mistake,
        )
        if self._source is None:
            return reading
        read, size, modified, ended = self._source.extent
        is_being_read = self._problem is None and not self._is_data_file(self._source)
        has_backlog = self._mode.live and self._needs_preview and size - read > _CHUNK_BYTES
        return replace(
            reading,
            text=LogText(tuple(self._generations), ingest.end, ingest.format),
            loaded_share=read / size if has_backlog and is_being_read else None,
            catching_up=not self._caught_up and is_being_read,
            modified=modified,
            input_ended=ended,
            diagnostics=ingest.diagnostics(),
        )


def _is_tracker_file(target: Target) -> bool:
    return target.key.endswith(_TRACKER_FILE_ENDINGS) or is_event_file(target.key)


def _options_for(target: Target, options: ReadOptions) -> ReadOptions:
    """Adds what `trainwatch.toml` says about the file.

    A `--format` is meant for the logs. It is dropped for the trackers' files and the checkpoints'
    `trainer_state.json` that are found beside them.
    """
    location = target.location
    options = options_for_log(options, location.path if location and location.files.local else None)
    is_no_log = _is_tracker_file(target) or "/checkpoint-*/" in target.key
    return replace(options, format=None) if is_no_log and target.origin != "named" else options

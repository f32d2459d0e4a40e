"""Reads one target, a chunk at a time, and gives snapshots of its runs."""

from __future__ import annotations

import time
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from trainwatch.core.errors import MissingError, TrainwatchError
from trainwatch.core.following.appraiser import Appraiser, bare_snapshot
from trainwatch.core.following.ingest import Ingest
from trainwatch.core.following.log_text import LogText, Piece
from trainwatch.core.following.options import ReadOptions
from trainwatch.core.runs.recorder import Recorder
from trainwatch.core.runs.snapshot import Reading, Snapshot
from trainwatch.core.sources.decoding import DecodedSource
from trainwatch.core.sources.file import FileSource
from trainwatch.core.sources.pipe import STDIN, PipeSource
from trainwatch.core.sources.source import Replaced
from trainwatch.core.sources.targets import Location, Target
from trainwatch.parsers.batch import TOO_MANY_SERIES
from trainwatch.parsers.format import FormatError, Reread
from trainwatch.parsers.formats import GENERIC

#: Small at first, as the format is still unknown and may be read again.
_FIRST_CHUNK_BYTES = 1 << 16
_CHUNK_BYTES = 1 << 20
#: Faster, but its working memory would stay with a monitor for weeks.
_ONE_SHOT_CHUNK_BYTES = 4 << 20
#: A log this large has its end read first.
_LARGE_BYTES = 4 << 20
_GLIMPSE_BYTES = 1 << 17


class Tracker:
    """Not for two threads at once. With `live`, more bytes are always expected."""

    def __init__(
        self,
        target: Target,
        options: ReadOptions,
        *,
        live: bool,
        keep_batches: bool = False,
        stdin: int = 0,
        on_data: Callable[[], None] = lambda: None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.target = target
        self.metric = options.metric
        self.problem = target.problem
        #: Something has changed since the last snapshots.
        self.changed = True
        self._live = live
        self._chunk_bytes = _CHUNK_BYTES if live else _ONE_SHOT_CHUNK_BYTES
        # Once glibc has freed a block this large, it stops handing each chunk's memory back to the
        # system, only to fault it in again for the next.
        np.empty(7 * self._chunk_bytes, np.uint8)
        self._index = 0
        self._stdin = stdin
        self._on_data = on_data
        self._clock = clock
        self._broken = False
        local = self.location.path if self.location and self.location.files.local else None
        try:
            self.options = options.for_log(local)
            first_format = self.options.first_format()
        except TrainwatchError as error:
            self.options, first_format = options, GENERIC
            self.problem, self._broken = error, True
        self._detect = self.options.format is None
        self.ingest = Ingest(first_format, detect=self._detect, keep_batches=keep_batches)
        self._source: DecodedSource | None = None
        self._pieces: list[Piece] = []
        self._caught_up = self._unsettled = self._finished = False
        self._arrival: float | None = None
        self._glimpse: Snapshot | None = None
        self._glimpsed = False
        self._appraisers: dict[str, Appraiser] = defaultdict(Appraiser)
        self._snapshots: dict[str, Snapshot] = {}

    @property
    def location(self) -> Location | None:
        """The file being read."""
        locations = self.target.locations
        return locations[min(self._index, len(locations) - 1)] if locations else None

    @property
    def inventory_is_due(self) -> bool:
        return any(appraiser.inventory_is_due for appraiser in self._appraisers.values())

    def retarget(self, target: Target) -> None:
        """Joined logs can gain files. Those that were read keep their place."""
        if target is not self.target:
            known = self.target.locations
            later = tuple(location for location in target.locations if location not in known)
            self.target = replace(target, locations=known + later) if later else self.target
            if not known and str(target.problem) != str(self.problem):
                self.problem, self.changed = target.problem, True

    def advance(self) -> bool:
        """Read one chunk. True if there may be more to read at once."""
        if self._broken or self._finished or self.location is None:
            return False
        problem, more = None, False
        try:
            more = self._advance(self._source or self._open(self.location))
        except Reread:
            more = self._start_over()
        except Replaced:
            more = self._begin_replacement()
        except TrainwatchError as error:
            problem = error
            if isinstance(error, MissingError) and self._live and self._has_next():
                more = self._begin_next()
        except FormatError as error:
            problem, self._broken = TrainwatchError(f"{self.location.address}: {error}"), True
        except Exception as error:  # noqa: BLE001 - a fault in one format must not end other runs
            text = f"the {self.ingest.format.name} reader failed ({error!r}). Try another --format."
            problem, self._broken = TrainwatchError(f"{self.location.address}: {text}"), True
        self.changed |= more or str(problem) != str(self.problem)
        self.problem = problem
        return more

    def read_all(self) -> None:
        while self.advance():
            pass

    def snapshots(self, *, settled_only: bool = False) -> list[Snapshot]:
        if settled_only:
            self.ingest.withdraw_preview()
        reading = self._reading()
        runs, touched = self.ingest.runs, self.ingest.touched
        several = len(runs) > 1
        log = self.location if self.location and self.location.path != STDIN else None
        snapshots = {}
        for label, run in runs.items():
            key = f"{self.target.key}#{label}" if label else self.target.key
            if several and not label:
                continue
            if several and label not in touched and label in self._snapshots:
                snapshots[label] = self._snapshots[label]
            elif reading.loaded is not None:
                snapshots[label] = replace(bare_snapshot(key, run, reading), glimpse=self._glimpse)
            else:
                own = replace(reading, skipped=self._skipped(run))
                appraiser = self._appraisers[label]
                snapshots[label] = appraiser.snapshot(
                    key, run, own, None if several else log, self.metric or self.options.metric
                )
            if label and snapshots[label].name != label:
                snapshots[label] = replace(snapshots[label], name=label)
        touched.clear()
        self._snapshots, self.changed = snapshots, False
        return list(snapshots.values())

    def close(self) -> None:
        for piece in self._pieces:
            if piece.source:
                piece.source.close()

    def _open(self, location: Location) -> DecodedSource:
        if location.is_pipe:
            descriptor = self._stdin if location.path == STDIN else None
            pipe = PipeSource(location.path, descriptor, patient=self._live)
            pipe.on_data = self._on_data
            self._source = DecodedSource(pipe)
        else:
            self._source = DecodedSource(
                FileSource(location.files, location.path, patient=self._live, clock=self._clock)
            )
        self._pieces.append(Piece(self.ingest.base, self._source))
        return self._source

    def _advance(self, source: DecodedSource) -> bool:
        if self._is_dormant(source):
            return False
        roomy = self.ingest.fed > 0 and self.ingest.runs[""].store.series_count < 200
        modified = source.extent.modified
        data = source.read(self._chunk_bytes if roomy else _FIRST_CHUNK_BYTES)
        self.changed |= source.extent.modified != modified
        if data:
            self._arrival = time.time() if self._caught_up else None
            read, size, *_ = source.extent
            self.ingest.feed(data, self._arrival, unread=size - read)
            self._unsettled = True
            return True
        if self._has_next():
            return self._begin_next()
        if not self._live or source.extent.ended:
            self.ingest.finish()
            self._finished = self.changed = True
        elif self._unsettled:
            self.ingest.preview(self._arrival)
            self.changed = True
        self.changed |= not self._caught_up
        self._caught_up, self._unsettled, self._glimpse = True, False, None
        return False

    def _has_next(self) -> bool:
        return self._index + 1 < len(self.target.locations)

    def _begin_next(self) -> bool:
        try:
            self.ingest.next_file(whole=True)
        except Reread:
            return self._start_over()
        if self._source:
            self._source.close()
        self._index, self._source, self._caught_up = self._index + 1, None, False
        return True

    def _begin_replacement(self) -> bool:
        self._glimpse, self._glimpsed = None, False
        if self.ingest.format.rewritten:
            self.ingest.restart_file()
            return True
        # The text that a reread would need is gone, so the file stays as it was read.
        with suppress(Reread):
            self.ingest.next_file(whole=False)
        self._pieces[-1:] = [
            Piece(self._pieces[-1].base, None),
            Piece(self.ingest.base, self._source),
        ]
        return True

    def _start_over(self) -> bool:
        if self._source:
            self._source.rewind()
        self._caught_up = False
        return True

    def _is_dormant(self, source: DecodedSource) -> bool:
        """Look at a large log's end. A found file with no metrics at either end is not read on."""
        read, size, *_ = source.extent
        large = size - read > _LARGE_BYTES and not self._caught_up and source.plain
        barren = self.target.found and not self.ingest.runs[""].store.series_count
        if large and not self._glimpsed and (self._live or barren) and not self._has_next():
            self._glimpsed = True
            self._glimpse = self._take_glimpse(source, size)
        return large and barren and self._glimpse is None and read > _CHUNK_BYTES

    def _take_glimpse(self, source: DecodedSource, size: int) -> Snapshot | None:
        tail = source.read_at(size - _GLIMPSE_BYTES, _GLIMPSE_BYTES)
        tail = tail[max(tail.find(b"\n"), 0) :]
        ingest = Ingest(self.ingest.format, detect=self._detect)
        while not ingest.fed and not ingest.format.reader:
            with suppress(Reread):
                ingest.feed(tail, None)
                ingest.preview(None)
        run = ingest.runs[""]
        if not run.store.series_count:
            return None
        reading = Reading(ingest.format, end=len(tail), modified=source.extent.modified)
        return Appraiser().snapshot(self.target.key, run, reading, None, None)

    def _skipped(self, run: Recorder) -> dict[str, int]:
        beyond = Counter({TOO_MANY_SERIES: run.store.skipped_values})
        return dict(Counter(self.ingest.skipped) + Counter(run.skipped) + beyond)

    def _reading(self) -> Reading:
        end = self.ingest.base + self.ingest.fed
        reading = Reading(self.ingest.format, self.target.key, end=end, problem=self.problem)
        if self.location is None:
            return reading
        reading = replace(reading, address=self.location.address)
        if self._source is None:
            return reading
        read, size, modified, ended = self._source.extent
        backlog = (
            self._live and self._unsettled and self.problem is None and size - read > _CHUNK_BYTES
        )
        return replace(
            reading,
            text=LogText(tuple(self._pieces), end, self.ingest.format),
            loaded=read / size if backlog else None,
            catching_up=not self._caught_up and self.problem is None,
            modified=modified,
            input_ended=ended,
            replacements=sum(piece.source is None for piece in self._pieces),
        )

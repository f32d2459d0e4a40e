"""Passes one file's bytes through its format's reader into recorders."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from trainwatch.core.runs.recorder import Recorder
from trainwatch.parsers.batch import Batch
from trainwatch.parsers.diagnostics import Diagnostics
from trainwatch.parsers.format import Format, Reread
from trainwatch.parsers.names import LOSS, series_name
from trainwatch.parsers.reader import LogReader, reader_for

MAX_RUNS = 1000
#: Runs beyond the limit are counted by their labels, and this bounds the memory for those.
_MAX_COUNTED_RUNS = 1_000_000


class Ingest:
    """Holds a recorder for each run in one file.

    Most files hold one run, whose key is "". A file of several, such as a tracker's database, gives
    each a label. A method that raises `Reread` has already discarded the file's current generation,
    and the caller must feed that again from its start.
    """

    def __init__(
        self,
        first_format: Format,
        *,
        detect: bool,
        file: str = "",
        separate: bool = False,
        keep_batches: bool = False,
    ) -> None:
        self._new_recorder = partial(Recorder, file, separate=separate)
        self.runs: dict[str, Recorder] = {"": self._new_recorder()}
        self.format = first_format
        #: Every settled batch, with `keep_batches`. Unlike a run, they still have repeated steps.
        self.batches: list[Batch] = []
        #: The keys of the runs that have changed since the caller last emptied this set.
        self.touched: set[str] = {""}
        #: When the file last changed. The caller keeps it up to date.
        self.written: float | None = None
        self.is_finished = False
        #: How many bytes of the current generation have been fed.
        self.fed = 0
        #: The position at which the current generation starts.
        self.base = 0
        self._first_format = first_format
        self._detect = detect
        self._keep_batches = keep_batches
        self._skipped_before: Counter[str] = Counter()
        self._runs_left_out: set[str] = set()
        self._before_preview: dict[str, Recorder | None] = {}
        self._start_generation()

    @property
    def end(self) -> int:
        """The position after the last byte that was fed."""
        return self.base + self.fed

    @property
    def series_count(self) -> int:
        return sum(run.store.series_count for run in self.runs.values())

    @property
    def row_count(self) -> int:
        return sum(run.store.row_count for run in self.runs.values())

    @property
    def skipped(self) -> Counter[str]:
        own = {f"runs beyond {MAX_RUNS:,}": len(self._runs_left_out)}
        return self._skipped_before + Counter(self._reader.skipped) + Counter(own)

    def diagnostics(self) -> Diagnostics:
        return self._reader.diagnostics() if isinstance(self._reader, LogReader) else Diagnostics()

    def feed(self, data: bytes, arrival: float | None, unread: int = 0) -> None:
        """`arrival` is when the bytes came, if that is known. `unread` more are waiting."""
        self.withdraw_preview()
        self.runs[""].store.log_end = self.base + self.fed + len(data) + unread
        self._settle(self._call_reader(lambda: self._reader.feed(data)), arrival)
        self.fed += len(data)
        if isinstance(self._reader, LogReader) and self.format.is_text_log:
            self.runs[""].keep_text(data, self._reader.line)

    def finish(self) -> None:
        self.withdraw_preview()
        self._settle(self._call_reader(self._reader.finish), None)
        self.is_finished = True

    def preview(self, arrival: float | None, *, whole_lines_only: bool = False) -> None:
        """Records what the reader still holds back, until the next call that reads withdraws it."""
        self.withdraw_preview()
        reader = self._reader
        unsettled = (
            reader.held_back()
            if isinstance(reader, LogReader) and whole_lines_only
            else reader.preview()
        )
        for key, batch in _by_run(self._with_chosen_loss(unsettled)).items():
            self._before_preview[key] = self.runs[key].copy() if key in self.runs else None
            self._record(key, batch, arrival)

    def withdraw_preview(self) -> None:
        for key, before in self._before_preview.items():
            if before:
                self.runs[key] = before
            else:
                self.runs.pop(key, None)
            self.touched.add(key)
        self._before_preview.clear()

    def next_generation(self) -> None:
        """Begins a new launch, because the file was truncated or replaced.

        The old file's last line may have been cut short, so only what a preview trusts is kept.
        """
        self.preview(None)
        self._before_preview.clear()
        self._skipped_before += Counter(self._reader.skipped)
        self.base += self.fed
        for run in self.runs.values():
            run.begin_generation(self.base)
        self.touched |= self.runs.keys()
        self._start_generation()

    def restart(self, format: Format | None = None) -> None:
        """Discards the current generation, so that it can be read again."""
        self._before_preview.clear()
        self.runs = {key: run.copy() for key, run in self._at_start.items()}
        del self.batches[self._batches_at_start :]
        self.touched |= self.runs.keys()
        self._open_reader(format or self._first_format)

    def _start_generation(self) -> None:
        self._at_start = {key: run.copy() for key, run in self.runs.items()}
        self._batches_at_start = len(self.batches)
        known = self.format
        self._open_reader(self._first_format)
        # The run keeps the old content's format until the new content is fed.
        self.format = known

    def _open_reader(self, format: Format) -> None:
        self.format, self.fed = format, 0
        self._reader = reader_for(format, detect=self._detect)

    def _call_reader(self, method: Callable[[], Batch]) -> Batch:
        try:
            return method()
        except Reread as request:
            self.restart(request.format)
            raise

    def _settle(self, batch: Batch, arrival: float | None) -> None:
        batch = self._with_chosen_loss(batch)
        if self._keep_batches:
            self.batches.append(batch)
        for key, part in _by_run(batch).items():
            self._record(key, part, arrival)

    def _with_chosen_loss(self, batch: Batch) -> Batch:
        loss = self._first_format.hints.loss
        return _with_loss(batch, series_name(loss)) if loss else batch

    def _record(self, key: str, batch: Batch, arrival: float | None) -> None:
        if key not in self.runs:
            if len(self.runs) > MAX_RUNS:
                if len(self._runs_left_out) < _MAX_COUNTED_RUNS:
                    self._runs_left_out.add(key)
                return
            self.runs[key] = self._new_recorder()
            self.runs[key].begin_generation(self.base)
        self.runs[key].record(batch, arrival, self.written)
        self.touched.add(key)


def _with_loss(batch: Batch, name: str) -> Batch:
    """Makes the named series the training loss, as `--loss` asks.

    The general reader has done so already. This is for the formats of known trainers.
    """
    for rows in list(batch.rows.values()):
        if name in rows.columns and name != LOSS:
            renamed = {LOSS: "train/printed_loss", name: LOSS}
            batch.put(
                replace(rows, columns={renamed.get(n, n): c for n, c in rows.columns.items()})
            )
    return batch


def _by_run(batch: Batch) -> dict[str, Batch]:
    if not any(kind.run for kind in batch.rows) and not any(noted.run for noted in batch.notes):
        return {"": batch} if batch else {}
    parts: dict[str, Batch] = {}
    for kind, rows in batch.rows.items():
        parts.setdefault(kind.run, Batch()).put(replace(rows, kind=replace(kind, run="")))
    for noted in batch.notes:
        parts.setdefault(noted.run, Batch()).notes.append(noted)
    return parts

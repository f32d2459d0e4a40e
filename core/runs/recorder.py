"""Builds one file's record from batches of observations, in file order.

A batch is cut twice: at each line that announces a start-up, and at each row whose step goes back.
Both begin a new launch. Within each remaining span the step only rises, so its rows can be stored
together. Its notes are then taken one by one, each at the step that had been reached by its line.
"""

from __future__ import annotations

import copy
import math
import re
from dataclasses import replace

import numpy as np

from trainwatch.core.runs.job_ending import with_report
from trainwatch.core.runs.launch import End, FirstStep, LaunchState, Restart
from trainwatch.core.runs.memory import RankMemory, record_memory
from trainwatch.core.runs.place import Place
from trainwatch.core.runs.record import Record, SaveRecord, restart_after, resume_point, stride_of
from trainwatch.core.runs.restart_detector import RestartDetector, StepRows
from trainwatch.core.runs.spans import Progress, Span, count_too_large_steps, with_usable_steps
from trainwatch.core.runs.standard_names import with_standard_names
from trainwatch.core.runs.stated_totals import StatedTotals
from trainwatch.core.runs.statements import Statements
from trainwatch.core.runs.store import Store
from trainwatch.core.runs.stored_series import StoredSeries
from trainwatch.core.runs.tail import Tail
from trainwatch.core.runs.timeline import Timeline
from trainwatch.parsers import notes
from trainwatch.parsers.batch import (
    ESTIMATED_TOTAL,
    LARGEST_STEP,
    STEP,
    STEP_TOO_LARGE,
    TOO_MANY_SERIES,
    TOTAL,
    Batch,
    Rows,
    is_series,
)
from trainwatch.parsers.columns import present
from trainwatch.parsers.failures.sign import Mark, Sign

#: A line about a save is compared with this many of the last saves, in case it repeats one.
_RECENT_SAVES = 4


class Recorder:
    """Collects the observations of one run in one file. `frozen` gives the record so far.

    With `separate`, each training that starts from the beginning gets a record of its own.
    """

    def __init__(self, file: str = "", *, separate: bool = False) -> None:
        self.store = Store()
        #: The position of the file's first byte. It grows when the file is replaced or truncated.
        self.base = 0
        #: With `separate`, the records of the trainings before the current one.
        self.earlier_trainings: tuple[Record, ...] = ()
        self._file = file
        self._tail = Tail(file, b"", 0, 1)
        self._separate = separate
        self._stated = Statements()
        #: A copy of `_stated` from the last step, or None if nothing has been stated since.
        self._stated_at_last_step: Statements | None = None
        #: The record at the end of the last launch that trained, kept until the next one trains.
        #: It has points only with `separate`, because keeping them makes each restart slow.
        self._before_launch: Record | None = None
        self._launch = LaunchState(start=0)
        self._restart_detector = RestartDetector()
        self._written: float | None = None
        self._step_offset = 0
        self._memory: dict[int, RankMemory] = {}
        self._saves: tuple[SaveRecord, ...] = ()
        #: The paths, without their numbers, for which the trainer has confirmed a save before.
        self._confirming_paths: frozenset[str] = frozenset()
        self._step: float | None = None
        self._last_step_at = 0
        self._first: FirstStep | None = None
        self._launches = 1
        self._restarts: list[Restart] = []
        self._past_ends: tuple[End, ...] = ()
        #: How the job ended, from a scheduler that puts its report above the job's output.
        self._report_above: End | None = None

    def copy(self) -> Recorder:
        """Returns a copy that shares the points' memory. Only one of the two may record more."""
        copied = copy.copy(self)
        copied.store, copied._restart_detector = self.store.copy(), self._restart_detector.copy()
        copied._launch, copied._stated = self._launch.copy(), self._stated.copy()
        copied._memory, copied._restarts = dict(self._memory), list(self._restarts)
        return copied

    def frozen(self, log_end: int) -> Record:
        """Returns the record as it is now. `log_end` is the position after the last byte read."""
        return self._frozen(log_end, self._stated.copy())

    def _frozen(self, log_end: int, stated: Statements) -> Record:
        store = self.store.copy()
        views, clock = StoredSeries(store, self._file), store.clock()
        last_step = None if self._launch.step is None else self._last_step_at
        too_many = {TOO_MANY_SERIES: store.skipped_values} if store.skipped_values else {}
        return replace(
            self._without_points(log_end, stated),
            stored=views.series(),
            clock=views.clock(),
            stamped=bool(clock and clock.stamped),
            first=self._first,
            launches=self._launches,
            restarts=tuple(self._restarts),
            past_ends=self._past_ends,
            saves=self._saves,
            settings=stated.settings,
            sizes=stated.sizes,
            memory=dict(self._memory),
            skipped={**stated.skipped, **too_many},
            clues=stated.clues,
            rows=store.row_count,
            crowding=store.crowding(),
            tails=(self._tail._replace(last_step=last_step, launch_start=self._launch.start),)
            if self._tail.data
            else (),
            by_rank=views.by_rank,
        )

    def _without_points(self, log_end: int, stated: Statements) -> Record:
        clock = self.store.clock() if any(stated.totals) else None
        stride = stride_of(clock.column(STEP)) if clock else 0
        total, is_sure, doubts = stated.totals.choose(self._launch.step, stride, stated.axis)
        return Record(
            step=self._step,
            total=total,
            total_is_sure=is_sure,
            step_offset=self._step_offset,
            axis=stated.axis,
            launch=with_report(self._launch.frozen(log_end), self._report_above),
            doubts=doubts,
        )

    def begin_generation(self, base: int) -> None:
        """Begins a new launch at position `base`, because the file was truncated or replaced."""
        self.base, self._tail = base, Tail(self._file, b"", base, 1)
        self._begin_launch(base)

    def keep_text(self, data: bytes, line: int) -> None:
        """Takes the next bytes of a text log, and the number of the line that they end in."""
        self._tail = self._tail.extended(data, line)

    def record(
        self, batch: Batch, arrival: float | None = None, written: float | None = None
    ) -> None:
        """Records the next batch.

        `arrival` is the time at which the lines came, if they were seen coming. `written` is the
        file's modification time.
        """
        self._written = written
        all_rows = [with_usable_steps(rows) for rows in batch.rows.values()]
        for given, usable in zip(batch.rows.values(), all_rows, strict=True):
            if usable is not given and (count := count_too_large_steps(given)):
                self._stated.skip(STEP_TOO_LARGE, count)
        start = -1.0
        for stop, launch in batch.notes_of(notes.Launch):
            self._record_span(Span(all_rows, batch.notes).between(start, stop), arrival)
            if not launch.vague or self._without_points(0, self._stated).outcome:
                self._begin_launch(self.base + stop)
            start = stop
        self._record_span(Span(all_rows, batch.notes).between(start, math.inf), arrival)

    def _begin_launch(self, position: int) -> None:
        # Several lines and ranks announce one start-up, so a launch that has done nothing goes on.
        if self._launch.step is None and self._launch.end_by(position) is None:
            return
        if self._launch.step is not None:
            # Settings and a total that came after the last step are the next launch's.
            freeze = self._frozen if self._separate else self._without_points
            before = freeze(position, self._stated_at_last_step or self._stated.copy())
            self._before_launch = replace(before, tails=()) if before.tails else before
        if end := self._launch.end_by(position):
            self._past_ends += (end,)
        self._launch, self._restart_detector = LaunchState(position), RestartDetector()
        self._stated.totals = self._stated.totals.for_a_new_launch()
        self._launches += 1

    def _record_span(self, span: Span, arrival: float | None) -> None:
        """Records a span that has no start-up lines, but in which the step may still go back."""
        start = -1.0
        if step_rows := span.step_rows():
            restarts = dict.fromkeys(self._restart_detector.find_restarts(step_rows))
            for index in [*([0] if self._launch.step is None else []), *restarts]:
                offset = int(step_rows.offsets[index])
                self._record_rising_span(span.between(start, offset), arrival)
                if index in restarts:
                    # The detector has seen the whole span already, so the new launch keeps it.
                    detector = self._restart_detector
                    self._begin_launch(self.base + offset)
                    self._restart_detector = detector
                place = self._place(offset, int(step_rows.lines[index]))
                step, stamp = float(step_rows.steps[index]), float(step_rows.times[index])
                is_announced = index not in restarts or self._stated_at_last_step is not None
                self._record_first_step(step, place, stamp, is_announced=is_announced)
                start = offset
        rest = span.between(start, math.inf)
        self._record_rising_span(rest, arrival, step_rows if start < 0 else None)

    def _record_first_step(
        self, step: float, place: Place, stamp: float, *, is_announced: bool
    ) -> None:
        """Takes a launch's first step, and supersedes what earlier launches did from there on."""
        first = FirstStep(step, place, stamp, self._launch.resumed_from)
        before, self._before_launch = self._before_launch, None
        self._launch.first_step, self._first = step, self._first or first
        if before is None or self._step is None:
            return
        restart = restart_after(self._timeline(), self._step, before.outcome, first, self._restarts)
        if self._separate and not restart.kept and not self._stated.has_loaded:
            self._begin_training(before, first)
            return
        self._restarts.append(restart._replace(is_announced=is_announced))
        from_step = resume_point(first)
        lead_in = self._last_step_at if from_step < self._step else math.inf
        self.store.supersede(from_step, self._launch.start, lead_in)
        self._saves = tuple(
            record._replace(superseded=True)
            if record.place.position < self._launch.start and (record.step or 0) >= from_step
            else record
            for record in self._saves
        )

    def _timeline(self) -> Timeline:
        """Returns a timeline to be used at once, because it is not on a copy of the points."""
        views, clock = StoredSeries(self.store, self._file), self.store.clock()
        series = with_standard_names(views.series())
        return Timeline(views.clock(), series, stamped=bool(clock and clock.stamped))

    def _begin_training(self, before: Record, first: FirstStep) -> None:
        start = self._launch.start
        self.earlier_trainings += (before,)
        self.store.forget_before(start)
        self._saves = tuple(record for record in self._saves if record.place.position >= start)
        self._first, self._launches, self._restarts, self._past_ends = first, 1, [], ()

    def _record_rising_span(
        self, span: Span, arrival: float | None, step_rows: StepRows | None = None
    ) -> None:
        """Records a span in which the step never goes back."""
        progress = Progress(step_rows or span.step_rows(), self._launch.step)
        fallback = (
            self._launch.resumed_from if self._launch.resumed_from is not None else self._step
        )
        for rows in span.rows:
            self._record_rows(rows, progress, fallback, arrival)
        done = 0
        for offset, line, note, _ in span.notes:
            done = self._advance(progress, done, progress.count_until(offset), arrival)
            self._record_note(note, self._place(offset, line))
        self._advance(progress, done, len(progress.steps), arrival)

    def _record_rows(
        self, rows: Rows, progress: Progress, fallback: float | None, arrival: float | None
    ) -> None:
        record_memory(self._memory, rows, self.base, self._launches)
        for column, take in (
            (TOTAL, StatedTotals.with_stated),
            (ESTIMATED_TOTAL, StatedTotals.with_estimate),
        ):
            if (totals := rows.columns.get(column)) is not None:
                for index in np.flatnonzero((totals > 0) & (totals < LARGEST_STEP))[-1:]:
                    position = self.base + int(rows.offsets[index])
                    self._stated.totals = take(self._stated.totals, int(totals[index]), position)
        steps = rows.get(STEP)
        if not (stated := present(steps)).all():
            steps = np.where(stated, steps, progress.step_at(rows.offsets))
            # A result before the launch's first step belongs to the step that it starts from.
            # Memory that is reported at start-up belongs to no step, and is left out of the series.
            if not all(name.startswith("memory/") for name in rows.columns if is_series(name)):
                steps = np.where(np.isnan(steps), fallback or 0, steps)
            rows, steps = rows.take(~np.isnan(steps)), steps[~np.isnan(steps)]
        if len(rows):
            self.store.add(rows, steps, self.base, arrival)

    def _advance(self, progress: Progress, start: int, stop: int, arrival: float | None) -> int:
        """Moves the launch past the step rows from index `start` to `stop`, and returns `stop`."""
        step_rows, last = progress.step_rows, stop - 1
        if step_rows is None or stop == start:
            return stop
        kind = step_rows.kinds[step_rows.which[last]]
        if kind.from_zero:
            self._step_offset = 1
        self._step = self._launch.step = float(progress.steps[last])
        self._last_step_at = self.base + int(step_rows.offsets[last])
        if advances := int(progress.advances[start:stop].sum()):
            # If the trainer never confirms a save, a later step is the only sign that it is done.
            if not self._confirming_paths:
                self._confirm_saves()
            self._stated_at_last_step, self._stated.has_loaded = None, False
            self._launch.progress = (self._last_step_at, self._written)
            cancelled = self._launch.note_progress(
                advances,
                redrawn=kind.redrawn,
                may_be_flush=arrival is None and math.isnan(step_rows.times[last]),
            )
            if cancelled:
                self._past_ends += (cancelled,)
        return stop

    def _record_note(self, note: notes.Note, place: Place) -> None:
        match note:
            case notes.Resume(step):
                self._launch.resumed_from = step
            case notes.Save():
                self._record_save(note, place)
            case notes.PossibleFinish(text):
                self._launch.note_last_words(text)
            case notes.SaveComplete():
                self._confirm_saves()
            case Mark(what="output follows") if self._step is None:
                self._report_above = self._launch.end_by(place.position)
                self._launch = LaunchState(self._launch.start)
            case Sign() | Mark():
                self._launch.note_sign(note, place, self._step, self._written)
            case notes.Ending():
                self._launch.note_end(End(note, place, self._step, self._written))
            case _:
                self._record_statement(note, place)

    def _record_statement(self, note: notes.Note, place: Place) -> None:
        training = self._launch.step is not None
        if training and self._stated_at_last_step is None:
            self._stated_at_last_step = self._stated.copy()
        self._stated.take(
            note, place.position, run_has_steps=self._first is not None, launch_has_steps=training
        )

    def _record_save(self, save: notes.Save, place: Place) -> None:
        step = self._step if save.step is None else save.step
        pattern = re.sub(r"\d+", "#", save.path or "")
        is_open = not save.complete or (save.is_beginning and pattern in self._confirming_paths)
        # One save can have several lines: one for each shard, or one at its start and its end.
        for index in range(len(self._saves) - 1, max(-1, len(self._saves) - 1 - _RECENT_SAVES), -1):
            known = self._saves[index]
            is_over = save.complete and not save.is_beginning
            was_begun = not known.save.complete or known.save.is_beginning
            # Training may go on while a save is written.
            is_same = known.step == step or (is_over and not known.confirmed)
            if known.save.path == save.path and is_same and not known.superseded:
                if is_over and was_begun:
                    self._confirming_paths |= {pattern}
                    confirmed = known._replace(confirmed=True)
                    self._saves = (*self._saves[:index], confirmed, *self._saves[index + 1 :])
                return
        self._saves += (SaveRecord(save, place, step, confirmed=not is_open),)

    def _confirm_saves(self) -> None:
        """Confirms this launch's open saves. One that an earlier launch left open stays open."""
        count, saves = len(self._saves), self._saves
        while count and not saves[count - 1].confirmed:
            if saves[count - 1].place.position < self._launch.start:
                break
            count -= 1
        if count < len(saves):
            self._saves = (*saves[:count], *(r._replace(confirmed=True) for r in saves[count:]))

    def _place(self, offset: int, line: int) -> Place:
        return Place(self._file, self.base + offset, line)

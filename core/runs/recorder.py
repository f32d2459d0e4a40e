"""Builds a run from batches of observations, in file order."""

from __future__ import annotations

import copy
import math
from bisect import bisect_left
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from trainwatch.core.runs.counter import Counter, Ticks
from trainwatch.core.runs.launch import End, LaunchState, Place, Restart
from trainwatch.core.runs.memory import RankMemory, record_memory
from trainwatch.core.runs.store import Store
from trainwatch.core.runs.timeline import Timeline
from trainwatch.parsers import notes
from trainwatch.parsers.batch import STEP, TOTAL, Batch, Rows, is_series
from trainwatch.parsers.columns import Floats, Ints, present

_MAX_SETTINGS = 10_000
#: Beyond this, floats cannot count in ones; no real step comes near it.
_LARGEST_STEP = 2.0**53


class SaveRecord(NamedTuple):
    save: notes.Save
    place: Place
    #: The step it holds, as far as the log has told.
    step: float | None
    #: A restart has abandoned that step.
    superseded: bool = False


class Recorder:
    def __init__(self) -> None:
        self.store = Store()
        self.launch = LaunchState(start=0)
        self.launches = 1
        #: The latest training step of the latest launch that has one.
        self.step: float | None = None
        self.total: int | None = None
        #: 1 where steps count from 0, so that the last one is one short of the total.
        self.steps_uncounted = 0
        self.axis: notes.AxisName = "step"
        self.settings: dict[str, str] = {}
        self.sizes: dict[notes.SizeName, notes.Size] = {}
        self.skipped: dict[str, int] = {}
        self.memory: dict[int, RankMemory] = {}
        self.saves: list[SaveRecord] = []
        #: Saves from this index on were announced, and are not known to be complete.
        self.saves_confirmed = 0
        self.restarts: tuple[Restart, ...] = ()
        #: Failures that the run got past, by going on or by being launched again.
        self.past_ends: tuple[End, ...] = ()
        #: The position of the current file's first byte.
        self.base = 0
        self._counter = Counter()
        self._total_at = -1

    def copy(self) -> Recorder:
        """A cheap copy, which shares the points' memory."""
        twin = copy.copy(self)
        twin.store, twin._counter = self.store.copy(), self._counter.copy()
        twin.launch, twin.saves = copy.copy(self.launch), list(self.saves)
        twin.settings, twin.sizes, twin.memory = (
            dict(self.settings),
            dict(self.sizes),
            dict(self.memory),
        )
        return twin

    def mark(self) -> Callable[[], Recorder]:
        """Gives a function that, however much is recorded meanwhile, returns the run as of now."""
        saved = self.copy()
        restore = saved.store.mark()

        def rewind() -> Recorder:
            restore()
            return saved.copy()

        return rewind

    def begin_file(self, base: int) -> None:
        """A replaced file, or the next of several, is a new launch."""
        self.base = base
        self._begin_launch(base)

    def record(self, batch: Batch, arrival: float | None = None) -> None:
        """`arrival` is the time at which the lines came, if they were seen coming."""
        all_rows = [_with_usable_steps(rows) for rows in batch.rows.values()]
        start = -1.0
        for stop in [*(offset for offset, _ in batch.notes_of(notes.Launch)), math.inf]:
            self._record_launch(_Span(all_rows, batch.notes).between(start, stop), arrival)
            if stop < math.inf:
                self._begin_launch(self.base + int(stop))
            start = stop

    def _begin_launch(self, position: int) -> None:
        # Each rank announces the same start-up, and one trainer announces it in several ways.
        if self.launch.step is None and self.launch.end is None:
            return
        if self.launch.end:
            self.past_ends += (self.launch.end,)
        self.launch, self._counter = LaunchState(position), Counter()
        self.launches += 1

    def _record_launch(self, span: _Span, arrival: float | None) -> None:
        """Record a span without start-up lines, in which the step may still go back."""
        start = -1.0
        if ticks := span.ticks():
            setbacks = self._counter.setbacks(ticks)
            for index in ([0] if self.launch.step is None else []) + setbacks:
                offset = int(ticks.offsets[index])
                self._record_stretch(span.between(start, offset), arrival)
                if index in setbacks:
                    counter = self._counter
                    self._begin_launch(self.base + offset)
                    self._counter = counter
                place = Place(self.base + offset, int(ticks.lines[index]))
                self._take_up(float(ticks.steps[index]), place, float(ticks.times[index]))
                start = offset
        self._record_stretch(span.between(start, math.inf), arrival, ticks if start < 0 else None)

    def _take_up(self, step: float, place: Place, stamp: float) -> None:
        """A launch's first step: whatever earlier launches did from there on is superseded."""
        if self.step is None:
            return
        resumed = self.launch.resumed_from
        from_step = step if resumed is None else min(step, math.nextafter(resumed, math.inf))
        timeline = Timeline(self.store)
        kept = min(self.step, timeline.step_before(from_step) if resumed is None else resumed)
        lost = timeline.seconds_lost(kept, step, stamp)
        self.restarts += (Restart(place, self.step, step, kept, lost),)
        self.store.supersede(from_step, self.launch.start)
        self.saves = [
            record._replace(superseded=True)
            if record.place.position < self.launch.start and (record.step or 0) >= from_step
            else record
            for record in self.saves
        ]

    def _record_stretch(
        self, span: _Span, arrival: float | None, ticks: Ticks | None = None
    ) -> None:
        """Record a span in which the step never goes back."""
        progress = _Progress(ticks or span.ticks(), self.launch.step)
        fallback = self.launch.resumed_from if self.launch.resumed_from is not None else self.step
        for rows in span.rows:
            self._record_rows(rows, progress, fallback, arrival)
        done = 0
        for offset, line, note, _ in span.notes:
            done = self._advance(progress, done, progress.count_until(offset), arrival)
            self._record_note(note, Place(self.base + offset, line))
        self._advance(progress, done, len(progress.steps), arrival)

    def _record_rows(
        self, rows: Rows, progress: _Progress, fallback: float | None, arrival: float | None
    ) -> None:
        record_memory(self.memory, rows, self.base, self.launches)
        if TOTAL in rows.columns:
            totals = rows.columns[TOTAL]
            for index in np.flatnonzero((totals > 0) & (totals < _LARGEST_STEP))[-1:]:
                self._set_total(int(totals[index]), self.base + int(rows.offsets[index]))
        steps = rows.get(STEP)
        if not (stated := present(steps)).all():
            steps = np.where(stated, steps, progress.step_at(rows.offsets))
            # A result from before the first step has a step to go to. Start-up memory has none.
            if not all(name.startswith("memory/") for name in rows.columns if is_series(name)):
                steps = np.where(np.isnan(steps), fallback or 0, steps)
            rows, steps = rows.take(~np.isnan(steps)), steps[~np.isnan(steps)]
        if len(rows):
            self.store.add(rows, steps, self.base, arrival)

    def _advance(self, progress: _Progress, start: int, stop: int, arrival: float | None) -> int:
        if progress.ticks is None or stop == start:
            return stop
        if progress.ticks.kinds[progress.ticks.which[stop - 1]].from_zero:
            self.steps_uncounted = 1
        self.step = self.launch.step = float(progress.steps[stop - 1])
        if advances := int(progress.advances[start:stop].sum()):
            self.saves_confirmed = len(self.saves)
            cancelled = self.launch.note_progress(
                advances,
                redrawn=progress.ticks.kinds[progress.ticks.which[stop - 1]].redrawn,
                may_be_flush=arrival is None and math.isnan(progress.ticks.times[stop - 1]),
            )
            if cancelled:
                self.past_ends += (cancelled,)
        return stop

    def _record_note(self, note: notes.Note, place: Place) -> None:
        match note:
            case notes.Setting(name, value):
                if len(self.settings) < _MAX_SETTINGS or name in self.settings:
                    self.settings[name] = value[:2000]
            case notes.Size(name, _, guess):
                if not guess or name not in self.sizes or self.sizes[name].guess:
                    self.sizes[name] = note
            case notes.Total(steps):
                self._set_total(steps, place.position)
            case notes.Axis(axis):
                self.axis = axis
            case notes.Resume(step):
                self.launch.resumed_from = step
            case notes.Save():
                self._record_save(note, place)
            case notes.Skipped(what, count):
                self.skipped = {**self.skipped, what: self.skipped.get(what, 0) + count}
            case notes.SaveComplete():
                self.saves_confirmed = len(self.saves)
            case notes.Ending():
                self.launch.note_end(End(note, place, self.step))

    def _record_save(self, save: notes.Save, place: Place) -> None:
        step = self.step if save.step is None else save.step
        # A sharded save is announced once per file, and Megatron's at its start and its end.
        recent = self.saves[-4:]
        if not any(
            r.save.path == save.path and r.step == step and not r.superseded for r in recent
        ):
            self.saves.append(SaveRecord(save, place, step))
        if save.complete:
            self.saves_confirmed = len(self.saves)

    def _set_total(self, total: int, position: int) -> None:
        if position >= self._total_at:
            self.total, self._total_at = total, position


def _with_usable_steps(rows: Rows) -> Rows:
    """Without the rows whose step is no number to count by."""
    steps = rows.get(STEP)
    usable = np.abs(steps) < _LARGEST_STEP
    if not rows.kind.counts:
        usable |= ~present(steps)
    return rows if usable.all() else rows.take(usable)


class _Span(NamedTuple):
    """A part of a batch."""

    rows: list[Rows]
    notes: list[notes.Noted]

    def between(self, start: float, stop: float) -> _Span:
        first, last = (bisect_left(self.notes, at, key=lambda n: n.offset) for at in (start, stop))
        parts = (rows.between(start, stop) for rows in self.rows)
        return _Span([part for part in parts if len(part)], self.notes[first:last])

    def ticks(self) -> Ticks | None:
        counting = [rows for rows in self.rows if rows.kind.counts]
        return Ticks.of(counting) if counting else None


class _Progress:
    """The launch's highest step after each tick of a stretch."""

    def __init__(self, ticks: Ticks | None, before: float | None) -> None:
        self.ticks = ticks
        self._offsets: Ints = ticks.offsets if ticks else np.empty(0, np.int64)
        start = np.nan if before is None else before
        self._reached = np.fmax.accumulate(np.concatenate(([start], ticks.steps if ticks else [])))
        self.steps: Floats = self._reached[1:]
        self.advances = ~(self.steps <= self._reached[:-1])

    def count_until(self, offset: int) -> int:
        return int(self._offsets.searchsorted(offset, side="right"))

    def step_at(self, offsets: Ints) -> Floats:
        return self._reached[self._offsets.searchsorted(offsets, side="right")]

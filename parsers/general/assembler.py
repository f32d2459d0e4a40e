"""The general reader's second stage: surveys the lines, and reads them by the plan.

The plan follows from the whole log so far. When new lines change it, the log is read again, so
the result never depends on how the bytes arrived.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from trainwatch.parsers import names
from trainwatch.parsers.bars import with_rate
from trainwatch.parsers.batch import (
    STEP,
    TIME,
    TOTAL,
    WRITER,
    Batch,
    Kind,
    Rows,
    is_series,
    merge_rows,
)
from trainwatch.parsers.columns import Flags, Floats, first_present, only_where, present
from trainwatch.parsers.format import Assembler, Format, Reread
from trainwatch.parsers.general.context import Context, in_split
from trainwatch.parsers.general.dialect import Dialect
from trainwatch.parsers.general.meaning import AVERAGE, COUNT, EPOCH, Family
from trainwatch.parsers.general.plan import Plan, Stepping, make_plan
from trainwatch.parsers.general.statements import Epochs, MaybeSetting
from trainwatch.parsers.general.stepping import Stepper, carried_forward
from trainwatch.parsers.general.survey import Survey
from trainwatch.parsers.general.tables import Header
from trainwatch.parsers.general.vocabulary import Count
from trainwatch.parsers.notes import Axis, AxisName, Noted, Skipped, Total

#: Rereading may cost this many times the log's size. Past that, it waits until the log has grown.
_REREAD_BUDGET = 6
_FREE_REREAD_BYTES = 16 << 20
#: Learning a log's shapes anew costs about as much as decoding this many bytes.
_REREAD_OVERHEAD_BYTES = 1 << 15
#: Under a known trainer, its own lines give every series that they can.
_GUEST_PRECEDENCE = 20
_AXES: dict[Stepping, AxisName] = {Stepping.EPOCH: "epoch", Stepping.ORDINAL: "record"}


class Attempt(NamedTuple):
    """One reading of the log."""

    plan: Plan = Plan()
    #: The known trainer prints no loss, so the user's own lines do the counting.
    guest_counts: bool = False
    bytes_reread: int = 0


class GeneralAssembler(Assembler):
    """With a `host`, this reads the user's own lines inside that trainer's log."""

    def __init__(
        self,
        dialect: Dialect,
        attempt: Attempt,
        again: Callable[[Attempt], Format],
        host: Assembler | None = None,
    ) -> None:
        self._attempt = attempt
        self._again = again
        self._host = host
        self._host_start: int | None = None
        self._host_has_loss = False
        #: What the host had shown at the last planning; None if other lines have come since.
        self._planned_on: tuple[int | None, bool] | None = None
        self._context = Context(dialect)
        self._survey = Survey()
        self._stepper = Stepper(attempt.plan.clock) if attempt.plan.clock else None
        self._reached = -1
        self._axis_told = False
        self._last_loss = self._last_step = np.nan
        self._sticky: dict[str, float] = {}

    def copy(self) -> GeneralAssembler:
        twin = copy.copy(self)
        twin._context, twin._survey, twin._sticky = (
            self._context.copy(),
            self._survey.copy(),
            dict(self._sticky),
        )
        twin._stepper = self._stepper and self._stepper.copy()
        twin._host = self._host and self._host.copy()
        return twin

    def assemble(self, batch: Batch) -> Batch:
        families = self._context.complete(
            batch, [(at, note.count) for at, note in batch.notes_of(Epochs)]
        )
        if self._host:
            batch = self._from_host(self._host.assemble(batch))
        unseen = frozenset(r.kind for r in families if r.kind not in self._survey.families)
        first_rows, left_out = not self._survey.families, self._survey.left_out
        for rows in families:
            self._survey.take(rows)
            self._reached = max(self._reached, int(rows.offsets[-1]))
        self._planned_on = None if families else self._planned_on
        if self._plan_is_stale():
            self._replan(unseen, nothing_read=first_rows and not self._host)
        batch.notes = list(self._notes(batch.notes))
        if self._survey.left_out > left_out:
            skipped = Skipped(
                "lines of kinds beyond the first few thousand", self._survey.left_out - left_out
            )
            batch.notes.append(Noted(self._reached, 0, skipped))
        self._read([rows for rows in families if rows.kind in self._wanted()], batch)
        batch.notes.sort(key=lambda noted: noted.offset)
        return batch

    def release(self) -> Batch:
        return self._from_host(self._host.release()) if self._host else Batch()

    def _from_host(self, batch: Batch) -> Batch:
        for kind, rows in list(batch.rows.items()):
            # A plan also rests on the host's lines, so it must stand until they are read again.
            self._reached = max(self._reached, int(rows.offsets[-1]))
            self._host_has_loss |= names.LOSS in rows.columns
            if kind.counts:
                self._host_start = min(
                    int(rows.offsets[0]), self._host_start or int(rows.offsets[0])
                )
            if kind.counts and self._attempt.guest_counts:
                batch.add(replace(batch.rows.pop(kind), kind=replace(kind, counts=False)))
        return batch

    def _plan_is_stale(self) -> bool:
        news = self._planned_on != (self._host_start, self._host_has_loss)
        return news and bool(self._survey.families) and self._reached >= self._attempt.plan.made_at

    def _wanted(self) -> frozenset[Family]:
        plan = self._attempt.plan
        return plan.admitted | plan.clock.families if plan.clock else plan.admitted

    def _replan(self, unseen: frozenset[Kind], *, nothing_read: bool) -> None:
        known, families = self._attempt, self._survey.families
        self._planned_on = (self._host_start, self._host_has_loss)
        plan, guest_counts = make_plan(families), False
        if self._host:
            counting = plan.clock.families if plan.clock else ()
            guest_counts = not self._host_has_loss and any(
                any(map(names.is_loss_like, families[f].series)) for f in counting
            )
            if not guest_counts:
                plan = (
                    Plan()
                    if self._host_start is None
                    else make_plan(families, host_start=self._host_start)
                )
        new = frozenset(kind for kind in unseen if isinstance(kind, Family))
        wanted = Attempt(replace(plan, made_at=self._reached), guest_counts, known.bytes_reread)
        if guest_counts == known.guest_counts and known.plan.reads_alike(plan, new):
            self._attempt = wanted
        elif nothing_read:
            self._attempt, self._stepper = wanted, Stepper(plan.clock) if plan.clock else None
        elif known.bytes_reread <= _FREE_REREAD_BYTES + _REREAD_BUDGET * self._reached:
            spent = known.bytes_reread + self._reached + _REREAD_OVERHEAD_BYTES
            raise Reread(self._again(wanted._replace(bytes_reread=spent)))

    def _notes(self, notes: list[Noted]) -> Iterator[Noted]:
        clock = self._attempt.plan.clock
        metrics = (
            {
                name.partition("/")[2]
                for f in self._wanted()
                if f in self._survey.families
                for name in self._survey.families[f].series
            }
            if notes
            else ()
        )
        for noted in notes:
            note = noted.note
            if isinstance(note, MaybeSetting):
                if names.series_name(note.setting.name).partition("/")[2] not in metrics:
                    yield noted._replace(note=note.setting)
            elif not isinstance(note, Epochs | Header) and not (
                isinstance(note, Total) and clock and clock.stepping in _AXES
            ):
                yield noted

    def _read(self, families: list[Rows], batch: Batch) -> None:
        plan = self._attempt.plan
        counting = [rows for rows in families if plan.clock and rows.kind in plan.clock.families]
        for rows in families:
            if not (plan.clock and rows.kind in plan.clock.families):
                self._read_side(rows, batch)
        if counting:
            self._read_main(counting, batch)

    def _read_main(self, counting: list[Rows], batch: Batch) -> None:
        clock, stepper = self._attempt.plan.clock, self._stepper
        assert clock and stepper
        rows = merge_rows([self._with_series(rows) for rows in counting])
        own = stepper.own_rows(rows)
        if not own.all():
            self._put(in_split(rows.take(~own), "test"), {}, batch, precedence=1)
            rows = rows.take(own)
        if not len(rows):
            return
        steps, totals = stepper.steps_and_totals(rows)
        redrawn = any(family.redrawn for family in clock.families)
        goes_back = np.diff(steps, prepend=self._last_step) < 0
        self._last_step = float(steps[-1])
        if self._attempt.plan.sticky:
            rows = self._without_stale_validation(rows, goes_back)
        extra = {STEP: steps, TOTAL: totals}
        if clock.stepping != Stepping.EPOCH and present(rows.get(EPOCH)).any():
            extra[names.EPOCH] = rows.get(EPOCH)
        if redrawn and names.STEPS_PER_S not in rows.columns:
            rows = with_rate(rows, names.STEPS_PER_S)
        counted = (
            rows.get(COUNT) != 0
            if all(f.count == Count.BAR for f in clock.families)
            else np.ones(len(rows), bool)
        )
        counted |= self._has_new_loss(rows) & ~goes_back
        kind = Kind("main", counts=True, precedence=-1, redrawn=redrawn, from_zero=clock.from_zero)
        if counted.any():
            batch.add(replace(_points(rows, extra), kind=kind).take(counted))
        if not self._axis_told and clock.stepping in _AXES:
            batch.notes.append(
                Noted(int(rows.offsets[0]), int(rows.lines[0]), Axis(_AXES[clock.stepping]))
            )
        self._axis_told = True

    def _has_new_loss(self, rows: Rows) -> Flags:
        """A bar at 0 may show a placeholder, the last epoch's loss, or one set before it moved."""
        losses = rows.get(names.LOSS)
        before = np.concatenate(([self._last_loss], losses[:-1]))
        self._last_loss = float(losses[-1])
        return np.asarray(np.isfinite(losses) & (losses != 0) & (losses != before))

    def _read_side(self, rows: Rows, batch: Batch) -> None:
        plan, family = self._attempt.plan, rows.kind
        extra = {}
        if family in plan.in_step:
            extra[STEP] = rows.get(COUNT)
        elif plan.clock and plan.clock.stepping == Stepping.EPOCH:
            extra[STEP] = rows.get(EPOCH)
        guest = (
            self._host and not self._attempt.guest_counts and not getattr(family, "wanted", False)
        )
        self._put(self._with_series(rows), extra, batch, _GUEST_PRECEDENCE if guest else -1)

    def _put(self, rows: Rows, extra: dict[str, Floats], batch: Batch, precedence: int) -> None:
        points = _points(rows, extra)
        if any(map(is_series, points.columns)):
            batch.add(
                replace(points, kind=replace(rows.kind, precedence=precedence, redrawn=False))
            )

    def _with_series(self, rows: Rows) -> Rows:
        """The columns under their final names. A validation takes its running average."""
        plan, family = self._attempt.plan, rows.kind
        columns = {}
        for name, column in rows.columns.items():
            if name.startswith(AVERAGE) or (
                is_series(name) and ((family, name) in plan.dropped or family not in plan.admitted)
            ):
                continue
            if name.startswith(("val/", "test/")) and AVERAGE + name in rows.columns:
                column = first_present(rows.columns[AVERAGE + name], column)
            columns[f"{name.partition('/')[0]}/loss" if (family, name) in plan.losses else name] = (
                column
            )
        return replace(rows, columns=columns)

    def _without_stale_validation(self, rows: Rows, goes_back: Flags) -> Rows:
        """A value is new when it changes, except in the first line after a restart."""
        changed = np.zeros(len(rows), bool)
        validation = [name for name in rows.columns if name.startswith("val/")]
        for name in validation:
            column = rows.columns[name]
            shown = carried_forward(column, present(column), self._sticky.get(name, np.inf))
            before = np.concatenate(([self._sticky.get(name, np.inf)], shown[:-1]))
            changed |= (shown != before) & ~(np.isnan(shown) & np.isnan(before))
            self._sticky[name] = float(shown[-1])
        changed &= ~goes_back
        return rows.adding({name: only_where(changed, rows.columns[name]) for name in validation})


def _points(rows: Rows, extra: dict[str, Floats]) -> Rows:
    kept = {
        name: column
        for name, column in rows.columns.items()
        if is_series(name) or name in (TIME, WRITER)
    }
    return replace(rows, columns={**kept, **extra})

"""Turns the rows of families into points with their final series and steps, as the plan says."""

from __future__ import annotations

import copy
from dataclasses import replace

import numpy as np

from trainwatch.parsers import names
from trainwatch.parsers.bars import with_rate
from trainwatch.parsers.batch import (
    ESTIMATED_TOTAL,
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
from trainwatch.parsers.columns import (
    Flags,
    Floats,
    carried_forward,
    first_present,
    only_where,
    present,
)
from trainwatch.parsers.general.family import AVERAGE, COUNT, EPOCH
from trainwatch.parsers.general.headings import family_of, in_split
from trainwatch.parsers.general.planning.plan import Plan
from trainwatch.parsers.general.planning.step_scheme import StepScheme, StepSource
from trainwatch.parsers.general.stepping import Stepper
from trainwatch.parsers.general.vocabulary import CounterKind
from trainwatch.parsers.metrics import is_loss_like
from trainwatch.parsers.notes import Axis, AxisName, LocatedNote

#: The name of the axis, for logs whose steps are not printed ones.
AXES: dict[StepSource, AxisName] = {StepSource.EPOCH: "epoch", StepSource.ORDINAL: "record"}
#: In a known trainer's log, the user's lines give only the series that the trainer's do not.
_USER_LINE_PRECEDENCE = 20


class PointMaker:
    """Makes the points for one step scheme. The rest of the plan may change between batches."""

    def __init__(self, scheme: StepScheme | None) -> None:
        self._stepper = Stepper(scheme) if scheme else None
        self._axis_is_noted = False
        self._last_loss = self._last_step = np.nan
        #: The latest value of each validation series on the main line.
        self._last_validation: dict[str, float] = {}

    def copy(self) -> PointMaker:
        clone = copy.copy(self)
        clone._stepper = self._stepper and self._stepper.copy()
        clone._last_validation = dict(self._last_validation)
        return clone

    def add(self, families: list[Rows], plan: Plan, batch: Batch, *, under_trainer: bool) -> None:
        """Add the points to the batch. `under_trainer` says that a trainer gives the steps."""
        counting = plan.scheme.families if plan.scheme else frozenset()
        families = [_in_their_epoch(rows, plan.scheme) for rows in families]
        for rows in families:
            if rows.kind in plan.admitted and rows.kind not in counting:
                gives_way = under_trainer and not family_of(rows).is_trusted
                _add_other_family(rows, plan, batch, _USER_LINE_PRECEDENCE if gives_way else -1)
        if main := [_with_series(rows, plan) for rows in families if rows.kind in counting]:
            self._add_main(merge_rows(main), plan, batch)

    def _add_main(self, rows: Rows, plan: Plan, batch: Batch) -> None:
        scheme, stepper = plan.scheme, self._stepper
        assert scheme and stepper
        rows = stepper.normalise(rows)
        if not (own := stepper.training_rows(rows)).all():
            _put(in_split(rows.take(~own), "test"), {}, batch, precedence=1)
            rows = rows.take(own)
        if not len(rows):
            return
        steps, totals, estimates = stepper.steps_of(rows)
        redrawn = any(family.redrawn for family in scheme.families)
        goes_back = np.diff(steps, prepend=self._last_step) < 0
        self._last_step = float(steps[-1])
        if plan.repeating_validation:
            rows = self._without_stale_validation(rows, goes_back)
        extra = {STEP: steps, TOTAL: totals, ESTIMATED_TOTAL: estimates}
        if scheme.source != StepSource.EPOCH and present(rows.get(EPOCH)).any():
            extra[names.EPOCH] = rows.get(EPOCH)
        if redrawn:
            rows = with_rate(rows, names.STEPS_PER_S)
        kind = Kind("main", counts=True, precedence=-1, redrawn=redrawn, from_zero=scheme.from_zero)
        points = replace(_only_series(rows, extra), kind=kind)
        if all(family.counter == CounterKind.BAR for family in scheme.families):
            points = points.take((rows.get(COUNT) != 0) | (self._has_new_loss(rows) & ~goes_back))
        batch.add(points)
        if not self._axis_is_noted and scheme.source in AXES:
            axis = Axis(AXES[scheme.source])
            batch.notes.append(LocatedNote(int(rows.offsets[0]), int(rows.lines[0]), axis))
        self._axis_is_noted = True

    def _has_new_loss(self, rows: Rows) -> Flags:
        """Flag the rows whose loss is real and new, for a progress bar that stands at 0.

        Such a bar may show a placeholder, the last epoch's loss, or a new loss that was set before
        the bar moved. Only the last is a point.
        """
        losses = rows.get(next(filter(is_loss_like, sorted(rows.columns, key=len)), ""))
        before = np.concatenate(([self._last_loss], losses[:-1]))
        self._last_loss = float(losses[-1])
        return np.asarray(np.isfinite(losses) & (losses != 0) & (losses != before))

    def _without_stale_validation(self, rows: Rows, goes_back: Flags) -> Rows:
        """Keep a validation value that the training line repeats only where it changes.

        The first line after a restart shows an old value, even if it differs from the line before.
        """
        changed = np.zeros(len(rows), bool)
        validation = [name for name in rows.columns if name.startswith("val/")]
        for name in validation:
            column, last = rows.columns[name], self._last_validation.get(name, np.inf)
            shown = carried_forward(column, present(column), last)
            before = np.concatenate(([last], shown[:-1]))
            changed |= (shown != before) & ~(np.isnan(shown) & np.isnan(before))
            self._last_validation[name] = float(shown[-1])
        changed &= ~goes_back
        return rows.adding({name: only_where(changed, rows.columns[name]) for name in validation})


def _in_their_epoch(rows: Rows, scheme: StepScheme | None) -> Rows:
    """Move rows that are printed before the line that names their epoch into that epoch."""
    if scheme is None or rows.kind not in scheme.ahead_of_their_epoch:
        return rows
    named_last = rows.get(EPOCH)
    return rows.adding({EPOCH: np.where(np.isnan(named_last), scheme.first_epoch, named_last + 1)})


def _add_other_family(rows: Rows, plan: Plan, batch: Batch, precedence: int) -> None:
    """Add the points of a family that is not a main line."""
    extra = {}
    if rows.kind in plan.in_step:
        extra[STEP] = rows.get(COUNT)
    elif plan.scheme and plan.scheme.source == StepSource.EPOCH:
        extra[STEP] = rows.get(EPOCH)
    _put(_with_series(rows, plan), extra, batch, precedence)


def _put(rows: Rows, extra: dict[str, Floats], batch: Batch, precedence: int) -> None:
    points = _only_series(rows, extra)
    if any(map(is_series, points.columns)):
        batch.add(replace(points, kind=replace(rows.kind, precedence=precedence, redrawn=False)))


def _with_series(rows: Rows, plan: Plan) -> Rows:
    """Return the columns that the plan keeps, under their final names.

    For a validation, the running average replaces the value of the single batch.
    """
    family = rows.kind
    dropped = {name for owner, name in plan.dropped if owner == family}
    losses = {name for owner, name in plan.losses if owner == family}
    is_admitted = family in plan.admitted
    columns = {}
    for name, column in rows.columns.items():
        if name.startswith(AVERAGE) or name in dropped or (is_series(name) and not is_admitted):
            continue
        if name.startswith(("val/", "test/")) and AVERAGE + name in rows.columns:
            column = first_present(rows.columns[AVERAGE + name], column)
        columns[f"{name.partition('/')[0]}/loss" if name in losses else name] = column
    return replace(rows, columns=columns)


def _only_series(rows: Rows, extra: dict[str, Floats]) -> Rows:
    kept = {n: column for n, column in rows.columns.items() if is_series(n) or n in (TIME, WRITER)}
    return replace(rows, columns={**kept, **extra})

"""The general reader's second stage: surveys the lines, makes a plan, and reads them by it.

When new lines change the plan for lines that were already read, this raises `Reread`. The next
reading starts with the new plan, and keeps it at least up to the offset at which it was made.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from trainwatch.parsers import names
from trainwatch.parsers.batch import Batch, Kind, Rows
from trainwatch.parsers.diagnostics import Diagnostics
from trainwatch.parsers.format import Assembler, Format, Reread
from trainwatch.parsers.general.context import Context
from trainwatch.parsers.general.dialect import Dialect
from trainwatch.parsers.general.family import UNLABELLED, Family
from trainwatch.parsers.general.headings import family_of
from trainwatch.parsers.general.implied_splits import ScoreEvidence
from trainwatch.parsers.general.notations.rows import Header
from trainwatch.parsers.general.planning.bare_bars import total_of_a_bare_bar
from trainwatch.parsers.general.planning.doubts import diagnostics_of
from trainwatch.parsers.general.planning.plan import Plan, make_plan
from trainwatch.parsers.general.planning.survey import Survey
from trainwatch.parsers.general.points import AXES, PointMaker
from trainwatch.parsers.general.settings_lines import MaybeSetting
from trainwatch.parsers.general.statements import EpochLength, Epochs
from trainwatch.parsers.general.vocabulary import CounterKind
from trainwatch.parsers.metrics import is_loss_like
from trainwatch.parsers.notes import LocatedNote, Skipped, Total

#: All rereading together may cost this many times the log's size, plus `_FREE_REREAD_BYTES`. Past
#: that, a reread waits until the log has grown.
_REREAD_BUDGET = 6
_FREE_REREAD_BYTES = 16 << 20
#: Describing a log's shapes again costs about as much as decoding this many bytes.
_REREAD_OVERHEAD_BYTES = 1 << 15
_OUTDATED = (
    "its lines have changed so often that it was not read again for the latest change; "
    "--pattern settles how it is read"
)


class Attempt(NamedTuple):
    """What one reading of the log hands on to the next, through `Reread`."""

    plan: Plan = Plan()
    #: True if the known trainer prints no loss, so that the user's own lines give the steps.
    user_lines_count: bool = False
    bytes_reread: int = 0
    scores: ScoreEvidence = ScoreEvidence()


class _TrainerProgress(NamedTuple):
    """What a known trainer's own lines have shown so far."""

    #: The offset of its first step.
    start: int | None = None
    has_loss: bool = False


class GeneralAssembler(Assembler):
    """Turns the rows of families into points. `rebuild` makes the format for the next attempt.

    `trainer` is a known trainer's assembler. With it, this reads the lines that the user's script
    prints inside that trainer's log.
    """

    def __init__(
        self,
        dialect: Dialect,
        attempt: Attempt,
        rebuild: Callable[[Attempt], Format],
        trainer: Assembler | None = None,
    ) -> None:
        self._attempt = attempt
        self._rebuild = rebuild
        self._trainer = trainer
        self._trainer_progress = _TrainerProgress()
        self._trainer_has_rows = False
        #: What the trainer had shown when the plan was last made. None if new rows have come since.
        self._planned_on: _TrainerProgress | None = None
        self._context = Context(dialect)
        self._survey = Survey()
        self._points = PointMaker(attempt.plan.scheme)
        #: The offset of the latest row.
        self._reached = -1
        self._is_outdated = False

    def copy(self) -> GeneralAssembler:
        clone = copy.copy(self)
        clone._context, clone._survey = self._context.copy(), self._survey.copy()
        clone._points, clone._trainer = self._points.copy(), self._trainer and self._trainer.copy()
        return clone

    def diagnostics(self) -> Diagnostics:
        diagnostics = diagnostics_of(
            self._attempt.plan, self._survey, trainer_has_rows=self._trainer_has_rows
        )
        return (
            replace(diagnostics, doubts=(*diagnostics.doubts, _OUTDATED))
            if self._is_outdated
            else diagnostics
        )

    def assemble(self, batch: Batch) -> Batch:
        self._update_scores(self._attempt.scores.after_notes(batch))
        families = self._context.complete(batch, self._attempt.scores)
        if unlabelled := batch.rows.pop(UNLABELLED, None):
            self._survey.take_unlabelled(unlabelled)
        if self._trainer:
            batch = self._take_trainer_rows(self._trainer.assemble(batch))
        unseen = frozenset(r.kind for r in families if r.kind not in self._survey.families)
        first_rows, left_out = not self._survey.families, self._survey.left_out
        self._add_to_survey(families)
        if self._plan_is_stale():
            self._replan(unseen, nothing_read=first_rows and not self._trainer)
        batch.notes = list(self._settle_notes(batch.notes))
        if excess := self._survey.left_out - left_out:
            skipped = Skipped("lines of kinds beyond the first few thousand", excess)
            batch.notes.append(LocatedNote(self._reached, 0, skipped))
        under_trainer = self._trainer is not None and not self._attempt.user_lines_count
        self._points.add(families, self._attempt.plan, batch, under_trainer=under_trainer)
        batch.notes.sort(key=lambda noted: noted.offset)
        return batch

    def release(self) -> Batch:
        batch = self._take_trainer_rows(self._trainer.release()) if self._trainer else Batch()
        scheme, families = self._attempt.plan.scheme, self._survey.families
        is_surveyed = scheme is not None and scheme.families <= families.keys()
        if scheme and is_surveyed and (total := total_of_a_bare_bar(scheme, families)):
            # It is placed at the start of the log, so that any other estimate replaces it.
            batch.notes.insert(0, LocatedNote(0, 1, Total(total, is_estimate=True)))
        return batch

    def _add_to_survey(self, families: list[Rows]) -> None:
        for rows in families:
            self._survey.take(rows)
            self._reached = max(self._reached, int(rows.offsets[-1]))
            self._planned_on = None
        surveyed = self._survey.families
        touched = {f: surveyed[f] for f in map(family_of, families) if f in surveyed}
        self._update_scores(self._attempt.scores.after_survey(touched))

    def _update_scores(self, scores: ScoreEvidence) -> None:
        """Keep the new evidence, and reread if it moves lines that were read to another split."""
        known, self._attempt = self._attempt.scores, self._attempt._replace(scores=scores)
        if not known.agrees_with(scores, self._survey.families):
            raise Reread(self._rebuild(self._attempt._replace(plan=Plan())))

    def _take_trainer_rows(self, batch: Batch) -> Batch:
        """Note the trainer's progress. Its rows stop counting steps if the user's lines do that."""
        start, has_loss = self._trainer_progress
        for kind, rows in list(batch.rows.items()):
            # The plan depends on the trainer's lines too, so a reread must pass them before the
            # plan may change.
            self._reached = max(self._reached, int(rows.offsets[-1]))
            self._trainer_has_rows = True
            has_loss |= names.LOSS in rows.columns
            if kind.counts:
                first = int(rows.offsets[0])
                start = first if start is None else min(first, start)
            if kind.counts and self._attempt.user_lines_count:
                batch.add(replace(batch.rows.pop(kind), kind=replace(kind, counts=False)))
        self._trainer_progress = _TrainerProgress(start, has_loss)
        return batch

    def _plan_is_stale(self) -> bool:
        has_changed = self._planned_on != self._trainer_progress and bool(self._survey.families)
        return has_changed and self._reached >= self._attempt.plan.made_at

    def _replan(self, unseen: frozenset[Kind], *, nothing_read: bool) -> None:
        """Make the plan again, and reread if that changes the meaning of rows that were read.

        `unseen` are the families that first appear in this batch.
        """
        known, self._planned_on = self._attempt, self._trainer_progress
        plan, user_lines_count = self._make_plan()
        new = frozenset(kind for kind in unseen if isinstance(kind, Family))
        next_attempt = known._replace(
            plan=replace(plan, made_at=self._reached), user_lines_count=user_lines_count
        )
        self._is_outdated = False
        if user_lines_count == known.user_lines_count and known.plan.agrees_with(plan, new):
            self._attempt = next_attempt
        elif nothing_read:
            self._attempt, self._points = next_attempt, PointMaker(plan.scheme)
        elif known.bytes_reread <= _FREE_REREAD_BYTES + _REREAD_BUDGET * self._reached:
            spent = known.bytes_reread + self._reached + _REREAD_OVERHEAD_BYTES
            raise Reread(self._rebuild(next_attempt._replace(bytes_reread=spent)))
        else:
            self._is_outdated = True

    def _make_plan(self) -> tuple[Plan, bool]:
        """Return the plan, and whether the user's lines give the steps."""
        families, (start, has_loss) = self._survey.families, self._trainer_progress
        if self._trainer is None:
            return make_plan(families), False
        if not has_loss and (own := make_plan(families)).scheme:
            series = (name for family in own.scheme.families for name in families[family].series)
            if any(map(is_loss_like, series)):
                return own, True
        return (Plan() if start is None else make_plan(families, trainer_start=start)), False

    def _settle_notes(self, notes: list[LocatedNote]) -> Iterator[LocatedNote]:
        """Drop the general reader's private notes, and settle those that depend on the plan."""
        plan, families = self._attempt.plan, self._survey.families
        read = plan.admitted & families.keys() if notes else ()
        labels = {name.partition("/")[2] for family in read for name in families[family].series}
        # `lr: 0.1` is a setting before the training starts, and a metric after that.
        # While the main line has only one row, no value has changed yet.
        main = plan.scheme.families.intersection(read) if plan.scheme else ()
        training = [f for f in read if families[f].changes] or main
        start = min((families[f].first for f in training), default=0)
        counts_steps = not (plan.scheme and plan.scheme.source in AXES)
        # With gradient accumulation, a setting such as `max_steps` does not count batches.
        counts_batches = plan.scheme and all(
            f.counter == CounterKind.BATCH for f in plan.scheme.families
        )
        for noted in notes:
            match noted.note:
                case MaybeSetting(setting):
                    label = names.series_name(setting.name).partition("/")[2]
                    if noted.offset < start or label not in labels:
                        yield noted._replace(note=setting)
                case Epochs() | EpochLength() | Header():
                    pass
                case Total(steps, setting) if setting and counts_steps and counts_batches:
                    yield noted._replace(note=Total(steps, is_estimate=True))
                case note if counts_steps or not isinstance(note, Total):
                    yield noted

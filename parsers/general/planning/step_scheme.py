"""Chooses the *step scheme*: how the counters on the main line become the run's steps."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import NamedTuple

from trainwatch.parsers.general.family import Family
from trainwatch.parsers.general.named_rules import Rules
from trainwatch.parsers.general.planning.examples import TRAINING, thrice
from trainwatch.parsers.general.planning.survey import RECURRING, Families, FamilyStats
from trainwatch.parsers.general.vocabulary import CounterKind

#: An epoch that is mentioned only once counts if it is within this many lines of the main line.
_NEAR_LINES = 200
#: In `a/b`, `b` is the counter if it rises at least this many times as often as `a` changes.
_SECOND_NUMBER_RISES = 2
#: A counter on a line of its own must rise for at least this share of the main line's changes.
_MIN_SHARE_COUNTED = 0.8
#: Up to this many changes of the values for each epoch count as one record an epoch.
_MAX_RECORDS_PER_EPOCH = 1.5
#: If the epoch is on another line, the counter is taken to restart with each epoch only if it
#: falls within an epoch less than this many times as often as at the start of one.
_FALLS_PER_EPOCH_RESTART = 3
#: A counter that stays below this share of the main line's, although its rows go on past the
#: middle of the log, counts something else.
_FAR_BEHIND = 0.25


class StepSource(Enum):
    #: The printed counter is the step.
    STATED = auto()
    #: The counter restarts with each epoch, and the log prints the epoch.
    BY_EPOCH_AND_COUNT = auto()
    #: The counter restarts with each epoch, and nothing else shows that a new epoch has begun.
    WRAPPING = auto()
    #: There is one record for each epoch, so the epoch is the step.
    EPOCH = auto()
    #: Nothing counts, so the records are numbered from 1.
    ORDINAL = auto()


@dataclass(frozen=True)
class StepScheme:
    #: The families that give the steps. There are several if a relaunch prints its line
    #: differently.
    families: frozenset[Family]
    source: StepSource
    from_zero: bool = False
    first_epoch: float = 0
    #: The epoch of the rows above the first line that names one. It is infinite if it is not
    #: needed.
    opening_epoch: float = math.inf
    #: The steps in an epoch, for a log that begins in a later epoch and does not state their
    #: number.
    epoch_length: float = 0
    #: This is 1 if the counter runs from 0 up to its total, so that an epoch has one step more.
    extra_length: int = 0
    #: False while it is unknown whether the counter's total is the run's or one epoch's.
    total_is_final: bool = True
    #: True if what looks like `count/total` is really `epoch/count`.
    has_epoch_first: bool = False
    #: If the epoch is the step, these families are printed before the line that names their epoch.
    ahead_of_their_epoch: frozenset[Family] = frozenset()


class StepLines(NamedTuple):
    """The rules' input. `own` are the families that give the steps, with the main one first."""

    own: list[Family]
    families: Families

    @property
    def family(self) -> Family:
        return self.own[0]

    @property
    def stats(self) -> FamilyStats:
        return self.families[self.own[0]]

    @property
    def log_has_epochs(self) -> bool:
        """Whether any line names an epoch, other than a single mention far from the training."""
        start = self.stats.first_line
        epoch_lines = (stats for family, stats in self.families.items() if family.has_epoch)
        return any(
            stats.rows > 1 or abs(stats.first_line - start) < _NEAR_LINES for stats in epoch_lines
        )

    @property
    def counter_moves(self) -> bool:
        """Whether the main line has a counter that advances, or has had no chance to yet."""
        family, stats = self.family, self.stats
        # In `Epoch: 2, Steps: 64`, the number is only the epoch's length.
        is_fixed = stats.lowest == stats.highest and math.isnan(stats.first_total)
        if not family.counter or (family.has_epoch and is_fixed and stats.epoch_changes):
            return False
        return bool(stats.rises or stats.rows == 1 or stats.epochs_restarting or not stats.changes)

    def scheme(self, source: StepSource) -> StepScheme:
        return StepScheme(frozenset(self.own), source, from_zero=self.stats.lowest == 0)

    def per_epoch(self, source: StepSource) -> StepScheme:
        """Return the scheme for a counter that restarts with each epoch."""
        family, stats = self.family, self.stats
        # A bar is drawn at 0 before its first step.
        from_zero = stats.lowest == 0 and not family.redrawn
        lacks_a_length = stats.lowest_epoch > 1 and not stats.first_total > 0
        return StepScheme(
            frozenset(self.own),
            source,
            from_zero,
            first_epoch=math.floor(min(stats.lowest_epoch, 1)),
            epoch_length=stats.highest + from_zero if lacks_a_length else 0,
            extra_length=int(from_zero and stats.reaches_total),
        )


def _comes_before(stats: FamilyStats, epoch_line: FamilyStats) -> bool:
    """Whether a family is printed exactly once before each line that names an epoch.

    If it were printed after each, and once more at the start, it would have one row more.
    """
    return (
        stats.rows == epoch_line.rows > 1
        and stats.first < epoch_line.first
        and stats.last < epoch_line.last
    )


def _with_families_ahead(
    scheme: StepScheme, epoch_line: FamilyStats, families: Families
) -> StepScheme:
    """Return the scheme with the families that are printed before the line naming their epoch."""
    ahead = frozenset(
        family
        for family, stats in families.items()
        if stats.changes and not family.has_epoch and _comes_before(stats, epoch_line)
    )
    if not ahead:
        return scheme
    return replace(scheme, ahead_of_their_epoch=ahead, first_epoch=epoch_line.first_epoch)


def _two_epochs(line: str) -> str:
    return thrice(line.replace("{e}", "1")) + thrice(line.replace("{e}", "2"))


STEP_SCHEMES: Rules[StepLines, StepScheme] = Rules()


@STEP_SCHEMES.rule(
    "the second number of the pair counts, and the first is the epoch",
    _two_epochs("Batch {e}/{n}00 loss {x}"),
)
def _(lines: StepLines) -> StepScheme | None:
    stats = lines.stats
    first_changes = stats.rises + stats.falls + 1
    if lines.family.has_epoch or stats.total_rises < _SECOND_NUMBER_RISES * first_changes:
        return None
    first_epoch, from_zero = min(1, stats.lowest), stats.first_total == 0
    scheme = StepScheme(frozenset(lines.own), StepSource.BY_EPOCH_AND_COUNT, from_zero, first_epoch)
    return replace(scheme, has_epoch_first=True)


@STEP_SCHEMES.rule("the counter is on a line of its own", thrice("iteration {n}\nloss: {x}"))
def _(lines: StepLines) -> StepScheme | None:
    if lines.counter_moves or lines.family.has_epoch:
        return None
    families, stats = lines.families, lines.stats
    above = [
        family
        for family, other in families.items()
        if family.counter > CounterKind.BAR
        and not family.is_held_out
        and other.rises > 0
        and other.rises + 1 >= _MIN_SHARE_COUNTED * stats.changes > 0
    ]
    if not above:
        return None
    counter = min(above, key=lambda family: (families[family].first > stats.first, -family.counter))
    # The same line may also introduce a validation, and then gives that validation's step.
    as_validation = replace(counter, split="val")
    validations = (
        [as_validation] if as_validation in families and not families[as_validation].series else []
    )
    return STEP_SCHEMES.decide(StepLines([counter, *validations], families))[0]


@STEP_SCHEMES.rule("there is one record an epoch", thrice("epoch {n} loss {x}"))
def _(lines: StepLines) -> StepScheme | None:
    stats = lines.stats
    is_once_each = (
        stats.changes <= _MAX_RECORDS_PER_EPOCH * stats.epoch_changes + lines.family.has_epoch
    )
    if lines.counter_moves or math.isnan(stats.first_epoch) or not is_once_each:
        return None
    scheme = StepScheme(frozenset(lines.own), StepSource.EPOCH, from_zero=stats.lowest_epoch == 0)
    return _with_families_ahead(scheme, stats, lines.families) if lines.family.has_epoch else scheme


@STEP_SCHEMES.rule("each record is followed by its epoch", thrice("loss {x}\nEpoch {n} finished"))
def _(lines: StepLines) -> StepScheme | None:
    stats = lines.stats
    epoch_lines = (other for family, other in lines.families.items() if family.has_epoch)
    epoch_line = next(
        (one for one in epoch_lines if one.epoch_changes and _comes_before(stats, one)), None
    )
    if lines.counter_moves or epoch_line is None:
        return None
    scheme = StepScheme(
        frozenset(lines.own), StepSource.EPOCH, from_zero=epoch_line.lowest_epoch == 0
    )
    return _with_families_ahead(scheme, epoch_line, lines.families)


@STEP_SCHEMES.rule(
    "the log begins after its first epoch's heading",
    "9/9 loss: 0.9\n" + thrice("Epoch 1{n}\n9/9 loss: {x}"),
)
def _(lines: StepLines) -> StepScheme | None:
    stats = lines.stats
    if not (math.isnan(stats.first_epoch) and stats.epochs_restarting and stats.lowest_epoch > 1):
        return None
    scheme = lines.per_epoch(StepSource.BY_EPOCH_AND_COUNT)
    return replace(scheme, opening_epoch=stats.lowest_epoch - 1)


@STEP_SCHEMES.rule("nothing counts, so records are numbered", thrice("loss {x}"))
def _(lines: StepLines) -> StepScheme | None:
    return None if lines.counter_moves else StepScheme(frozenset(lines.own), StepSource.ORDINAL)


@STEP_SCHEMES.rule(
    "the counter goes on across epochs",
    thrice("global_step {n} loss {x}"),
    thrice("epoch {n} iter {n}00 loss {x}"),
)
def _(lines: StepLines) -> StepScheme | None:
    stats = lines.stats
    continues = stats.epochs_continuing > stats.epochs_restarting
    is_global = lines.family.counter == CounterKind.GLOBAL
    return lines.scheme(StepSource.STATED) if continues or is_global else None


@STEP_SCHEMES.rule(
    "the counter begins anew with each epoch", _two_epochs("epoch {e} iter {n} loss {x}")
)
def _(lines: StepLines) -> StepScheme | None:
    stats = lines.stats
    needed = 0 if lines.family.has_epoch else stats.falls_within_epoch // _FALLS_PER_EPOCH_RESTART
    if math.isnan(stats.first_epoch) or stats.epochs_restarting <= needed:
        return None
    return lines.per_epoch(StepSource.BY_EPOCH_AND_COUNT)


@STEP_SCHEMES.rule(
    "batches are counted, and a fall is a new epoch", _two_epochs("batch {n} loss {x}")
)
def _(lines: StepLines) -> StepScheme | None:
    family, stats = lines.family, lines.stats
    epochs_come_later = lines.log_has_epochs and math.isnan(stats.first_epoch)
    if not stats.falls or family.has_epoch or (family.counts_steps and not epochs_come_later):
        return None
    return replace(lines.per_epoch(StepSource.WRAPPING), first_epoch=0, epoch_length=0)


@STEP_SCHEMES.rule("the counter is the step", TRAINING)
def _(lines: StepLines) -> StepScheme:
    family = lines.family
    total_may_be_per_epoch = lines.log_has_epochs or not family.counts_steps
    from_zero = lines.stats.lowest == 0 and not family.redrawn
    scheme = StepScheme(frozenset(lines.own), StepSource.STATED, from_zero)
    return replace(scheme, total_is_final=not total_may_be_per_epoch)


def is_in_step(
    family: Family, stats: FamilyStats, scheme: StepScheme | None, families: Families
) -> bool:
    """Whether a family's own counter is the run's step, and not a count of validation batches."""
    is_stated = scheme is not None and scheme.source == StepSource.STATED
    if scheme is None or family.counter == CounterKind.GLOBAL:
        return family.counts_steps and (scheme is None or is_stated or not stats.falls)
    mains = [families[own] for own in scheme.families]
    return is_stated and any(_follows_main_counter(family, stats, main) for main in mains)


def _follows_main_counter(family: Family, stats: FamilyStats, main: FamilyStats) -> bool:
    has_the_total = stats.first_total == main.first_total
    stays_far_behind = (
        stats.rows > RECURRING
        and stats.highest < _FAR_BEHIND * main.highest
        and stats.last > main.last / 2
    )
    return (
        (has_the_total or (family.counts_steps and math.isnan(stats.first_total)))
        and family.counter > CounterKind.BAR
        and stats.falls <= main.falls
        and (stats.rises > 0 or stats.rows == 1 or not stats.changes)
        and not stays_far_behind
    )

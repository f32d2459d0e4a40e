"""Chooses the column that is each split's loss, and the family that gives each other series."""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple

from trainwatch.parsers import names
from trainwatch.parsers.general.family import Family
from trainwatch.parsers.general.named_rules import CandidateScorer, Score
from trainwatch.parsers.general.planning.examples import TRAINING, thrice
from trainwatch.parsers.general.planning.survey import RECURRING, Families, FamilyStats
from trainwatch.parsers.general.vocabulary import CounterKind
from trainwatch.parsers.metrics import is_loss_like

Column = tuple[Family, str]
#: A line reports single batches if it comes this many times as often as another with its score.
_MANY_BATCHES = 20
_MEAN_LOSSES = ("/average_loss", "/avg_loss", "/mean_loss")


class Clarity(IntEnum):
    """How clearly a line names its loss: as the only one (`ctc_loss`), a total, or just `loss`."""

    NO_LOSS = 0
    ONLY_ONE = 1
    TOTAL = 2
    PLAIN = 3


def loss_clarity(stats: FamilyStats, split: str) -> Clarity:
    loss = names.main_loss(stats.series, split)
    if loss is None:
        return Clarity.NO_LOSS
    if loss == f"{split}/loss":
        return Clarity.PLAIN
    is_total = loss.endswith((*names.TOTAL_LOSSES, *_MEAN_LOSSES))
    return Clarity.TOTAL if is_total else Clarity.ONLY_ONE


def sort_by_priority(
    admitted: Families, mains: list[Family], in_step: frozenset[Family]
) -> list[Family]:
    """Sort the families so that the first one that has a series is the one to give it.

    The user's patterns come first, and then the main lines. A validation's summary comes before its
    batches, and a frequent line before a rare one that repeats its values.
    """
    summaries = [stats for family, stats in admitted.items() if family.is_held_out and stats.recurs]

    def rank(family: Family) -> tuple[bool, bool, bool, int, int]:
        stats = admitted[family]
        counts_batches = stats.falls > 0 or CounterKind.NONE < family.counter <= CounterKind.BATCH
        is_per_batch = family not in in_step and (
            (family.is_held_out and counts_batches) or _has_a_summary(stats, summaries)
        )
        return not family.is_trusted, family not in mains, is_per_batch, -stats.rows, stats.first

    return sorted(admitted, key=rank)


def _has_a_summary(stats: FamilyStats, summaries: list[FamilyStats]) -> bool:
    """Whether a much rarer family gives one of this family's series, and so sums up its rows."""
    return any(
        stats.rows >= _MANY_BATCHES * summary.rows
        and not summary.series.keys().isdisjoint(stats.series)
        for summary in summaries
    )


class Candidate(NamedTuple):
    column: Column
    loss_clarity: Clarity
    #: True if it is printed as often as the loss of the first family, with the same kind of
    #: counter.
    is_beside_the_first: bool


LOSS: CandidateScorer[Candidate] = CandidateScorer()


@LOSS.worth(10, "it is on the leading line, or printed along with it", TRAINING)
def _(loss: Candidate) -> bool:
    return loss.is_beside_the_first


@LOSS.worth(3, "it is called the loss", TRAINING)
def _(loss: Candidate) -> bool:
    return loss.loss_clarity == Clarity.PLAIN


@LOSS.worth(2, "it is a total or a mean", thrice("step {n} aux_loss {y} total_loss {x}"))
def _(loss: Candidate) -> bool:
    return loss.loss_clarity == Clarity.TOTAL


def loss_columns(
    split: str,
    ranked: list[Family],
    admitted: Families,
    mains: list[Family],
    restated: frozenset[Column],
) -> tuple[list[Column], Score | None]:
    """Return the columns that become this split's loss, and their score.

    There are several only if there are several main lines, and none if no loss stands out.
    """
    columns = [(f, loss) for f in ranked if (loss := names.main_loss(admitted[f].series, split))]
    columns = [column for column in columns if column not in restated]
    if split == "train" and mains and any(map(is_loss_like, admitted[mains[0]].series)):
        rows = admitted[mains[0]].rows
        columns = [(f, loss) for f, loss in columns if f in mains or admitted[f].rows == rows]
    if not columns:
        return [], None
    first = columns[0][0]
    candidates = [
        Candidate(
            (family, loss),
            loss_clarity(admitted[family], split),
            admitted[family].rows == admitted[first].rows and family.counter == first.counter,
        )
        for family, loss in columns
    ]
    best, score = LOSS.ranked(candidates)[0]
    parts = {one.column[1] for one in candidates if one.is_beside_the_first}
    if len(parts) > 1 and best.loss_clarity == Clarity.ONLY_ONE:
        return [], None  # each part of the loss has its own line, and there is no total
    on_main_lines = [column for column in columns if column[0] in mains]
    return (on_main_lines if best.column[0] in mains else [best.column]), score


def restated_on_main(mains: list[Family], admitted: Families) -> frozenset[Column]:
    """Return the validation columns of the main lines that another line gives better.

    A progress bar repeats the last validation's results, rounded. A line that is printed for each
    epoch has them exactly.
    """
    return frozenset(
        (main, name)
        for main in mains
        for family, stats in admitted.items()
        if family.is_held_out
        and not family.counter
        and stats.rows >= max(RECURRING, admitted[main].epoch_changes)
        for name in stats.series
        if name.startswith("val/")
    )


def duplicate_columns(
    ranked: list[Family],
    admitted: Families,
    mains: list[Family],
    losses: set[Column],
    in_step: frozenset[Family],
    restated: frozenset[Column],
) -> frozenset[Column]:
    """Return the columns to drop, because a family earlier in `ranked` gives the same series."""
    owners = {f"{name.partition('/')[0]}/loss": family for family, name in losses}
    dropped = set()
    for family in ranked:
        for name in (name for name in admitted[family].series if (family, name) not in restated):
            owner = family if (family, name) in losses else owners.setdefault(name, family)
            is_shared = {family, owner} <= {*mains} or _adds_points(
                name, family, owner, admitted, in_step
            )
            if owner != family and not is_shared:
                dropped.add((family, name))
    return frozenset(dropped)


def _adds_points(
    name: str, family: Family, owner: Family, admitted: Families, in_step: frozenset[Family]
) -> bool:
    """Whether a second family may give a series as well as its `owner`.

    A single validation before the first step may, and so may a line that was cut short.
    """
    if name.startswith(("train/", "speed/", "memory/")):
        return False
    comes_first = family.is_held_out and admitted[family].last < admitted[owner].first
    is_alike = {family, owner} <= in_step and family.counter == owner.counter
    return is_alike or (comes_first and admitted[family].rows == 1)

"""Chooses the main line: the family that reports the training's progress."""

from __future__ import annotations

from typing import NamedTuple

from trainwatch.parsers.general.family import Family
from trainwatch.parsers.general.named_rules import CandidateScorer, Score
from trainwatch.parsers.general.planning.examples import TRAINING, thrice
from trainwatch.parsers.general.planning.losses import Clarity, loss_clarity
from trainwatch.parsers.general.planning.survey import RECURRING, Families, FamilyStats
from trainwatch.parsers.metrics import is_loss_like

#: A line ended early if another has lasted this many times as many epochs. The margin is added to
#: its own number of epochs first, so that no line of a short log counts as having ended early.
_LONGER_BY, _EPOCH_MARGIN = 4, 2
#: A line is frequent if it changes at least this share as often as the most frequent. The share
#: is higher without a counter, as such a line may be printed during validation too.
_FREQUENT_WITH_COUNTER, _FREQUENT_WITHOUT = 0.4, 0.8


class Leaders(NamedTuple):
    """The figures with which each candidate is compared, taken from the strongest candidates."""

    most_changes: int
    most_epochs: FamilyStats


class Candidate(NamedTuple):
    family: Family
    stats: FamilyStats
    leaders: Leaders


def _has_training_loss(family: Family, stats: FamilyStats) -> bool:
    own = (name for name in stats.series if not name.startswith(("val/", "test/")))
    return not family.is_held_out and any(map(is_loss_like, own))


def _ended_early(family: Family, stats: FamilyStats, longest: FamilyStats) -> bool:
    is_over = family.has_epoch and stats.last < longest.last
    return is_over and _LONGER_BY * (stats.epoch_changes + _EPOCH_MARGIN) <= longest.epoch_changes


MAIN_LINE: CandidateScorer[Candidate] = CandidateScorer()


@MAIN_LINE.worth(1000, "you gave its pattern", "--pattern <(?P<g>[\\d.]+)>\n<0.5>")
def _(line: Candidate) -> bool:
    return line.family.is_trusted


@MAIN_LINE.worth(400, "it has a training loss", TRAINING)
def _(line: Candidate) -> bool:
    return _has_training_loss(line.family, line.stats)


@MAIN_LINE.worth(200, "it is no validation", TRAINING)
def _(line: Candidate) -> bool:
    return not line.family.is_held_out


@MAIN_LINE.worth(
    -80,
    "it was printed in the first epochs only",
    thrice("epoch 1 iter {n} loss {x}") + "".join(f"epoch {e} loss {e}.5\n" for e in range(1, 13)),
)
def _(line: Candidate) -> bool:
    return _ended_early(line.family, line.stats, line.leaders.most_epochs)


@MAIN_LINE.worth(40, "it is among the most frequent", TRAINING)
def _(line: Candidate) -> bool:
    share = _FREQUENT_WITH_COUNTER if line.family.counter else _FREQUENT_WITHOUT
    return line.stats.changes >= share * line.leaders.most_changes


@MAIN_LINE.worth(12, "its loss is called just that", TRAINING)
def _(line: Candidate) -> bool:
    return loss_clarity(line.stats, "train") == Clarity.PLAIN


@MAIN_LINE.worth(8, "its loss is a total or a mean", thrice("step {n} total_loss {x}"))
def _(line: Candidate) -> bool:
    return loss_clarity(line.stats, "train") == Clarity.TOTAL


@MAIN_LINE.worth(4, "it has one loss", thrice("step {n} ctc_loss {x}"))
def _(line: Candidate) -> bool:
    return loss_clarity(line.stats, "train") == Clarity.ONLY_ONE


@MAIN_LINE.worth(2, "it has a counter", TRAINING)
def _(line: Candidate) -> bool:
    return bool(line.family.counter)


def ranked_as_main_line(anchors: Families) -> list[tuple[Family, Score]]:
    """Return the anchors with their scores, best first. Of equals, the earliest in the log wins."""

    def strength(family: Family) -> tuple[bool, bool, bool]:
        return (
            family.is_trusted,
            _has_training_loss(family, anchors[family]),
            not family.is_held_out,
        )

    strongest = max(map(strength, anchors))
    peers = {family: stats for family, stats in anchors.items() if strength(family) == strongest}
    longest = max(peers.values(), key=lambda stats: stats.epoch_changes)
    lasting = (stats for family, stats in peers.items() if not _ended_early(family, stats, longest))
    leaders = Leaders(max(stats.changes for stats in lasting), longest)
    in_order = sorted(anchors.items(), key=lambda item: item[1].first)
    ranked = MAIN_LINE.ranked(Candidate(family, stats, leaders) for family, stats in in_order)
    return [(candidate.family, score) for candidate, score in ranked]


def with_successors(main: Family, admitted: Families) -> list[Family]:
    """Return the main line, and the lines that replace it where a relaunch prints differently.

    Such lines never overlap in the log.
    """
    mains = [main]
    for family, stats in sorted(admitted.items(), key=lambda item: item[1].first):
        is_alike = bool(family.counter) == bool(main.counter) and not family.is_held_out
        is_apart = all(
            stats.first > admitted[m].last or stats.last < admitted[m].first for m in mains
        )
        trains = family.has_counter and stats.rows >= RECURRING and loss_clarity(stats, "train")
        if is_alike and is_apart and trains:
            mains.append(family)
    return mains

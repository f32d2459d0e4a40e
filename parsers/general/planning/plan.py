"""Makes the plan from the survey: which lines are metrics, what the step is, and which the loss."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from trainwatch.parsers.diagnostics import Decision
from trainwatch.parsers.general.family import Family
from trainwatch.parsers.general.named_rules import Score
from trainwatch.parsers.general.planning.admission import ANCHORS, COMPANIONS, Candidate
from trainwatch.parsers.general.planning.losses import (
    Column,
    duplicate_columns,
    loss_columns,
    restated_on_main,
    sort_by_priority,
)
from trainwatch.parsers.general.planning.main_line import ranked_as_main_line, with_successors
from trainwatch.parsers.general.planning.step_scheme import (
    STEP_SCHEMES,
    StepLines,
    StepScheme,
    is_in_step,
)
from trainwatch.parsers.general.planning.survey import Families, FamilyStats

#: `explain` shows this many of the candidates that were not chosen as the main line.
_RUNNERS_UP = 2
#: A line with more rows than this in each epoch reports progress within the epoch.
_FEW_ROWS_PER_EPOCH = 2

#: For each family: whether it is read, and the name of the rule that decided.
_Verdicts = dict[Family, tuple[bool, str]]


@dataclass(frozen=True)
class Plan:
    """How to read a log. It holds decisions and no counts, so it seldom changes."""

    #: This is None if there is no main line, as when a known trainer's lines give the steps.
    scheme: StepScheme | None = None
    #: The families whose values are read.
    admitted: frozenset[Family] = frozenset()
    #: The families whose own counter is the run's step.
    in_step: frozenset[Family] = frozenset()
    #: The columns whose series another family gives better.
    dropped: frozenset[Column] = frozenset()
    #: The columns that are renamed to their split's loss.
    losses: frozenset[Column] = frozenset()
    #: The main lines that repeat a validation's values until the next validation.
    repeating_validation: frozenset[Family] = frozenset()
    #: The offset of the last row that had been surveyed when the plan was made.
    made_at: int = field(default=-1, compare=False)
    #: For `explain`: the choices that were made, and the rule that accepted or rejected each
    #: family.
    decisions: tuple[Decision, ...] = field(default=(), compare=False)
    rulings: Mapping[Family, str] = field(default_factory=dict, compare=False)

    def agrees_with(self, later: Plan, new: frozenset[Family]) -> bool:
        """Whether the plans differ only in `new` families, of which nothing has been read yet."""
        families = (self.admitted ^ later.admitted) | (self.in_step ^ later.in_step)
        columns = (self.dropped ^ later.dropped) | (self.losses ^ later.losses)
        differing = (
            families
            | (self.repeating_validation ^ later.repeating_validation)
            | {family for family, _ in columns}
        )
        return self.scheme == later.scheme and differing <= new


def make_plan(families: Families, *, trainer_start: int | None = None) -> Plan:
    """Return the plan. If a known trainer gives the steps, `trainer_start` is where they begin."""
    # Text that never repeats leaves thousands of families of one row, which no rule would admit.
    families = {
        family: stats
        for family, stats in families.items()
        if stats.rows > 1 or stats.has_metric or family.is_trusted or family.has_counter
    }
    verdicts = {
        family: ANCHORS.decide(Candidate(family, stats)) for family, stats in families.items()
    }
    anchors = {family: families[family] for family, (holds, _) in verdicts.items() if holds}
    if not anchors and trainer_start is None:
        return Plan(rulings={family: rule for family, (_, rule) in verdicts.items()})
    ranking = ranked_as_main_line(anchors) if trainer_start is None else []
    main_rows = families[ranking[0][0]].rows if ranking else 0
    start = (
        min(stats.first for stats in anchors.values()) if trainer_start is None else trainer_start
    )
    verdicts |= _verdicts_on_others(families, anchors, start, main_rows)
    admitted = {family: families[family] for family, (holds, _) in verdicts.items() if holds}
    mains = with_successors(ranking[0][0], admitted) if ranking else []
    decisions = [
        _decision("not the main line" if place else "the main line", score, families[family])
        for place, (family, score) in enumerate(ranking[: 1 + _RUNNERS_UP])
    ]
    scheme = None
    if mains:
        scheme, rule = STEP_SCHEMES.decide(StepLines(mains, families))
        decisions.append(Decision("the step", (rule,)))
    in_step = frozenset(
        f for f, stats in admitted.items() if is_in_step(f, stats, scheme, families)
    )
    repeating = frozenset(
        family for family in mains if _repeats_validation(family, admitted[family])
    )
    ranked, losses = sort_by_priority(admitted, mains, in_step), set[Column]()
    restated = restated_on_main([f for f in mains if f.redrawn or f in repeating], admitted)
    for split in ("train", "val", "test"):
        columns, score = loss_columns(split, ranked, admitted, mains, restated)
        losses.update(columns)
        if score:
            family, name = columns[0]
            decisions.append(_decision(f"{name} as the loss", score, families[family]))
    return Plan(
        scheme,
        frozenset(admitted),
        in_step,
        restated
        | duplicate_columns(ranked, admitted, mains, losses, in_step - repeating, restated),
        frozenset((family, name) for family, name in losses if not name.endswith("/loss")),
        repeating,
        decisions=tuple(decisions),
        rulings={family: rule for family, (_, rule) in verdicts.items()},
    )


def _verdicts_on_others(
    families: Families, anchors: Families, start: int, main_rows: int
) -> _Verdicts:
    """Reject the families that end before the offset `start`, and judge the other non-anchors."""
    later = {
        family.name for family, stats in families.items() if stats.last >= start and stats.changes
    }
    verdicts: _Verdicts = {}
    for family, stats in families.items():
        is_a_first_validation = family.is_held_out and family.name in later
        if stats.last < start and not is_a_first_validation:
            verdicts[family] = False, "it comes only before the training"
        elif family not in anchors:
            verdicts[family] = COMPANIONS.decide(Candidate(family, stats, main_rows))
    return verdicts


def _decision(subject: str, score: Score, stats: FamilyStats) -> Decision:
    return Decision(subject, score.reasons, score.points, stats.first)


def _repeats_validation(family: Family, stats: FamilyStats) -> bool:
    """Whether the line shows validation values clearly more often than once in an epoch."""
    rows_with_validation = max(
        (count for name, count in stats.series.items() if name.startswith("val/")), default=0
    )
    epochs = stats.epoch_changes + 1
    within_epochs = stats.rows > _FEW_ROWS_PER_EPOCH * epochs and not math.isnan(stats.first_epoch)
    return (
        bool(family.counter)
        and (family.redrawn or within_epochs)
        and rows_with_validation > epochs + 1
    )

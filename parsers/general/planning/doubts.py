"""Reports on a plan: its decisions, and doubts about what it left out or had to guess."""

from __future__ import annotations

from collections.abc import Iterator

from trainwatch.parsers import names
from trainwatch.parsers.diagnostics import Diagnostics
from trainwatch.parsers.general.planning.plan import Plan
from trainwatch.parsers.general.planning.survey import Families, FamilyStats, Survey

_REMEDY = "`trainwatch explain` shows them, and --pattern reads them"
#: Unread lines of one family cause a doubt only if there are at least this many, and at least this
#: share of the rows of the largest family that was read.
_FEWEST_UNREAD, _MIN_UNREAD_SHARE = 10, 0.5


def diagnostics_of(plan: Plan, survey: Survey, *, trainer_has_rows: bool) -> Diagnostics:
    families = survey.families
    read = {family: stats for family, stats in families.items() if family in plan.admitted}
    doubts = [*_second_loss_doubts(plan, read), *_early_validation_doubts(plan, read)]
    # In a log that is understood, the other numbers are timings, sizes and the like.
    is_understood = trainer_has_rows or any(stats.has_sure_metric for stats in read.values())
    unread = None if is_understood else _most_frequent_unread(survey, read)
    if unread:
        lines = f"{unread.rows:,} lines like line {unread.first_line:,} hold changing numbers"
        fate = " that were not read" if read else ", but none was recognised as a metric"
        doubts.append(f"{lines}{fate}; {_REMEDY}")
    rulings = {families[f].first: rule for f, rule in plan.rulings.items() if f in families}
    return Diagnostics(
        plan.decisions, rulings, tuple(doubts), is_unrecognised=bool(unread and not read)
    )


def _most_frequent_unread(survey: Survey, read: Families) -> FamilyStats | None:
    enough = max(
        _FEWEST_UNREAD,
        _MIN_UNREAD_SHARE * max((stats.rows for stats in read.values()), default=0),
    )
    unread = [survey.unlabelled, *(stats for f, stats in survey.families.items() if f not in read)]
    moving = (stats for stats in unread if stats.fractional and stats.changes + 1 >= enough)
    return max(moving, key=lambda stats: stats.rows, default=None)


def _early_validation_doubts(plan: Plan, read: Families) -> Iterator[str]:
    """Doubt that a validation belongs to the epoch that is named after it.

    A log that validates once before it trains, and is in a validation at present, looks the same.
    """
    scheme = plan.scheme
    if scheme is None or not scheme.families.isdisjoint(scheme.ahead_of_their_epoch):
        return
    is_over = any(read[family].reaches_last_epoch for family in scheme.families if family in read)
    if not is_over and any(family.is_held_out for family in scheme.ahead_of_their_epoch):
        yield (
            "each validation is taken to be of the epoch that is named after it; if the first was "
            "made before any training, each is of the epoch before"
        )


def _second_loss_doubts(plan: Plan, read: Families) -> Iterator[str]:
    """Doubt a dropped loss that comes as often as the training loss, as it may be validation."""
    mains = [f for f in read if plan.scheme and f in plan.scheme.families and f.split == "train"]
    if not mains or any(family.is_held_out for family in read):
        return
    for family, stats in read.items():
        keeps_pace = stats.recurs and abs(stats.rows - read[mains[0]].rows) <= 1
        if not family.split and keeps_pace and (family, names.LOSS) in plan.dropped:
            yield (
                f"lines like line {stats.first_line:,} give a second loss and do not say of what, "
                "so it was not read; a --pattern with the group val_loss reads it as validation"
            )

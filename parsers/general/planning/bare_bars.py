"""Finds the total in a progress bar that shows no values, but advances with the main line."""

from __future__ import annotations

from trainwatch.parsers.batch import LARGEST_STEP
from trainwatch.parsers.general.planning.step_scheme import StepScheme, StepSource
from trainwatch.parsers.general.planning.survey import RECURRING, Families
from trainwatch.parsers.general.vocabulary import CounterKind

#: The bar may be this many of the main line's intervals ahead of it or behind it.
_MAX_STRIDES_APART = 2


def total_of_a_bare_bar(scheme: StepScheme, families: Families) -> int | None:
    """Return the total of a bar that is close to the main line and restarts about as seldom."""
    main = max((families[family] for family in scheme.families), key=lambda stats: stats.last)
    reached, restarts = {
        StepSource.STATED: (main.highest, main.falls),
        StepSource.EPOCH: (main.highest_epoch, main.epoch_falls),
        StepSource.ORDINAL: (main.rows, 0),
    }.get(scheme.source, (0, 0))
    stride = max(1.0, reached / max(1, main.changes))
    for family, bar in families.items():
        is_bare = family.counter == CounterKind.BAR and not (bar.series or family.has_epoch)
        keeps_up = (
            reached >= RECURRING and abs(bar.highest - reached) <= _MAX_STRIDES_APART * stride
        )
        is_one_bar = (
            bar.falls <= restarts + 1 and not bar.total_rises and 0 < bar.first_total < LARGEST_STEP
        )
        if is_bare and not family.is_held_out and keeps_up and is_one_bar:
            return int(bar.first_total)
    return None

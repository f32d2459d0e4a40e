"""Decides which families of lines are metrics.

An *anchor* is a family that shows by itself that this is a training log, as `step 3 loss 0.5` does.
Once there is one, the weaker rules of `COMPANIONS` judge the other families.
"""

from __future__ import annotations

from typing import NamedTuple

from trainwatch.parsers import names
from trainwatch.parsers.general.family import Family
from trainwatch.parsers.general.named_rules import Rules
from trainwatch.parsers.general.planning.examples import TRAINING, thrice
from trainwatch.parsers.general.planning.survey import RECURRING, FamilyStats

#: A line that is printed once, with this many values, is more likely a dump of settings.
_MANY_VALUES = 12
#: A family keeps pace with the main line if their numbers of rows differ by at most one, plus
#: one for each group of this many rows of the main line.
_ROWS_PER_MISSING_ROW = 50


class Candidate(NamedTuple):
    family: Family
    stats: FamilyStats
    #: The number of rows of the main line. It is 0 while anchors are sought.
    main_rows: int = 0


ANCHORS: Rules[Candidate, bool] = Rules()


@ANCHORS.rule("your pattern matches it", "--pattern <(?P<g>[\\d.]+)>\n<0.5>")
def _(line: Candidate) -> bool | None:
    return True if line.family.is_trusted and line.stats.series else None


@ANCHORS.rule("a known metric that recurs and changes", thrice("loss {x}"))
def _(line: Candidate) -> bool | None:
    return True if line.stats.has_sure_metric and line.stats.recurs else None


@ANCHORS.rule("a known metric beside a counter", "step 1 loss 0.5")
def _(line: Candidate) -> bool | None:
    family, stats, _ = line
    is_brief = len(stats.series) < _MANY_VALUES or (family.is_held_out and family.counts_steps)
    is_plausible = family.has_counter and (stats.rows > 1 or is_brief)
    return True if stats.has_sure_metric and is_plausible else None


@ANCHORS.rule(
    "fractions that change as a counter advances",
    thrice("iter {n} gen {x} disc {y}"),
    thrice("epoch {n} J {x}"),
    thrice("{n}/90 error {x}"),
)
def _(line: Candidate) -> bool | None:
    family, stats, _ = line
    advances = stats.rises + stats.epoch_changes >= RECURRING - 1
    if not (stats.recurs and stats.fractional and advances):
        return None
    is_labelled = family.has_epoch or family.counts_steps or family.redrawn
    if stats.has_metric:
        return True if is_labelled or family.counter else None
    results = [
        n for n in stats.series if "time" not in n and not n.startswith(("speed/", "memory/"))
    ]
    return True if is_labelled and len(results) > (0 if family.has_epoch else 1) else None


@ANCHORS.rule("no sign of training in it", thrice("latency: {x}"))
def _(line: Candidate) -> bool:
    return False


COMPANIONS: Rules[Candidate, bool] = Rules()


@COMPANIONS.rule("a held-out metric", TRAINING + "test accuracy: 0.9")
def _(line: Candidate) -> bool | None:
    family, stats, _ = line
    # A setting comes again, unchanged, with each launch.
    is_constant = stats.rows > 1 and not (stats.changes or family.has_counter)
    is_result = stats.has_metric and family.is_held_out and not is_constant
    return True if is_result or names.VAL_LOSS in stats.series else None


@COMPANIONS.rule("a metric or learning rate that recurs", thrice("step {n} loss {x}\nlr: 0.1"))
def _(line: Candidate) -> bool | None:
    stats = line.stats
    moves = (stats.has_metric and stats.changes) or names.LR in stats.series
    return True if moves and stats.rows > 1 else None


@COMPANIONS.rule("a metric that is printed once, or never changes", TRAINING + "error: 0.9")
def _(line: Candidate) -> bool | None:
    return False if line.stats.has_metric or names.LR in line.stats.series else None


@COMPANIONS.rule("a value that comes with each record", thrice("step {n} loss {x}\nnoise: {y}"))
def _(line: Candidate) -> bool | None:
    _, stats, main_rows = line
    keeps_pace = main_rows and abs(stats.rows - main_rows) <= 1 + main_rows // _ROWS_PER_MISSING_ROW
    return True if stats.recurs and keeps_pace and len(stats.series) == 1 else None


@COMPANIONS.rule(
    "values with a counter of their own",
    thrice("step {n} loss {x}\nstep {n} T {y}\nstep {n} T {x}"),
)
def _(line: Candidate) -> bool | None:
    family, stats, _ = line
    return True if stats.recurs and family.has_counter and stats.fractional else None


@COMPANIONS.rule("neither a metric nor in step with the training", TRAINING + "disk: 0.5\n" * 2)
def _(line: Candidate) -> bool:
    return False

"""Judges a record: its objective, its health, and which checkpoints to use.

The three depend on each other in that order. Health is judged by the objective, and the step at
which the run went wrong limits the checkpoints. A verdict does not depend on the present time.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from trainwatch.core.analysis.checkpoints.best import Best, choose_best, latest_checkpoint
from trainwatch.core.analysis.checkpoints.checkpoint import Checkpoint
from trainwatch.core.analysis.checkpoints.inventory import Inventory
from trainwatch.core.analysis.health.checker import Findings, check_health
from trainwatch.core.analysis.health.odd_ranks import RankFinder
from trainwatch.core.analysis.limit_doubts import limit_doubts
from trainwatch.core.analysis.objective.choice import Objective, apply_options, default_objective
from trainwatch.core.analysis.reading_doubts import reading_doubts
from trainwatch.core.config.options import ReadOptions
from trainwatch.core.runs.record import Record
from trainwatch.parsers.format import Format


@dataclass(frozen=True)
class Verdict:
    objective: Objective | None = None
    findings: Findings = field(default_factory=Findings)
    checkpoints: Sequence[Checkpoint] = ()
    best: Best | None = None
    #: The latest complete checkpoint from before the run went wrong.
    resume: Checkpoint | None = None
    doubts: tuple[str, ...] = ()
    #: Sentences that say where the search for checkpoints stopped at a limit.
    search_gaps: tuple[str, ...] = ()


class _Selection(NamedTuple):
    checkpoints: Sequence[Checkpoint] = ()
    best: Best | None = None
    resume: Checkpoint | None = None


class VerdictBuilder:
    """Makes the verdicts of one run.

    Most new lines change neither the scores nor the checkpoints, so it keeps its last selection of
    checkpoints until one of its inputs changes.
    """

    def __init__(self) -> None:
        self._ranks = RankFinder()
        self._selection = _Selection()
        self._selection_inputs: object = None

    def verdict(
        self, run: Record, format: Format, options: ReadOptions, inventory: Inventory | None
    ) -> Verdict:
        """Raises `TrainwatchError` if a checkpoint has to be inspected, but is out of reach."""
        default = default_objective(run, format, inventory.paths if inventory else ())
        objective = apply_options(run, default, options)
        findings = check_health(run, objective, self._ranks, skips_spikes=options.skips_spikes)
        scores = [
            (o.series.version, o.direction)
            for o in (default, objective)
            if o and o.ranks_checkpoints
        ]
        inputs = (inventory, findings.went_wrong_at, scores)
        if inputs != self._selection_inputs:
            self._selection = _select(run, default, objective, findings.went_wrong_at, inventory)
            self._selection_inputs = inputs
        checkpoints, best, resume = self._selection
        gaps = inventory.gaps if inventory else ()
        doubts = (
            *reading_doubts(run),
            *_objective_doubts(run, format, objective),
            *_foreign_checkpoint_doubts(inventory),
            # Many runs save nothing, so only the `best` command explains a search that found none.
            *(gaps if checkpoints else ()),
            *limit_doubts(run, findings.events),
        )
        return Verdict(objective, findings, checkpoints, best, resume, doubts, gaps)


def _objective_doubts(run: Record, format: Format, objective: Objective | None) -> Iterator[str]:
    if objective:
        yield from objective.doubts
    # Only the general reader explains lines, and only it can be corrected with `--loss`.
    elif format.explain_line and run.step is not None and not run.series.rewards:
        yield "no series is a known loss or score; name one with --loss or --metric"


def _foreign_checkpoint_doubts(inventory: Inventory | None) -> Iterator[str]:
    if inventory and inventory.foreign:
        yield (
            f"another training has left {len(inventory.foreign)} of the checkpoints here, such "
            f"as {inventory.foreign[0]}; name its trainer_state.json to see that one"
        )


def _select(
    run: Record,
    default: Objective | None,
    objective: Objective | None,
    went_wrong_at: float | None,
    inventory: Inventory | None,
) -> _Selection:
    """Chooses again until every checkpoint that would be offered has been inspected."""
    while True:
        checkpoints = inventory.checkpoints(run, default) if inventory else ()
        best = None
        if objective and objective.ranks_checkpoints:
            best = choose_best(objective, checkpoints, went_wrong_at)
        resume = latest_checkpoint(checkpoints, went_wrong_at)
        available = best.available.checkpoint if best and best.available else None
        offered = filter(None, (available, resume, latest_checkpoint(checkpoints)))
        if inventory is None or not inventory.inspect(offered):
            return _Selection(checkpoints, best, resume)

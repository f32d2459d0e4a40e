"""Judges a record: its objective, its health, and which checkpoints to use."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from trainwatch.core.analysis.checkpoints.best import Best, choose_best, latest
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
    #: Sentences on where the search for checkpoints stopped at a limit.
    search_gaps: tuple[str, ...] = ()


class Judge:
    """One for each run. Most new lines change neither the objective nor the checkpoints."""

    def __init__(self) -> None:
        self._ranks = RankFinder()
        self._ranked_for: object = None
        self._ranked: tuple[Sequence[Checkpoint], Best | None, Checkpoint | None] = ((), None, None)

    def verdict(
        self, run: Record, format: Format, options: ReadOptions, inventory: Inventory | None
    ) -> Verdict:
        """Raises `TrainwatchError` if a checkpoint is to be looked into, and is out of reach."""
        own = default_objective(run, format, inventory.paths if inventory else ())
        objective = apply_options(run, own, options)
        findings = check_health(run, objective, self._ranks, skips_spikes=options.skips_spikes)
        ranking = (one for one in (own, objective) if one and one.ranks)
        inputs = (
            inventory,
            findings.went_wrong_at,
            [(o.series.version, o.direction) for o in ranking],
        )
        if inputs != self._ranked_for:
            self._ranked = _rank(run, own, objective, findings, inventory)
            self._ranked_for = inputs
        doubts = (*reading_doubts(run), *(objective.doubts if objective else ()))
        if (
            objective is None
            and format.explain_line
            and run.step is not None
            and not run.series.rewards
        ):
            doubts += ("no series is a known loss or score; name one with --loss or --metric",)
        if inventory and inventory.foreign:
            doubts += (
                f"another training has left {len(inventory.foreign)} of the checkpoints here, such "
                f"as {inventory.foreign[0]}; name its trainer_state.json to see that one",
            )
        gaps = inventory.gaps if inventory else ()
        # Many runs save nothing, so a search that found nothing is explained only by `best`.
        doubts += (*(gaps if self._ranked[0] else ()), *limit_doubts(run, findings.events))
        return Verdict(objective, findings, *self._ranked, doubts, gaps)


def _rank(
    run: Record,
    own: Objective | None,
    objective: Objective | None,
    findings: Findings,
    inventory: Inventory | None,
) -> tuple[Sequence[Checkpoint], Best | None, Checkpoint | None]:
    """No checkpoint is offered that has not been looked into."""
    onset = findings.went_wrong_at
    while True:
        checkpoints = inventory.checkpoints(run, own) if inventory else ()
        ranks = objective is not None and objective.ranks
        best = choose_best(objective, checkpoints, onset) if objective and ranks else None
        resume = latest(checkpoints) if onset is None else latest(checkpoints, onset)
        available = best.available.checkpoint if best and best.available else None
        offered = filter(None, (available, resume, latest(checkpoints)))
        if inventory is None or not inventory.inspect(offered):
            return checkpoints, best, resume

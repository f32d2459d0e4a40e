"""Merges records that follow one another: each is a later launch of the same run."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce

from trainwatch.core.runs.record import Clues, Record, restart_after, resume_point
from trainwatch.core.runs.series import Series, concatenated
from trainwatch.core.runs.series_set import SeriesSet

#: A record's series, and the step from which later launches have superseded them.
_Stretch = tuple[SeriesSet, float]


def merge_launches(records: Sequence[Record]) -> Record:
    """Merges as if the files were one log: each launch supersedes from its first step on."""
    records = [records[0], *map(_without_step_zero, records[1:])]
    # For each record, the lowest step at which any later one resumed.
    cuts = [math.inf]
    for later in records[:0:-1]:
        cuts.insert(
            0,
            min(cuts[0], resume_point(later.training_start) if later.training_start else math.inf),
        )
    trained = [record for record in records if record.step is not None] or records
    clocks = [(r.clock, cut) for r, cut in zip(records, cuts, strict=True) if r in trained]
    stretches = [(record.stored, cut) for record, cut in zip(records, cuts, strict=True)]

    def by_rank() -> Mapping[int, SeriesSet]:
        own = [record.by_rank() for record in records]
        return {
            rank: _concatenate_sets(
                [(o[rank], c) for o, c in zip(own, cuts, strict=True) if rank in o]
            )
            for rank in sorted({rank for ranks in own for rank in ranks})
        }

    return replace(
        reduce(_merge_metadata, records),
        stored=_concatenate_sets(stretches),
        clock=_concatenate_series([(clock, cut) for clock, cut in clocks if clock]),
        stamped=all(record.stamped for record in trained),
        by_rank=by_rank,
    )


def _without_step_zero(record: Record) -> Record:
    """Drops the points at step 0 that a resumed launch reports before it has restored its step."""
    first = record.training_start
    if first is None or first.step <= max(1, record.stride):
        return record

    def trimmed(series: Series) -> Series:
        return series.part(1) if series.steps[0] == 0 else series

    clock = record.clock and trimmed(record.clock)
    return replace(record, first=first, clock=clock, stored=record.stored.map(trimmed))


def _merge_metadata(earlier: Record, later: Record) -> Record:
    """Merges everything but the points. The result has the points of the later one that trained."""
    restarts, saves = earlier.restarts, earlier.saves
    if later.training_start and earlier.step is not None:
        restart = restart_after(
            earlier.timeline, earlier.step, earlier.outcome, later.training_start, restarts
        )
        from_step = resume_point(later.training_start)
        if not restart.kept and earlier.first and earlier.first.step < from_step:
            # It resumes from a step of an older file, which `earlier.timeline` does not cover.
            restart = restart._replace(kept=max(0.0, later.training_start.step - earlier.stride))
        restarts += (restart,)
        saves = tuple(
            s._replace(superseded=True) if (s.step or 0) >= from_step else s for s in saves
        )
    ended = earlier.launch.end
    was_launched = earlier.launch.step is not None or ended is not None
    return replace(
        later if later.step is not None or earlier.step is None else earlier,
        total=later.total or earlier.total,
        total_is_sure=(later if later.total else earlier).total_is_sure,
        first=earlier.first or later.first,
        launch=later.launch,
        tails=later.tails,
        launches=earlier.launches + later.launches - (not was_launched),
        restarts=restarts + later.restarts,
        past_ends=(*earlier.past_ends, *([ended] if ended else []), *later.past_ends),
        saves=saves + later.saves,
        settings={**earlier.settings, **later.settings},
        sizes={**earlier.sizes, **later.sizes},
        memory={**earlier.memory, **later.memory},
        skipped=Counter(earlier.skipped) + Counter(later.skipped),
        doubts=tuple(dict.fromkeys(earlier.doubts + later.doubts)),
        clues=Clues(
            earlier.clues.name or later.clues.name,
            earlier.clues.tracker_ids | later.clues.tracker_ids,
            earlier.clues.loaded,
            {**earlier.clues.best_values, **later.clues.best_values},
        ),
        rows=earlier.rows + later.rows,
    )


def _concatenate_sets(stretches: Sequence[_Stretch]) -> SeriesSet:
    def build(name: str) -> Series | None:
        return _concatenate_series(
            [(series[name], cut) for series, cut in stretches if name in series]
        )

    names = (name for series, _ in stretches for name in series.names)
    return SeriesSet(names, build, partial(_superseded, stretches))


def _concatenate_series(stretches: Sequence[tuple[Series, float]]) -> Series | None:
    parts: list[Series] = []
    for series, cut in reversed(stretches):
        # A validation before a launch's first step replaces the earlier one at that step.
        if part := series.before(min(cut, parts[0].steps[0]) if parts else cut):
            parts.insert(0, part)
    if len(parts) < 2:
        return parts[0] if parts else None
    before = [(part.history, len(part)) for part in parts[:-1]]
    return concatenated(parts, parts[-1].history.derived((parts[-1].name, "chained"), before))


def _superseded(stretches: Sequence[_Stretch], name: str) -> list[Series]:
    parts = []
    for series_set, cut in stretches:
        parts += series_set.superseded(name)
        if series := series_set.get(name):
            start = int(series.steps.searchsorted(cut))
            if start < len(series):
                parts.append(series.part(start))
    return parts

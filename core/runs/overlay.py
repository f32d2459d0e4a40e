"""Merges records that were written side by side: ranks, or a log and its metrics files."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np

from trainwatch.core.runs.agreement import digits_of, same_values
from trainwatch.core.runs.job_ending import job_ending
from trainwatch.core.runs.memory import RankMemory
from trainwatch.core.runs.place import Place
from trainwatch.core.runs.record import Clues, Record, SaveRecord
from trainwatch.core.runs.series import Series, concatenated
from trainwatch.core.runs.series_set import SeriesSet

K = TypeVar("K")
V = TypeVar("V")

#: A series is fuller than another if it has this many times the points over the same steps.
_FULLER_FACTOR = 1.1
#: A record's timestamps are used for the run if it has reached this share of the run's step.
_COVERED_SHARE = 0.9
#: A log may lack this many of the last reports that another record of the same launch has.
_REPORTS_LOST = 10


class Part(NamedTuple):
    """One record of a job."""

    record: Record
    #: It is a log, with lines that a person can read.
    is_text: bool = True
    rank: int | None = None
    #: Its steps have been mapped to those of the main record.
    aligned: bool = True
    #: Only its ending and its settings are used, and not its series.
    consulted: bool = False


def merge_side_by_side(parts: Sequence[Part]) -> Record:
    """The first part is the main one. It gives the run's axis, launches and restarts."""
    main = parts[0].record
    with_series = [_without_stale_points(part, main) for part in parts if not part.consulted]
    aligned_records = [part.record for part in with_series if part.aligned]
    records = [part.record for part in parts]
    ahead = max((r for r in aligned_records if r.step is not None), key=_step_of, default=main)
    # If the log shows a new launch without a step yet, the other files' steps are the old launch's.
    ahead = main if main.launch.step is None and main.step is not None else ahead
    this_launch = [part for part in parts if not _is_of_a_later_launch(part, main)]
    launch, passed_ends = job_ending(
        main, ahead, [(p.record, p.aligned, p.rank) for p in this_launch]
    )
    covered = _COVERED_SHARE * _step_of(ahead)
    timed = next((r for r in aligned_records if r.stamped and _step_of(r) >= covered), main)
    stepless = [record for record in records[1:] if record.step is None]
    with_total = _record_with_the_total(parts, ahead)
    return replace(
        main,
        stored=_union(with_series, [p.record for p in parts if p.is_text and p.aligned]),
        clock=timed.clock,
        stamped=timed.stamped,
        step=ahead.step,
        total=with_total.total,
        total_is_sure=with_total.total_is_sure,
        step_offset=max(record.step_offset for record in (main, ahead)),
        first=main.first or ahead.first,
        launch=launch,
        past_ends=(*main.past_ends, *(e for r in stepless for e in r.past_ends), *passed_ends),
        saves=_saves([part.record for part in with_series]),
        settings=_first_wins([record.settings for record in records]),
        sizes=_first_wins([record.sizes for record in records]),
        memory=_memory(with_series),
        skipped=sum((Counter(part.record.skipped) for part in with_series), Counter()),
        doubts=tuple(dict.fromkeys(doubt for part in with_series for doubt in part.record.doubts)),
        clues=Clues(
            next((record.clues.name for record in records if record.clues.name), None),
            frozenset().union(*(record.clues.tracker_ids for record in records)),
            next((record.clues.loaded for record in records if record.clues.loaded), None),
            _first_wins([record.clues.best_values for record in records]),
        ),
        rows=sum(part.record.rows for part in with_series),
        tails=tuple(
            tail._replace(is_behind=tail.is_behind or _step_of(part.record) < _step_of(ahead))
            for part in this_launch
            for tail in part.record.tails
        ),
        by_rank=lambda: _by_rank(with_series),
    )


def _step_of(record: Record) -> float:
    return -1 if record.step is None else record.step


def _is_of_a_later_launch(part: Part, main: Record) -> bool:
    """Whether a consulted file has gone far past the named log, and so has a later ending."""
    beyond = _step_of(main) + _REPORTS_LOST * max(main.stride, part.record.stride)
    return part.consulted and main.step is not None and _step_of(part.record) > beyond


def _without_stale_points(part: Part, main: Record) -> Part:
    """Drops the abandoned steps that a metrics file still holds after the log has restarted."""
    record, step = part.record, part.record.step
    restart = main.restarts[-1] if main.restarts else None
    if not (restart and part.aligned and step and _step_of(main) < step <= restart.reached):
        return part
    if record.launch.first_step == main.launch.first_step and record.restarts:
        return part  # It has recorded the restart too, and is only ahead of the log.
    stored = record.stored.map(lambda series: series.before(restart.first_step))
    return part._replace(record=replace(record, stored=stored, step=None, stamped=False))


def _first_wins(mappings: Sequence[Mapping[K, V]]) -> dict[K, V]:
    merged: dict[K, V] = {}
    for mapping in mappings:
        merged |= {key: value for key, value in mapping.items() if key not in merged}
    return merged


def _record_with_the_total(parts: Sequence[Part], ahead: Record) -> Record:
    """Another record's total counts only if it is in the same unit and the run is not past it."""
    main = parts[0].record
    candidates = [main] if main.total else []
    for part in parts[1:]:
        record = part.record
        same_unit = part.aligned if record.has_metrics else record.axis == main.axis
        if record.total and same_unit and record.total >= _step_of(ahead):
            candidates.append(record)
    return min(candidates, key=lambda record: not record.total_is_sure, default=main)


def _saves(records: Sequence[Record]) -> tuple[SaveRecord, ...]:
    """Returns each save once, even if several ranks or files report it."""
    save_lists = [record.saves for record in records if record.saves]
    if len(save_lists) < 2:
        return save_lists[0] if save_lists else ()
    saves = [*max(save_lists, key=len)]
    paths = {save.save.path for save in saves}
    for save in (save for own in save_lists for save in own):
        if save.save.path not in paths:
            paths.add(save.save.path)
            saves.append(save)
    return tuple(saves)


def _memory(parts: Sequence[Part]) -> dict[int, RankMemory]:
    """A file that names no rank reports its memory as rank 0's, so it gets the rank of its path."""
    owned = [
        {part.rank: replace(memory[0], rank=part.rank)}
        if part.rank is not None and memory.keys() == {0}
        else memory
        for part in parts
        for memory in [part.record.memory]
    ]
    return _first_wins(owned)


def _by_rank(parts: Sequence[Part]) -> dict[int, SeriesSet]:
    ranked = [part for part in parts if part.rank is not None and part.record.has_metrics]
    ranks = sorted({part.rank or 0 for part in ranked})
    own = {rank: _union([part for part in ranked if part.rank == rank], []) for rank in ranks}
    return _first_wins([*(part.record.by_rank() for part in parts), own if len(own) > 1 else {}])


def _union(parts: Sequence[Part], logs: Sequence[Record]) -> SeriesSet:
    """Returns the series of all the parts. Their points lead to the lines of `logs`."""

    def build(name: str) -> Series | None:
        holders = [part for part in parts if name in part.record.stored]
        holders = [part for part in holders if part.aligned] or holders[:1]
        if not holders:
            return None
        series = _best_version([(part, part.record.stored[name]) for part in holders])
        texts = sorted(logs, key=lambda log: name not in log.stored)
        return _with_places_in_logs(series, texts) if holders[0].aligned else series

    def superseded(name: str) -> list[Series]:
        stretches = (part.record.stored.superseded(name) for part in parts if part.aligned)
        return next(filter(None, stretches), [])

    names = (name for part in parts for name in part.record.stored.names)
    return SeriesSet(names, build, superseded)


def _best_version(versions: Sequence[tuple[Part, Series]]) -> Series:
    """Returns the fullest and most precise version of a series, extended by any that are ahead."""
    owner, best = versions[0]
    for part, series in versions[1:]:
        another_rank = None not in (part.rank, owner.rank) and part.rank != owner.rank
        if _is_better(series, best, as_another_rank=another_rank):
            owner, best = part, series
    for part, series in versions:
        are_ranks = part.rank is not None and owner.rank is not None
        is_fresher = series.steps[-1] > best.steps[-1] and not _ends_alike(best, series)
        if is_fresher and (are_ranks or same_values(best, series)):
            best = _extended_by(best, series)
    others = [series for part, series in versions if part.rank not in (None, owner.rank)]
    return _with_nans_of_ranks(best, others)


def _is_better(series: Series, known: Series, *, as_another_rank: bool) -> bool:
    """Prefers printed to derived, then more points, then an earlier start, then more digits.

    Another rank's series replaces the known one only for the first two reasons.
    """
    if series.derived != known.derived:
        return known.derived
    # Equal series are compared up to the step that both have reached, as one may be unflushed.
    reached = min(series.steps[-1], known.steps[-1])
    ours, theirs = (int(s.steps.searchsorted(reached, side="right")) for s in (series, known))
    if not same_values(series, known):
        ours, theirs = len(series), len(known)
    # Two logs may put the same validation one step apart, which does not make either fuller.
    if max(ours, theirs) > _FULLER_FACTOR * min(ours, theirs) and len(series) != len(known):
        return ours > theirs
    if series.steps[0] != known.steps[0]:
        return bool(series.steps[0] < known.steps[0]) and not as_another_rank
    return not as_another_rank and digits_of(series) > digits_of(known)


def _ends_alike(series: Series, other: Series) -> bool:
    """Whether both end with the same point, which one of them puts a step later."""
    return len(series) == len(other) and other.steps[-1] - series.steps[-1] <= 1


def _extended_by(series: Series, fresher: Series) -> Series:
    tail = fresher.part(int(fresher.steps.searchsorted(series.steps[-1], side="right")))
    whole = concatenated([series, tail], series.history)
    return replace(whole, open_points=series.open_points + len(tail))


def _with_nans_of_ranks(series: Series, ranks: Sequence[Series]) -> Series:
    """Puts any rank's NaN into the run's series, whatever the others report at that step."""
    found: dict[int, tuple[Series, int]] = {}
    for rank in reversed(ranks):
        broken = rank.non_finite()
        targets = series.steps.searchsorted(rank.steps[broken]).clip(max=len(series) - 1)
        hidden = (series.steps[targets] == rank.steps[broken]) & np.isfinite(series.values[targets])
        for target, index in zip(targets[hidden].tolist(), broken[hidden].tolist(), strict=True):
            found[target] = (rank, index)
    if not found:
        return series
    values = series.values.copy()
    values[list(found)] = [rank.true_values[index] for rank, index in found.values()]

    def place(index: int) -> Place | None:
        source, at = found.get(index, (series, index))
        return source.place(at)

    return Series(series.name, series.steps, values, series.derived, series.hidden_nans, place)


def _with_places_in_logs(series: Series, texts: Sequence[Record]) -> Series:
    """Makes each point from a metrics file lead to the nearest line of a log."""

    def place(index: int) -> Place | None:
        own, step = series.place(index), float(series.steps[index])
        lines = (text.stored.get(series.name) or text.clock for text in texts)
        nearest = [found.place(found.nearest(step)) for found in lines if found]
        return nearest[0] if nearest and own not in nearest else own

    return replace(series, place=place)

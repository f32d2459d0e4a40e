"""Picks the one checkpoint to ship from all the runs of a sweep, for `best --across`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from trainwatch.core.analysis.advice import Advice, advise
from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.analysis.sweeps.entries import Entry
from trainwatch.core.analysis.sweeps.remarks import join_names, scale_notes
from trainwatch.core.analysis.sweeps.scores import Metric, best_so_far
from trainwatch.core.analysis.sweeps.standings import Leaderboard


def advise_across(board: Leaderboard, runs: Sequence[Snapshot]) -> Advice:
    """Returns the best-scored checkpoint that is on disk, and caveats about it.

    If no checkpoint has a score of the ranked metric, it is the checkpoint of the best run.
    """
    metric, by_key = board.metric, {run.key: run for run in runs}
    if metric is None:
        return Advice(None, [])
    entries = [entry for group in board.groups for entry in group.entries]
    scores = {e.key: s for e in entries if (s := _score_on_disk(by_key[e.key], metric)) is not None}
    if scores:
        chosen = min(
            (e for e in entries if e.key in scores), key=lambda e: metric.sign * scores[e.key]
        )
    else:
        counted = (entry for entry in entries if entry.left_out is None)
        chosen = min(counted, key=lambda e: metric.sign * (e.value or 0), default=entries[0])
    checkpoint, run_caveats = advise(by_key[chosen.key])
    if checkpoint is None or (not scores and chosen.left_out):
        return Advice(None, [])
    caveats = [] if scores else [f"{chosen.name} has the best {metric.name}"]
    if scores:
        caveats += _better_score_caveats(board, metric, by_key, chosen, scores[chosen.key])
    caveats += (note.removesuffix(".") for note in scale_notes(board, metric))
    return Advice(checkpoint, [*caveats, *_sweep_caveats(board, entries, chosen), *run_caveats])


def _score_on_disk(run: Snapshot, metric: Metric) -> float | None:
    """Returns the score of the run's best existing checkpoint, if it is ranked by this metric."""
    best = run.best
    is_comparable = best and (best.metric, best.direction) == metric
    return best.available.score if best and is_comparable and best.available else None


def _better_score_caveats(
    board: Leaderboard, metric: Metric, runs: dict[str, Snapshot], chosen: Entry, score: float
) -> Iterator[str]:
    """Yields a caveat if another run had a better score, but has no checkpoint of it."""
    bests = {
        run.name: best[1]
        for key, run in runs.items()
        if key != chosen.key
        and (series := run.series.get(metric.name))
        and (best := best_so_far(series, metric).at())
    }
    name = min(bests, key=lambda name: metric.sign * bests[name], default=None)
    if name and metric.sign * bests[name] < metric.sign * score:
        yield (
            f"{name} scored better ({board.number(bests[name])} against {board.number(score)}), "
            "but no checkpoint of that score was found"
        )


def _sweep_caveats(board: Leaderboard, entries: Sequence[Entry], chosen: Entry) -> Iterator[str]:
    leader = board.groups[0]
    if chosen.left_out and chosen.state != "running":
        yield f"its run, {chosen.name}, {chosen.left_out}"
    if leader.score and chosen not in leader.entries:
        yield f"this is the best single run, while {leader.name} leads the comparison"
    if unfinished := [entry.name for entry in entries if entry.state in ("running", "waiting")]:
        yield f"{join_names(unfinished)} may still do better"

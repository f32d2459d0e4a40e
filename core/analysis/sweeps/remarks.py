"""Writes the leaderboard's headline, which says who leads, and notes on how far to trust it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from trainwatch.core import wording
from trainwatch.core.analysis.sweeps.entries import Contender, Entry
from trainwatch.core.analysis.sweeps.scores import Metric
from trainwatch.core.analysis.sweeps.standings import Group, Leaderboard, Outcome, ScoreStats
from trainwatch.parsers import metrics

#: A note names at most this many runs or reasons, and this many runs for one reason.
_MAX_NAMED = 5
_MAX_NAMED_TOGETHER = 3
_MAX_CHALLENGERS = 3
_PERCENT = 100
_PLURALS = {"has": "have", "is": "are"}
#: A run that was ahead before this share of the leader's steps is not worth a note.
_MEANINGFUL_SHARE = 0.25
#: Runs differ in length if the shortest has less than this share of the longest's steps.
_SAME_LENGTH_SHARE = 0.9
#: Some scripts print these metrics as a fraction, and others in percent.
_PERCENT_METRICS = re.compile(
    r"(?i)(?<![a-z])(?:acc|accuracy|top|f1|m?iou|dice|m?ap|auc|auroc|precision|recall|bleu|rouge\w?"
    r"|[wce]er)(?![a-z])"
)


def join_names(items: Sequence[str], most: int = _MAX_NAMED) -> str:
    """Joins the items as in `a, b and c`, or as in `a, b and 7 more`."""
    shown = items if len(items) <= most else [*items[:most], f"{len(items) - most:,} more"]
    return " and ".join(filter(None, (", ".join(shown[:-1]), *shown[-1:])))


def add_remarks(
    board: Leaderboard, contenders: Sequence[Contender], more: Sequence[str]
) -> Leaderboard:
    """Returns the board with its outcome, headline and notes. `more` are notes to put last."""
    if board.metric is None:
        return replace(board, headline=_no_common_metric_headline(contenders), notes=tuple(more))
    entries = {entry.key: entry for group in board.groups for entry in group.entries}
    challengers = _challenger_notes(board, board.metric, contenders, entries)
    may_change = bool(challengers) or any(
        one.phase == "running" or (one.phase != "finished" and not entries[one.run.key].left_out)
        for one in contenders
    )
    outcome = _outcome(board, may_change=may_change)
    scales = list(scale_notes(board, board.metric))
    outcome = "too-close" if scales and outcome else outcome
    counted = [one for one in contenders if not entries[one.run.key].left_out]
    notes = (
        *scales,
        *_lead_notes(board),
        *challengers[:_MAX_CHALLENGERS],
        *_left_out_notes(board),
        *_laggard_notes(list(entries.values())),
        *_length_notes(board, counted),
        *_metric_notes(board.metric, counted),
        *more,
    )
    headline = _headline(board, board.metric, outcome)
    return replace(board, outcome=outcome, headline=headline, notes=notes)


def _no_common_metric_headline(contenders: Sequence[Contender]) -> str:
    own = [
        f"{one.run.name} has {series.name}"
        for one in contenders
        if (series := one.run.objective.series if one.run.objective else one.run.series.headline())
    ]
    if not own:
        return "No run has a metric yet."
    return f"These runs have no metric in common to rank them by: {join_names(own)}."


def _first_two(board: Leaderboard) -> tuple[ScoreStats, ScoreStats] | None:
    scores = [group.score for group in board.groups[:2] if group.score]
    return (scores[0], scores[1]) if len(scores) == 2 else None


def _is_within_spread(first: ScoreStats, second: ScoreStats) -> bool:
    """Says whether the two groups' bands of one standard deviation overlap.

    A group with one run is assumed to vary as much as the other group does.
    """
    spreads = [score.std for score in (first, second) if score.std is not None] or [0.0]
    return abs(first.mean - second.mean) <= spreads[0] + spreads[-1]


def _outcome(board: Leaderboard, *, may_change: bool) -> Outcome | None:
    if (pair := _first_two(board)) is None:
        return None
    if may_change:
        return "ahead"
    return "too-close" if _is_within_spread(*pair) else "winner"


def _headline(board: Leaderboard, metric: Metric, outcome: Outcome | None) -> str:
    leader, pair = board.groups[0], _first_two(board)
    if leader.score is None:
        return f"No run has a {metric.name} that counts."
    step = board.equal_step
    at = "" if step is None else f" at {board.axis} {wording.step(step)}"
    score = f"{metric.name} {board.format_score(leader.score).removesuffix(' (n=1)')}"
    if pair is None:
        return f"{leader.name} has {score}{at}, and no other group can be ranked against it."
    second, lead = board.groups[1].name, abs(pair[0].mean - pair[1].mean)
    if not lead:
        return f"{leader.name} and {second} are level{at}, with {score}."
    verbs = {"winner": "wins", "ahead": f"is ahead{at}"}
    verb = verbs.get(outcome or "", "is first, but not clearly,")
    return f"{leader.name} {verb} with {score}, {board.number(lead)} better than {second}."


def scale_notes(board: Leaderboard, metric: Metric) -> Iterator[str]:
    """Yields a note if the leader depends on whether some scores are in percent.

    One script prints an accuracy as 71.2 and another as 0.93. The values are not converted, because
    0.93 could also mean 0.93%.
    """
    values = {e.name: e.value for group in board.ranked for e in group.counted if e.value}
    fractions = {name: value for name, value in values.items() if 0 < value < 1}
    percents = {name: value for name, value in values.items() if 1 < value <= _PERCENT}
    if not (fractions and percents and _PERCENT_METRICS.search(metric.name)):
        return
    best_fraction, best_percent = (
        min(own, key=lambda name: metric.sign * values[name]) for own in (fractions, percents)
    )
    fraction, percent = (metric.sign * values[name] for name in (best_fraction, best_percent))
    is_ahead_as_written, is_ahead_if_scaled = fraction < percent, _PERCENT * fraction < percent
    if is_ahead_as_written != is_ahead_if_scaled:
        yield (
            f"{join_names(list(percents))} may give {metric.name} in percent, and "
            f"{join_names(list(fractions))} as a fraction. If so, "
            f"{best_fraction if is_ahead_if_scaled else best_percent} is the best run."
        )


def _lead_notes(board: Leaderboard) -> Iterator[str]:
    pair = _first_two(board)
    if pair is None:
        return
    first, *others = board.ranked
    if pair[0].n > 1 or pair[1].n > 1:
        close = [g.name for g in others if g.score and _is_within_spread(pair[0], g.score)]
        if _is_within_spread(*pair):
            names = join_names(close)
            yield f"The lead over {names} is within the seeds' spread, so it may be noise."
    single = [group.name for group in (first, others[0]) if len(group.counted) == 1]
    if all(len(group.counted) == 1 for group in board.ranked):
        yield "Each group has one seed, so nothing tells how much of the lead is noise."
    elif single:
        yield f"Only one seed counts for {join_names(single)}, so the lead may be noise."


def _challenger_notes(
    board: Leaderboard, metric: Metric, contenders: Sequence[Contender], entries: dict[str, Entry]
) -> list[str]:
    """Returns a note for each run that does not count, but beat the leader up to its last step."""
    leading = {entry.key for entry in board.groups[0].counted}
    leaders = [one for one in contenders if one.run.key in leading]
    notes = []
    for one in contenders if leaders else ():
        entry = entries[one.run.key]
        if not entry.left_out or entry.value is None or one.group == leaders[0].group:
            continue
        # An early lead says little about a run that then diverged, so it must beat the leader's
        # final best.
        step = None if one.state == "diverged" else one.last_scored_step
        theirs = [value for leader in leaders if (value := leader.value_at(step)) is not None]
        best = min(theirs, key=lambda value: metric.sign * value, default=None)
        is_meaningful = one.last_scored_step >= _MEANINGFUL_SHARE * max(
            leader.last_scored_step for leader in leaders
        )
        if best is not None and is_meaningful and metric.sign * entry.value < metric.sign * best:
            notes.append(
                f"{entry.name} {entry.left_out}, but was ahead of the leader by then "
                f"({board.number(entry.value)} against {board.number(best)})."
            )
    return notes


def _left_out_notes(board: Leaderboard) -> Iterator[str]:
    """Yields notes on the runs that do not count.

    The leader's come first, because a mean over only the surviving runs can flatter it.
    """
    leader = board.groups[0]
    if leader.score and (left_out_text := _describe_left_out([leader])):
        share = f"{len(leader.entries) - leader.score.n} of its {len(leader.entries)} runs"
        yield f"The mean of {leader.name} leaves out {share}: {left_out_text}."
    if left_out_text := _describe_left_out(board.groups[1:] if leader.score else board.groups):
        yield f"Not counted: {left_out_text}."


def _describe_left_out(groups: Sequence[Group]) -> str:
    """Names the runs that do not count, by reason: `c and d failed at step 10; e has no acc`."""
    by_reason: dict[str, list[str]] = {}
    for entry in (entry for group in groups for entry in group.entries):
        if entry.left_out:
            by_reason.setdefault(entry.left_out, []).append(entry.name)
    parts = []
    for reason, names in list(by_reason.items())[:_MAX_NAMED]:
        verb, _, rest = reason.partition(" ")
        verb = _PLURALS.get(verb, verb) if len(names) > 1 else verb
        parts.append(f"{join_names(names, _MAX_NAMED_TOGETHER)} {verb} {rest}")
    if more := sum(map(len, list(by_reason.values())[_MAX_NAMED:])):
        parts.append(f"and {more:,} more")
    return "; ".join(parts)


def _laggard_notes(entries: Sequence[Entry]) -> Iterator[str]:
    behind = [e.name + (f" ({e.handle})" if e.handle else "") for e in entries if e.is_behind]
    if behind:
        yield f"Far behind all the others, and still running: {join_names(behind, len(behind))}."
    if not_learning := [e.name for e in entries if e.not_learning and not e.left_out]:
        yield f"Counted, though not learning: {join_names(not_learning)}."


def _length_notes(board: Leaderboard, counted: Sequence[Contender]) -> Iterator[str]:
    if len(counted) < 2:
        return
    if board.equal_step is not None:
        yield (
            f"Not all runs have finished, so each counts with its best up to {board.axis} "
            f"{wording.step(board.equal_step)}. The order may still change."
        )
        if len({one.run.size("global_batch_size") for one in counted} - {None}) > 1:
            yield "Their batch sizes differ, so at an equal step they have seen unequal data."
    if any(one.phase == "silent" for one in counted):
        yield "A silent run writes no more, and its log does not tell whether it had finished."
    axes = Counter(one.run.record.axis for one in counted)
    steps = [one.run.step or 0 for one in counted]
    if len(axes) > 1:
        yield f"Some runs count {join_names([f'{a}s' for a in axes])}, so their lengths may differ."
    elif board.equal_step is None and min(steps) < _SAME_LENGTH_SHARE * max(steps):
        yield (
            f"The runs differ in length, from {wording.step(min(steps))} to "
            f"{wording.counted(max(steps), board.axis)}."
        )


def _metric_notes(metric: Metric, counted: Sequence[Contender]) -> Iterator[str]:
    if not metric.is_held_out and any(not one.run.series.rewards for one in counted):
        yield f"{metric.name} is measured on training data, and its best point is partly noise."
    own = [o for one in counted if (o := one.run.objective) and o.series.name == metric.name]
    if metrics.direction_of(metric.name) is None and (not own or any(o.doubts for o in own)):
        better, other = ("lower", "max") if metric.direction == "min" else ("higher", "min")
        yield f"For {metric.name}, {better} is taken as better. If not, give --direction {other}."

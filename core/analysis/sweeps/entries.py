"""Gives each run its value on the leaderboard, and decides whether that value counts.

A run's value is its best score. That favours runs that have trained for longer, so while some are
unfinished, all are compared at the *equal step*: each has its best score up to that step.
"""

from __future__ import annotations

import posixpath
import re
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from trainwatch.core import wording
from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.analysis.sweeps.scores import BestSoFar, Metric, best_so_far, final_test_score

#: A phase is a run's state, reduced to what ranking needs. `broken` is failed or diverged, and
#: `cut-short` is stopped or stalled. `silent` has stopped writing, but its log shows neither a
#: finish nor a total, so it may well have finished.
Phase = Literal["finished", "silent", "running", "cut-short", "broken"]

#: A run with less than this share of the median run's steps is too young to set the equal step.
_YOUNG_SHARE = 0.25
#: A run is far behind another if it is worse than the other was after this share of its steps, and
#: also worse by this share of the other's value at the same step.
_LAG_SHARE = 0.5
_MIN_RELATIVE_GAP = 0.05
#: A run is called far behind only with this many scores, and behind this many other runs.
_MIN_SCORES = 3
_MIN_RIVALS = 2


@dataclass(frozen=True)
class Entry:
    """One run on the leaderboard."""

    key: str
    name: str
    #: This is the run's state, or `diverged`, `silent` or `loading`.
    state: str
    #: This is the latest step, or the one at which the run diverged.
    step: float | None
    total: int | None
    progress: float | None
    #: This is the best value, up to the equal step if there is one. `best_step` is its step.
    value: float | None
    best_step: float | None
    test: float | None
    #: This says why the run is in no mean, as in "failed at step 94". It is None if the run counts.
    left_out: str | None
    not_learning: bool
    is_behind: bool
    #: This tells the user what to stop, as in "job 4711" or "PID 123".
    handle: str | None


class Contender:
    """A run while it is being ranked. `group` is the index of its group."""

    def __init__(self, run: Snapshot, group: int, metric: Metric | None, now: float) -> None:
        self.run, self.group = run, group
        self.state, self.phase = _state_and_phase(run, now)
        self.step = run.findings.went_wrong_at if self.state == "diverged" else run.step
        is_read = self.state != "loading"
        self.series = run.series.get(metric.name) if metric and is_read else None
        self.bests: BestSoFar | None = None
        if metric and self.series:
            self.bests = best_so_far(self.series, metric)
        self.has_score = self.bests is not None and len(self.bests.steps) > 0
        self.last_scored_step = float(self.series.steps[-1]) if self.series else 0.0

    def value_at(self, step: float | None) -> float | None:
        best = self.best_at(step)
        return best[1] if best else None

    def best_at(self, step: float | None) -> tuple[float, float] | None:
        """Returns the step and value of the best score up to `step`, or of all if it is None."""
        if self.bests is None:
            return None
        return self.bests.at() if step is None else self.bests.at(step)


def _state_and_phase(run: Snapshot, now: float) -> tuple[str, Phase]:
    if run.reading.loaded_share is not None:
        return "loading", "running"
    state = run.status(now).state
    if state == "failed":
        return state, "broken"
    if run.diverged:
        return "diverged", "broken"
    if state == "finished":
        return state, "finished"
    if state in ("running", "waiting"):
        return state, "running"
    is_known_to_be_alive = run.job is not None or (run.writer and run.writer.gone_at is None)
    if state == "stalled" and not (run.total_steps or is_known_to_be_alive):
        return "silent", "silent"
    return state, "cut-short"


def equal_step(contenders: Sequence[Contender]) -> float | None:
    """Returns the last step that all unfinished runs have scored, or None to use whole runs."""
    scored = [one for one in contenders if one.has_score and one.phase != "broken"]
    unfinished = [one for one in scored if one.phase == "running"]
    groups_needed = min(2, _group_count(scored))
    # A stopped run will never get further, so it would hold the comparison at its step for ever.
    # It sets the step only if there would be nothing to compare without it.
    if _group_count([one for one in scored if one.phase != "cut-short"]) < groups_needed:
        unfinished = [one for one in scored if one.phase in ("running", "cut-short")]
    if not unfinished or len(scored) < 2 or len({one.run.record.axis for one in scored}) > 1:
        return None
    min_step = _YOUNG_SHARE * statistics.median_high(one.last_scored_step for one in scored)
    if _group_count([one for one in scored if one.last_scored_step >= min_step]) < groups_needed:
        min_step = 0
    return min(
        (one.last_scored_step for one in unfinished if one.last_scored_step >= min_step),
        default=None,
    )


def _group_count(contenders: Sequence[Contender]) -> int:
    return len({one.group for one in contenders})


def entries_of(
    contenders: Sequence[Contender], metric: Metric | None, step: float | None, test: str | None
) -> list[Entry]:
    """Returns an entry for each run. `step` is the equal step, and `test` the test metric."""
    behind = _far_behind(contenders, metric) if metric else set()
    # Without an equal step, an unfinished run counts only if it has come as far as the longest
    # finished one.
    longest: dict[str, float] = {}
    for one in contenders:
        if one.phase in ("finished", "silent"):
            longest[one.run.record.axis] = max(
                longest.get(one.run.record.axis, 0), one.last_scored_step
            )
    entries = []
    for one in contenders:
        run = one.run
        needed = longest.get(run.record.axis, 0) if step is None else step
        left_out = _why_left_out(one, metric, step, needed)
        best = one.best_at(None if left_out else step)
        entries.append(
            Entry(
                key=run.key,
                name=run.name,
                state=one.state,
                step=one.step,
                total=run.total_steps,
                progress=_progress(one),
                value=best[1] if best else None,
                best_step=best[0] if best else None,
                test=final_test_score(run.series.get(test), best[0]) if test and best else None,
                left_out=left_out,
                not_learning=run.findings.not_learning is not None,
                is_behind=one in behind,
                handle=None if run.record.outcome or one.phase == "finished" else _stop_handle(run),
            )
        )
    return entries


def _progress(one: Contender) -> float | None:
    if one.state == "diverged":
        return None
    return 1.0 if one.phase == "finished" else one.run.progress


def _why_left_out(
    one: Contender, metric: Metric | None, step: float | None, needed: float
) -> str | None:
    """Returns the words that follow the run's name in a note, or None if the run counts."""
    at, axis = one.step, one.run.record.axis
    where = "before its first step" if at is None else f"at {axis} {wording.step(at)}"
    if one.state == "loading":
        return "is still being read"
    if one.phase == "broken" or (one.phase == "cut-short" and one.last_scored_step < needed):
        return f"{one.state} {where}"
    if not one.has_score:
        yet = " yet" * (one.phase == "running")
        return f"has no {metric.name}{yet}" if metric else "has no metric in common"
    if one.phase == "running" and one.last_scored_step < needed:
        return f"is only {where}"
    if step is not None and one.best_at(step) is None:
        return f"has no score by {axis} {wording.step(step)}"
    return None


def _far_behind(contenders: Sequence[Contender], metric: Metric) -> set[Contender]:
    """Returns the running runs that are far behind all their rivals."""
    scored = [one for one in contenders if one.has_score and one.phase != "broken"]
    # Most runs are not behind the worst one. Putting it first avoids comparing every pair.
    scored.sort(key=lambda one: -metric.sign * (one.value_at(None) or 0))
    is_one_group = _group_count(scored) == 1

    def rivals(one: Contender) -> Iterator[Contender]:
        # All seeds of a bad setting lag together, so a run's own group is left out.
        for other in scored:
            is_rival = other is not one and (is_one_group or other.group != one.group)
            if is_rival and other.last_scored_step >= _LAG_SHARE * one.last_scored_step:
                yield other

    return {
        one
        for one in scored
        if one.state == "running"
        and len(one.series or ()) >= _MIN_SCORES
        and all(_is_far_behind(one, other, metric) for other in rivals(one))
        and len(list(rivals(one))) >= _MIN_RIVALS
    }


def _is_far_behind(one: Contender, other: Contender, metric: Metric) -> bool:
    own, theirs_earlier = one.value_at(None), other.value_at(_LAG_SHARE * one.last_scored_step)
    theirs_now = other.value_at(one.last_scored_step)
    if (
        own is None
        or theirs_earlier is None
        or theirs_now is None
        or one.run.record.axis != other.run.record.axis
    ):
        return False
    gap = metric.sign * (own - theirs_now)
    return metric.sign * (own - theirs_earlier) > 0 and gap > _MIN_RELATIVE_GAP * abs(theirs_now)


def _stop_handle(run: Snapshot) -> str | None:
    """Returns the run's Slurm job, also from a name like `slurm-77_1.out`, or else its PID."""
    if run.job:
        return f"job {run.job.id}"
    for file in reversed(run.files):
        if named := re.fullmatch(r"slurm-(\d+(?:_\d+)?)\.out", posixpath.basename(file.address)):
            return f"job {named[1]}"
    return f"PID {run.writer.pid}" if run.writer and run.writer.pid else None

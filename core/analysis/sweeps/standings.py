"""A leaderboard as plain data, and the formatting of its numbers."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from trainwatch.core import wording
from trainwatch.core.analysis.sweeps.entries import Entry
from trainwatch.core.analysis.sweeps.scores import Metric
from trainwatch.core.analysis.sweeps.settings import Value

#: The outcome is `ahead` if unfinished runs may still change the order. It is `too-close` if the
#: lead is within the seeds' spread, or depends on whether some scores are in percent.
Outcome = Literal["winner", "ahead", "too-close"]

#: Up to this many decimals are added if the first two groups would otherwise look equal.
_EXTRA_DECIMALS = 2
#: Outside this range, numbers get an exponent or a suffix.
_FIXED_POINT_RANGE = (0.001, 10_000)


class ScoreStats(NamedTuple):
    mean: float
    #: This is the sample standard deviation, or None for one run.
    std: float | None
    n: int


class BestRun(NamedTuple):
    run: str
    value: float
    #: This is the run's checkpoint to ship, and `caveats` are warnings about it.
    path: str | None
    caveats: Sequence[str]


@dataclass(frozen=True)
class Group:
    name: str
    settings: Mapping[str, Value]
    #: The runs that count come first, and among them the best comes first.
    entries: Sequence[Entry]
    #: This covers the runs that count. If there are none, it is None and the group has no rank.
    score: ScoreStats | None
    test: ScoreStats | None
    best: BestRun | None
    rank: int | None = None

    @property
    def counted(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.left_out is None]

    @property
    def progress(self) -> float | None:
        """The share of its steps that the slowest run has done."""
        shares = [e.progress for e in self.counted or self.entries if e.progress is not None]
        return min(shares, default=None)

    @property
    def state(self) -> str:
        """The text of the state column: `finished`, `running 40%` or `2 finished, 1 failed`."""
        counts = Counter(map(display_state, self.entries))
        if len(counts) > 1:
            return ", ".join(f"{count} {state}" for state, count in counts.items())
        (state,) = counts
        steps = [entry.step for entry in self.entries if entry.step is not None]
        if all(entry.state == "finished" for entry in self.entries) or not steps:
            return state
        if self.progress is not None:
            return f"{state} {math.floor(100 * self.progress)}%"
        return f"{state} at {wording.step(min(steps))}"


def display_state(entry: Entry) -> str:
    """Returns the state to show for a run, which may be `far behind` or `not learning`."""
    if entry.is_behind:
        return "far behind"
    is_broken = entry.state in ("failed", "diverged")
    return "not learning" if entry.not_learning and not is_broken else entry.state


@dataclass(frozen=True)
class Leaderboard:
    #: This is None if the runs have no metric in common.
    metric: Metric | None
    #: The best group comes first, unless the user has sorted them. Groups without a rank come last.
    groups: Sequence[Group]
    test_metric: str | None = None
    #: While runs are unfinished, each has its best value up to this step.
    equal_step: float | None = None
    #: This is what the steps count, such as `step` or `epoch`.
    axis: str = "step"
    outcome: Outcome | None = None
    #: This sentence says who leads and by how much.
    headline: str = ""
    #: These sentences qualify the headline. The most serious comes first.
    notes: Sequence[str] = ()

    @property
    def ranked(self) -> list[Group]:
        """The groups that have a rank, best first, however `groups` is sorted."""
        return sorted((group for group in self.groups if group.score), key=lambda g: g.rank or 0)

    @property
    def setting_names(self) -> list[str]:
        fullest_first = sorted(self.groups, key=lambda group: -len(group.settings))
        return list(dict.fromkeys(name for group in fullest_first for name in group.settings))

    @cached_property
    def _decimals(self) -> int | None:
        """The number of decimals that tells the first two groups apart."""
        means = [group.score.mean for group in self.ranked[:2] if group.score]
        usual = _usual_decimals(means[0]) if means else None
        if usual is None:
            return None
        more = range(usual, usual + _EXTRA_DECIMALS + 1)
        return next((n for n in more if len({f"{m:.{n}f}" for m in means}) == len(means)), usual)

    def number(self, value: float) -> str:
        """Formats a value of the metric, with the same decimals as all the others."""
        return _with_decimals(value, self._decimals)

    def format_score(self, score: ScoreStats) -> str:
        """Returns text such as `0.783 ± 0.006 (n=2)`."""
        spread = "" if score.std is None else f" ± {self.number(score.std)}"
        return f"{self.number(score.mean)}{spread} (n={score.n})"


def _usual_decimals(value: float) -> int | None:
    """Returns the decimals for four significant digits, or for three if the value is below 1."""
    size = abs(value)
    if size and not _FIXED_POINT_RANGE[0] <= size < _FIXED_POINT_RANGE[1]:
        return None
    return max(0, 3 - math.floor(math.log10(size)) - (size < 1)) if size else 3


def _with_decimals(value: float, decimals: int | None) -> str:
    if decimals is None or abs(value) >= _FIXED_POINT_RANGE[1]:
        return wording.number(value)
    text = f"{value:.{decimals}f}"
    return wording.scientific(value, 1).replace(".e", "e") if value and not float(text) else text

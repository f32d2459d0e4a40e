"""A run's series by name."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property

from trainwatch.core.runs.series import Series
from trainwatch.parsers import names
from trainwatch.parsers.metrics import is_loss_like
from trainwatch.parsers.rewards import Rewards, rewards_among

#: The measures of speed, in order of preference.
SPEEDS = (
    names.TOKENS_PER_S,
    names.TOKENS_PER_S_PER_GPU,
    names.SAMPLES_PER_S,
    names.STEPS_PER_S,
    names.STEP_TIME,
)
#: The usual series, in the order in which they are shown.
_FIRST = (
    names.LOSS,
    names.VAL_LOSS,
    names.LR,
    names.GRAD_NORM,
    names.TOKENS_PER_S,
    names.SAMPLES_PER_S,
    names.STEP_TIME,
    names.MEMORY_PEAK,
)
#: The endings of the names of counters and constants. These are shown last.
_BOOKKEEPING = (
    "epoch",
    "tokens",
    "samples",
    "sentences",
    "batch_size",
    "seqlen",
    "devices",
    "_stalled",
)


class SeriesSet(Mapping[str, Series]):
    """Maps names to series, and builds each on first use. A series without points is not in it."""

    def __init__(
        self,
        candidates: Iterable[str] = (),
        build: Callable[[str], Series | None] = lambda name: None,
        superseded: Callable[[str], list[Series]] = lambda name: [],
        repeats: Iterable[str] = (),
    ) -> None:
        #: The names that may have points.
        self.names = dict.fromkeys(candidates)
        #: Returns the parts of a series that restarts have abandoned.
        self.superseded = superseded
        #: The names of series that are also here under a standard name.
        self.repeats = frozenset(repeats)
        self._build = build
        self._built: dict[str, Series | None] = {}

    def __getitem__(self, name: str) -> Series:
        if name not in self._built:
            self._built[name] = self._build(name) if name in self.names else None
        if not (series := self._built[name]):
            raise KeyError(name)
        return series

    def __iter__(self) -> Iterator[str]:
        """Yields the names in the order in which the log first gave them."""
        return (name for name in self.names if name in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return any(True for _ in self)

    def starting_with(self, prefixes: tuple[str, ...]) -> list[str]:
        """Returns the names with one of these prefixes, without building the other series."""
        return [name for name in self.names if name.startswith(prefixes) and name in self]

    @cached_property
    def rewards(self) -> Rewards | None:
        """The names of its rewards, or None if the run is not reinforcement learning."""
        return rewards_among(tuple(self.names))

    def by_importance(self) -> list[str]:
        """Orders the names: the loss or reward, validation, the usual series, others, counters."""
        rewards = self.rewards
        leading = (
            (rewards.training, rewards.evaluation, *rewards.diagnostics) if rewards else _FIRST[:2]
        )

        def rank(name: str) -> tuple[int, int]:
            if name in leading:
                return 0, leading.index(name)
            if name.endswith(_BOOKKEEPING) or "time" in name.partition("/")[2].split("_")[:1]:
                return 4, 0
            if name.startswith("val/"):
                return 1, 0
            return (2, _FIRST.index(name)) if name in _FIRST else (3, not is_loss_like(name))

        return sorted(self, key=rank)

    def to_show(self) -> list[str]:
        """Returns the names by importance, with only one name for a series that has two."""
        return [name for name in self.by_importance() if name not in self.repeats]

    def first_of(self, *candidates: str) -> Series | None:
        return next((self[name] for name in candidates if name in self), None)

    def headline(self) -> Series | None:
        """Returns the series to chart first: the reward, the loss, or the one most like a loss."""
        rewards = self.rewards
        if rewards and (reward := self.first_of(rewards.training or "", rewards.evaluation or "")):
            return reward
        if names.LOSS in self:
            return self[names.LOSS]
        ranked = [name for name in self.by_importance() if not name.startswith("memory/")]
        for split in ("train/", "val/", ""):
            for fits in (is_loss_like, names.lower_is_better):
                for name in ranked:
                    if name.startswith(split) and fits(name) and not name.endswith(_BOOKKEEPING):
                        return self[name]
        return self.first_of(*ranked, *self)

    def renamed(self, new_name: Callable[[str], str]) -> SeriesSet:
        old_names = {new_name(name): name for name in self.names}

        def build(name: str) -> Series | None:
            series = self.get(old_names[name])
            return series.with_name(name) if series else None

        def superseded(name: str) -> list[Series]:
            return [part.with_name(name) for part in self.superseded(old_names.get(name, name))]

        return SeriesSet(old_names, build, superseded)

    def map(self, change: Callable[[Series], Series]) -> SeriesSet:
        return SeriesSet(
            self.names,
            lambda name: change(self[name]) if name in self else None,
            lambda name: [change(part) for part in self.superseded(name)],
        )

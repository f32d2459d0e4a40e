"""Decides from the survey which lines are metrics, which is the loss, and what the step is."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from trainwatch.parsers import names
from trainwatch.parsers.general.meaning import Family
from trainwatch.parsers.general.survey import Behaviour
from trainwatch.parsers.general.vocabulary import Count

Families = Mapping[Family, Behaviour]
_RECURRING = 3
_MEAN_LOSSES = ("/average_loss", "/avg_loss", "/mean_loss")


class Stepping(Enum):
    #: The counter is the step.
    STATED = auto()
    #: The counter begins anew with each epoch, and the epoch is told.
    BY_EPOCH_AND_COUNT = auto()
    #: The counter begins anew, and only that tells of a new epoch.
    WRAPPING = auto()
    EPOCH = auto()
    ORDINAL = auto()


@dataclass(frozen=True)
class Clock:
    #: The families that count. There are several where a relaunch prints its line another way.
    families: frozenset[Family]
    stepping: Stepping
    first_epoch: float = 0
    #: An epoch's steps where lines state no total, and the steps to add where they do.
    epoch_length: float = 0
    extra_length: int = 0
    from_zero: bool = False
    #: False while it is unknown whether a stated total is the run's or an epoch's.
    total_is_final: bool = True


@dataclass(frozen=True)
class Plan:
    """Holds only decisions, never counts, so that it seldom changes as the log grows."""

    clock: Clock | None = None
    admitted: frozenset[Family] = frozenset()
    #: Families whose own counter is the run's step.
    in_step: frozenset[Family] = frozenset()
    #: Columns that another family gives better, and the ones that become a split's loss.
    dropped: frozenset[tuple[Family, str]] = frozenset()
    losses: frozenset[tuple[Family, str]] = frozenset()
    #: Validation values stay on the training line until the next validation.
    sticky: frozenset[Family] = frozenset()
    #: It rests on the rows up to this offset.
    made_at: int = field(default=-1, compare=False)

    def reads_alike(self, later: Plan, new: frozenset[Family]) -> bool:
        """True if the plans differ only in families of which nothing has been read yet."""
        return self.clock == later.clock and all(
            (entry if isinstance(entry, Family) else entry[0]) in new
            for name in ("admitted", "in_step", "dropped", "losses", "sticky")
            for entry in getattr(self, name) ^ getattr(later, name)
        )


def make_plan(families: Families, *, host_start: int | None = None) -> Plan:
    """`host_start` is where a known trainer, which counts for itself, first made progress."""
    # Text that never repeats leaves thousands of families of one row, which can play no part.
    families = {
        family: seen
        for family, seen in families.items()
        if seen.rows > 1 or seen.has_metric or family.wanted or _counts(family)
    }
    anchors = {family: seen for family, seen in families.items() if _is_anchor(family, seen)}
    if not anchors and host_start is None:
        return Plan()
    main = _main_family(anchors) if host_start is None else None
    start = host_start if host_start is not None else min(seen.first for seen in anchors.values())
    rhythm = families[main].rows if main else 0
    admitted = {
        family: seen
        for family, seen in families.items()
        if seen.last >= start and (family in anchors or _is_companion(family, seen, rhythm))
    }
    mains = _with_successors(main, admitted) if main else []
    clock = _clock(mains, families) if mains else None
    ranked = sorted(admitted, key=lambda family: _rank(family, admitted[family], mains))
    losses = {
        pair
        for split in ("train", "val", "test")
        for pair in _losses(ranked, admitted, mains, split)
    }
    return Plan(
        clock,
        frozenset(admitted),
        frozenset(
            family
            for family, seen in admitted.items()
            if _is_in_step(family, seen, clock, families)
        ),
        _outranked(ranked, admitted, mains, losses),
        frozenset((family, name) for family, name in losses if not name.endswith("/loss")),
        frozenset(family for family in mains if _is_sticky(family, admitted[family])),
    )


def _counts(family: Family) -> bool:
    return bool(family.count or family.has_epoch)


def _is_anchor(family: Family, seen: Behaviour) -> bool:
    """Evidence enough, on its own, that this is a training log."""
    recurs = seen.rows >= _RECURRING and seen.changes > 0
    labelled = family.has_epoch or family.count > Count.BATCH or family.redrawn
    if family.wanted and seen.series:
        return True
    if seen.has_sure_metric:
        return recurs or (_counts(family) and (seen.rows > 1 or len(seen.series) < 12))
    advances = seen.rises + seen.epoch_changes >= _RECURRING - 1
    unusual = [
        name
        for name in seen.series
        if "time" not in name and not name.startswith(("speed/", "memory/"))
    ]
    enough = seen.has_metric or len(unusual) > 1 or (family.has_epoch and bool(unusual))
    return (
        recurs
        and seen.fractional
        and advances
        and enough
        and (labelled or (seen.has_metric and bool(family.count)))
    )


def _is_companion(family: Family, seen: Behaviour, rhythm: int) -> bool:
    """A line that belongs, given that this is a training log."""
    if seen.has_metric and family.split in ("val", "test"):
        return True
    if names.VAL_LOSS in seen.series:
        return True
    if seen.has_metric or names.LR in seen.series:
        return seen.rows > 1 and (seen.changes > 0 or names.LR in seen.series)
    # One line of a record that spans several, or a line that counts along.
    in_rhythm = rhythm and abs(seen.rows - rhythm) <= 1 + rhythm // 50 and len(seen.series) == 1
    return (
        seen.rows >= _RECURRING
        and seen.changes > 0
        and bool(in_rhythm or (_counts(family) and seen.fractional))
    )


def _loss_of(seen: Behaviour, split: str) -> str | None:
    return names.main_loss(seen.series, split)


def _main_family(anchors: Families) -> Family:
    """The training loss that is printed most often; of equals, the one plainly called the loss."""

    def standing(family: Family) -> tuple[bool, int]:
        seen = anchors[family]
        trains = family.split not in ("val", "test")
        lossy = trains and any(
            names.is_loss_like(n) and not n.startswith(("val/", "test/")) for n in seen.series
        )
        return family.wanted, 2 * lossy + trains

    best = max(map(standing, anchors))
    candidates = [family for family in anchors if standing(family) == best]
    # A line that was printed in the first few epochs only, as debugging is, shows too little.
    longest = max((anchors[f] for f in candidates), key=lambda seen: seen.epoch_changes)
    candidates = [
        family
        for family in candidates
        if not (family.has_epoch and anchors[family].last < longest.last)
        or 4 * (anchors[family].epoch_changes + 2) > longest.epoch_changes
    ]
    most = max(anchors[family].changes for family in candidates)
    # A line without a counter may be printed while validating too, which doubles its number.
    frequent = [f for f in candidates if anchors[f].changes >= (0.4 if f.count else 0.8) * most]
    return min(
        frequent, key=lambda f: (-_plainness(anchors[f], "train"), not f.count, anchors[f].first)
    )


def _plainness(seen: Behaviour, split: str) -> int:
    loss = _loss_of(seen, split)
    if loss is None:
        return 0
    if loss == f"{split}/loss":
        return 3
    return 2 if loss.endswith((*names.TOTAL_LOSSES, *_MEAN_LOSSES)) else 1


def _with_successors(main: Family, admitted: Families) -> list[Family]:
    mains = [main]
    for family, seen in sorted(admitted.items(), key=lambda item: item[1].first):
        alike = bool(family.count) == bool(main.count) and family.split not in ("val", "test")
        apart = all(seen.first > admitted[m].last or seen.last < admitted[m].first for m in mains)
        if (
            alike
            and apart
            and _counts(family)
            and seen.rows >= _RECURRING
            and _loss_of(seen, "train")
        ):
            mains.append(family)
    return mains


def _clock(mains: list[Family], families: Families) -> Clock:
    main, seen = mains[0], families[mains[0]]
    counting = mains
    # As in `Epoch: 2, Steps: 64`, where the number is only the epoch's length.
    fixed = main.has_epoch and seen.lowest == seen.highest and math.isnan(seen.first_total)
    moves = seen.rises or seen.rows == 1 or seen.epochs_counting_anew or not seen.changes
    if not (main.count and moves) or (fixed and seen.epoch_changes):
        # The step may stand on a line of its own, above the values.
        above = [
            family
            for family, other in families.items()
            if family.count > Count.BAR
            and family.split not in ("val", "test")
            and other.rises + 1 >= 0.8 * seen.changes > 0 < other.rises
        ]
        if main.has_epoch or not above:
            once_an_epoch = (
                not math.isnan(seen.first_epoch)
                and seen.changes <= 1.5 * seen.epoch_changes + main.has_epoch
            )
            stepping = Stepping.EPOCH if once_an_epoch else Stepping.ORDINAL
            return Clock(
                frozenset(mains), stepping, from_zero=once_an_epoch and seen.lowest_epoch == 0
            )
        counting = [
            min(above, key=lambda family: (families[family].first > seen.first, -family.count))
        ]
        # The same line may introduce a validation, and tell its step.
        twin = replace(counting[0], split="val")
        counting += [twin] if twin in families and not families[twin].series else []
    return _counting_clock(counting, families)


def _counting_clock(counting: list[Family], families: Families) -> Clock:
    family, seen = counting[0], families[counting[0]]
    own, from_zero = frozenset(counting), seen.lowest == 0
    has_epochs = any(other.has_epoch for other in families)
    told = not math.isnan(seen.first_epoch)
    extra = int(from_zero and seen.reaches_total and not family.redrawn)
    length = 0 if seen.first_total > 0 else seen.highest + from_zero
    if family.count == Count.GLOBAL or seen.epochs_counting_on > seen.epochs_counting_anew:
        return Clock(own, Stepping.STATED, from_zero=from_zero)
    from_zero &= not family.redrawn
    if told and seen.epochs_counting_anew > (
        0 if family.has_epoch else seen.falls_within_epoch // 3
    ):
        first_epoch = min(1, math.floor(seen.lowest_epoch))
        return Clock(own, Stepping.BY_EPOCH_AND_COUNT, first_epoch, length, extra, from_zero)
    if (
        seen.falls
        and not family.has_epoch
        and (family.count <= Count.BATCH or (has_epochs and not told))
    ):
        return Clock(own, Stepping.WRAPPING, 0, length, extra, from_zero)
    per_epoch = has_epochs or family.count <= Count.BATCH
    return Clock(own, Stepping.STATED, from_zero=from_zero, total_is_final=not per_epoch)


def _is_in_step(family: Family, seen: Behaviour, clock: Clock | None, families: Families) -> bool:
    """False for the counter of a validation's own batches."""
    if clock is None or family.count == Count.GLOBAL:
        return family.count > Count.BATCH and (
            clock is None or clock.stepping == Stepping.STATED or not seen.falls
        )
    main = families[next(iter(sorted(clock.families, key=lambda f: families[f].first)))]
    same_total = math.isnan(seen.first_total) or seen.first_total == main.first_total
    return (
        clock.stepping == Stepping.STATED
        and family.count > Count.BATCH
        and same_total
        and seen.falls <= main.falls
        and (seen.rises > 0 or seen.rows == 1 or not seen.changes)
        and not (seen.rows > 3 and seen.highest < main.highest / 4 and seen.last > main.last / 2)
    )


def _rank(
    family: Family, seen: Behaviour, mains: list[Family]
) -> tuple[bool, bool, bool, int, int]:
    """A validation's summary comes before its batches, and a line before one that restates it."""
    by_batch = (
        family.split in ("val", "test")
        and bool(family.count)
        and (seen.falls > 0 or family.count <= Count.BATCH)
    )
    return not family.wanted, family not in mains, by_batch, -seen.rows, seen.first


def _losses(
    ranked: list[Family], admitted: Families, mains: list[Family], split: str
) -> list[tuple[Family, str]]:
    """The columns that are a split's loss."""
    candidates = [
        (family, loss) for family in ranked if (loss := _loss_of(admitted[family], split))
    ]
    if not candidates:
        return []
    if split == "train" and mains and any(map(names.is_loss_like, admitted[mains[0]].series)):
        candidates = [
            pair
            for pair in candidates
            if pair[0] in mains or admitted[pair[0]].rows == admitted[mains[0]].rows
        ]
    rows = admitted[candidates[0][0]].rows if candidates else 0
    equals = [
        pair
        for pair in candidates
        if admitted[pair[0]].rows == rows and pair[0].count == candidates[0][0].count
    ]
    best = max(equals, key=lambda pair: _plainness(admitted[pair[0]], split), default=None)
    if best is None or (
        len({name for _, name in equals}) > 1 and _plainness(admitted[best[0]], split) == 1
    ):
        return []  # parts on lines of their own, and no total
    return [pair for pair in candidates if pair[0] in mains] if best[0] in mains else [best]


def _outranked(
    ranked: list[Family], admitted: Families, mains: list[Family], losses: set[tuple[Family, str]]
) -> frozenset[tuple[Family, str]]:
    owners = {f"{name.partition('/')[0]}/loss": family for family, name in losses}
    dropped = set()
    for family in ranked:
        for name in admitted[family].series:
            if (family, name) not in losses:
                owner = owners.setdefault(name, family)
                if owner != family and not (owner in mains and family in mains):
                    dropped.add((family, name))
    return frozenset(dropped)


def _is_sticky(family: Family, seen: Behaviour) -> bool:
    validated = max(
        (count for name, count in seen.series.items() if name.startswith("val/")), default=0
    )
    within_epochs = seen.rows > 2 * (seen.epoch_changes + 1) and not math.isnan(seen.first_epoch)
    return (
        bool(family.count)
        and (family.redrawn or within_epochs)
        and validated > seen.epoch_changes + 2
    )

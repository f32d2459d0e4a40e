"""A run's series: views of its tables by metric name."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from trainwatch.core.runs.table import LINE, POSITION, Table
from trainwatch.parsers import names
from trainwatch.parsers.batch import DERIVED, STEP
from trainwatch.parsers.columns import Flags, Floats, present

#: Measures of speed, the most telling first.
SPEEDS = (
    names.TOKENS_PER_S,
    names.TOKENS_PER_S_PER_GPU,
    names.SAMPLES_PER_S,
    names.STEPS_PER_S,
    names.STEP_TIME,
)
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
#: Counters and constants: worth having, seldom worth a look.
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


@dataclass(frozen=True, eq=False)
class Series:
    """Points in rising order of step. Superseded points are not among them."""

    name: str
    steps: Floats
    values: Floats
    #: Where in the run's logs each point was read, and on which line.
    positions: Floats
    lines: Floats
    derived: bool
    #: While this stays the same object, all but the last `OPEN_ROWS` points stay as they are.
    lineage: object
    #: Points that stand for a NaN, such as the 0 that Hugging Face prints.
    disguised: Flags | None = None

    def __len__(self) -> int:
        return len(self.steps)

    @property
    def last(self) -> float:
        return float(self.values[-1])

    @cached_property
    def honest_values(self) -> Floats:
        """The values, with NaN wherever the trainer hid one."""
        if self.disguised is None:
            return self.values
        return np.where(self.disguised, np.nan, self.values)

    def extreme(self, *, lowest: bool) -> int | None:
        """The index of the first lowest or highest finite value."""
        finite = np.isfinite(self.honest_values)
        if not finite.any():
            return None
        return int(np.argmin(np.where(finite, self.values if lowest else -self.values, np.inf)))

    def index_at(self, step: float) -> int | None:
        index = int(np.searchsorted(self.steps, step))
        return index if index < len(self) and self.steps[index] == step else None

    def nearest(self, step: float) -> int:
        after = min(int(np.searchsorted(self.steps, step)), len(self) - 1)
        before = max(after - 1, 0)
        return before if step - self.steps[before] <= self.steps[after] - step else after


class SeriesSet(Mapping[str, Series]):
    """Series by name, each built when it is first asked for."""

    def __init__(
        self, tables: Sequence[Table], abandoned: Sequence[Table], order: Mapping[str, float]
    ) -> None:
        self._tables = tables
        self._abandoned = abandoned
        self._built: dict[str, Series | None] = {}
        columns = [name.removesuffix(DERIVED) for name in sorted(order, key=order.__getitem__)]
        # Test results stand in for validation in a log that has no other held-out results.
        validated = any(name.startswith("val/") for name in columns)
        self._columns = {
            name if validated or not name.startswith("test/") else "val" + name[4:]: name
            for name in columns
        }

    def __getitem__(self, name: str) -> Series:
        if name not in self._built:
            self._built[name] = self._build(name) if name in self._columns else None
        series = self._built[name]
        if series is None:
            raise KeyError(name)
        return series

    def __iter__(self) -> Iterator[str]:
        """Names in the order in which the log first gave them."""
        return (name for name in self._columns if name in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return any(True for _ in self)

    def starting_with(self, prefixes: tuple[str, ...]) -> list[str]:
        """Builds only those series, unlike going through all the names."""
        return [name for name in self._columns if name.startswith(prefixes) and name in self]

    def by_importance(self) -> list[str]:
        def rank(name: str) -> tuple[int, int]:
            if name in _FIRST[:2]:
                return 0, _FIRST.index(name)
            if name.endswith(_BOOKKEEPING) or "time" in name.partition("/")[2].split("_")[:1]:
                return 4, 0
            if name.startswith("val/"):
                return 1, 0
            return (2, _FIRST.index(name)) if name in _FIRST else (3, not names.is_loss_like(name))

        return sorted(self, key=rank)

    def first_of(self, *candidates: str) -> Series | None:
        return next((self[name] for name in candidates if name in self), None)

    def headline(self) -> Series | None:
        """What to chart first: the loss, else the most loss-like series there is."""
        if names.LOSS in self:
            return self[names.LOSS]
        ranked = [name for name in self.by_importance() if not name.startswith("memory/")]
        for split in ("train/", "val/", ""):
            for fits in (names.is_loss_like, names.lower_is_better):
                for name in ranked:
                    if name.startswith(split) and fits(name) and not name.endswith(_BOOKKEEPING):
                        return self[name]
        return self.first_of(*ranked, *self)

    def superseded(self, name: str) -> list[Series]:
        """The stretches of a series that restarts have abandoned."""
        column = self._columns.get(name, name)
        column += DERIVED if name in self and self[name].derived else ""
        parts = (_view(name, table, column) for table in self._abandoned if column in table)
        return [part for part in parts if len(part)]

    def _build(self, name: str) -> Series | None:
        for column in (self._columns[name], self._columns[name] + DERIVED):
            tables = [table for table in self._tables if column in table]
            for precedence in sorted({table.kind.precedence for table in tables}):
                views = (_view(name, t, column) for t in tables if t.kind.precedence == precedence)
                if parts := [view for view in views if len(view)]:
                    return parts[0] if len(parts) == 1 else _merged(parts)
        return None


def _view(name: str, table: Table, column: str) -> Series:
    values = table.column(column)
    rows: slice | Flags = present(values) if table.has_gaps(column) else slice(None)
    disguised = None
    if column == names.LOSS and table.kind.zero_hides_nan and not values.all():
        disguised = values == 0
        if names.GRAD_NORM in table:
            # A loss can round to 0 in a healthy run, but then the gradient is finite.
            disguised &= ~np.isfinite(table.column(names.GRAD_NORM))
        disguised = disguised[rows]
    return Series(
        name,
        table.column(STEP)[rows],
        values[rows],
        table.column(POSITION)[rows],
        table.column(LINE)[rows],
        derived=column.endswith(DERIVED),
        lineage=table.lineage,
        disguised=disguised,
    )


def _merged(parts: list[Series]) -> Series:
    """One series from several kinds of line. At a shared step, the later line wins."""
    steps, values, positions, lines = (
        np.concatenate([getattr(part, field) for part in parts])
        for field in ("steps", "values", "positions", "lines")
    )
    order = np.lexsort((positions, steps))
    kept = order[np.concatenate((steps[order][1:] != steps[order][:-1], [True]))]
    first = parts[0]
    return Series(
        first.name, steps[kept], values[kept], positions[kept], lines[kept], first.derived, object()
    )

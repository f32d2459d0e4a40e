"""Reads the columns of a table, or the keys of JSON records, as if they were labelled numbers.

So a column called `val_loss` gets the same role and series as `val_loss: 0.5` in a line of text.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from trainwatch.parsers.batch import MAX_SERIES, Rows, is_series
from trainwatch.parsers.columns import Floats, present
from trainwatch.parsers.general import vocabulary
from trainwatch.parsers.general.dialect import Dialect
from trainwatch.parsers.general.meaning import interpret
from trainwatch.parsers.general.notations.tokens import Token
from trainwatch.parsers.record import AS_PRINTED, Field, LineRecord, Span, Unit

#: A made-up unit that marks a column as a value, because a number with a unit is never a counter.
_A_VALUE = "value"
_MAX_CACHED = 256


def value_at(index: int) -> Span:
    """Return the key of a column's values, which a token holds in place of a span in a line."""
    return index, 0


def total_at(index: int) -> Span:
    """Return the key of the totals in a column that holds `n/total`."""
    return index, 1


@lru_cache(maxsize=64)
def column_tokens(
    labels: tuple[str, ...], fractions: tuple[int, ...], gigabytes: tuple[int, ...]
) -> tuple[Token, ...]:
    """Return a token for each named column.

    `fractions` are the indices of the columns that hold `n/total`, and `gigabytes` of those like
    `2.3G`.
    """
    tokens = []
    for index, label in enumerate(labels):
        is_value = _is_logged_per_interval(label, labels)
        token = Token(
            label if "/" in label else label.replace(" ", "_"),
            None,
            value_at(index),
            total=total_at(index) if index in fractions else None,
            unit="G" if index in gigabytes else _A_VALUE * is_value,
            whole=bool(vocabulary.counter_in(vocabulary.text_words(label))) and not is_value,
        )
        tokens += [token] if label else []
    # Counters go first, so that a later header with its columns in another order gives the same
    # family.
    return tuple(sorted(tokens, key=lambda token: not token.whole))


def _is_logged_per_interval(label: str, labels: Sequence[str]) -> bool:
    """Beside `epoch` and `step`, Lightning's `val_loss_epoch` and `train_kl_step` are values."""
    metric, _, interval = label.rpartition("_")
    is_suffixed = interval in ("step", "epoch") and metric not in ("", "global", "current")
    return is_suffixed and interval in labels


class ColumnNamer:
    """Gives columns their roles and series, and caches the result for each set of columns."""

    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self._cache: dict[object, LineRecord | None] = {}

    def named(
        self,
        rows: Rows,
        tokens: Sequence[Token],
        cells: Mapping[Span, Floats],
        *,
        split: str = "",
        bar: Sequence[str] = (),
    ) -> Rows | None:
        """Return the cells as the rows of a family, or None if they hold no series.

        `rows` gives the offsets and any further columns. `bar` names those that are a progress
        bar's.
        """
        if (record := self._record(tokens, split, bar)) is None:
            return None
        columns = {name: column for name, column in rows.columns.items() if name not in bar}
        # Past the limit on series the later ones are skipped, and a loss must not be among them.
        fields = record.fields
        if len(fields) > MAX_SERIES:
            fields = tuple(sorted(fields, key=lambda field: not field.name.endswith("/loss")))
        for name, span, unit, *_ in fields:
            column = cells.get(span) if span else rows.columns.get(name)
            if column is not None:
                columns[name] = _in_unit(column, unit)
        if not any(map(is_series, columns)):
            return None
        return Rows(record.kind, rows.offsets, rows.lines, columns)

    def _record(self, tokens: Sequence[Token], split: str, bar: Sequence[str]) -> LineRecord | None:
        key = (*tokens, split, *bar)
        if key not in self._cache:
            if len(self._cache) >= _MAX_CACHED:
                self._cache.clear()
            of_bar = [Field(name, None) for name in bar]
            self._cache[key] = interpret(tokens, self._dialect, bar=of_bar, split=split)
        return self._cache[key]


def _in_unit(column: Floats, unit: Unit) -> Floats:
    if unit == AS_PRINTED:
        return column
    with np.errstate(over="ignore"):
        scaled = column * unit.factor / 10.0**-unit.shift
    return np.where(present(column), scaled, column)

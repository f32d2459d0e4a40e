"""Gives the columns of a table, or the keys of JSON records, the meaning of labelled numbers."""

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
from trainwatch.parsers.record import AS_PRINTED, Field, Record, Span

#: A number with a unit is never taken for a counter.
_A_VALUE = "value"
_MAX_KNOWN = 256


def value_at(index: int) -> Span:
    """In place of a token's span in a line: the index of its column."""
    return index, 0


def total_at(index: int) -> Span:
    return index, 1


@lru_cache(maxsize=64)
def column_tokens(
    labels: tuple[str, ...], fractions: tuple[int, ...], gigabytes: tuple[int, ...]
) -> tuple[Token, ...]:
    """`fractions` are the columns that hold `n/total`."""
    tokens = []
    for index, label in enumerate(labels):
        is_value = _is_logged_per_interval(label, labels)
        token = Token(
            label if "/" in label else label.replace(" ", "_"),
            None,
            value_at(index),
            total=total_at(index) if index in fractions else None,
            unit="G" if index in gigabytes else _A_VALUE * is_value,
            whole=bool(vocabulary.counter_in(vocabulary.words_of(label))) and not is_value,
        )
        tokens += [token] if label else []
    # Columns can move when a header is written again, which must not make it another family.
    return tuple(sorted(tokens, key=lambda token: not token.whole))


def _is_logged_per_interval(label: str, labels: Sequence[str]) -> bool:
    """Lightning's `val_loss_epoch` and `train_kl_step` are values, beside `epoch` and `step`."""
    metric, _, interval = label.rpartition("_")
    is_suffixed = interval in ("step", "epoch") and metric not in ("", "global", "current")
    return is_suffixed and interval in labels


class ColumnNamer:
    """Remembers what each set of columns means."""

    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self._known: dict[object, Record | None] = {}

    def named(
        self,
        rows: Rows,
        tokens: Sequence[Token],
        cells: Mapping[Span, Floats],
        *,
        split: str = "",
        bar: Sequence[str] = (),
    ) -> Rows | None:
        """`rows` gives the places and any further columns, such as those of a `bar`."""
        key = (*tokens, split, *bar)
        if key not in self._known:
            if len(self._known) >= _MAX_KNOWN:
                self._known.clear()
            of_bar = [Field(name, None) for name in bar]
            self._known[key] = interpret(tokens, self._dialect, bar=of_bar, split=split)
        if (record := self._known[key]) is None:
            return None
        columns = {name: column for name, column in rows.columns.items() if name not in bar}
        # Past the limit on series the later ones are skipped, and a loss must not be among them.
        fields = record.fields
        if len(fields) > MAX_SERIES:
            fields = tuple(sorted(fields, key=lambda field: not field.name.endswith("/loss")))
        for name, span, unit, *_ in fields:
            column = cells.get(span) if span else rows.columns.get(name)
            if column is not None and unit != AS_PRINTED:
                with np.errstate(over="ignore"):
                    scaled = column * unit.factor / 10.0**-unit.shift
                column = np.where(present(column), scaled, column)
            if column is not None:
                columns[name] = column
        if not any(map(is_series, columns)):
            return None
        return Rows(record.kind, rows.offsets, rows.lines, columns)

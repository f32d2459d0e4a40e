"""Bounds the memory of a log that keeps printing new names, such as `layer_8731_loss`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from trainwatch.parsers.batch import MAX_SERIES, Batch, Kind, is_series
from trainwatch.parsers.columns import present
from trainwatch.parsers.record import Field, LineRecord

#: A private column that counts the values which were left out of a line.
_SKIPPED = "skipped values"
#: Every row of a kind has a cell for each of the kind's names. So when a kind has this many more
#: names than one line holds, new names go to new kinds.
_EXTRA_NAMES_PER_KIND = 128
#: This is more than a run may have, because the general reader sees names that it later rejects.
_MAX_NAMES = 3 * MAX_SERIES


class NameBudget:
    """Decides, for each new name, whether it joins its kind, goes to another, or is skipped."""

    def __init__(self) -> None:
        self.skipped_values = 0
        self._known: set[tuple[Kind, str]] = set()
        self._counts: Counter[Kind] = Counter()
        self._overflow_names: set[str] = set()

    def apply(
        self, records: Iterable[LineRecord], text: str, *, no_numbered_names: bool
    ) -> Iterator[LineRecord]:
        """Yield the records within the budget.

        With `no_numbered_names`, every field whose label has a digit is skipped.
        """
        for kind, fields in records:
            own, overflow, skipped = [], [], 0
            for field in fields:
                if no_numbered_names and field.label and "0" in text[slice(*field.label)]:
                    skipped += 1
                elif not is_series(field.name) or self._admit(kind, field.name, len(fields)):
                    own.append(field)
                elif field.name in self._overflow_names or len(self._overflow_names) < _MAX_NAMES:
                    self._overflow_names.add(field.name)
                    overflow.append(field)
                else:
                    skipped += 1
            tally = [Field(_SKIPPED, None, constant=skipped)] if skipped else []
            yield LineRecord(kind, (*own, *tally))
            if overflow:
                counters = (field for field in own if not is_series(field.name))
                yield LineRecord(
                    replace(kind, name=overflow[0].name, counts=False), (*overflow, *counters)
                )

    def count_skipped(self, batch: Batch) -> Batch:
        """Add the batch's skipped values to `skipped_values`, and return the batch unchanged."""
        for rows in batch.rows.values():
            if (tally := rows.columns.get(_SKIPPED)) is not None:
                self.skipped_values += int(tally[present(tally)].sum())
        return batch

    def _admit(self, kind: Kind, name: str, width: int) -> bool:
        """Whether the name is part of the kind, after adding it if there is room."""
        # The loss must find room even after thousands of other names.
        room = _MAX_NAMES * (2 if name.endswith("/loss") else 1) - len(self._known)
        is_narrow = self._counts[kind] < _EXTRA_NAMES_PER_KIND + width
        if room > 0 and is_narrow and (kind, name) not in self._known:
            self._known.add((kind, name))
            self._counts[kind] += 1
        return (kind, name) in self._known

"""Stable-Baselines3: each record is a boxed table, with its step somewhere in the middle."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from trainwatch.parsers import names
from trainwatch.parsers.batch import (
    MAX_SERIES,
    STEP,
    TOO_MANY_SERIES,
    Batch,
    Kind,
    Rows,
    merge_rows,
)
from trainwatch.parsers.format import Assembler, Format
from trainwatch.parsers.general.statements import FINISHES
from trainwatch.parsers.notes import LocatedNote, Note, Skipped
from trainwatch.parsers.numerals import NUMBER, parse_number
from trainwatch.parsers.rule import Rule

_TABLE = Kind("table", counts=True)
_ALIASES = {
    "time/total_timesteps": STEP,
    "time/fps": names.STEPS_PER_S,
    "train/learning_rate": names.LR,
    "eval/mean_reward": "val/mean_reward",
}


@dataclass(frozen=True)
class _Row(Note):
    """One line of a table: a labelled value, a section's label, or the table's border.

    The border has neither a label nor a value.
    """

    label: str = ""
    value: float | None = None


class _TableAssembler(Assembler):
    """Collects a table's lines, and gives one row at its lower border if it states a step."""

    def __init__(self) -> None:
        self._section = ""
        self._values: dict[str, float] = {}
        self._left_out = 0

    def assemble(self, batch: Batch) -> Batch:
        rows = [noted for noted in batch.notes if isinstance(noted.note, _Row)]
        batch.notes = [noted for noted in batch.notes if not isinstance(noted.note, _Row)]
        if tables := list(self._tables(rows, batch.notes)):
            batch.notes.sort(key=lambda noted: noted.offset)
            batch.put(merge_rows(tables))
        return batch

    def _tables(self, rows: list[LocatedNote], notes: list[LocatedNote]) -> Iterator[Rows]:
        for offset, line, row, _ in rows:
            assert isinstance(row, _Row)
            if row.value is not None:
                name = self._section + row.label if self._section else names.series_name(row.label)
                name = _ALIASES.get(name, name)
                if len(self._values) < MAX_SERIES or name == STEP:
                    self._values[name] = row.value
                else:
                    self._left_out += 1
            elif row.label:
                self._section = row.label
            else:
                if STEP in self._values and self._left_out:
                    notes.append(
                        LocatedNote(offset, line, Skipped(TOO_MANY_SERIES, self._left_out))
                    )
                if STEP in self._values:
                    columns = {name: np.array([value]) for name, value in self._values.items()}
                    yield Rows(_TABLE, np.array([offset]), np.array([line]), columns)
                self._section, self._values, self._left_out = "", {}, 0


STABLE_BASELINES = Format(
    name="stable-baselines",
    signature=re.compile(r"\| +total_timesteps +\| \d"),
    rules=(
        Rule(
            rf"\| +([\w./-]{{1,60}}) +\| ({NUMBER}) +\|",
            lambda m: _Row(m[1], parse_number(m[2].encode())),
            cue=" | ",
        ),
        Rule(r"\| (\w{1,60}/) +\| +\|", lambda m: _Row(m[1]), cue="/ "),
        Rule(r"-{20,200}\s*$", _Row(), cue="-" * 20),
        *FINISHES,
    ),
    assembler=_TableAssembler,
    may_buffer=True,
    samples=("|    total_timesteps | 2048     |",),
)

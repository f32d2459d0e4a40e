"""llama2.c's time logs, which have a row for each generation of text.

A row is a label, `COMPILER-SIZE-START`, and then the time of each token in milliseconds:

    gcc-15-1700000000000,1700000000040,1700000000050,...

Each row becomes a run, whose step is the token's position.
"""

from __future__ import annotations

import copy
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from trainwatch.parsers import names
from trainwatch.parsers.batch import DERIVED, STEP, TIME, Batch, Kind, Rows
from trainwatch.parsers.format import Format
from trainwatch.parsers.lines.text import clean
from trainwatch.parsers.notes import Axis, Ending, LocatedNote, Note, Setting

FIRST_TOKEN = "speed/time_to_first_token_s"
COMPILER = "compiler"
MODEL_SIZE = "model size"

_LABEL = rb'"?([^\s,;"\\]{1,100})-([\w.]{1,20})-(\d{12,14})"?'
_OPENING = re.compile(rb"(?:\xef\xbb\xbf)?(?:[\s,;]|\\n)*" + _LABEL + rb"[,;\t] ?(?:\"?\d{12}|$)")
#: One release of the benchmark writes a backslash and an `n` in place of a newline.
_CELL = re.compile(rb"(.*?)([,;\t\r\n]|\\n)", re.DOTALL)
_LABEL_CELL = re.compile(_LABEL)
_LONGEST_CELL = 256
#: A gap between tokens this short is mostly rounding. Such tokens are collected in a *pool* until
#: their gaps add up to `_POOL_MS`, and then all get the pool's mean rate.
_UNRESOLVED_MS = 2
_POOL_MS = 10


@dataclass
class _Generation:
    label: str
    started: int
    line: int
    tokens: int = 0
    last_stamp: int = 0
    #: The offset, time and gap of each token whose rate is not known yet.
    pool: list[tuple[int, int, int]] = field(default_factory=list)
    pooled_ms: int = 0
    last_rate: float | None = None
    last_was_pooled: bool = False
    #: The offset, position, time and rate of each token that is ready to become a row.
    ready: list[tuple[int, int, int, float]] = field(default_factory=list)

    def add(self, offset: int, stamp: int) -> None:
        gap = max(0, stamp - self.last_stamp)
        if self.tokens:
            if gap > _UNRESOLVED_MS and self.pooled_ms:
                self.close_pool()  # A real pause must not lower the rate of the tokens before it.
            self.pool.append((offset, stamp, gap))
            self.pooled_ms += gap
        self.tokens, self.last_stamp = self.tokens + 1, stamp
        if self.pool and (self.pooled_ms >= _POOL_MS or gap > _UNRESOLVED_MS):
            self._set_pool_rate(1000 * len(self.pool) / self.pooled_ms)

    def close_pool(self) -> None:
        """Give a rate to a pool that is not full.

        Such a pool is too short to measure well, so it takes the previous rate if that was also of
        a pool, or if its own gaps are all 0.
        """
        if not self.pool:
            return
        if self.last_rate and (self.last_was_pooled or not self.pooled_ms):
            self._set_pool_rate(self.last_rate)
        else:
            timed = max(
                (i + 1 for i, (*_, gap) in enumerate(self.pool) if gap), default=len(self.pool)
            )
            self._set_pool_rate(1000 * timed / max(1, self.pooled_ms))

    def _set_pool_rate(self, rate: float) -> None:
        first = self.tokens - len(self.pool)
        self.ready += [(at, first + i, stamp, rate) for i, (at, stamp, _) in enumerate(self.pool)]
        self.last_was_pooled = all(gap <= _UNRESOLVED_MS for *_, gap in self.pool)
        self.pool, self.pooled_ms, self.last_rate = [], 0, rate

    def drain_into(self, batch: Batch) -> None:
        if self.ready:
            offsets, positions, stamps, rates = map(np.array, zip(*self.ready, strict=True))
            columns = {
                STEP: positions.astype(np.float64),
                TIME: stamps / 1000,
                names.TOKENS_PER_S + DERIVED: rates,
                names.STEP_TIME + DERIVED: 1 / rates,
            }
            kind = Kind("token", counts=True, run=self.label)
            batch.add(Rows(kind, offsets, np.full(len(offsets), self.line), columns))
            self.ready = []


class _TimelogReader:
    def __init__(self) -> None:
        self._pending = b""
        self._offset = 0
        self._line = 1
        self._generation: _Generation | None = None

    @property
    def skipped(self) -> Mapping[str, int]:
        return {}

    def feed(self, data: bytes) -> Batch:
        batch, data, end = Batch(), self._pending + data, 0
        complete_end = max(
            data.rfind(separator) + len(separator)
            for separator in (b",", b";", b"\t", b"\n", b"\r")
        )
        for cell in _CELL.finditer(data, 0, complete_end):
            self._take_cell(cell[1].strip(b' "\xef\xbb\xbf'), self._offset + cell.start(), batch)
            if cell[2] not in b",;\t":
                self._end_row(self._offset + cell.end() - 1, batch)
                self._line += cell[2] == b"\n"
            end = cell.end()
        self._pending = data[end:][-_LONGEST_CELL:]
        self._offset += len(data) - len(self._pending)
        if self._generation:
            self._generation.drain_into(batch)
        return batch

    def preview(self) -> Batch:
        return copy.deepcopy(self)._release()

    def finish(self) -> Batch:
        # The comma ends the last cell. If that was cut short, it has too few digits to be read.
        batch = self.feed(b",")
        batch.extend(self._release())
        return batch

    def _release(self) -> Batch:
        batch = Batch()
        if self._generation:
            self._generation.close_pool()
            self._generation.drain_into(batch)
        return batch

    def _take_cell(self, cell: bytes, offset: int, batch: Batch) -> None:
        generation = self._generation
        if label := _LABEL_CELL.fullmatch(cell):
            self._end_row(offset, batch)
            self._generation = _Generation(clean(cell), int(label[3]), self._line)
            settings = (Setting(COMPILER, clean(label[1])), Setting(MODEL_SIZE, clean(label[2])))
            self._add_notes(offset, batch, Axis("token"), *settings)
        elif generation and cell.isdigit() and len(cell) == len(str(generation.started)):
            if not generation.tokens:
                wait = np.array([(int(cell) - generation.started) / 1000])
                kind = Kind("first token", run=generation.label)
                place = np.array([offset]), np.array([self._line])
                batch.add(Rows(kind, *place, {STEP: np.zeros(1), FIRST_TOKEN + DERIVED: wait}))
            generation.add(offset, int(cell))

    def _end_row(self, offset: int, batch: Batch) -> None:
        batch.extend(self._release())
        self._add_notes(offset, batch, Ending("finished", text="the generation has ended"))
        self._generation = None

    def _add_notes(self, offset: int, batch: Batch, *notes: Note) -> None:
        if self._generation:
            batch.notes += [
                LocatedNote(offset, self._line, n, self._generation.label) for n in notes
            ]


TIMELOG = Format(
    name="timelog",
    matches_head=lambda head: _OPENING.match(head) is not None,
    reader=_TimelogReader,
    samples=("\ngcc-15-1700000000000,1700000000040,1700000000050,",),
)

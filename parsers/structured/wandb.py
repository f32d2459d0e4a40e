"""Weights & Biases' `run-ID.wandb`, which holds every record that the SDK made of one run.

The records are protocol buffers. They are read by field number, so that the SDK is not needed.
"""

from __future__ import annotations

import copy
import math
import struct
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import starmap
from typing import Any

from trainwatch.parsers.batch import Batch
from trainwatch.parsers.format import Format, FormatError
from trainwatch.parsers.lines.text import printable
from trainwatch.parsers.notes import LocatedNote, Note, RunName, Setting, TrackerId
from trainwatch.parsers.structured.documents import (
    LONGEST_NAME,
    flat_settings,
    load_json,
    numbers_in,
)
from trainwatch.parsers.structured.history_steps import HistorySteps
from trainwatch.parsers.structured.tracked_run import DAMAGED, TrackedRun
from trainwatch.parsers.structured.wandb_ending import ConsoleTail
from trainwatch.parsers.structured.wandb_frames import MAGIC, FrameReader
from trainwatch.parsers.structured.wire import ONE_BYTE_LIMIT, as_text, fields

# The fields of a `Record`. Each record has one of them, which tells its type.
_HISTORY, _OUTPUT, _CONFIG, _METRIC, _RAW_OUTPUT = 2, 4, 5, 12, 13
_RUN, _EXIT, _PREEMPTING = 17, 18, 23
# The fields of the records of those types.
_ITEM, _HISTORY_STEP, _STEP_NUMBER = 1, 2, 1
_METRIC_NAME, _METRIC_GLOB, _STEP_METRIC = 1, 2, 4
_RUN_ID, _RUN_CONFIG, _DISPLAY_NAME = 1, 4, 8
_EXIT_CODE, _NOT_COMPLETE = 1, 3
_OUTPUT_LINE = 3
# The fields of an item of the history or the configuration.
_KEY, _NESTED_KEY, _INTEGER, _DOUBLE, _OTHER_JSON, _JSON = 1, 2, 5, 6, 8, 16
#: The bytes that open a key or a nested key, and those that open a JSON value.
_KEY_TAGS, _JSON_TAG = b"\x0a\x12", b"\x82\x01"
#: What reading a record raises if its checksum is right but its content does not fit its type.
_MALFORMED = (ValueError, TypeError, FormatError, struct.error)


class _WandbReader:
    def __init__(self) -> None:
        self._frames = FrameReader()
        self._skipped: Counter[str] = Counter()
        self._run = TrackedRun("", self._skipped)
        self._steps = HistorySteps(self._run)
        self._console = ConsoleTail()
        #: The number of history records before the exit record.
        self._row_count = 0
        self._id = self._name = ""
        self._exit_code: int | None = None
        self._ending: list[Note] = []

    @property
    def skipped(self) -> Mapping[str, int]:
        return {
            **self._skipped,
            DAMAGED: self._skipped[DAMAGED] + self._frames.damaged,
            "records cut short by the end of the file": self._frames.cut,
            "records over 32 MiB": self._frames.too_large,
        }

    def feed(self, data: bytes) -> Batch:
        return self._read(self._frames.records(data))

    def preview(self) -> Batch:
        """Any records that a damaged length hides.

        A length that reaches past the end of the file looks like a record that is still being
        written.
        """
        hidden = copy.deepcopy(self._frames).records(b"", last=True)
        return copy.deepcopy(self)._read(hidden) if hidden else Batch()

    def finish(self) -> Batch:
        return self._read(self._frames.records(b"", last=True))

    def _read(self, records: list[tuple[int, bytes]]) -> Batch:
        batch = Batch()
        for offset, record in records:
            try:
                for number, body in fields(record):
                    if number == _HISTORY:
                        self._read_history(offset, body)
                        # Old SDKs write the last row after the exit record. A row cancels any
                        # ending before it, so the ending is given again.
                        batch.notes += [LocatedNote(offset, 0, note) for note in self._ending]
                    elif notes := self._notes(number, body):
                        batch.notes += [LocatedNote(offset, 0, note) for note in notes]
            except _MALFORMED:
                self._skipped[DAMAGED] += 1
        self._run.drain_into(batch)
        return batch

    def _read_history(self, offset: int, body: bytes) -> None:
        values: dict[str, float] = {}
        media: tuple[str, ...] = ()
        own_step = float(self._row_count)
        for number, item in fields(body):
            if number == _ITEM:
                label, value = _history_item(item)
                if isinstance(value, float):
                    values[label] = value
                elif label.endswith("/_type"):
                    media += (label.removesuffix("_type"),)
                elif value is not None:
                    values |= numbers_in({label: value})
            elif number == _HISTORY_STEP:
                own_step = float(dict(fields(item)).get(_STEP_NUMBER, 0))
        if media:  # The numbers that describe an image, such as its width, are not metrics.
            values = {label: v for label, v in values.items() if not label.startswith(media)}
        self._row_count += self._exit_code is None
        time = values.get("_timestamp", math.nan)
        self._steps.add(offset, values, values.get("_step", own_step), time)

    def _notes(self, number: int, body: Any) -> list[Note]:
        """Reads a record of any type but the history, and returns its notes."""
        if number == _CONFIG:
            return list(self._setting_notes(body))
        if number == _RUN:
            return list(self._run_notes(dict(fields(body))))
        if number == _EXIT:
            return self._exit_notes(dict(fields(body)))
        if number in (_OUTPUT, _RAW_OUTPUT):
            self._console.add(dict(fields(body)).get(_OUTPUT_LINE, b""), self._row_count)
            # The traceback of a failed run can be recorded after its exit record.
            return self._new_ending_notes() if self._exit_code else []
        if number == _METRIC:
            self._define_metric(dict(fields(body)))
        elif number == _PREEMPTING:
            self._console.preempted = True
        return []

    def _define_metric(self, metric: Mapping[int, Any]) -> None:
        if _STEP_METRIC in metric:
            pattern = metric.get(_METRIC_NAME) or metric.get(_METRIC_GLOB, b"")
            self._steps.define(as_text(pattern), as_text(metric[_STEP_METRIC]))

    def _exit_notes(self, record: Mapping[int, Any]) -> list[Note]:
        code = int(record.get(_EXIT_CODE, 0))
        if not code and record.get(_NOT_COMPLETE):
            return []
        # A negative code is stored as its two's complement in 64 bits.
        self._exit_code = code - (1 << 64) if code >> 63 else code
        return self._new_ending_notes()

    def _new_ending_notes(self) -> list[Note]:
        """Works out the ending again, and returns those of its notes that were not given before."""
        if self._exit_code is None:
            return []
        given, self._ending = self._ending, self._console.notes(self._exit_code, self._row_count)
        return [note for note in self._ending if note not in given]

    def _run_notes(self, run: Mapping[int, Any]) -> Iterator[Note]:
        run_id, name = (
            printable(as_text(run.get(number, b""))) for number in (_RUN_ID, _DISPLAY_NAME)
        )
        if run_id and run_id != self._id:
            self._id = run_id
            yield TrackerId(run_id)
        if (name := name or self._name or self._id) != self._name:
            self._name = name
            yield RunName(name[:LONGEST_NAME])
        yield from self._setting_notes(run.get(_RUN_CONFIG, b""))

    def _setting_notes(self, config: bytes) -> Iterator[Note]:
        for item in (fields(item) for number, item in fields(config) if number == _ITEM):
            path = [as_text(value) for number, value in item if number in (_KEY, _NESTED_KEY)]
            if path[:1] == ["_wandb"]:
                continue
            try:
                value = load_json(as_text(dict(item).get(_JSON, b"")))
                yield from starmap(Setting, flat_settings({".".join(path): value}).items())
            except FormatError:
                self._skipped["unreadable settings"] += 1


def _history_item(item: bytes) -> tuple[str, Any]:
    """The item's label and value. The value is a number, JSON that may hold some, or None."""
    if simple := _simple_item(item):
        return simple
    path: tuple[bytes, ...] = ()
    value: Any = None
    for number, content in fields(item):
        if number <= _NESTED_KEY:
            path += (content,)
        elif number in (_JSON, _OTHER_JSON):
            value = _json_value(content)
        elif number == _DOUBLE:
            (value,) = struct.unpack("<d", content)
        elif number == _INTEGER:
            value = float((content >> 1) ^ -(content & 1))  # This undoes the zigzag encoding.
    return "/".join(map(as_text, path)), value


def _simple_item(item: bytes) -> tuple[str, float] | None:
    """The label and number of an item that is one short key and a number in JSON, else None.

    Nearly all items are such. Without this shortcut, a file takes about a quarter longer to read.
    """
    try:
        key_end = 2 + item[1]
        if item[0] in _KEY_TAGS and item.startswith(_JSON_TAG, key_end):
            value = item[key_end + 3 :]
            if item[1] < ONE_BYTE_LIMIT and item[key_end + 2] == len(value):
                return item[2:key_end].decode(), float(value)
    except (ValueError, IndexError):
        pass
    return None


def _json_value(text: bytes) -> Any:
    """None for a list or an ordinary string, which give no series and need not be parsed."""
    try:
        return float(text)
    except ValueError:
        may_hold_numbers = text.startswith((b"{", b'"NaN"', b'"Infinity"', b'"-Infinity"'))
        return load_json(text, parse_int=float) if may_hold_numbers else None


WANDB = Format(
    name="wandb",
    matches_head=lambda head: head.startswith(MAGIC),
    reader=_WandbReader,
    binary=True,
    tracker=True,
    announces_finish=True,
    samples=(MAGIC.decode(),),
)

"""Scalars and settings in TensorBoard event files, whether PyTorch or TensorFlow wrote them."""

from __future__ import annotations

import struct
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from trainwatch.parsers.batch import STEP, TIME, TOO_MANY_SERIES, Batch, Kind, Rows
from trainwatch.parsers.format import Format
from trainwatch.parsers.lines.text import printable
from trainwatch.parsers.notes import LocatedNote, Setting, Tag
from trainwatch.parsers.structured.event_settings import EventSettings
from trainwatch.parsers.structured.event_stream import EventStream
from trainwatch.parsers.structured.series_names import SeriesNames, is_training_loss

#: From TensorFlow's number for a type to the field that holds such values, and their byte layout.
_TENSOR_TYPES = {
    1: ("float_val", "<f"),
    2: ("double_val", "<d"),
    3: ("int_val", "<i"),
    9: ("int64_val", "<q"),
}
#: Lightning logs this point only to make TensorBoard show the hyperparameters.
_PLACEHOLDER = ("hp_metric", -1)
#: The first event names the file's version, `brain.Event:2`, within these bytes of the file.
_VERSION_BYTES = slice(12, 100)


def _scalar_of(value: Any) -> float | None:
    """The value's number, if it is a scalar.

    PyTorch writes a scalar as a `simple_value`, and TensorFlow 2 as a tensor without dimensions.
    """
    if value.HasField("simple_value"):
        return float(value.simple_value)
    tensor = value.tensor
    if not value.HasField("tensor") or tensor.tensor_shape.dim or tensor.dtype not in _TENSOR_TYPES:
        return None
    field, layout = _TENSOR_TYPES[tensor.dtype]
    if len(tensor.tensor_content) == struct.calcsize(layout):
        return float(struct.unpack(layout, tensor.tensor_content)[0])
    return next(map(float, getattr(tensor, field)), None)


class _EventReader:
    def __init__(self) -> None:
        self._stream = EventStream(recover=True)
        self._names = SeriesNames()
        self._counting_series: str | None = None
        self._skipped: Counter[str] = Counter()
        self._settings = EventSettings(self._skipped)

    @property
    def skipped(self) -> Mapping[str, int]:
        stream = self._stream
        return {
            **self._skipped,
            "damaged events": stream.damaged,
            "records over 32 MiB": stream.too_large,
        }

    def feed(self, data: bytes) -> Batch:
        batch, known = Batch(), self._names.known
        points: dict[str, list[tuple[int, int, float, float]]] = defaultdict(list)
        for offset, event in self._stream.events(data):
            for value in event.summary.value:
                number, tag = _scalar_of(value), str(value.tag)
                if number is None:
                    settings = self._settings.settings_in(value, event.step).items()
                    batch.notes += [LocatedNote(offset, 0, Setting(*pair)) for pair in settings]
                elif (tag, number) != _PLACEHOLDER:
                    self._settings.end_arguments()
                    if name := known.get(tag) or self._assign_series(tag, offset, batch):
                        points[name].append((offset, event.step, event.wall_time, number))
        for name, rows in points.items():
            offsets, steps, times, values = map(np.array, zip(*rows, strict=True))
            columns = {
                STEP: steps.astype(np.float64),
                TIME: times,
                name: _shortest_decimals(values),
            }
            kind = Kind(name, counts=name == self._counting_series)
            batch.put(Rows(kind, offsets, np.zeros_like(offsets), columns))
        return batch

    def preview(self) -> Batch:
        return Batch()

    def finish(self) -> Batch:
        self._stream.check_end()
        if self._stream.is_inside_a_record:
            self._skipped["events cut short by the end of the file"] = 1
        return Batch()

    def _assign_series(self, tag: str, offset: int, batch: Batch) -> str | None:
        name = self._names.assign(tag)
        if name is None:
            self._skipped[TOO_MANY_SERIES] += 1
            return None
        batch.notes.append(LocatedNote(offset, 0, Tag(printable(tag), name)))
        # Tags may count in different units, so only the first training loss gives the run's step.
        if self._counting_series is None and is_training_loss(name):
            self._counting_series = name
        return name


def _shortest_decimals(values: Any) -> Any:
    """Turns each single-precision value into its shortest decimal: 0.10000000149 into 0.1."""
    with np.errstate(over="ignore"):
        single = values.astype(np.float32)
    return np.where(single == values, single.astype(str).astype(np.float64), values)


TENSORBOARD = Format(
    name="tensorboard",
    # A record starts with its length in eight bytes, of which the upper four are zero.
    matches_head=lambda head: b"brain.Event" in head[_VERSION_BYTES] and head[4:8] == bytes(4),
    reader=_EventReader,
    binary=True,
)

"""Scalars in TensorBoard event files, whether PyTorch or TensorFlow wrote them."""

from __future__ import annotations

import re
import struct
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from trainwatch.parsers import names
from trainwatch.parsers.batch import MAX_SERIES, STEP, TIME, TOO_MANY_SERIES, Batch, Kind, Rows
from trainwatch.parsers.format import Format, FormatError
from trainwatch.parsers.lines.text import printable

_HEADER = struct.Struct("<QI")
_CHECKSUM_BYTES = 4
#: Larger records hold images or graphs. They are passed over without being kept in memory.
_LARGEST_RECORD = 1 << 20
#: TensorFlow's numbers for the types that a scalar tensor can have.
_TENSOR_TYPES = {
    1: ("float_val", "<f"),
    2: ("double_val", "<d"),
    3: ("int_val", "<i"),
    9: ("int64_val", "<q"),
}
_SPLITS = {"train": "train", "training": "train", "test": "test"} | dict.fromkeys(
    ("val", "valid", "validation", "eval"), "val"
)


@lru_cache(maxsize=4096)
def _length_checksum(length: int) -> int:
    from tensorboardX.record_writer import masked_crc32c

    return int(masked_crc32c(struct.pack("<Q", length)))


class EventStream:
    """Cuts bytes into events. A record that is not whole yet waits for the rest."""

    def __init__(self) -> None:
        self.damaged = 0
        self._pending = b""
        self._offset = self._to_skip = 0

    def events(self, data: bytes) -> Iterator[tuple[int, Any]]:
        from google.protobuf.message import DecodeError
        from tensorboardX.proto.event_pb2 import Event

        data, at = self._pending + data, self._to_skip
        while at + _HEADER.size <= len(data):
            length, checksum = _HEADER.unpack_from(data, at)
            if checksum != _length_checksum(length):
                raise FormatError(f"the event file is damaged at byte {self._offset + at:,}.")
            start = at + _HEADER.size
            if length <= _LARGEST_RECORD:
                if start + length + _CHECKSUM_BYTES > len(data):
                    break
                try:
                    yield self._offset + at, Event.FromString(data[start : start + length])
                except DecodeError:
                    self.damaged += 1
            at = start + length + _CHECKSUM_BYTES
        self._pending, self._to_skip = data[at:], max(0, at - len(data))
        self._offset += min(at, len(data))


def scalar_of(value: Any) -> float | None:
    """PyTorch writes a `simple_value`; TensorFlow 2 a tensor without dimensions."""
    if value.HasField("simple_value"):
        return float(value.simple_value)
    tensor = value.tensor
    if not value.HasField("tensor") or tensor.tensor_shape.dim or tensor.dtype not in _TENSOR_TYPES:
        return None
    field, layout = _TENSOR_TYPES[tensor.dtype]
    if len(tensor.tensor_content) == struct.calcsize(layout):
        return float(struct.unpack(layout, tensor.tensor_content)[0])
    return next(map(float, getattr(tensor, field)), None)


def series_for(tag: str) -> str:
    """`Loss/train`, `eval/loss` and `val_loss` all name a split, each in its own place."""
    words = re.split(r"[/_ ]+", tag.lower())
    split = next((_SPLITS[word] for word in words if word in _SPLITS), None)
    groups = [part for part in tag.split("/") if part.lower() not in _SPLITS]
    if len(groups) > 1:
        return tag
    label = "".join(groups) or tag
    if re.fullmatch(r"lr[-_].*", label):  # Lightning adds the optimizer's name
        return names.LR
    # Keras writes `epoch_loss`, and Lightning `train_loss_step`.
    label = re.sub(r"^epoch_(?=\w)|(?<=loss)_step$", "", label)
    name = names.series_name(label, split or "train")
    return name.replace("/lm_loss", "/loss") if name.endswith("/lm_loss") else name


class _EventReader:
    def __init__(self) -> None:
        self._stream = EventStream()
        self._series: dict[str, str] = {}
        self._counter: str | None = None
        self._skipped: Counter[str] = Counter()

    @property
    def skipped(self) -> Mapping[str, int]:
        return {**self._skipped, "damaged events": self._stream.damaged}

    def feed(self, data: bytes) -> Batch:
        points: dict[str, list[tuple[int, int, float, float]]] = defaultdict(list)
        for offset, event in self._stream.events(data):
            for value in event.summary.value:
                number = scalar_of(value)
                if number is not None and (name := self._name(value.tag)):
                    points[name].append((offset, event.step, event.wall_time, number))
        batch = Batch()
        for name, rows in points.items():
            offsets, steps, times, values = map(np.array, zip(*rows, strict=True))
            columns = {STEP: steps.astype(np.float64), TIME: times, name: _as_logged(values)}
            kind = Kind(name, counts=name == self._counter)
            batch.put(Rows(kind, offsets, np.zeros_like(offsets), columns))
        return batch

    def preview(self) -> Batch:
        return Batch()

    def finish(self) -> Batch:
        return Batch()

    def _name(self, tag: str) -> str | None:
        if tag not in self._series:
            if len(self._series) >= MAX_SERIES:
                self._skipped[TOO_MANY_SERIES] += 1
                return None
            name = series_for(printable(str(tag)))
            taken = name in self._series.values()
            self._series[tag] = name = (
                f"{name.partition('/')[0]}/{printable(str(tag))}" if taken else name
            )
            # Each tag may count in steps of its own, so only one can tell of a restart.
            if self._counter is None and name.startswith("train/") and names.is_loss_like(name):
                self._counter = name
        return self._series[tag]


def _as_logged(values: Any) -> Any:
    """The shortest decimals that give each single-precision value: 0.1, not 0.10000000149."""
    with np.errstate(over="ignore"):
        single = values.astype(np.float32)
    return np.where(single == values, single.astype(str).astype(np.float64), values)


TENSORBOARD = Format(
    name="tensorboard",
    opens=lambda head: b"brain.Event" in head[12:100] and b"\0" in head[:8],
    reader=_EventReader,
    binary=True,
)

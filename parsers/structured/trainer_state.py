"""Hugging Face's `trainer_state.json`: one document, with the run's history in it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from trainwatch.parsers import names
from trainwatch.parsers.batch import (
    LARGEST_STEP,
    MAX_SERIES,
    STEP,
    TOO_MANY_SERIES,
    Batch,
    Kind,
    Rows,
)
from trainwatch.parsers.columns import missing
from trainwatch.parsers.format import Format, FormatError
from trainwatch.parsers.lines.text import printable
from trainwatch.parsers.metrics import SPLITS
from trainwatch.parsers.notes import LocatedNote, Note, Save, Setting, Total
from trainwatch.parsers.structured.document_reader import (
    MAX_VALUES,
    TOO_MANY_VALUES,
    DocumentReader,
)
from trainwatch.parsers.structured.documents import number_in, without_fraction

_RECORD = Kind("record", zero_hides_nan=True)
#: The state's `global_step`, which can be later than its last record.
_POSITION = Kind("position", counts=True)
_OPENING = re.compile(rb'(?:\xef\xbb\xbf)?\s*\{[^{}\[]{0,2000}"log_history": ?\[')


class _StateReader(DocumentReader):
    too_large = "over 256 MiB, too large for a trainer_state.json. Give the text log instead."
    too_deep = "its JSON is nested too deeply to be a trainer's state."

    def _read(self, document: Any, data: bytes) -> Batch:
        if not isinstance(document, dict) or not isinstance(document.get("log_history"), list):
            raise FormatError("it has no log_history, so it is not a trainer's state.")
        raw = np.frombuffer(data, np.uint8)
        newlines = np.flatnonzero(raw == ord("\n"))
        # Records hold no nested objects, so each opening brace in the history begins one.
        start = data.find(b'"log_history"')
        braces = start + np.flatnonzero(raw[start:] == ord("{"))
        records = [record for record in document["log_history"] if isinstance(record, dict)]
        records, offsets = records[: len(braces)], braces[: len(records)]
        columns = _columns(records, self._skipped)
        end, last_line = len(data) - 1, len(newlines)
        batch = Batch(notes=[LocatedNote(end, last_line, note) for note in _notes(document)])
        batch.put(Rows(_RECORD, offsets, newlines.searchsorted(offsets) + 1, columns))
        if (step := number_in(document.get("global_step"))) is not None:
            place = np.array([end]), np.array([last_line])
            batch.put(Rows(_POSITION, *place, {STEP: np.array([step])}))
        return batch


def _columns(history: list[dict[str, Any]], skipped: Counter[str]) -> dict[str, Any]:
    columns = {STEP: missing(len(history))}
    most_columns = min(MAX_SERIES, MAX_VALUES // max(1, len(history)))
    skip_reason = TOO_MANY_SERIES if most_columns == MAX_SERIES else TOO_MANY_VALUES
    for index, record in enumerate(history):
        if "train_runtime" in record and "loss" not in record:
            continue  # This is the closing record, whose loss is an average of the whole training.
        for key, value in record.items():
            if (number := number_in(value)) is None:
                continue
            split = SPLITS.get(key.partition("_")[0], "train")
            name = STEP if key == "step" else names.series_name(printable(key), split)
            if name not in columns and len(columns) <= most_columns:
                columns[name] = missing(len(history))
            if name in columns:
                columns[name][index] = number
            else:
                skipped[skip_reason] += 1
    return columns


def _notes(state: dict[str, Any]) -> Iterator[Note]:
    for key, value in state.items():
        if isinstance(value, str | float | bool):
            yield Setting(printable(key), printable(str(without_fraction(value))))
    if (total := number_in(state.get("max_steps"))) and 0 < total < LARGEST_STEP:
        yield Total(int(total))
    best = state.get("best_model_checkpoint")
    if isinstance(best, str) and (numbered := re.search(r"checkpoint-([0-9]{1,15})$", best)):
        yield Save(printable(best), int(numbered[1]), is_the_best=True)


TRAINER_STATE = Format(
    name="trainer-state",
    matches_head=lambda head: _OPENING.match(head) is not None,
    reader=_StateReader,
    completion_marker="trainer_state.json",
    rewritten=True,
    samples=(
        '{\n  "epoch": 1.0,\n  "global_step": 10,\n  "log_history": [{"loss": 2.5, "step": '
        "10}]\n}\n",
    ),
)

"""A `history.json`: one JSON document, which a script saves again after each epoch.

It is a list of records, `[{"loss": 2.5}, {"loss": 2.1}]`, or an object of lists, `{"loss": [2.5,
2.1]}`. Many other JSON files look similar, so detection asks for a known metric and refuses lists
of examples or of models.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from trainwatch.parsers.batch import STEP, TOO_MANY_SERIES, Batch, Kind, Rows
from trainwatch.parsers.columns import Floats, missing, present
from trainwatch.parsers.format import Format, FormatError
from trainwatch.parsers.metrics import SPLITS, is_loss_like
from trainwatch.parsers.notes import Axis, AxisName, LocatedNote
from trainwatch.parsers.structured.document_reader import (
    MAX_VALUES,
    TOO_MANY_VALUES,
    DocumentReader,
)
from trainwatch.parsers.structured.documents import leaves, number_in, numbers_in
from trainwatch.parsers.structured.series_names import SeriesNames
from trainwatch.parsers.structured.tracked_run import CLOSING_LABELS

_RECORD = Kind(
    "record", counts=True
)  #: Detection sees a little more than this of a file. A longer document is told by its start.
#: Detection is given a little more than this of a file. A head this long may be a cut document.
_LONG_HEAD = 60_000
_OPENING = re.compile(rb'(?:\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"')
_LIST_OF_NUMBERS = re.compile(r'"([^"]{1,200})"\s*:\s*\[\s*(-?[\d.eE+-]+|NaN|-?Infinity)')
_STEPS = ("global_step", "step", "steps", "iteration", "iterations", "iter")
_EPOCHS = ("epoch", "epochs")
_PHASES = ("split", "phase", "mode", "stage")
_SCORE = re.compile(
    r"(?<![a-z])(?:losses|acc|accs|accuracy|accuracies|f1|auc|auroc|bleu|rouge\w?|m?iou|dice|psnr"
    r"|ssim|map|ppl|perplexity|r?mse|mae|wer|cer|top\d|reward|recall)(?![a-z])"
)
#: These keys show that the records are examples or models, and not the steps of one training.
_EXAMPLE_KEY = re.compile(
    r"(?:.*[_/])?(?:id|idx|index|label|target|pred|prediction|class|fold|seed|trial)s?"
)
#: A record without a counter may hold text only under these keys.
_TEXT_KEY_OF_A_STEP = re.compile(rf".*(?:time|date|elapsed|eta|duration).*|{'|'.join(_PHASES)}")


def _opens_a_history(head: bytes) -> bool:
    try:
        return _is_a_history(head)
    except FormatError:
        return False  # It is nested too deeply, which the reader of JSON Lines will report.


def _is_a_history(head: bytes) -> bool:
    if not (opening := _OPENING.match(head)):
        return False
    is_list, text = bool(opening[1]), head.decode("utf-8-sig", "replace")
    try:
        first, end = json.JSONDecoder(parse_int=float).raw_decode(text, text.index("{"))
    except (ValueError, RecursionError):
        # The object is longer than the head, or is not valid JSON. An invalid history is claimed
        # too, so that the reader can name the faulty line.
        can_be_judged = len(head) >= _LONG_HEAD or text.rstrip().endswith("}")
        return not is_list and can_be_judged and _looks_like_lists_of_metrics(text)
    if is_list:
        has_a_list_on_each_line = re.search(r"\}\]\r?\n\[\{", text)
        return not has_a_list_on_each_line and _is_training_record(first)
    return not text[end:].strip() and _are_lists_of_metrics(dict(leaves(first)))


def _looks_like_lists_of_metrics(text: str) -> bool:
    """For an object that cannot be parsed: whether all its values begin as lists of numbers."""
    if not _LIST_OF_NUMBERS.match(text[1:].lstrip()):
        return False
    lists = _LIST_OF_NUMBERS.findall(text)
    return len(lists) == text.count(":") and any(
        _is_metric(label, has_fraction="." in number) for label, number in lists
    )


def _are_lists_of_metrics(lists: Mapping[str, Any]) -> bool:
    return (
        all(isinstance(values, list) for values in lists.values())
        and (not _names_examples(lists) or _has_counter(lists))
        and any(
            number_in(values[0]) is not None
            and _is_metric(label, has_fraction=any(map(_is_fraction, values)))
            for label, values in lists.items()
            if values
        )
    )


def _is_fraction(value: Any) -> bool:
    return isinstance(value, float) and not value.is_integer()


def _is_metric(label: str, *, has_fraction: bool) -> bool:
    """A bare `train` or `valid` needs a fraction. Whole numbers are a split's size or members."""
    if label.lower() in SPLITS:
        return has_fraction
    return is_loss_like(label) or bool(_SCORE.search(label.lower()))


def _has_counter(labels: Iterable[str]) -> bool:
    return any(label.lower() in (*_STEPS, *_EPOCHS) for label in labels)


def _names_examples(labels: Iterable[str]) -> bool:
    return any(_EXAMPLE_KEY.fullmatch(label.lower()) for label in labels)


def _is_training_record(record: Mapping[str, Any]) -> bool:
    numbers = numbers_in(record)
    if not any(_is_metric(key, has_fraction=_is_fraction(n)) for key, n in numbers.items()):
        return False
    texts = (key for key, value in record.items() if isinstance(value, str) and key not in numbers)
    return _has_counter(numbers) or (
        not _names_examples(record)
        and all(_TEXT_KEY_OF_A_STEP.fullmatch(key.lower()) for key in texts)
    )


class _HistoryReader(DocumentReader):
    too_large = "over 256 MiB, too large for one JSON document. Use JSON Lines."
    trailing_text = "more follows its JSON document. Try --format jsonl."

    def _read(self, document: Any, data: bytes) -> Batch:
        if type(document) not in (list, dict):
            raise FormatError("its JSON is neither a list of records nor an object of lists.")
        is_list = isinstance(document, list)
        columns = (
            self._columns_of_records(document) if is_list else self._columns_of_lists(document)
        )
        if not columns:
            return Batch()
        count = len(next(iter(columns.values())))
        axis, steps = _take_steps(columns, count)
        offsets = _record_offsets(data, count) if is_list else np.arange(count)
        lines = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n")).searchsorted(offsets) + 1
        rows = Rows(_RECORD, offsets, lines, {STEP: steps, **self._as_series(columns)})
        if unplaced := count - int(np.isfinite(steps).sum()):
            self._skipped["records without a step"] += unplaced
        batch = Batch(notes=[LocatedNote(0, 1, Axis(axis))])
        batch.put(rows.take(np.isfinite(steps)))
        return batch

    def _columns_of_records(self, records: list[Any]) -> dict[str, Floats]:
        columns: dict[str, Floats] = {}
        for index, record in enumerate(records):
            if not isinstance(record, dict):
                self._skipped["entries that are no records"] += 1
                continue
            phases = (SPLITS.get(str(record.get(key)).lower()) for key in _PHASES)
            split = next(filter(None, phases), "train")
            # Hugging Face's closing record holds averages of the whole training, not points.
            closing = not CLOSING_LABELS.isdisjoint(record) and "loss" not in record
            for label, value in numbers_in(record).items():
                if not _has_counter([label]):
                    if closing:
                        continue
                    label = label if split == "train" else f"{split}/{label}"
                if label not in columns:
                    if (len(columns) + 1) * len(records) > MAX_VALUES:
                        self._skipped[TOO_MANY_VALUES] += 1
                        continue
                    columns[label] = missing(len(records))
                columns[label][index] = value
        return columns

    def _columns_of_lists(self, document: dict[str, Any]) -> dict[str, Floats]:
        lists = {key: items for key, items in leaves(document) if isinstance(items, list) and items}
        count = max(map(len, lists.values()), default=0)
        columns = {}
        for label, values in lists.items():
            if len(values) < count:
                self._skipped["lists shorter than the others"] += 1
                continue
            column = missing(count)
            for index, number in enumerate(map(number_in, values)):
                if number is not None:
                    column[index] = number
            if present(column).any():
                columns[label] = column
        return columns

    def _as_series(self, columns: Mapping[str, Floats]) -> dict[str, Floats]:
        series, named = SeriesNames(), {}
        # A bare `train` or `valid` is that split's loss, unless another label is. So it comes last.
        for label in sorted(columns, key=lambda label: label.lower() in SPLITS):
            singular = re.sub(r"(?<![a-z])losses$", "loss", label)
            loss = f"{SPLITS.get(label.lower())}/loss"
            is_bare = label.lower() in SPLITS and loss not in named
            if name := series.assign(
                loss if is_bare else label if singular in columns else singular
            ):
                named[name] = columns[label]
            else:
                self._skipped[TOO_MANY_SERIES] += int(present(columns[label]).sum())
        return named


def _take_steps(columns: dict[str, Floats], count: int) -> tuple[AxisName, Floats]:
    """The axis and the steps: the stated steps, else the epochs, else the records' ordinals.

    A column that is used as the step is removed. It is not used if it is constant, and so the
    length of an epoch, or if it starts again with each epoch.
    """
    labels = {label.lower(): label for label in columns}
    step, epoch = (next(filter(None, map(labels.get, keys)), None) for keys in (_STEPS, _EPOCHS))
    if step:
        stated = columns[step][present(columns[step])]
        starts_again = (stated[1:] <= stated[0]) & (stated[1:] < stated[:-1])
        constant = len(stated) > 2 and (stated == stated[0]).all()
        if not constant and not (epoch and starts_again.any()):
            return "step", columns.pop(step)
    if epoch:
        epochs = columns[epoch]
        others = (epochs[present(column)] for label, column in columns.items() if label != epoch)
        if all((own[1:] > own[:-1]).all() for own in others):
            return "epoch", epochs
    return "record", np.arange(1.0, count + 1)


def _record_offsets(data: bytes, count: int) -> Any:
    """The offset of each record, or 0, 1, 2 and so on if braces inside strings spoil the count."""
    raw = np.frombuffer(data, np.uint8)
    braces = np.flatnonzero((raw == ord("{")) | (raw == ord("}")))
    opening = raw[braces] == ord("{")
    starts = braces[opening & (np.cumsum(np.where(opening, 1, -1)) == 1)]
    return starts if len(starts) == count else np.arange(count)


JSON_HISTORY = Format(
    name="json-history",
    matches_head=_opens_a_history,
    reader=_HistoryReader,
    rewritten=True,
    samples=('[\n  {\n    "train": 1.5,\n    "valid": 1.75\n  }\n]\n',),
)

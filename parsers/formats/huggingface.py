"""Hugging Face Trainer 4 and 5, and what builds on it: TRL, Axolotl, Unsloth, ms-swift.

A *record* is a printed dict such as `{'loss': 1.23, 'epoch': 0.4}`. It seldom states its step, so
the step is taken from the progress bar (see `huggingface_steps`). A log without a bar is read
again, and counted by epochs or by records.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from trainwatch.parsers import names
from trainwatch.parsers.bars import TQDM_BAR, bar_fields, with_rate
from trainwatch.parsers.batch import STEP, TOTAL, Batch, Kind, Rows, merge_rows
from trainwatch.parsers.columns import Flags, Floats, first_present, present
from trainwatch.parsers.endings import ends
from trainwatch.parsers.format import Assembler, Format, Reread
from trainwatch.parsers.formats.huggingface_steps import (
    IS_TRAINING,
    LineSequence,
    NoBarError,
    StepFinder,
)
from trainwatch.parsers.notes import (
    Axis,
    Ending,
    Launch,
    LocatedNote,
    Note,
    Resume,
    Save,
    Setting,
    Size,
    Total,
)
from trainwatch.parsers.numerals import COUNT, INTEGER, NUMBER, parse_count
from trainwatch.parsers.record import Field, LineRecord
from trainwatch.parsers.rule import Rule

BAR = Kind("progress bar", counts=True, precedence=1, redrawn=True)
#: The spaces with which tqdm erases a bar before something else is printed.
BLANK = Kind("blanked bar")
RECORD = Kind("record", zero_hides_nan=True)
#: In a log without a bar, the training records give the run's step.
COUNTING_RECORD = replace(RECORD, name="counting record", counts=True)

#: The training bar has no description, or `Training:`, perhaps after a launcher's prefix. Bars with
#: any other description load data or write files.
_TRAINING_BAR_PREFIX = re.compile(r"(?:^|[\])]:?|\d:|Train(?:ing)?:)\s*$")
_LONGEST_BAR_PREFIX = 200
#: A line that begins with this many spaces has erased a bar.
_BLANK_START = " " * 12
_DICT = re.compile(r"\{'(?=[\w/]*loss': |eval_|test_|predict_|train_runtime': )")
_ITEM = re.compile(rf"'([^']{{1,100}})': '?({NUMBER})(?:/(\d+))?'?(?=[,}}])", re.ASCII)
_ALIASES = {
    "step": STEP,
    "global_step": STEP,
    "num_input_tokens_seen": names.TOKENS,
    "num_tokens": names.TOKENS,
    "tokens_per_second_per_gpu": names.TOKENS_PER_S_PER_GPU,
    "tokens/train_per_sec_per_gpu": names.TOKENS_PER_S_PER_GPU,
}


def _dict_fields(text: str, start: int) -> Iterator[Field]:
    """The fields of a record. The closing record gives no metrics, as its loss is an average."""
    items = list(_ITEM.finditer(text, start))
    keys = {item[1] for item in items}
    closing = "train_runtime" in keys and "loss" not in keys
    # `evaluate` and `predict` put a prefix of the caller's choice before each key.
    prefixes = {key.removesuffix("runtime") for key in keys if key.endswith("_runtime")}
    prefix = min(prefixes - {"train_"}, default="eval_")
    is_test = not prefix.startswith(("eval", "val", "dev"))
    evaluation = any(key.startswith(("eval_", prefix)) for key in keys)
    yield Field(IS_TRAINING, None, constant=not (closing or evaluation))
    for item in () if closing else items:
        key = item[1]
        if key == "global_step/max_steps" and item[3]:
            yield from (Field(STEP, item.span(2)), Field(TOTAL, item.span(3)))
        elif key.startswith(("eval_", prefix)):
            label = key.removeprefix("predict_").replace("/", "_")
            name = names.series_name(label, "test" if is_test else "val")
            yield Field(name, item.span(2), label=item.span(1))
        elif not item[3]:
            name = _ALIASES.get(key) or names.series_name(key)
            if not evaluation or name in (STEP, names.EPOCH):
                yield Field(name, item.span(2), label=item.span(1))


def _records(text: str) -> Iterator[LineRecord]:
    if "%" in text and (bar := TQDM_BAR.search(text)):
        if bar.start() < _LONGEST_BAR_PREFIX and _TRAINING_BAR_PREFIX.search(text[: bar.start()]):
            yield LineRecord(BAR, tuple(bar_fields(bar)))
    elif text.startswith(_BLANK_START) and text.lstrip()[:1] in ("", "{"):
        yield LineRecord(BLANK, (Field("blank", None),))
    if opening := _DICT.search(text):
        yield LineRecord(RECORD, tuple(_dict_fields(text, opening.start())))


class _BarAssembler(Assembler):
    """Gives each record its step from the progress bar, and holds it back until that is known."""

    def __init__(self) -> None:
        self._finder = StepFinder()
        self._held: Rows | None = None
        self._last_bar: Rows | None = None
        self._has_finished = self._has_training_bars = False

    def assemble(self, batch: Batch) -> Batch:
        bars, blanks, records = (batch.rows.pop(kind, None) for kind in (BAR, BLANK, RECORD))
        self._has_finished |= any(end.state == "finished" for _, end in batch.notes_of(Ending))
        if training_bars := self._training_bars(batch, bars, blanks, records):
            batch.put(with_rate(training_bars, names.STEPS_PER_S))
            self._has_training_bars = True
        if records:
            self._held = merge_rows([self._held, records]) if self._held else records
        self._emit_placed(batch)
        return batch

    def release(self) -> Batch:
        batch = Batch()
        if self._last_bar and not (self._has_training_bars or self._finder.is_frozen):
            batch.put(with_rate(self._last_bar, names.STEPS_PER_S))
        finder = self._finder
        if self._held and finder.is_frozen:
            # The bar gives no steps, so the records are numbered. If the run has finished, its
            # last record is at the total, and the records can be spread evenly up to that.
            note: Note = Axis("record")
            if self._has_finished and finder.total:
                finder.place_waiting(finder.total)
                note = Total(int(finder.total))
            finder.place_by_number()
            batch.notes.append(
                LocatedNote(int(self._held.offsets[0]), int(self._held.lines[0]), note)
            )
        finder.place_waiting(finder.position)
        self._emit_placed(batch)
        return batch

    def _training_bars(
        self, batch: Batch, bars: Rows | None, blanks: Rows | None, records: Rows | None
    ) -> Rows | None:
        """Pass the batch to the step finder, note any restarts, and return the training bars."""
        if not (bars or blanks or records):
            return None
        try:
            bar_rows = self._finder.feed(LineSequence.of(bars, blanks, records))
        except NoBarError:
            raise Reread(_WITHOUT_BAR) from None
        if bars is None:
            return None
        batch.notes += [
            LocatedNote(int(bars.offsets[at]), int(bars.lines[at]), Launch())
            for at in bar_rows.restarts
        ]
        batch.notes.sort(key=lambda noted: noted.offset)
        if bar_rows.candidate is not None:
            self._last_bar = bars.take(np.array([bar_rows.candidate]))
        return bars if bar_rows.is_training.all() else bars.take(bar_rows.is_training)

    def _emit_placed(self, batch: Batch) -> None:
        """Move the held records whose step is now known into the batch."""
        placed = self._finder.placed
        if self._held and placed:
            rows = self._held.take(slice(len(placed)))
            batch.put(rows.adding({STEP: first_present(rows.get(STEP), np.array(placed, float))}))
            self._held = self._held.take(slice(len(placed), None))
            placed.clear()


class _BarlessAssembler(Assembler):
    """Gives steps to the records of a log that has no progress bar.

    A step that the record states is kept. Otherwise the step is the epoch. If two records print the
    same rounded epoch, the log is read again and the records are numbered instead.
    """

    def __init__(self, *, by_epoch: bool) -> None:
        self._by_epoch = by_epoch
        self._latest = 0.0 if not by_epoch else np.nan

    def assemble(self, batch: Batch) -> Batch:
        records = batch.rows.get(RECORD)
        batch = Batch({}, batch.notes)
        if not records:
            return batch
        training: Flags = records.get(IS_TRAINING) == 1
        stated = present(records.get(STEP))
        steps = self._count(records, training & ~stated)
        records = records.adding({STEP: first_present(records.get(STEP), steps)})
        batch.put(replace(records.take(training), kind=COUNTING_RECORD))
        batch.put(records.take(~training))
        for at in np.flatnonzero(training & ~stated)[:1]:
            axis = Axis("epoch" if self._by_epoch else "record")
            batch.notes.append(LocatedNote(int(records.offsets[at]), int(records.lines[at]), axis))
            batch.notes.sort(key=lambda noted: noted.offset)
        return batch

    def _count(self, records: Rows, counted: Flags) -> Floats:
        """Return each record's epoch, or else the number of `counted` records up to it."""
        if not self._by_epoch:
            ordinals = self._latest + np.cumsum(counted, dtype=np.float64)
            self._latest = float(ordinals[-1])
            return ordinals
        epochs = records.get(names.EPOCH)
        sequence = np.concatenate(([self._latest], epochs[counted]))
        if np.isnan(sequence[1:]).any() or (np.diff(sequence) == 0).any():
            raise Reread(_BY_RECORD)
        self._latest = float(sequence[-1])
        return epochs


def _start_up_notes(match: re.Match[str]) -> Iterator[Setting | Size | Total]:
    """The notes of a line such as `Total optimization steps = 1,000`."""
    label, count = match[1], parse_count(match[2])
    if count and label in ("Total optimization steps", "Total steps"):
        yield Total(count)
    elif count and label.startswith("Total train batch size"):
        yield Size("global_batch_size", count)
    yield Setting(label, match[2])


HUGGINGFACE = Format(
    name="huggingface",
    signature=re.compile(
        # A dict after `loss: ` or `best: ` is a script's own, even if it has the same keys.
        r"\{(?<!loss: \{)(?<!best: \{)'(?:eval_\w*)?loss': .{0,4000}'(?:epoch|learning_rate)': "
        r"|\{'train_runtime': "
    ),
    records=_records,
    rules=(
        Rule(r"\*\*\*\*\* Running training \*\*\*\*\*", Launch()),
        Rule(
            r"(Total optimization steps|Total steps|Total train batch size[^=]{0,60}?"
            r"|Num examples|Num Epochs|Gradient Accumulation steps|Number of trainable parameters)"
            rf" = ({INTEGER})",
            _start_up_notes,
            cue=("Total ", "Num ", "Gradient Acc", "Number of trainable"),
        ),
        Rule(
            rf"Saving model checkpoint to (.{{0,1000}}?(?:checkpoint-({COUNT}))?)\s*$",
            lambda m: Save(m[1], int(m[2]) if m[2] else None),
        ),
        Rule(rf"Continuing training from global step ({COUNT})", lambda m: Resume(int(m[1]))),
        Rule(r"\{'train_runtime': .{0,400}'train_loss'", ends("finished")),
        Rule(r"Training completed\. Do not forget", ends("finished")),
    ),
    assembler=_BarAssembler,
    completion_marker="trainer_state.json",
    may_buffer=True,
    announces_finish=True,
    samples=(
        "{'loss': 1.23, 'grad_norm': 0.5, 'learning_rate': 2e-05, 'epoch': 0.4}",
        "{'eval_loss': '2.498', 'eval_runtime': '0.346', 'epoch': '1'}",
    ),
)
_WITHOUT_BAR = replace(HUGGINGFACE, assembler=partial(_BarlessAssembler, by_epoch=True))
_BY_RECORD = replace(HUGGINGFACE, assembler=partial(_BarlessAssembler, by_epoch=False))

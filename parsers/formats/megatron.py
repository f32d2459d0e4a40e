"""Megatron-LM and its forks: Megatron-DeepSpeed, MindSpeed (ModelLink), GPT-NeoX and Bridge."""

from __future__ import annotations

import re
from collections.abc import Iterator

import numpy as np

from trainwatch.parsers import names
from trainwatch.parsers.batch import DERIVED, STEP, TOTAL, Batch, Kind, Rows
from trainwatch.parsers.carried import CarriedValue
from trainwatch.parsers.columns import Floats, finite_only, present
from trainwatch.parsers.endings import ends, fails
from trainwatch.parsers.format import Format
from trainwatch.parsers.formats import deepspeed
from trainwatch.parsers.formats.megatron_shared import SETTINGS
from trainwatch.parsers.notes import Resume, Save, Size
from trainwatch.parsers.numerals import COUNT, NUMBER
from trainwatch.parsers.record import (
    AS_PRINTED,
    MILLI,
    Field,
    LineRecord,
    Unit,
    fields_from_groups,
    with_main_loss,
)
from trainwatch.parsers.rule import Rule

ITERATION = Kind("iteration", counts=True)
HELD_OUT = Kind("validation")
STEP_TIME = Kind("step time", precedence=1)

#: The column that marks the lines whose step time is in milliseconds. BigScience's fork prints
#: seconds, and the ModelLink export keeps the printed unit.
PRINTED_IN_MS = "printed in ms"

_BATCH_SIZE = "train/global_batch_size"
_SEQ_LENGTH = "train/actual_seqlen"
_TFLOPS = "speed/tflops_per_gpu"
_GIB = Unit(factor=names.GIB)
_SERIES: dict[str, tuple[str, Unit]] = {
    "consumed samples": (names.SAMPLES, AS_PRINTED),
    "consumed tokens": (names.TOKENS, AS_PRINTED),
    "elapsed time per iteration (ms)": (names.STEP_TIME, MILLI),
    "elapsed time per iteration (s)": (names.STEP_TIME, AS_PRINTED),
    "tokens per gpu per second (tgs)": (names.TOKENS_PER_S_PER_GPU, AS_PRINTED),
    "throughput per gpu (tflop/s/gpu)": (_TFLOPS, AS_PRINTED),
    "tflops": (_TFLOPS, AS_PRINTED),
    "max_memory_allocated(gb)": (names.MEMORY_PEAK, _GIB),
    "max_memory_reserved(gb)": (names.MEMORY_PEAK_RESERVED, _GIB),
}
#: The power of ten that turns each of GPT-NeoX's units into TFLOPS.
_FLOPS_SHIFTS = {"PFLOPS": 3, "TFLOPS": 0, "GFLOPS": -3, "MFLOPS": -6}
#: A memory report can follow an iteration line with no newline between. Its fields are not metrics.
_REPORT_LABELS = frozenset({"allocated", "max allocated", "reserved", "max reserved"})
_AUXILIARY_LOSS = re.compile(r"balanc|aux|z_loss|moe|mtp|sop|router")

_ITERATION = re.compile(r"iteration +(\d+)/ *(\d+) \|", re.ASCII)
_LEADING_RATE = re.compile(rf"samples/sec: ({NUMBER}) \| $", re.ASCII)
_FIELD = re.compile(rf"\| +([A-Za-z][^|:]{{0,80}}?) ?: +({NUMBER})([A-Z]FLOPS)?", re.ASCII)
_HELD_OUT = re.compile(
    r"(?<!\S)(\S{1,80}) (?:loss|results) at (?:iteration (\d+)|the end of training)([^|]{0,80})\|",
    re.ASCII,
)
_STEP_TIME = re.compile(rf"Step Time : ({NUMBER})s(?: GPU utilization: ({NUMBER}))?", re.ASCII)


def _iteration_fields(text: str, opening: re.Match[str]) -> Iterator[Field]:
    if rate := _LEADING_RATE.search(text, 0, opening.start()):  # GPT-NeoX
        yield Field(names.SAMPLES_PER_S, rate.span(1))
    for field in _FIELD.finditer(text, opening.end() - 1):
        label = field[1].lower()
        if "flops per gpu" in label:
            if field[3] in _FLOPS_SHIFTS:
                yield Field(_TFLOPS, field.span(2), Unit(shift=_FLOPS_SHIFTS[field[3]]))
        elif label in _SERIES:
            name, unit = _SERIES[label]
            yield Field(name, field.span(2), unit)
            if unit == MILLI:
                yield Field(PRINTED_IN_MS, None)
        elif label not in _REPORT_LABELS:
            yield Field(names.series_name(field[1]), field.span(2), label=field.span(1))


def _with_lm_loss(fields: list[Field], split: str) -> tuple[Field, ...]:
    """The fields, with `lm loss` renamed to be the loss unless the line has a total loss."""
    labels = {field.name for field in fields}
    if f"{split}/lm_loss" not in labels or labels & {f"{split}/loss", f"{split}/total_loss"}:
        # Megatron leaves a NaN loss out of the line. An auxiliary loss must not take its place.
        auxiliary = [field for field in fields if _AUXILIARY_LOSS.search(field.name)]
        return (*with_main_loss((f for f in fields if f not in auxiliary), split), *auxiliary)
    return tuple(
        field._replace(name=f"{split}/loss") if field.name == f"{split}/lm_loss" else field
        for field in fields
    )


def _held_out_record(text: str, opening: re.Match[str]) -> LineRecord:
    """Reads a line such as `validation loss at iteration 100 | lm loss value: 8.01E+00 |`."""
    dataset = opening[1].lower()
    split = "test" if dataset == "test" or "test" in opening[3] else "val"
    is_named = dataset not in ("validation", "valid", "test")
    fields = [
        Field(
            names.series_name(field[1].removesuffix(" value"), split),
            field.span(2),
            label=field.span(1),
        )
        for field in _FIELD.finditer(text, opening.end() - 1)
    ]
    values = _with_lm_loss(fields, split)
    if is_named:  # BigScience's fork prints a line for each data set.
        prefix = names.series_name(dataset.replace("/", "_"), split)
        values = tuple(
            field._replace(name=f"{prefix}_{field.name.partition('/')[2]}") for field in values
        )
        # `wiki2` and `wiki3` have the same shape. Marking the name as a label keeps them apart.
        values += (Field("data set", None, label=opening.span(1)),)
    step = (Field(STEP, opening.span(2)),) if opening[2] and values else ()
    return LineRecord(HELD_OUT, (*step, *values))


def _records(text: str) -> Iterator[LineRecord]:
    if opening := _ITERATION.search(text):
        fields = _with_lm_loss(list(_iteration_fields(text, opening)), "train")
        yield LineRecord(ITERATION, (*fields_from_groups(opening, STEP, TOTAL), *fields))
    elif " at " in text and "|" in text and (opening := _HELD_OUT.search(text)):
        yield _held_out_record(text, opening)
    elif match := _STEP_TIME.search(text):
        yield LineRecord(STEP_TIME, tuple(fields_from_groups(match, names.STEP_TIME, _TFLOPS)))
    yield from deepspeed.records(text)


class _MegatronAssembler(deepspeed.DeepSpeedAssembler):
    """Derives token counts and rates, from the batch size and sequence length stated earlier."""

    def __init__(self) -> None:
        super().__init__(counts=False)
        self._sizes = {"global_batch_size": CarriedValue(), "seq_length": CarriedValue()}

    def assemble(self, batch: Batch) -> Batch:
        batch = super().assemble(batch)
        sizes = list(batch.notes_of(Size))
        batch_size_at, seq_length_at = (
            carried.update_from_pairs((at, size.value) for at, size in sizes if size.name == name)
            for name, carried in self._sizes.items()
        )
        if rows := batch.rows.get(ITERATION):
            batch.put(
                _with_token_figures(rows, batch_size_at(rows.offsets), seq_length_at(rows.offsets))
            )
        return batch


def _with_token_figures(rows: Rows, batch_size: Floats, seq_length: Floats) -> Rows:
    """Adds derived tokens and tokens per second. A size on the line wins over the given one."""

    def printed_or(name: str, otherwise: Floats) -> Floats:
        column = rows.columns.get(name)
        return otherwise if column is None else np.where(present(column), column, otherwise)

    with np.errstate(all="ignore"):
        batch_size = printed_or(_BATCH_SIZE, batch_size)
        seq_length = printed_or(_SEQ_LENGTH, seq_length)
        rate = batch_size * seq_length / rows.get(names.STEP_TIME)
        tokens = printed_or(names.SAMPLES, rows.get(STEP) * batch_size) * seq_length
    figures = {names.TOKENS_PER_S: rate, names.TOKENS: tokens}
    return rows.adding({name + DERIVED: finite_only(column) for name, column in figures.items()})


def _save_note(match: re.Match[str]) -> Save:
    step = int(match[2])
    return Save(f"{match[3].rstrip('/')}/iter_{step:07d}", step, complete=match[1] == "saved")


MEGATRON = Format(
    name="megatron",
    modellink="megatron",
    signature=re.compile(
        r"iteration +\d+/ *\d+ \| (?:consumed|elapsed time)"
        r"|(?:loss|results) at iteration \d+[^|]{0,80}\| lm.loss value",
        re.ASCII,
    ),
    records=_records,
    rules=(
        *SETTINGS,
        *deepspeed.CHECKPOINTS,
        Rule(
            rf"(saving|saved) checkpoint (?:at|from) iteration +({COUNT}) to (\S+)",
            _save_note,
            cue="checkpoint",
        ),
        Rule(
            rf"successfully loaded checkpoint from .{{1,1000}} at iteration ({COUNT})",
            lambda m: Resume(int(m[1])),
        ),
        Rule(r"\[after training is done\]", ends("finished")),
        Rule(r"exiting program after receiving SIG", ends("stopped", "cancelled", vague=True)),
        Rule(r"exiting program after [\d.]+ minutes", ends("stopped", "time-limit")),
        Rule(r"exiting program at iteration", ends("stopped", "interrupted")),
        Rule(r"(?:Unexpected result|found NaN in) .{0,200}(?:loss|grad)", fails, cue="Error"),
    ),
    assembler=_MegatronAssembler,
    announces_finish=True,
    samples=(
        " iteration 20/ 1000 | consumed samples: 640 | elapsed time per iteration (ms): 900.0 |",
        " samples/sec: 206.6 | iteration 1/ 512 | elapsed time per iteration (ms): 2477.1 |",
        " validation loss at iteration 100 | lm loss value: 8.01E+00 | lm loss PPL: 3.03E+03 |",
    ),
)

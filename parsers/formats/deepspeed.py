"""DeepSpeed's own lines: the pipeline engine's loss, the engine's rate, the timer and memory."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from trainwatch.parsers import names
from trainwatch.parsers.batch import STEP, Batch, Kind
from trainwatch.parsers.endings import fails
from trainwatch.parsers.format import Assembler, Format
from trainwatch.parsers.formats.megatron_shared import SETTINGS, memory_reports
from trainwatch.parsers.notes import Launch, Save, SaveComplete
from trainwatch.parsers.numerals import COUNT, NUMBER
from trainwatch.parsers.record import Field, LineRecord, Unit, fields_from_groups
from trainwatch.parsers.rule import Rule

PIPELINE = Kind("pipeline steps", counts=True, precedence=1)
ENGINE = Kind("engine", counts=True, precedence=2)
TIMER = Kind("timer", counts=True, precedence=3)
#: Old versions print `0/40, SamplesPerSec=...`, where 40 counts micro-steps. Such a row gets no
#: step of its own, and so takes the engine's latest step.
OLD_TIMER = Kind("old timer", precedence=4)
MEMORY_USAGE = Kind("memory usage", precedence=5)

_GIB = Unit(factor=names.GIB)
_PIPELINE = re.compile(r"steps: (\d+) (?=loss: )", re.ASCII)
_PIPELINE_FIELD = re.compile(rf" *([^:]{{1,60}}): +({NUMBER})", re.ASCII)
_ENGINE = re.compile(
    rf"step=(\d+), skipped=(\d+), lr=\[(?:np\.float\d+\(|tensor\()?({NUMBER})?", re.ASCII
)
_TIMER = re.compile(
    r"(?:epoch=(\d+)/micro_step=\d+/global_step=(\d+)|(\d+)/\d+), (?=\w*SamplesPerSec=)", re.ASCII
)
_TIMER_FIELD = re.compile(rf"([A-Za-z]{{1,30}})=({NUMBER})", re.ASCII)
_TIMER_SERIES = {
    "CurrSamplesPerSec": (names.SAMPLES_PER_S, Unit()),
    "SamplesPerSec": (names.SAMPLES_PER_S, Unit()),
    "RunningAvgSamplesPerSec": ("speed/mean_samples_per_s", Unit()),
    "MemAllocated": (names.MEMORY_ALLOCATED, _GIB),
    "MaxMemAllocated": (names.MEMORY_PEAK, _GIB),
}
_MEMORY_USAGE = re.compile(
    rf"MA ({NUMBER}) GB +Max_MA ({NUMBER}) GB +CA ({NUMBER}) GB(?: +Max_CA ({NUMBER}) GB)?",
    re.ASCII,
)


def _pipeline_fields(text: str, position: int) -> Iterator[Field]:
    while field := _PIPELINE_FIELD.match(text, position):
        position = field.end()
        name = names.STEP_TIME if field[1] == "iter time (s)" else names.series_name(field[1])
        yield Field(name, field.span(2), label=field.span(1))


def _timer_fields(text: str, position: int) -> Iterator[Field]:
    for field in _TIMER_FIELD.finditer(text, position):
        if field[1] in _TIMER_SERIES:
            name, unit = _TIMER_SERIES[field[1]]
            yield Field(name, field.span(2), unit)


def records(text: str) -> Iterator[LineRecord]:
    """The records of DeepSpeed's lines. Megatron's format uses it too, as they share logs."""
    if match := _PIPELINE.search(text):
        yield LineRecord(
            PIPELINE, (*fields_from_groups(match, STEP), *_pipeline_fields(text, match.end()))
        )
    elif match := _ENGINE.search(text):
        yield LineRecord(ENGINE, tuple(fields_from_groups(match, STEP, "train/skipped", names.LR)))
    elif "SamplesPerSec=" in text and (match := _TIMER.search(text)):
        counters = fields_from_groups(match, names.EPOCH, STEP, names.EPOCH)
        yield LineRecord(
            TIMER if match[2] else OLD_TIMER, (*counters, *_timer_fields(text, match.end()))
        )
    elif match := _MEMORY_USAGE.search(text):
        series = (
            names.MEMORY_ALLOCATED,
            names.MEMORY_PEAK,
            names.MEMORY_RESERVED,
            names.MEMORY_PEAK_RESERVED,
        )
        yield LineRecord(
            MEMORY_USAGE, tuple(f._replace(unit=_GIB) for f in fields_from_groups(match, *series))
        )
    yield from memory_reports(text)


class DeepSpeedAssembler(Assembler):
    """Drops the line for step 0, and decides whether DeepSpeed's steps are the run's steps.

    Pass `counts=False` under a trainer that has a step counter of its own, such as Megatron.
    """

    def __init__(self, *, counts: bool = True) -> None:
        self._counts = counts

    def assemble(self, batch: Batch) -> Batch:
        if engine := batch.rows.get(ENGINE):
            # Every start-up prints `step=0`, even one that resumes. It would look like a restart.
            batch.put(engine.take(engine.get(STEP) > 0))
        if not self._counts:
            for kind in (PIPELINE, ENGINE, TIMER):
                if rows := batch.rows.pop(kind, None):
                    batch.put(replace(rows, kind=replace(kind, counts=False)))
        return batch


_STEP_FOLDER = rf"((?:\S{{0,1000}}/)?global_step({COUNT}))/"
CHECKPOINTS = (
    Rule(
        rf"(?:Saving model checkpoint:|\[Torch\] Saving) {_STEP_FOLDER}",
        lambda m: Save(m[1], int(m[2]), complete=False),
        cue="Saving",
    ),
    Rule(r"Checkpoint \S+ is ready now", SaveComplete()),
    Rule(r"Current loss scale already at minimum", fails),
)

DEEPSPEED = Format(
    name="deepspeed",
    modellink="deepspeed",
    signature=re.compile(
        r"steps: \d+ loss: .{0,400}iter time \(s\)|step=\d+, skipped=\d+, lr=\[|SamplesPerSec=\d",
        re.ASCII,
    ),
    records=records,
    rules=(
        Rule(r"DeepSpeed info: version=", Launch()),
        *SETTINGS,
        *CHECKPOINTS,
    ),
    assembler=DeepSpeedAssembler,
    samples=(
        "steps: 10 loss: 2.3000 iter time (s): 0.400 samples/sec: 640.000",
        "[Rank 0] step=10, skipped=2, lr=[1e-05, 1e-05], mom=[(0.9, 0.95), (0.9, 0.95)]",
        "epoch=0/micro_step=40/global_step=10, RunningAvgSamplesPerSec=170.0",
    ),
)

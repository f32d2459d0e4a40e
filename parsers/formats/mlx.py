"""MLX LoRA: classic `Iter N:` lines, the table of mlx-lm 0.32, mlx-vlm and mlx-lm-lora."""

from __future__ import annotations

import re
from collections.abc import Iterator

from trainwatch.parsers import names
from trainwatch.parsers.batch import STEP, Batch, Kind
from trainwatch.parsers.carried import CarriedValue
from trainwatch.parsers.endings import ends
from trainwatch.parsers.format import Assembler, Format
from trainwatch.parsers.notes import Launch, Note, Resume, Save, Setting, Size, Total
from trainwatch.parsers.numerals import COUNT, INTEGER, NUMBER, parse_count
from trainwatch.parsers.record import GIGA, KILO, Field, LineRecord, fields_from_groups
from trainwatch.parsers.rule import Rule

TRAIN = Kind("train", counts=True)
VALIDATION = Kind("validation")
TEST = Kind("test")
#: mlx-lm-lora's GRPO prints `Iter N:` alone, and then a line for each value.
BLOCK = Kind("block", counts=True)
BLOCK_VALUE = Kind("block value")

_VAL_TIME = "val/time_s"
_ITER = re.compile(rf"Iter ({INTEGER}):(?: (?!Saved)|\s*$)", re.ASCII)
_TEST = re.compile(rf"Test loss ({NUMBER})(?:, Test ppl ({NUMBER}))?", re.ASCII)
_FIELD = re.compile(rf"(?<=[:,] )([A-Za-z][\w/ ]{{0,40}}?):? +({NUMBER}) ?(GB|s\b)?", re.ASCII)
_ROW_START = rf"(?:^|\s)({INTEGER}) +"
_TRAIN_ROW = re.compile(rf"{_ROW_START}({NUMBER}) [▼▲] +({NUMBER}) +({NUMBER})k", re.ASCII)
_VAL_ROW = re.compile(rf"{_ROW_START}   val +({NUMBER}) +({NUMBER})s\s*$", re.ASCII)
_BLOCK_LINES = {
    re.compile(pattern, re.ASCII): series
    for pattern, series in {
        rf"Loss: ({NUMBER})\s*$": [names.LOSS],
        rf"Total Rewards: +μ=({NUMBER}), σ=({NUMBER})": ["train/reward", "train/reward_std"],
        rf"KL Divergence: ({NUMBER})": ["train/kl_divergence"],
        rf"Learning Rate: ({NUMBER})": [names.LR],
        rf"Speed: ({NUMBER}) it/s, ({NUMBER}) tok/s": [names.STEPS_PER_S, names.TOKENS_PER_S],
        rf"Memory: ({NUMBER})GB": [names.MEMORY_PEAK],
    }.items()
}
_ALIASES = {
    "train/trained_tokens": names.TOKENS,
    "train/trained_tok": names.TOKENS,
    "train/peak_mem": names.MEMORY_PEAK,
    "val/took": _VAL_TIME,
}


def _labelled_fields(text: str, start: int, split: str) -> Iterator[Field]:
    for match in _FIELD.finditer(text, start):
        name = names.series_name(match[1], split)
        name = _ALIASES.get(name, name)
        if name != names.MEMORY_PEAK:
            yield Field(name, match.span(2), label=match.span(1))
        elif match[3]:
            yield Field(name, match.span(2), GIGA)


def _records(text: str) -> Iterator[LineRecord]:
    if opening := _ITER.search(text):
        is_validation = text.startswith("Val ", opening.end())
        fields = tuple(_labelled_fields(text, opening.end(), "val" if is_validation else "train"))
        step = Field(STEP, opening.span(1))
        if fields:
            yield LineRecord(VALIDATION if is_validation else TRAIN, (step, *fields))
        elif text.endswith(":"):
            yield LineRecord(BLOCK, (step,))
    elif "k" in text and (row := _TRAIN_ROW.search(text)):
        tokens = Field(names.TOKENS, row.span(4), KILO)
        yield LineRecord(
            TRAIN, (*fields_from_groups(row, STEP, names.LOSS, names.TOKENS_PER_S), tokens)
        )
    elif "  val " in text and (row := _VAL_ROW.search(text)):
        yield LineRecord(
            VALIDATION, tuple(fields_from_groups(row, STEP, names.VAL_LOSS, _VAL_TIME))
        )
    elif row := _TEST.search(text):
        yield LineRecord(TEST, tuple(fields_from_groups(row, "test/loss", "test/ppl")))
    elif ": " in text:
        yield from _block_values(text)


def _block_values(text: str) -> Iterator[LineRecord]:
    for pattern, series in _BLOCK_LINES.items():
        if match := pattern.match(text):
            fields = fields_from_groups(match, *series)
            if series == [names.MEMORY_PEAK]:
                fields = [fields[0]._replace(unit=GIGA)]
            yield LineRecord(BLOCK_VALUE, tuple(fields))


def _launch_notes(total: str) -> Iterator[Note]:
    # MLX counts from 1 again when it resumes, so every launch starts at the beginning.
    yield from (Launch(), Resume(0))
    if count := parse_count(total):
        yield from (Total(count), Setting("iters", total))


def _header_notes(match: re.Match[str]) -> Iterator[Note]:
    """The notes of one row of the box of settings that mlx-lm 0.32 prints at start-up."""
    if match[1] != "batch · iters":
        yield Setting(match[1], match[2])
        return
    batch, _, total = match[2].partition(" · ")
    yield from _launch_notes(total)
    if count := parse_count(batch):
        yield from (Size("global_batch_size", count), Setting("batch", batch))


def _save_notes(match: re.Match[str]) -> Iterator[Note]:
    paths = re.split(r"(?<=\.safetensors) and |(?<=\.npz) and ", match[2])
    return (Save(path, parse_count(match[1])) for path in paths)


class _MlxAssembler(Assembler):
    """Gives each value of a block the step of the `Iter N:` line above it."""

    def __init__(self) -> None:
        self._block_step = CarriedValue()

    def assemble(self, batch: Batch) -> Batch:
        blocks = batch.rows.get(BLOCK)
        step_at = self._block_step.update(
            blocks.offsets if blocks else [], blocks.get(STEP) if blocks else []
        )
        if values := batch.rows.get(BLOCK_VALUE):
            steps = step_at(values.offsets)
            batch.put(values.adding({STEP: steps}).take(steps >= 0))
        return batch


MLX = Format(
    name="mlx",
    signature=re.compile(
        r"Iter \d+: (?:Train loss |Val loss |loss \S+, .{0,200}tok/s )"
        r"|Starting training\.\.\., iter|iter {3}train_loss {5}tok/s"
        r"|  \d[\d,]* {2,8}\S{3,12} [▼▲] {2,10}\d",
        re.ASCII,
    ),
    records=_records,
    rules=(
        Rule(r"^Training$", Launch()),
        Rule(rf"Starting training\.*, iter(?:ation)?s: ({COUNT})", lambda m: _launch_notes(m[1])),
        Rule(r"╭─ mlx_lm\.lora", Launch()),
        Rule(r"│ {4}(\w+(?: ·)?(?: \w+)?) {3,}(\S+(?: \S+)*) *│", _header_notes, cue="│    "),
        Rule(r"Trainable parameters:? (.+)", lambda m: Setting("trainable parameters", m[1])),
        Rule(r"Loading fine-tuned weights from (.+)", lambda m: Setting("resumed from", m[1])),
        Rule(rf"Node \d+ of ({COUNT})", lambda m: Size("world_size", int(m[1]))),
        Rule(
            r"Iter (\d+): Saved adapter weights to (.+?)\.?\s*$",
            _save_notes,
            cue="Saved adapter",
        ),
        Rule(r"  save  ((\d+)_\S+)", lambda m: Save(m[1], parse_count(m[2]))),
        Rule(r"Saved final (?:adapter )?weights to (.+?)\.?\s*$", lambda m: Save(m[1])),
        Rule(r"Saved final (?:adapter )?weights to ", ends("finished")),
    ),
    assembler=_MlxAssembler,
    validates_before_update=True,
    announces_finish=True,
    samples=(
        "Iter 10: Train loss 2.100, Learning Rate 1.000e-05, It/sec 0.500, Tokens/sec 300.000",
        "Iter 200: Val loss 1.900, Val took 12.300s",
        "Iter 10: loss 0.690, acc 0.600, lr 1.000e-05, it/s 0.500, tok/s 90.000, peak_mem 9.100GB",
        "    50    1.800 ▼    1,819      5.0k",
    ),
)

"""Jobs that count a data set's tokens. They print its path, a progress bar and the total."""

from __future__ import annotations

import re
from collections.abc import Iterator

from trainwatch.parsers import names
from trainwatch.parsers.bars import TQDM_BAR, bar_fields, with_rate
from trainwatch.parsers.batch import Batch, Kind
from trainwatch.parsers.format import Assembler, Format
from trainwatch.parsers.notes import Axis, Ending, Note, Setting
from trainwatch.parsers.numerals import INTEGER
from trainwatch.parsers.record import LineRecord, fields_from_groups
from trainwatch.parsers.rule import Rule

DATASET = "dataset"
#: The total is also kept as this setting, because a float cannot hold every large integer exactly.
TOKENS = "tokens"

_BAR = Kind("progress bar", counts=True, redrawn=True)
_TOTAL = Kind("total")
#: A script may count its tokens and then train. A line with a metric shows that it is a training.
_TRAINING_METRIC = re.compile(r"(?i)(?:loss|acc(?:uracy)?|reward|ppl)\W{1,4}\d+\.\d")
_TOTAL_LINE = re.compile(rf"Total number of tokens: +({INTEGER})(?![\d.])", re.ASCII)


def _records(text: str) -> Iterator[LineRecord]:
    if bar := TQDM_BAR.search(text):
        yield LineRecord(_BAR, tuple(bar_fields(bar)))
    if total := _TOTAL_LINE.search(text):
        yield LineRecord(_TOTAL, tuple(fields_from_groups(total, names.TOKENS)))


def _total_notes(match: re.Match[str]) -> tuple[Note, ...]:
    return Setting(TOKENS, match[1].replace(",", "")), Ending("finished", text=match[0])


class _CountAssembler(Assembler):
    def assemble(self, batch: Batch) -> Batch:
        if bars := batch.rows.get(_BAR):
            batch.put(with_rate(bars, names.SAMPLES_PER_S))
        return batch


TOKENCOUNT = Format(
    name="tokencount",
    signature=re.compile(r"Counting tokens in  ?\S"),
    cue="Counting tokens in",
    is_disproved_by=lambda text: _TRAINING_METRIC.search(text) is not None,
    records=_records,
    rules=(
        Rule(
            r"Counting tokens in +(\S.*)",
            lambda m: (Setting(DATASET, m[1].strip()), Axis("document")),
        ),
        Rule(_TOTAL_LINE.pattern, _total_notes),
    ),
    assembler=_CountAssembler,
    announces_finish=True,
    counts_tokens=True,
    samples=("Counting tokens in  data/wiki.bin",),
)

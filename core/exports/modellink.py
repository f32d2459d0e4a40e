"""Writes the three files that ModelLink's test pipeline compares."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from decimal import Decimal

import numpy as np

from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.errors import TrainwatchError
from trainwatch.core.exports.destination import replacing
from trainwatch.parsers import names
from trainwatch.parsers.batch import RANK, STEP, Batch
from trainwatch.parsers.columns import present
from trainwatch.parsers.formats import deepspeed, megatron, megatron_shared

SUFFIXES = ("_loss.tsv", "_memory.tsv", "_parameters.json")


def check_format(run: Snapshot) -> None:
    if run.reading.format.modellink is None:
        raise TrainwatchError(
            f"{run.reading.address}: --to modellink needs a Megatron or DeepSpeed log, "
            f"and this is {run.reading.format.name}. Use --to csv."
        )


def write_modellink(run: Snapshot, batches: Sequence[Batch], prefix: str) -> None:
    """Writes the files from the parser's batches of rows.

    ModelLink wants a row for every iteration line, and the run keeps only one point for each step.
    """
    is_megatron = run.reading.format.modellink == "megatron"
    batch_size, seq_length = run.size("global_batch_size") or 0, run.size("seq_length") or 0
    parameters = (
        {
            "global_batch_size": batch_size,
            "seq_length": seq_length,
            "world_size": run.size("world_size") or 0,
        }
        if is_megatron
        else {"train_batch_size": batch_size, "seq-length": seq_length}
    )
    contents = (
        ["step\tloss\titer_time\n", *_loss_rows(batches, is_megatron=is_megatron)],
        [
            "rank_id\tmemory\n",
            *(f"{rank}\t{size}\n" for rank, size in sorted(_memory_by_rank(batches))),
        ],
        [json.dumps(parameters), "\n"],
    )
    for suffix, lines in zip(SUFFIXES, contents, strict=True):
        with replacing(prefix + suffix) as file:
            file.writelines(lines)


def _loss_rows(batches: Sequence[Batch], *, is_megatron: bool) -> Iterator[str]:
    for batch in batches:
        if rows := batch.rows.get(megatron.ITERATION if is_megatron else deepspeed.PIPELINE):
            losses = np.where(present(rows.get(names.LOSS)), rows.get(names.LOSS), np.inf)
            in_ms = present(rows.get(megatron.PRINTED_IN_MS))
            columns = (rows.get(STEP), losses, rows.get(names.STEP_TIME), in_ms)
            for step, loss, seconds, ms in zip(
                *(column.tolist() for column in columns), strict=True
            ):
                # `Decimal` restores the printed digits, to which `seconds * 1000` can add noise.
                printed = float(Decimal(repr(seconds)).scaleb(3)) if ms else seconds
                yield f"{step:.0f}\t{loss}\t{printed}\n"


def _memory_by_rank(batches: Sequence[Batch]) -> Iterator[tuple[int, float]]:
    for batch in batches:
        if rows := batch.rows.get(megatron_shared.MEMORY):
            rows = rows.take(present(rows.get(names.MEMORY_ALLOCATED)))
            ranks = np.nan_to_num(rows.get(RANK)).tolist()
            sizes = (rows.get(names.MEMORY_ALLOCATED) / names.MIB).tolist()
            yield from zip(map(int, ranks), sizes, strict=True)

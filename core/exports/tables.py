"""CSV and JSON Lines: a row for each step, and a column for each series."""

from __future__ import annotations

import csv
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TextIO

import numpy as np

from trainwatch.core.runs.series import Series
from trainwatch.core.runs.snapshot import Snapshot
from trainwatch.core.summary import plain, whole

_ROWS_AT_ONCE = 4096
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def _rows(series: Sequence[Series], newer_than: float = -1) -> Iterator[dict[str, Any]]:
    """`newer_than` is a position in the log."""
    fresh = [(one, one.positions > newer_than) for one in series]
    points = [(one.name, one.steps[keep], one.values[keep]) for one, keep in fresh]
    steps = np.unique(np.concatenate([np.empty(0), *(own for _, own, _ in points)]))
    for start in range(0, len(steps), _ROWS_AT_ONCE):
        block = steps[start : start + _ROWS_AT_ONCE]
        rows: dict[float, dict[str, Any]] = {step: {"step": whole(step)} for step in block.tolist()}
        for name, own_steps, values in points:
            part = slice(
                own_steps.searchsorted(block[0]), own_steps.searchsorted(block[-1], "right")
            )
            for step, value in zip(own_steps[part].tolist(), values[part].tolist(), strict=True):
                rows[step][name] = plain(value)
        yield from rows.values()


def _ordered(run: Snapshot) -> list[Series]:
    return [run.series[name] for name in run.series.by_importance()]


def _as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell.lstrip(" ").startswith(_FORMULA_STARTS) else cell


def write_csv(runs: Sequence[Snapshot], out: TextIO, *, named: bool) -> None:
    columns = ["step", *dict.fromkeys(name for run in runs for name in run.series.by_importance())]
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(["run"] * named + [_as_text(column) for column in columns])
    for run in runs:
        label: list[Any] = [_as_text(run.name)] * named
        writer.writerows(
            label + [row.get(column) for column in columns] for row in _rows(_ordered(run))
        )


def write_jsonl(
    runs: Sequence[Snapshot], out: TextIO, *, named: bool, sent: Mapping[str, float] | None = None
) -> dict[str, float]:
    """Writes the points read after each run's position in `sent`, and gives the new positions."""
    reached = dict(sent or {})
    for run in runs:
        series, label = _ordered(run), {"run": run.name} if named else {}
        for row in _rows(series, reached.get(run.key, -1)):
            out.write(json.dumps(label | row, allow_nan=False) + "\n")
        latest = (float(one.positions.max()) for one in series)
        reached[run.key] = max([reached.get(run.key, -1), *latest])
    return reached

"""CSV and JSON Lines: a row for each step, and a column for each series."""

from __future__ import annotations

import csv
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TextIO

import numpy as np

from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.reports.summary import plain, whole
from trainwatch.core.runs.series import Series

_ROWS_AT_ONCE = 4096
_ROUNDING = 0.006
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def _rows(series: Sequence[Series]) -> Iterator[dict[str, Any]]:
    points = [(one.name, one.steps, one.values) for one in series]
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
    runs: Sequence[Snapshot],
    out: TextIO,
    *,
    named: bool,
    sent: Mapping[str, Snapshot] | None = None,
) -> None:
    """Writes the points that each run did not have in its snapshot in `sent`."""
    for run in runs:
        series, label = _ordered(run), {"run": run.name} if named else {}
        if earlier := (sent or {}).get(run.key):
            series = [_new_points(one, earlier, run) for one in series]
        for row in _rows(series):
            out.write(json.dumps(label | row, allow_nan=False) + "\n")


def _new_points(series: Series, earlier: Snapshot, run: Snapshot) -> Series:
    known = earlier.series.get(series.name)
    if known is None:
        return series
    index = known.steps.searchsorted(series.steps).clip(max=len(known) - 1)
    # A point that a second file gives with more digits is still the same point.
    rounding = _ROUNDING if len(run.files) > 1 else 0
    same = np.isclose(series.values, known.values[index], rounding, 0, equal_nan=True)
    same &= known.steps[index] == series.steps
    for restart in run.record.restarts[len(earlier.record.restarts) :]:
        same &= series.steps < restart.first_step
    return series.taken(np.flatnonzero(~same))

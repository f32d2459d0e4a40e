"""Exports CSV and JSON Lines, with a row for each step and a column for each series."""

from __future__ import annotations

import csv
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TextIO

import numpy as np

from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.exports.destination import inputs_of, refuse_sources, replacing
from trainwatch.core.reports.json_numbers import json_count, json_float
from trainwatch.core.runs.series import Series

#: Rows are built in blocks, so that a long run never has all its rows in memory as dicts.
_ROWS_PER_BLOCK = 4096
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def rows_of(series: Sequence[Series]) -> Iterator[dict[str, Any]]:
    """Yields a row for each step at which any of the series has a point, in order of step."""
    points = [(one.name, one.steps, one.values) for one in series]
    steps = np.unique(np.concatenate([np.empty(0), *(own for _, own, _ in points)]))
    for start in range(0, len(steps), _ROWS_PER_BLOCK):
        block = steps[start : start + _ROWS_PER_BLOCK]
        rows: dict[float, dict[str, Any]] = {
            step: {"step": json_count(step)} for step in block.tolist()
        }
        for name, own_steps, values in points:
            part = slice(
                own_steps.searchsorted(block[0]), own_steps.searchsorted(block[-1], "right")
            )
            for step, value in zip(own_steps[part].tolist(), values[part].tolist(), strict=True):
                rows[step][name] = json_float(value)
        yield from rows.values()


def ordered_series(run: Snapshot) -> list[Series]:
    return [run.series[name] for name in run.series.by_importance()]


def _escape_formula(cell: str) -> str:
    """Puts `'` before a cell that a spreadsheet would otherwise run as a formula."""
    return f"'{cell}" if cell.lstrip(" ").startswith(_FORMULA_STARTS) else cell


def write_csv(runs: Sequence[Snapshot], out: TextIO, *, named: bool) -> None:
    columns = ["step", *dict.fromkeys(name for run in runs for name in run.series.by_importance())]
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(["run"] * named + [_escape_formula(column) for column in columns])
    for run in runs:
        label: list[Any] = [_escape_formula(run.name)] * named
        writer.writerows(
            label + [row.get(column) for column in columns] for row in rows_of(ordered_series(run))
        )


def json_line(run_name: str | None, row: Mapping[str, Any]) -> str:
    label = {} if run_name is None else {"run": run_name}
    return json.dumps({**label, **row}, allow_nan=False) + "\n"


def write_jsonl(runs: Sequence[Snapshot], out: TextIO, *, named: bool) -> None:
    for run in runs:
        name = run.name if named else None
        out.writelines(json_line(name, row) for row in rows_of(ordered_series(run)))


class TableFile:
    """A CSV or JSON Lines file, which is written again at each update.

    `typed` holds the source arguments of the command, none of which may be overwritten.
    """

    is_stream = False

    def __init__(self, path: str, form: str, *, several: bool, typed: Sequence[str]) -> None:
        self._path = path
        self._write = write_csv if form == "csv" else write_jsonl
        self._several = several
        self._source_arguments = typed

    def update(self, runs: Sequence[Snapshot]) -> None:
        refuse_sources(self._path, inputs_of(self._source_arguments, runs))
        with replacing(self._path) as file:
            self._write(runs, file, named=self._several or len(runs) > 1)

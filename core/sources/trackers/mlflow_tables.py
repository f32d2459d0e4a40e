"""The runs in MLflow's SQL store."""

from __future__ import annotations

import math
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from trainwatch.core.sources.source import Replaced
from trainwatch.core.sources.trackers.database import Transaction
from trainwatch.core.sources.trackers.table_tail import Page, TableTail, number_sql, text_sql
from trainwatch.parsers.structured.documents import LONGEST_NAME, LONGEST_VALUE
from trainwatch.parsers.structured.tracked_run import DAMAGED
from trainwatch.parsers.structured.tracker_lines import line

_MAX_RUNS = 100_000
_LONGEST_STATUS = 20
_RUN = text_sql("run_uuid", LONGEST_NAME)
_KEY = text_sql("key", LONGEST_NAME)
_STATUS = text_sql("status", _LONGEST_STATUS)
#: SQL has no infinity, so MLflow stores the largest float in its place.
_INFINITIES = {sys.float_info.max: math.inf, -sys.float_info.max: -math.inf}


class _Run(NamedTuple):
    name: str
    status: str | None
    deleted: bool


class MlflowTables:
    tracker = "mlflow"
    required_columns: Mapping[str, set[str]] = {
        "runs": {"run_uuid", "name", "status", "lifecycle_stage"},
        "metrics": {"run_uuid", "key", "value", "timestamp", "step"},
        "params": {"run_uuid", "key", "value"},
    }

    def __init__(self, tables: Mapping[str, set[str]]) -> None:
        is_nan = number_sql("is_nan") if "is_nan" in tables["metrics"] else "0"
        numbers = map(number_sql, ("timestamp", "value", "step"))
        self._metrics = TableTail("metrics", _RUN, *numbers, is_nan, _KEY)
        # One extra character is read, so that a value that is too long is later marked as cut.
        self._params = TableTail("params", _RUN, _KEY, text_sql("value", LONGEST_VALUE + 1))
        name = "name"
        if {"run_uuid", "key", "value"} <= tables.get("tags", set()):
            # Older versions keep the run's name in a tag.
            tag = "SELECT value FROM tags WHERE key = 'mlflow.runName' AND run_uuid = runs.run_uuid"
            name = f"coalesce(nullif(name, ''), ({tag}))"
        self._select_runs = (
            f"SELECT {_RUN}, {text_sql(name, LONGEST_NAME)}, {_STATUS}, "
            f"lifecycle_stage = 'deleted' FROM runs ORDER BY rowid DESC LIMIT {_MAX_RUNS}"
        )
        self._runs: dict[str, _Run] = {}
        #: The runs that have changed since their status was last given. It must follow their
        #: points.
        self._status_due: dict[str, None] = {}

    def fetch(self, transaction: Transaction, *, recount: bool) -> tuple[Any, Page, Page]:
        """Reads the runs and a page of each table. It keeps no state, as the read may be void."""
        self._metrics.check(transaction, recount=recount)
        self._params.check(transaction, recount=recount)
        runs = transaction.connection.execute(self._select_runs).fetchall()
        return runs, self._params.fetch(transaction), self._metrics.fetch(transaction)

    def lines(self, run_rows: Any, params: Page, metrics: Page) -> Iterator[bytes]:
        """The lines for what `fetch` returned, after which the tables move on to the next page."""
        runs = {
            key: _Run(name or key, status, bool(deleted))
            for key, name, status, deleted in reversed(run_rows)
            if key
        }
        for key, known in self._runs.items():
            if known.deleted != (key not in runs or runs[key].deleted):
                raise Replaced  # The run has been deleted or restored.
        for key, run in runs.items():
            if not run.deleted and run != self._runs.get(key):
                yield line("id", key, key) + line("name", key, run.name)
                self._status_due[key] = None
        self._runs = runs
        yield from self._row_lines(params, metrics)
        if not params.full and not metrics.full:
            yield from (line("status", key, runs[key].status) for key in self._status_due)
            self._status_due.clear()

    def _row_lines(self, params: Page, metrics: Page) -> Iterator[bytes]:
        settings, damaged_params = self._settings_by_run(params)
        points, damaged_points = self._points_by_run(metrics)
        self._params.advance(params)
        self._metrics.advance(metrics)
        for verb, by_run in (("settings", settings), ("points", points)):
            for key, content in by_run.items():
                if not self._runs[key].deleted:
                    yield line(verb, key, content)
                    self._status_due[key] = None
        if damaged := damaged_params + damaged_points:
            yield line("skipped", "", DAMAGED, damaged)

    def _settings_by_run(self, params: Page) -> tuple[dict[str, dict[str, str]], int]:
        """Each run's settings, and the number of damaged rows."""
        settings: dict[str, dict[str, str]] = defaultdict(dict)
        damaged = params.lost
        for _, key, name, text in params.rows:
            if key in self._runs and name is not None and text is not None:
                settings[key][name] = text
            else:
                damaged += 1
        return settings, damaged

    def _points_by_run(self, metrics: Page) -> tuple[dict[str, list[Any]], int]:
        """Each run's points, and the number of damaged rows."""
        points: dict[str, list[Any]] = defaultdict(list)
        damaged = metrics.lost
        for _, key, milliseconds, value, step, is_nan, label in metrics.rows:
            value = math.nan if is_nan else _INFINITIES.get(value, value)
            if key in self._runs and label and value is not None and step is not None:
                time = milliseconds / 1000 if milliseconds else math.nan
                points[key].append((label, value, step, time))
            else:
                damaged += 1
        return points, damaged

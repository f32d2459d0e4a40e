"""The runs in a trackio project's database."""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime, timezone
from typing import Any

from trainwatch.core.sources.source import Replaced
from trainwatch.core.sources.trackers.database import Transaction
from trainwatch.core.sources.trackers.table_tail import Page, TableTail, number_sql, text_sql
from trainwatch.parsers.format import FormatError
from trainwatch.parsers.structured.documents import LONGEST_NAME, flat_settings, load_json
from trainwatch.parsers.structured.tracked_run import DAMAGED
from trainwatch.parsers.structured.tracker_lines import line

_LONGEST_JSON = 4 << 20
_LONGEST_TIMESTAMP = 64
_NAME = text_sql("run_name", LONGEST_NAME)
#: trackio adds settings of its own, such as `_Username` and `_Command`. They are left out.
_OWN_SETTING = re.compile(r"_[A-Z][a-z]")


def _run_key_sql(columns: set[str]) -> str:
    """The SQL for a row's run: its id, or its name in old versions, which have no ids."""
    return text_sql("run_id", LONGEST_NAME) if "run_id" in columns else _NAME


class TrackioTables:
    tracker = "trackio"
    required_columns: Mapping[str, set[str]] = {
        "metrics": {"run_name", "timestamp", "step", "metrics"}
    }

    def __init__(self, tables: Mapping[str, set[str]]) -> None:
        self._run_key_sql = _run_key_sql(tables["metrics"])
        timestamp = text_sql("timestamp", _LONGEST_TIMESTAMP)
        values = text_sql("metrics", _LONGEST_JSON)
        self._metrics = TableTail(
            "metrics", self._run_key_sql, timestamp, number_sql("step"), _NAME, values
        )
        self._configs = None
        if {"run_name", "config"} <= tables.get("configs", set()):
            config = text_sql("config", _LONGEST_JSON)
            self._configs = TableTail("configs", _run_key_sql(tables["configs"]), _NAME, config)
        self._names: dict[str, str] = {}
        #: The id of each run's first row. Reading it again shows whether the run was renamed or
        #: deleted.
        self._first_rows: dict[str, int] = {}

    def fetch(self, transaction: Transaction, *, recount: bool) -> tuple[Any, Page, Page]:
        """Reads the runs' names and a page of each table. It changes nothing."""
        self._metrics.check(transaction, recount=recount)
        select = f"SELECT {self._run_key_sql}, {_NAME} FROM metrics WHERE rowid = ?"
        names = {}
        for key, row_id in self._first_rows.items():
            row = transaction.connection.execute(select, (row_id,)).fetchone()
            if row is None or row[0] != key:
                raise Replaced
            names[key] = row[1]
        # trackio replaces a changed configuration with a new row, so a row that is gone is normal.
        configs = self._configs.fetch(transaction) if self._configs else Page([], False, 0, 0)
        return names, configs, self._metrics.fetch(transaction)

    def lines(self, names: Any, configs: Page, metrics: Page) -> Iterator[bytes]:
        """The lines for what `fetch` returned, after which the tables move on to the next page."""
        skipped = Counter({DAMAGED: configs.lost + metrics.lost})
        settings = []
        for _, key, name, text in configs.rows:
            if key and (config := _settings_in(text)) is not None:
                names.setdefault(key, name)
                settings.append(line("settings", key, config))
            else:
                skipped["unreadable settings"] += 1
        records = self._records_by_run(metrics, names, skipped)
        if self._configs:
            self._configs.advance(configs)
        self._metrics.advance(metrics)
        for key, name in names.items():
            if self._names.get(key) != (name or key):
                self._names[key] = name or key
                yield line("id", key, key) + line("name", key, name or key)
        yield from settings
        yield from (line("records", key, rows) for key, rows in records.items())
        yield from (line("skipped", "", *pair) for pair in skipped.items() if pair[1])

    def _records_by_run(
        self, metrics: Page, names: dict[str, str], skipped: Counter[str]
    ) -> dict[str, list[Any]]:
        """Each run's records. The names of new runs are added to `names`."""
        records: dict[str, list[Any]] = defaultdict(list)
        for row_id, key, timestamp, step, name, text in metrics.rows:
            if not key or step is None or text is None:
                skipped[DAMAGED] += 1
            elif len(text) >= _LONGEST_JSON:
                skipped["records over 4 MiB"] += 1
            else:
                if self._first_rows.setdefault(key, row_id) == row_id:
                    names[key] = name
                records[key].append((text, step, _seconds(timestamp)))
        return records


def _settings_in(text: str | None) -> dict[str, str] | None:
    try:
        config = load_json(text or "")
        if isinstance(config, dict):
            return flat_settings({k: v for k, v in config.items() if not _OWN_SETTING.match(k)})
    except FormatError:
        pass
    return None


def _seconds(timestamp: str | None) -> float:
    """An ISO time in seconds, or NaN. One without a zone is read as UTC, as in a log."""
    try:
        moment = datetime.fromisoformat((timestamp or "").replace("Z", "+00:00"))
        return moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp()
    except (ValueError, OverflowError):
        return math.nan

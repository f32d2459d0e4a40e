"""The runs in a trackio project's database."""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime, timezone
from typing import Any

from trainwatch.core.sources.source import Replaced
from trainwatch.core.sources.trackers.database import View
from trainwatch.core.sources.trackers.table_tail import Page, TableTail, number_of, text_of
from trainwatch.parsers.format import FormatError
from trainwatch.parsers.structured.documents import LONGEST_NAME, flat_settings, load_json
from trainwatch.parsers.structured.tracked_run import DAMAGED
from trainwatch.parsers.structured.tracker_lines import line

_LONGEST_JSON = 4 << 20
_NAME = text_of("run_name", LONGEST_NAME)
#: Such as `_Username` and `_Command`, which trackio adds.
_OWN_SETTING = re.compile(r"_[A-Z][a-z]")


def _key(columns: set[str]) -> str:
    """Before runs had ids, they were known by their names."""
    return text_of("run_id", LONGEST_NAME) if "run_id" in columns else _NAME


class TrackioTables:
    tracker = "trackio"
    needs: Mapping[str, set[str]] = {"metrics": {"run_name", "timestamp", "step", "metrics"}}

    def __init__(self, tables: Mapping[str, set[str]]) -> None:
        self._key = _key(tables["metrics"])
        stamp, values = text_of("timestamp", 64), text_of("metrics", _LONGEST_JSON)
        self._metrics = TableTail("metrics", self._key, stamp, number_of("step"), _NAME, values)
        self._configs = None
        if {"run_name", "config"} <= tables.get("configs", set()):
            config = text_of("config", _LONGEST_JSON)
            self._configs = TableTail("configs", _key(tables["configs"]), _NAME, config)
        self._names: dict[str, str] = {}
        #: A run's first row shows whether it has since been renamed or deleted.
        self._first_rows: dict[str, int] = {}

    def fetch(self, view: View, *, recount: bool) -> tuple[Any, Page, Page]:
        self._metrics.check(view, recount=recount)
        select = f"SELECT {self._key}, {_NAME} FROM metrics WHERE rowid = ?"
        names = {}
        for key, row_id in self._first_rows.items():
            row = view.connection.execute(select, (row_id,)).fetchone()
            if row is None or row[0] != key:
                raise Replaced
            names[key] = row[1]
        # A changed configuration is a new row that replaces the old, so there is nothing to check.
        configs = self._configs.fetch(view) if self._configs else Page([], False, 0, 0)
        return names, configs, self._metrics.fetch(view)

    def lines(self, names: Any, configs: Page, metrics: Page) -> Iterator[bytes]:
        skipped = Counter({DAMAGED: configs.lost + metrics.lost})
        settings = []
        for _, key, name, text in configs.rows:
            if key and (config := _config(text)) is not None:
                names.setdefault(key, name)
                settings.append(line("settings", key, config))
            else:
                skipped["unreadable settings"] += 1
        records: dict[str, list[Any]] = defaultdict(list)
        for row_id, key, stamp, step, name, text in metrics.rows:
            if not key or step is None or text is None:
                skipped[DAMAGED] += 1
            elif len(text) >= _LONGEST_JSON:
                skipped["records over 4 MiB"] += 1
            else:
                if self._first_rows.setdefault(key, row_id) == row_id:
                    names[key] = name
                records[key].append((text, step, _seconds(stamp)))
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


def _config(text: str | None) -> dict[str, str] | None:
    try:
        config = load_json(text or "")
        if isinstance(config, dict):
            return flat_settings({k: v for k, v in config.items() if not _OWN_SETTING.match(k)})
    except FormatError:
        pass
    return None


def _seconds(stamp: str | None) -> float:
    """Like a log's timestamps, one without a zone is read as UTC."""
    try:
        moment = datetime.fromisoformat((stamp or "").replace("Z", "+00:00"))
        return moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp()
    except (ValueError, OverflowError):
        return math.nan

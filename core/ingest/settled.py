"""Decides what an export may take from a file that is still being written.

An export cannot take a point back, so it gets only points that later bytes will not change.
"""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from dataclasses import replace

from trainwatch.core.ingest.ingest import Ingest
from trainwatch.core.ingest.reading import FileRun, Reading

#: A file is at rest after this long without new bytes. The line that would settle a record may then
#: never come, so records that the reader holds back are given out.
_REST_SECONDS = 5.0


class SettledView:
    """Gives a file's runs for an export.

    They never include half a line. They include the records that the reader still holds back only
    once the file has been at rest.
    """

    def __init__(self, ingest: Ingest, clock: Callable[[], float]) -> None:
        self._ingest = ingest
        self._clock = clock
        self._data_at = clock()
        self._has_grown = False
        #: A point that was given once must stay, so this is never switched off again.
        self._gives_held_records = False
        self._rest_due = math.inf
        self._runs_before_rewrite: list[FileRun] = []

    @property
    def has_come_to_rest(self) -> bool:
        """Whether the file has come to rest since the last call of `runs`."""
        return self._clock() >= self._rest_due

    def note_data(self, *, is_news: bool) -> None:
        """Notes that bytes were read. `is_news` is false for those of a backlog."""
        self._data_at = self._clock()
        self._has_grown |= is_news

    def runs(self, reading: Reading, freeze: Callable[[Reading], list[FileRun]]) -> list[FileRun]:
        is_at_rest = not reading.catching_up and self._quiet_seconds(reading) >= _REST_SECONDS
        self._rest_due = math.inf if is_at_rest else self._data_at + _REST_SECONDS
        ingest = self._ingest
        ingest.withdraw_preview()
        if (is_at_rest or self._gives_held_records) and not ingest.is_finished:
            settled_rows = ingest.row_count
            ingest.preview(None, whole_lines_only=True)
            self._gives_held_records |= ingest.row_count > settled_rows
        # A file that its trainer is rewriting is empty for a moment, so the last runs stand.
        if self._runs_before_rewrite and not (ingest.series_count or is_at_rest):
            return self._runs_before_rewrite
        runs = freeze(replace(reading, is_at_rest=is_at_rest))
        self._runs_before_rewrite = (
            runs if ingest.format.rewritten and not reading.catching_up else []
        )
        return runs

    def _quiet_seconds(self, reading: Reading) -> float:
        """Returns for how long the file has not grown.

        Once it has been seen to grow, its own time is ignored, as its machine's clock may be wrong.
        """
        age = time.time() - reading.modified if reading.modified and not self._has_grown else 0.0
        return max(age, self._clock() - self._data_at)

"""Runs work that is too slow for the event loop on a thread, and keeps its latest result."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")

#: When only the data has changed, the work is repeated after a pause that keeps it within this
#: share of one core.
_CPU_SHARE = 0.01
#: The limits of that pause, in seconds.
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.2, 60.0


class _Request(NamedTuple):
    query: object
    data: object


class Background(Generic[T]):
    """Keeps one result up to date.

    Work for a new query starts at once, because the user is waiting for it. Work for the same query
    on newer data starts after a pause. Only the latest request is run.
    """

    def __init__(self, on_result: Callable[[], None]) -> None:
        #: The latest result, which may belong to an earlier query.
        self.result: T | None = None
        #: The exception that the latest attempt raised, if any.
        self.fault: Exception | None = None
        self._on_result = on_result
        self._lock = threading.Lock()
        self._skip_pause = threading.Event()
        self._request: _Request | None = None
        self._work: Callable[[], T] | None = None
        self._completed_query: object = None
        self._is_running = False
        self._pause_ends_at = 0.0

    @property
    def is_waiting(self) -> bool:
        """Whether the latest query has no result yet."""
        return self._request is not None and self._request.query != self._completed_query

    def submit(self, query: object, data: object, work: Callable[[], T]) -> T | None:
        """Schedules `work` if `query` or `data` has changed, and returns the latest result.

        `query` stands for what the user has chosen, and `data` for all else that the work reads.
        """
        with self._lock:
            if (request := _Request(query, data)) != self._request:
                if self._request is None or self._request.query != query:
                    self._skip_pause.set()
                self._request, self._work = request, work
                if not self._is_running:
                    self._is_running = True
                    threading.Thread(target=self._serve, name="ranking", daemon=True).start()
            return self.result

    def release(self, kept: T | None = None) -> None:
        """Drops the request and replaces the result by `kept`, to free their snapshots."""
        with self._lock:
            self._request, self._work, self._completed_query, self.result = None, None, None, kept
            self._skip_pause.set()

    def _serve(self) -> None:
        while self._has_work():
            self._skip_pause.wait(max(0, self._pause_ends_at - time.monotonic()))
            started = time.thread_time()
            self._run_once()
            affordable = (time.thread_time() - started) / _CPU_SHARE
            self._pause_ends_at = time.monotonic() + min(
                max(affordable, _SHORTEST_PAUSE), _LONGEST_PAUSE
            )

    def _has_work(self) -> bool:
        with self._lock:
            self._is_running = self._work is not None
            return self._is_running

    def _run_once(self) -> None:
        with self._lock:
            request, work, self._work = self._request, self._work, None
            self._skip_pause.clear()
        if request is None or work is None:
            return
        try:
            result, fault = work(), None
        except Exception as error:  # noqa: BLE001 - the view shows it, and tries again later
            result, fault = None, error
        with self._lock:
            if self._request is not None:
                self.result, self.fault, self._completed_query = result, fault, request.query
        self._on_result()

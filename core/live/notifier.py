"""Wakes the monitor as soon as a file changes. Polling would find the same changes, later."""

from __future__ import annotations

import math
import os
import threading
import time
from collections.abc import Callable, Iterable

#: Each folder costs one of the user's inotify watches, and the trainer may need some too.
_MAX_FOLDERS = 512
_RETRY_SECONDS = 30.0
_STOP_WAIT_SECONDS = 0.5
#: watchfiles checks for events once a step, and reports them a step later. Short steps keep the
#: processor awake, so they are used only while changes come less than `_CALM_AFTER_MS` apart.
_BUSY_STEP_MS, _CALM_STEP_MS = 20, 90
_CALM_AFTER_MS = 5000
#: The step grows with the number of folders, because reading many logs together is much cheaper
#: than waking for each.
_STEP_MS_PER_FOLDER = 2.5
_LONGEST_STEP_MS = 400


class Notifier:
    def __init__(self, on_change: Callable[[set[str]], None]) -> None:
        self._on_change = on_change
        self._folders: dict[str, int] = {}
        self._interrupt = threading.Event()
        self._thread: threading.Thread | None = None
        self._lock = threading.Lock()
        self._closed = False

    def watch(self, paths: Iterable[str]) -> None:
        """Watches the files' folders, as a watch on a file ends when that file is replaced."""
        folders = {}
        for folder in sorted({os.path.dirname(path) for path in paths})[:_MAX_FOLDERS]:
            try:
                folders[folder] = os.stat(folder).st_ino  # A recreated folder needs a new watch.
            except (OSError, ValueError):
                continue
        with self._lock:
            if folders == self._folders or self._closed:
                return
            self._end_thread()
            self._folders, self._interrupt = folders, threading.Event()
            arguments = (list(folders), self._interrupt)
            self._thread = threading.Thread(
                target=self._run, args=arguments, name="notifier", daemon=True
            )
            self._thread.start()

    def close(self) -> None:
        """This may be called while another thread is in `watch`."""
        with self._lock:
            self._closed = True
            self._end_thread()

    def _end_thread(self) -> None:
        self._interrupt.set()
        if self._thread:
            self._thread.join(_STOP_WAIT_SECONDS)

    def _run(self, folders: list[str], interrupt: threading.Event) -> None:
        busy = True
        while folders and not interrupt.is_set():
            try:
                self._watch_until_pace_changes(folders, interrupt, busy=busy)
                busy = not busy
            except Exception:  # noqa: BLE001 - watchfiles raises many kinds of error
                interrupt.wait(_RETRY_SECONDS)

    def _watch_until_pace_changes(
        self, folders: list[str], interrupt: threading.Event, *, busy: bool
    ) -> None:
        import watchfiles

        least = _BUSY_STEP_MS if busy else _CALM_STEP_MS
        step = min(_LONGEST_STEP_MS, max(least, int(_STEP_MS_PER_FOLDER * len(folders))))
        changed_at = -math.inf
        for changes in watchfiles.watch(
            *folders,
            watch_filter=None,
            debounce=step,
            step=step,
            stop_event=interrupt,
            rust_timeout=_CALM_AFTER_MS,
            yield_on_timeout=busy,
            recursive=False,
            force_polling=False,
            raise_interrupt=False,
        ):
            self._on_change({path for _, path in changes})
            quick = time.monotonic() - changed_at < _CALM_AFTER_MS / 1000
            if not changes or (quick and not busy):
                return
            changed_at = time.monotonic()

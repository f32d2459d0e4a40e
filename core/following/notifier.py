"""Wakes the monitor when a file changes. Only a short cut: polling is what finds the truth."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterable

#: Each costs one of the user's inotify watches, of which the trainer may need its share.
_MAX_FOLDERS = 512
_RETRY_SECONDS = 30.0


class Notifier:
    def __init__(self, on_change: Callable[[set[str]], None]) -> None:
        self._on_change = on_change
        self._folders: dict[str, int] = {}
        self._interrupt = threading.Event()
        self._thread: threading.Thread | None = None

    def watch(self, paths: Iterable[str]) -> None:
        """Watch the files' folders: a watch on a file itself dies when the file is replaced."""
        folders = {}
        for folder in sorted({os.path.dirname(path) for path in paths})[:_MAX_FOLDERS]:
            try:
                folders[folder] = os.stat(folder).st_ino  # a recreated folder needs a new watch
            except (OSError, ValueError):
                continue
        if folders != self._folders:
            self.stop()
            self._folders, self._interrupt = folders, threading.Event()
            arguments = (list(folders), self._interrupt)
            self._thread = threading.Thread(
                target=self._run, args=arguments, name="notifier", daemon=True
            )
            self._thread.start()

    def stop(self) -> None:
        self._interrupt.set()
        if self._thread:
            self._thread.join(0.5)

    def _run(self, folders: list[str], interrupt: threading.Event) -> None:
        while folders and not interrupt.is_set():
            try:
                import watchfiles

                for changes in watchfiles.watch(
                    *folders,
                    watch_filter=None,
                    debounce=60,
                    step=30,
                    stop_event=interrupt,
                    recursive=False,
                    force_polling=False,
                    raise_interrupt=False,
                ):
                    self._on_change({path for _, path in changes})
            except Exception:  # noqa: BLE001 - exhausted watches and odd names raise all sorts
                interrupt.wait(_RETRY_SECONDS)

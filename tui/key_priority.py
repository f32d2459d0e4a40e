"""Keeps the screen responsive to keys while a large log loads.

The reader threads and the event loop share one interpreter lock. So loading pauses while the screen
is drawn, and the progress of loading is not drawn while the user is typing.
"""

from __future__ import annotations

import asyncio
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from trainwatch.core.live.monitor import Monitor

#: Loading stays paused this long after an update, because Textual paints a little later.
_SECONDS_TO_PAINT = 0.02
#: New snapshots wait this long after a key, because another key often follows.
_SECONDS_BETWEEN_KEYS = 0.3
#: They never wait longer than this, however long the typing goes on.
_LONGEST_SECONDS_WITHOUT_UPDATE = 2.0


class KeyPriority:
    """Its methods must be called on the event loop."""

    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor
        self._pause = ExitStack()
        self._timer: asyncio.TimerHandle | None = None
        self._key_at = self._updated_at = 0.0

    def note_key(self) -> None:
        with self.loading_paused():
            self._key_at = time.monotonic()

    @contextmanager
    def loading_paused(self) -> Iterator[None]:
        """Pauses loading during the block, and for a moment after it."""
        if self._timer:
            self._timer.cancel()
        else:
            self._pause.enter_context(self._monitor.screen_priority())
        try:
            yield
        finally:
            self._timer = asyncio.get_running_loop().call_later(_SECONDS_TO_PAINT, self.release)

    def release(self) -> None:
        self._timer = None
        self._pause.close()

    def seconds_until_next_update(self) -> float:
        """Returns how long new snapshots should wait. Zero means that they are drawn now."""
        now = time.monotonic()
        due = min(
            self._key_at + _SECONDS_BETWEEN_KEYS, self._updated_at + _LONGEST_SECONDS_WITHOUT_UPDATE
        )
        if now >= due:
            self._updated_at = now
        return max(0, due - now)

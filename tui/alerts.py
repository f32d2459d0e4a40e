"""Checks for alerts on a thread of its own, and passes them to the app to be shown."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from textual.message import Message

from trainwatch.core.alerts.alerter import Alert, Alerter
from trainwatch.core.live.monitor import Monitor

#: The pause between two checks keeps them within this share of one core.
_CPU_SHARE = 0.002
#: The limits of that pause, in seconds.
_SHORTEST_PAUSE, _LONGEST_PAUSE = 1.0, 3.0


@dataclass
class NewAlerts(Message):
    alerts: list[Alert]
    #: Messages about alerts that could not be delivered, or about a check that failed.
    problems: list[str]


class AlertThread:
    """Runs the alerter outside the event loop.

    A terminal that stops reading its output blocks the event loop, and alerts must still be sent.
    """

    def __init__(
        self,
        monitor: Monitor,
        alerter: Alerter,
        clock: Callable[[], float],
        post: Callable[[NewAlerts], object],
    ) -> None:
        self._monitor = monitor
        self._alerter = alerter
        self._clock = clock
        self._post = post
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="alerts", daemon=True)
        self._lock = threading.Lock()
        self._last_fault = ""

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Waits for a check that is in progress. The alerter is not used after this returns."""
        with self._lock:
            self._stopping.set()

    def check(self) -> None:
        with self._lock:
            if self._stopping.is_set():
                return
            try:
                alerts = self._alerter.update(self._monitor.snapshots(), self._clock())
                problems = self._alerter.new_problems()
            except Exception as error:  # noqa: BLE001 - later alerts must still be sent
                # A fault that repeats at every check is reported only once.
                fault = f"Looking for alerts failed: {error!r}"
                alerts, problems = [], [fault] if fault != self._last_fault else []
                self._last_fault = fault
        if alerts or problems:
            self._post(NewAlerts(alerts, problems))

    def _watch(self) -> None:
        pause = _SHORTEST_PAUSE
        while not self._stopping.wait(pause):
            started = time.thread_time()
            self.check()
            affordable = (time.thread_time() - started) / _CPU_SHARE
            pause = min(max(affordable, _SHORTEST_PAUSE), _LONGEST_PAUSE)

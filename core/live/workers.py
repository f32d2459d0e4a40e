"""Runs many tasks in turns, on as few threads as possible."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable

#: A task does a short piece of work, and returns True if it has more to do at once.
Task = Callable[[], bool]

#: A task that has run for this long is taken to hang.
_HUNG_SECONDS = 0.4
_MAX_THREADS = 32


class WorkerPool:
    """One thread does all the work. Another is started only while all the others hang.

    Reads hang on a dead mount, and must not hold up other files. A task is in the queue at most
    once, and never runs on two threads at once.
    """

    def __init__(self, name: str) -> None:
        self._name = name
        self._condition = threading.Condition()
        self._queue: dict[Task, None] = {}
        self._running: dict[Task, float] = {}
        self._threads = 0
        self._stopped = False

    def submit(self, *tasks: Task) -> None:
        with self._condition:
            self._queue.update(dict.fromkeys(tasks))
            now = time.monotonic()
            hung = sum(now - since > _HUNG_SECONDS for since in self._running.values())
            if hung == self._threads < _MAX_THREADS and self._next_runnable() is not None:
                self._threads += 1
                threading.Thread(target=self._work, name=self._name, daemon=True).start()
            self._condition.notify()

    def stop(self) -> None:
        with self._condition:
            self._stopped = True
            self._condition.notify_all()

    def _next_runnable(self) -> Task | None:
        return next((task for task in self._queue if task not in self._running), None)

    def _work(self) -> None:
        while task := self._wait_for_task():
            again = False
            try:
                again = task()
            finally:
                with self._condition:
                    del self._running[task]
                    if again:
                        self._queue[task] = None

    def _wait_for_task(self) -> Task | None:
        with self._condition:
            while not self._stopped:
                if self._threads - len(self._running) > 1:
                    break  # A hung task has returned, so this thread is no longer needed.
                if task := self._next_runnable():
                    del self._queue[task]
                    self._running[task] = time.monotonic()
                    return task
                self._condition.wait()
            self._threads -= 1
            self._condition.notify()
            return None

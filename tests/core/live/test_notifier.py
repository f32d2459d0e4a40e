"""Change notifications, which only make following faster."""

import threading
from contextlib import closing

import watchfiles

from support.logs import append, eventually, write
from trainwatch.core.live import notifier


def test_a_change_is_reported_at_the_quick_pace_and_at_the_calm_one(log, monkeypatch):
    steps, changed, watch = [], set(), watchfiles.watch

    def noting_the_step(*folders, **options):
        steps.append(options["step"])
        return watch(*folders, **options)

    monkeypatch.setattr(watchfiles, "watch", noting_the_step)
    monkeypatch.setattr(notifier, "_CALM_AFTER_MS", 100)
    with closing(notifier.Notifier(changed.update)) as watcher:
        watcher.watch([str(write(log, ""))])
        eventually(lambda: steps[:1] == [20] and steps[-1] == 90)
        eventually(lambda: append(log, "more") or str(log) in changed)


class ContendedLock:
    """A lock that tells when a thread has to wait for it."""

    def __init__(self):
        self._lock, self.is_waited_for = threading.Lock(), False

    def __enter__(self):
        self.is_waited_for |= self._lock.locked()
        self._lock.acquire()

    def __exit__(self, *_):
        self._lock.release()


def test_closing_while_a_watch_is_being_set_up_ends_that_watch(log, monkeypatch):
    watcher, start, started = notifier.Notifier(print), threading.Thread.start, []
    watcher._lock = lock = ContendedLock()
    closer = threading.Thread(target=watcher.close)

    def start_once_closing_has_begun(thread):
        start(closer)
        eventually(lambda: lock.is_waited_for or not closer.is_alive())
        start(thread)
        started.append(thread)

    monkeypatch.setattr(threading.Thread, "start", start_once_closing_has_begun)
    watcher.watch([str(write(log, ""))])
    closer.join()
    eventually(lambda: not started[0].is_alive())

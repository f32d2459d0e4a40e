"""Follows every source in the background, and always has the latest snapshots at hand."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from types import TracebackType

from trainwatch.core.errors import TrainwatchError
from trainwatch.core.following.appraiser import bare_snapshot
from trainwatch.core.following.lanes import Lane
from trainwatch.core.following.notifier import Notifier
from trainwatch.core.following.options import ReadOptions
from trainwatch.core.following.tracker import Tracker
from trainwatch.core.following.watchlist import Watchlist
from trainwatch.core.machines.writer import Writers, WriterUse
from trainwatch.core.runs.recorder import Recorder
from trainwatch.core.runs.snapshot import Reading, Snapshot
from trainwatch.core.sources.files import Files
from trainwatch.core.sources.targets import Target
from trainwatch.parsers.formats import GENERIC

_POLL_SECONDS = 0.5
#: With more files than this, each is polled half as often.
_FEW_FILES = 20
_TURN_SECONDS = 0.12
_SEARCH_SECONDS = 2.0
#: Searching folders may take this share of the time, however large they are.
_SEARCH_SHARE = 0.004


class _Feed:
    """One target's tracker, run in turns on a lane."""

    def __init__(self, monitor: Monitor, target: Target, lane: Lane) -> None:
        self.lane = lane
        self.target = target
        self.dropped = self.caught_up = False
        self.writer: WriterUse | None = None
        self._monitor = monitor
        self._published_writer: WriterUse | None = None
        self._tracker: Tracker | None = None

    def wake(self) -> None:
        self.lane.submit(self.turn)

    def turn(self) -> bool:
        try:
            return self._turn()
        except Exception as error:  # noqa: BLE001 - a fault with one run must not end the others
            problem = TrainwatchError(
                f"{self.target.key}: trainwatch failed on this log ({error!r})."
            )
            reading = Reading(GENERIC, self.target.key, problem=problem)
            self.caught_up = True
            self._monitor.publish(
                self.target.key, [bare_snapshot(self.target.key, Recorder(), reading)]
            )
            return False

    def _turn(self) -> bool:
        monitor = self._monitor
        if self._tracker is None:
            self._tracker = Tracker(
                self.target, monitor.options, live=True, stdin=monitor.stdin, on_data=self.wake
            )
        tracker = self._tracker
        if self.dropped:
            tracker.close()
            return False
        # Taken before reading, so that a writer's last words are in before its death is told.
        writer = self.writer
        tracker.retarget(self.target)
        stop_at = time.monotonic() + _TURN_SECONDS
        while (more := tracker.advance()) and time.monotonic() < stop_at:
            monitor.give_way()
        news = tracker.metric != monitor.options.metric or writer != self._published_writer
        if news or tracker.changed or tracker.inventory_is_due or not (more or self.caught_up):
            tracker.metric, self._published_writer = monitor.options.metric, writer
            runs = tracker.snapshots(settled_only=monitor.settled_only)
            self.caught_up |= not more
            monitor.publish(
                self.target.key, [replace(r, writer=writer) if writer else r for r in runs]
            )
        return more

    def close(self) -> None:
        if self._tracker:
            self._tracker.close()


class Monitor:
    """`on_change` is called from a background thread, and should only take note."""

    def __init__(
        self,
        watchlist: Watchlist,
        options: ReadOptions,
        *,
        stdin: int = 0,
        settled_only: bool = False,
        notifications: bool = True,
    ) -> None:
        self.watchlist = watchlist
        self.options = options
        self.stdin = stdin
        self.settled_only = settled_only
        self.on_change: Callable[[], None] = lambda: None
        self._changed = threading.Event()
        self._stopping = threading.Event()
        self._way_is_free = threading.Event()
        self._way_is_free.set()
        self._notifier = Notifier(self._on_files_changed) if notifications else None
        self._lanes: dict[Files | None, Lane] = {}
        self._feeds: dict[str, _Feed] = {}
        self._feeds_by_path: dict[str, _Feed] = {}
        self._searched = False
        self._snapshots: dict[str, list[Snapshot]] = {}

    def __enter__(self) -> Monitor:
        # Each can hang on a dead mount or host, so none shares a thread with another.
        for work in (self._search, self._poll, self._sample_writers):
            threading.Thread(target=work, name=work.__name__, daemon=True).start()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        self.close()

    def close(self) -> None:
        """Returns promptly, even while a read hangs."""
        self._stopping.set()
        self.on_change = lambda: None
        for lane in list(self._lanes.values()):
            lane.stop()
        if self._notifier:
            self._notifier.close()
        self.watchlist.close()
        closing = threading.Thread(target=self._close_feeds, daemon=True)
        closing.start()
        closing.join(1.5)

    @property
    def caught_up(self) -> bool:
        """Everything that was there at the start has been read."""
        return self._searched and all(feed.caught_up for feed in self._feeds.values())

    def snapshots(self) -> list[Snapshot]:
        self._changed.clear()
        return self.watchlist.present(
            [feed.target for feed in self._feeds.values()], self._snapshots
        )

    def wait(self, seconds: float) -> bool:
        """Wait for a change since the last `snapshots`."""
        return self._changed.wait(seconds)

    def wait_for_first_look(self, seconds: float) -> None:
        """Wait until every target has been looked at once, however much there is still to read."""
        deadline = time.monotonic() + seconds
        while not (self._searched and self._feeds.keys() <= self._snapshots.keys()):
            self._changed.clear()
            if not self._changed.wait(0.02) and time.monotonic() >= deadline:
                return

    @contextmanager
    def right_of_way(self) -> Iterator[None]:
        """Holds up the loading of large logs, which would take the interpreter at every chance."""
        self._way_is_free.clear()
        try:
            yield
        finally:
            self._way_is_free.set()

    def give_way(self) -> None:
        time.sleep(0)
        self._way_is_free.wait(_TURN_SECONDS)

    def rank_by(self, metric: str) -> None:
        self.options = replace(self.options, metric=metric)
        for feed in self._feeds.values():
            feed.wake()

    def publish(self, key: str, runs: list[Snapshot]) -> None:
        if key in self._feeds:
            self._snapshots[key] = runs
        self._announce()

    def _announce(self) -> None:
        self._changed.set()
        self.on_change()

    def _search(self) -> None:
        while not self._stopping.is_set():
            started = time.thread_time()
            self._adopt(self.watchlist.targets())
            self._stopping.wait(
                max(_SEARCH_SECONDS, (time.thread_time() - started) / _SEARCH_SHARE)
            )

    def _adopt(self, targets: list[Target]) -> None:
        known, feeds = self._feeds, {}
        changed = not self._searched or [target.key for target in targets] != list(known)
        for target in targets:
            feed = known.get(target.key)
            if feed is None or (target.locations and not feed.target.locations):
                feed = _Feed(self, target, self._lane(target))
            changed |= (feed.target.job, feed.target.locations) != (target.job, target.locations)
            feed.target, feeds[target.key] = target, feed
        self._feeds, self._searched = feeds, True
        for key, feed in known.items():
            if key not in feeds:
                feed.dropped = True
                feed.wake()
                self._snapshots.pop(key, None)
        for key, feed in feeds.items():
            if known.get(key) is not feed:
                feed.wake()
        if changed:
            self._announce()
        self._feeds_by_path = {
            path: feed for feed in feeds.values() for path in _local_paths(feed.target)
        }
        if self._notifier:
            self._notifier.watch(self._feeds_by_path)

    def _lane(self, target: Target) -> Lane:
        files = target.locations[0].files if target.locations else None
        if files not in self._lanes:
            self._lanes[files] = Lane("reader")
        return self._lanes[files]

    def _poll(self) -> None:
        while not self._stopping.wait(_POLL_SECONDS * (1 if len(self._feeds) <= _FEW_FILES else 2)):
            for lane in list(self._lanes.values()):
                lane.submit(*(feed.turn for feed in self._feeds.values() if feed.lane is lane))

    def _on_files_changed(self, paths: set[str]) -> None:
        for path in paths:
            if feed := self._feeds_by_path.get(path):
                feed.wake()

    def _sample_writers(self) -> None:
        writers = Writers()
        while not self._stopping.wait(1):
            local = {
                feed.target.locations[-1].path: feed
                for feed in self._feeds.values()
                if feed.target.locations and feed.target.locations[-1].files.local
            }
            uses = writers.sample([path for path, feed in local.items() if self._is_going(feed)])
            for path, feed in local.items():
                if uses.get(path) != feed.writer:
                    feed.writer = uses.get(path)
                    feed.wake()

    def _is_going(self, feed: _Feed) -> bool:
        runs = self._snapshots.get(feed.target.key, ())
        if len(runs) != 1 or runs[0].reading.modified is None:
            return False
        has_metrics = runs[0].record.store.series_count > 0
        return (has_metrics or not feed.target.found) and not runs[0].status(time.time()).over

    def _close_feeds(self) -> None:
        for feed in self._feeds.values():
            feed.close()


def _local_paths(target: Target) -> set[str]:
    """A link's own folder sees it retargeted; only its target's folder sees the appends."""
    paths = [location.path for location in target.locations[-1:] if location.files.local]
    return {resolve(path) for path in paths for resolve in (os.path.abspath, os.path.realpath)}

"""Follows every source in background threads, and keeps the latest snapshot of each run."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from types import TracebackType

from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.config.options import ReadOptions
from trainwatch.core.config.session import Session
from trainwatch.core.discovery.job import Job
from trainwatch.core.discovery.targets import Search, Target
from trainwatch.core.discovery.walking import Gap
from trainwatch.core.ingest.follower import ReadMode
from trainwatch.core.live import pacing
from trainwatch.core.live.allocator import keep_freed_memory
from trainwatch.core.live.feeds import TURN_SECONDS, FileFeed, JobFeed
from trainwatch.core.live.notifier import Notifier
from trainwatch.core.live.user_choices import UserChoices
from trainwatch.core.live.watchlist import Watchlist, gap_from
from trainwatch.core.live.workers import WorkerPool
from trainwatch.core.machines.writer import Writers
from trainwatch.core.sources.files import Files

_POLL_SECONDS = 0.5
#: With more files than this, each is polled half as often.
_MAX_FILES_FOR_FAST_POLLS = 20
#: Settings files, consulted files and resting files are polled once in this many rounds.
_SLOW_POLL_ROUNDS = 4
_SEARCH_SECONDS, _LONGEST_SEARCH_SECONDS = 2.0, 60.0
#: Large folders are searched less often, so that searching takes only this share of a core.
_SEARCH_SHARE = 0.004
#: How often the processes that write the logs are checked, with few runs and with many.
_SAMPLE_SECONDS = (1.0, 3.0)
#: After a grouping, the next one waits for the CPU time that it took, divided by this share. The
#: second share applies while some file has not yet been read to its end.
_GROUPING_SHARE, _GROUPING_SHARE_WHILE_LOADING = 0.02, 0.5
#: New files are grouped once each has had its first read, so that a job does not first show as
#: several runs. A file whose read hangs is waited for this long.
_FIRST_READ_SECONDS = 0.25
_FIRST_READ_CHECK_SECONDS = 0.005
_FIRST_SNAPSHOT_CHECK_SECONDS = 0.02
#: Until the files that were there at the start have been read, a run may lack its later launches.
#: It is then provisional and raises no alert, but for no longer than this.
_PROVISIONAL_SECONDS = 30.0
#: Closing a file can hang too, so `close` waits only this long for it.
_CLOSE_WAIT_SECONDS = 1.5


class Monitor:
    """Follows a watchlist in the background. Use it as a context manager.

    `on_change` is called from a background thread, so it should do no more than set a flag. With
    `settled_only`, snapshots have only the points that an export may take.
    """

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
        self.choices = UserChoices(options, lambda: self._feeds, lambda: self._jobs)
        self.stdin = stdin
        self.settled_only = settled_only
        self.on_change: Callable[[], None] = lambda: None
        self._changed = threading.Event()
        self._stopping = threading.Event()
        self._screen_is_idle = threading.Event()
        self._screen_is_idle.set()
        self._notifier = Notifier(self._on_files_changed) if notifications else None
        self._pools: dict[Files | None, WorkerPool] = {}
        self._feeds: dict[str, FileFeed] = {}
        self._feeds_by_path: dict[str, FileFeed] = {}
        self._jobs: dict[str, JobFeed] = {}
        self._jobs_by_feed: dict[FileFeed, list[JobFeed]] = {}
        self._last_search: Search | None = None
        #: The latest unexpected error of each background thread, by the name of its method.
        self._faults: dict[str, Gap] = {}
        #: The keys of the runs on the screen. It is None without a screen, and then no read is
        #: delayed.
        self._on_screen: frozenset[str] | None = None
        self._grouping_is_stale = threading.Event()
        #: The dictionary of feeds that was last grouped, or None if one had not been read by then.
        self._grouped_after_first_read: object = None
        #: The same dictionary, or None if one of the feeds had not been read to its end.
        self._grouped_caught_up: object = None
        self._provisional_until = time.monotonic() + _PROVISIONAL_SECONDS
        keep_freed_memory(ReadMode(live=True).chunk_bytes)

    def __enter__(self) -> Monitor:
        # Each of these can hang on a dead mount or host, so each has a thread of its own.
        for work in (self._search, self._group, self._poll, self._sample_writers):
            threading.Thread(
                target=self._run_despite_faults, args=(work,), name=work.__name__, daemon=True
            ).start()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        self.close()

    def close(self) -> None:
        """Returns promptly, even while a read hangs."""
        self._stopping.set()
        self.on_change = lambda: None
        self._grouping_is_stale.set()
        for pool in list(self._pools.values()):
            pool.stop()
        if self._notifier:
            self._notifier.close()
        self.watchlist.close()
        closing = threading.Thread(target=self._close_feeds, daemon=True)
        closing.start()
        closing.join(_CLOSE_WAIT_SECONDS)

    @property
    def session(self) -> Session:
        return self.choices.session

    @property
    def caught_up(self) -> bool:
        """Whether every known file has been read to its end once, and is in the snapshots."""
        # The order matters: a grouping assigns its jobs first, and marks itself as done last.
        return self._grouped_caught_up is self._feeds and self._jobs_are_built()

    @property
    def gaps(self) -> list[Gap]:
        """Places within the folders that could not be searched or read."""
        files = (next(iter(feed.runs.values()), None) for feed in self._feeds.values())
        unread = (gap_from(file) for file in files if file)
        searched = self._last_search.gaps if self._last_search else ()
        return list(dict.fromkeys([*self._faults.values(), *searched, *filter(None, unread)]))

    def snapshots(self) -> list[Snapshot]:
        self._changed.clear()
        return [job.snapshot for job in self._jobs.values() if job.snapshot]

    def wait(self, seconds: float) -> bool:
        """Waits for a change since the last call of `snapshots`, and returns whether one came."""
        return self._changed.wait(seconds)

    def wait_for_first_look(self, seconds: float) -> None:
        """Waits until every file has had its first read, however much of it is left."""
        deadline = time.monotonic() + seconds
        while not (self._grouped_after_first_read is self._feeds and self._jobs_are_built()):
            self._changed.clear()
            if (
                not self._changed.wait(_FIRST_SNAPSHOT_CHECK_SECONDS)
                and time.monotonic() >= deadline
            ):
                return

    @contextmanager
    def screen_priority(self) -> Iterator[None]:
        """Slows the loading of large logs within the block, so that the screen gets the GIL."""
        self._screen_is_idle.clear()
        try:
            yield
        finally:
            self._screen_is_idle.set()

    def yield_to_screen(self) -> None:
        """Called by a feed between two chunks. It pauses while the screen is being drawn."""
        time.sleep(0)
        self._screen_is_idle.wait(TURN_SECONDS)

    def set_runs_on_screen(self, keys: Iterable[str]) -> None:
        """Names the visible runs. With many runs, the others' routine lines are read less often."""
        before, self._on_screen = self._on_screen, frozenset(keys)
        jobs = self._jobs
        for key in self._on_screen - before if before is not None else ():
            for feed in jobs[key].feeds if key in jobs else ():
                feed.wake()

    def longest_wait(self, feed: FileFeed) -> float:
        """Returns for how many seconds the feed may leave routine lines unread."""
        jobs, on_screen = self._jobs_by_feed.get(feed), self._on_screen
        if on_screen is None or not jobs or any(job.key in on_screen for job in jobs):
            return 0
        return pacing.longest_wait(len(self._feeds), feed.options.stall_after)

    def _jobs_are_built(self) -> bool:
        return all(job.is_current for job in self._jobs.values())

    def _notify_change(self) -> None:
        self._changed.set()
        self.on_change()

    def _on_feed_change(self, feed: FileFeed, may_regroup: bool) -> None:
        for job in self._jobs_by_feed.get(feed, ()):
            job.wake()
        if may_regroup:
            self._grouping_is_stale.set()

    def _run_despite_faults(self, work: Callable[[], None]) -> None:
        """Reports an error and starts the work again, as new files would otherwise go unseen."""
        while not self._stopping.is_set():
            try:
                work()
            except Exception as error:  # noqa: BLE001 - whatever it is, it is reported
                message = f"trainwatch failed while following its sources ({error!r})."
                self._faults[work.__name__] = Gap(message, serious=True)
                self._notify_change()
                self._stopping.wait(_SEARCH_SECONDS)
                self._grouping_is_stale.set()

    def _search(self) -> None:
        earlier_cost = 0.0
        while not self._stopping.is_set():
            started = time.thread_time()
            self._update_feeds(self.watchlist.search())
            self._faults.pop("_search", None)
            # The cheaper of the last two rounds counts, as one may have included a garbage
            # collection.
            cost = time.thread_time() - started
            pause, earlier_cost = min(cost, earlier_cost) / _SEARCH_SHARE, cost
            self._stopping.wait(min(max(_SEARCH_SECONDS, pause), _LONGEST_SEARCH_SECONDS))

    def _update_feeds(self, search: Search) -> None:
        known, feeds = self._feeds, {}
        for target in search.targets:
            feed = known.get(target.key)
            if feed is None or feed.pool is not self._pool(target):
                feed = FileFeed(self, target, self._pool(target), self._on_feed_change)
            feed.target, feeds[target.key] = target, feed
        if self._last_search is None or list(feeds.values()) != list(known.values()):
            self._feeds = feeds
            self._grouping_is_stale.set()
        self._last_search = search
        self._wake_feeds(known, feeds)
        self._feeds_by_path = {
            path: feed for feed in feeds.values() for path in _paths_to_watch(feed.target)
        }
        if self._notifier:
            self._notifier.watch(self._feeds_by_path)

    def _wake_feeds(self, before: dict[str, FileFeed], now: dict[str, FileFeed]) -> None:
        """Starts the new feeds, and lets those that are no longer wanted close their files."""
        for key, feed in before.items():
            if now.get(key) is not feed:
                feed.dropped = True
                feed.wake()
        for key, feed in now.items():
            if before.get(key) is not feed:
                feed.wake()
            elif feed.target.slurm_id:  # The job's state may have changed, though its log has not.
                self._on_feed_change(feed, may_regroup=False)

    def _pool(self, target: Target) -> WorkerPool:
        """Each machine has its own pool, so that a slow host does not delay the others."""
        files = target.location.files if target.location else None
        if files not in self._pools:
            self._pools[files] = WorkerPool("reader")
        return self._pools[files]

    def _group(self) -> None:
        while self._grouping_is_stale.wait() and not self._stopping.is_set():
            deadline = time.monotonic() + _FIRST_READ_SECONDS
            while time.monotonic() < deadline and not all(f.runs for f in self._feeds.values()):
                time.sleep(_FIRST_READ_CHECK_SECONDS)
            self._grouping_is_stale.clear()
            started = time.thread_time()
            self._regroup(self._feeds)
            self._faults.pop("_group", None)
            share = (
                _GROUPING_SHARE
                if self._grouped_caught_up is self._feeds
                else _GROUPING_SHARE_WHILE_LOADING
            )
            self._stopping.wait(min(_SEARCH_SECONDS, (time.thread_time() - started) / share))

    def _regroup(self, feeds: dict[str, FileFeed]) -> None:
        all_caught_up = all(feed.caught_up for feed in feeds.values())
        all_were_read = all(feed.runs for feed in feeds.values())
        if all_caught_up:
            self._provisional_until = 0
        files = [(run, feed) for feed in feeds.values() for run in feed.runs.values()]
        feed_of = {run.key: feed for run, feed in files}
        jobs: dict[str, JobFeed] = {}
        by_feed: dict[FileFeed, list[JobFeed]] = {}
        tasks = []
        for job in map(self._with_stable_key, self.watchlist.group([run for run, _ in files]).jobs):
            own = {member.key: feed_of[member.key] for member in job.tree.members()}
            pool = own[job.main].pool
            jobs[job.key] = self._jobs.get(job.key) or JobFeed(self, pool, self._notify_change)
            tasks.append((jobs[job.key], job, own))
            for feed in set(own.values()):
                by_feed.setdefault(feed, []).append(jobs[job.key])
        # This is set before the jobs are assigned, or a job could miss a change in its files.
        self._jobs_by_feed = by_feed
        for job_feed, job, own in tasks:
            job_feed.assign(job, own, provisional=time.monotonic() < self._provisional_until)
        self._jobs = jobs
        self._grouped_after_first_read = feeds if all_were_read else None
        self._grouped_caught_up = feeds if all_caught_up else None
        self._notify_change()

    def _with_stable_key(self, job: Job) -> Job:
        """A run keeps its key when a newly found file becomes its main one."""
        keys = (job.key, *(member.key for member in job.tree.members()))
        return replace(job, key=next((key for key in keys if key in self._jobs), job.key))

    def _poll(self) -> None:
        rounds = 0
        while not self._stopping.wait(self._poll_seconds()):
            rounds += 1
            all_due = not rounds % _SLOW_POLL_ROUNDS
            feeds = [
                feed
                for feed in self._feeds.values()
                if all_due or (_needs_fast_polls(feed.target) and not feed.is_resting)
            ]
            due: list[FileFeed | JobFeed] = [
                job
                for job in self._jobs.values()
                if job.inventory_is_due and not any(feed.is_resting for feed in job.feeds)
            ]
            for pool in list(self._pools.values()):
                pool.submit(*(task.turn for task in feeds + due if task.pool is pool))
            if 0 < self._provisional_until < time.monotonic():
                self._provisional_until = 0
                self._grouping_is_stale.set()

    def _poll_seconds(self) -> float:
        return _POLL_SECONDS * (1 if len(self._feeds) <= _MAX_FILES_FOR_FAST_POLLS else 2)

    def _on_files_changed(self, paths: set[str]) -> None:
        for path in paths:
            if feed := self._feeds_by_path.get(path):
                feed.wake()

    def _sample_writers(self) -> None:
        writers = Writers()
        while not self._stopping.wait(_SAMPLE_SECONDS[len(self._jobs) > pacing.FEW_FILES]):
            local = {
                feed.target.location.path: (feed, run)
                for job in self._jobs.values()
                if (feed := job.main) and (run := job.snapshot) and len(feed.runs) == 1
                if feed.target.location and feed.target.location.files.local
            }
            uses = writers.sample(
                [path for path, (_, run) in local.items() if _may_have_a_writer(run)]
            )
            for path, (feed, _) in local.items():
                if uses.get(path) != feed.sampled_writer:
                    feed.sampled_writer = uses.get(path)
                    feed.wake()

    def _close_feeds(self) -> None:
        for feed in self._feeds.values():
            feed.close()


def _needs_fast_polls(target: Target) -> bool:
    return not target.holds_settings and target.origin != "consulted"


def _may_have_a_writer(run: Snapshot) -> bool:
    """A tracker opens and closes its files all the time, so their holders are not looked for."""
    held_open = run.reading.modified is not None and not run.reading.format.tracker
    return held_open and not run.status(time.time()).over


def _paths_to_watch(target: Target) -> set[str]:
    """A link's own folder sees it retargeted, but only its target's folder sees the appends."""
    location = target.location
    if location is None or not location.files.local or target.holds_settings:
        return set()
    return {os.path.abspath(location.path), os.path.realpath(location.path)}

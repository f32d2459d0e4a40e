"""Watches the process on this machine that writes a log: its memory, its GPUs and its exit."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

from trainwatch.core.machines.gpu_history import GpuHistory, with_new_samples
from trainwatch.core.machines.gpus import Gpu, Gpus

if TYPE_CHECKING:
    from trainwatch.core.machines.process_family import ProcessFamily

_MEASURE_SECONDS = 5.0
_FIND_CHILDREN_SECONDS = 30.0
#: Adding up the memory of workers may take this share of a core, however many runs there are.
_SUMMING_SHARE = 0.005
#: It may take this much CPU time at once, such as when the writers have just been found.
_SUMMING_BURST_SECONDS = 0.1
#: The wait between searches for a writer that is not found doubles from the first to the longest.
_FIRST_SEARCH_GAP_SECONDS = 2.0
_LONGEST_SEARCH_GAP_SECONDS = 120.0
#: Workers can outlive their trainer. They count as gone too if, for this long, they write nothing
#: and use less than this share of a core.
_LEFT_BEHIND_SECONDS = 10.0
_LEFT_BEHIND_SHARE = 0.01


@dataclass(frozen=True)
class WriterUse:
    """What a log's writer uses, or when it disappeared."""

    #: The bytes of memory that the writer and its children hold. Shared pages count once.
    resident: int = 0
    gpus: Sequence[Gpu] = ()
    #: When the writer was found to be gone, in seconds since 1970.
    gone_at: float | None = None
    #: The ID of the oldest process that holds the log. The others are mostly its children.
    pid: int | None = None
    gpu_history: GpuHistory = field(default_factory=dict)


class _Survivors(NamedTuple):
    """The workers that have outlived a trainer, and their state when it was found to be gone."""

    family: ProcessFamily
    since: float
    cpu_seconds: float
    log_modified: float

    def have_worked(self, path: str) -> bool:
        most_when_idle = _LEFT_BEHIND_SHARE * (time.monotonic() - self.since)
        is_busy = self.family.cpu_seconds() - self.cpu_seconds > most_when_idle
        return is_busy or _modified(path) != self.log_modified


@dataclass
class _Writer:
    family: ProcessFamily
    use: WriterUse = field(default_factory=WriterUse)
    sightings: int = 0
    summed_at: float = -math.inf
    survivors: _Survivors | None = None

    def may_be_gone(self, *, thoroughly: bool) -> bool:
        """Whether to search for the writer again. Another process may hold the log by now."""
        if self.survivors is None:
            return not self.family.is_alive(thoroughly=thoroughly)
        have_had_time = time.monotonic() - self.survivors.since >= _LEFT_BEHIND_SECONDS
        return have_had_time or not self.survivors.family.is_alive(thoroughly=thoroughly)


class Writers:
    """Finds and measures the writers of logs.

    A search looks through every process, so it is repeated at growing intervals. psutil is imported
    by the first search, so that the first screen does not wait for it.
    """

    def __init__(self) -> None:
        self._gpus = Gpus()
        self._writers: dict[str, _Writer] = {}
        self._gone: dict[str, WriterUse] = {}
        self._sought: frozenset[str] = frozenset()
        self._search_gap = self._search_at = 0.0
        self._measured_at = self._children_found_at = -math.inf
        self._summing_allowance = _SUMMING_BURST_SECONDS

    def sample(self, paths: Collection[str]) -> dict[str, WriterUse]:
        """Returns what is known of the writers. `paths` are the logs of the unfinished runs."""
        paths = set(paths)
        self._writers = {path: writer for path, writer in self._writers.items() if path in paths}
        is_due = time.monotonic() - self._measured_at >= _MEASURE_SECONDS
        lost = {p for p, writer in self._writers.items() if writer.may_be_gone(thoroughly=is_due)}
        if wanted := self._due_for_a_search(paths) | lost:
            self._search(wanted)
        for writer in self._writers.values():
            writer.sightings += 1
        self._measure(all_are_due=is_due)
        return {**self._gone, **{path: writer.use for path, writer in self._writers.items()}}

    def sample_gpus(self) -> dict[str, WriterUse]:
        """Takes a sample of the GPUs now, for a caller that cannot wait for the next one."""
        self._read_gpus(list(self._writers.values()))
        return {path: writer.use for path, writer in self._writers.items()}

    def _due_for_a_search(self, paths: set[str]) -> frozenset[str]:
        """Returns the logs without a known writer, if it is time to search for one.

        A log whose writer is gone is not searched for again until it changes.
        """
        sought = frozenset(
            path
            for path in paths - self._writers.keys()
            if path not in self._gone or _modified(path) > (self._gone[path].gone_at or 0)
        )
        if sought - self._sought:
            self._search_gap = self._search_at = 0
        self._sought = sought
        if not sought or time.monotonic() < self._search_at:
            return frozenset()
        gap = max(_FIRST_SEARCH_GAP_SECONDS, 2 * self._search_gap)
        self._search_gap = min(gap, _LONGEST_SEARCH_GAP_SECONDS)
        self._search_at = time.monotonic() + self._search_gap
        return sought

    def _search(self, paths: Collection[str]) -> None:
        from trainwatch.core.machines.log_holders import holders_of
        from trainwatch.core.machines.process_family import ProcessFamily

        found = holders_of(paths)
        for path in paths:
            self._update_writer(path, ProcessFamily(found[path]) if path in found else None)

    def _update_writer(self, path: str, family: ProcessFamily | None) -> None:
        """Notes that `family` holds the log now, or that nothing does."""
        old = self._writers.get(path)
        if old and family and old.family.could_have_started(family):
            if old.survivors is None:
                state = (time.monotonic(), family.cpu_seconds(), _modified(path))
                old.survivors = _Survivors(family, *state)
                return
            if not old.survivors.have_worked(path):
                family = None
        if family:
            self._writers[path] = _Writer(family, sightings=old.sightings if old else 0)
            self._gone.pop(path, None)
        elif old:
            del self._writers[path]
            if old.sightings > 1:  # A process that was seen once may be just an `echo >> log`.
                self._gone[path] = WriterUse(gone_at=time.time())

    def _measure(self, *, all_are_due: bool) -> None:
        writers = [writer for writer in self._writers.values() if not writer.survivors]
        new = [writer for writer in writers if writer.use.pid is None]
        due = writers if all_are_due else new
        if all_are_due:
            self._measured_at = time.monotonic()
            earned = self._summing_allowance + _SUMMING_SHARE * _MEASURE_SECONDS
            self._summing_allowance = min(earned, _SUMMING_BURST_SECONDS)
        if not due:
            return
        if new or time.monotonic() - self._children_found_at >= _FIND_CHILDREN_SECONDS:
            self._find_children(writers)
        self._sum_memory(due)
        for writer in due:
            family = writer.family
            writer.use = replace(writer.use, resident=family.resident(), pid=family.leaders[0].pid)
        self._read_gpus(due)

    def _find_children(self, writers: Sequence[_Writer]) -> None:
        from trainwatch.core.machines.process_family import children_by_parent

        self._children_found_at = time.monotonic()
        children = children_by_parent()
        for writer in writers:
            writer.family.find_members(children)

    def _sum_memory(self, writers: Sequence[_Writer]) -> None:
        """Measures the writers that have waited longest, until the CPU allowance is spent."""
        for writer in sorted(writers, key=lambda writer: writer.summed_at):
            if self._summing_allowance <= 0:
                return
            started = time.thread_time()
            writer.family.sum_memory()
            writer.summed_at = time.monotonic()
            self._summing_allowance -= time.thread_time() - started

    def _read_gpus(self, writers: Sequence[_Writer]) -> None:
        families = [{member.pid for member in writer.family.members} for writer in writers]
        for writer, gpus in zip(writers, self._gpus.used_by(families), strict=True):
            history = with_new_samples(writer.use.gpu_history, gpus, time.time())
            writer.use = replace(writer.use, gpus=gpus, gpu_history=history)


def _modified(path: str) -> float:
    try:
        return os.stat(path).st_mtime
    except OSError:
        return 0.0

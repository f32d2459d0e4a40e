"""The processes of one training, which are its main processes and their workers."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress

import psutil

Children = Mapping[int, Sequence[psutil.Process]]


def children_by_parent() -> Children:
    """Reads every process once for all runs. `Process.children` would do so for each call."""
    children = defaultdict(list)
    for pid in psutil.pids():
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            children[process.ppid()].append(process)
    return children


class ProcessFamily:
    """The processes that hold one log open for writing, and their descendants."""

    def __init__(self, holders: Collection[psutil.Process]) -> None:
        commands = {holder.pid: _command(holder) for holder in holders}
        #: The holders that are not workers of another holder, oldest first.
        self.leaders = sorted(
            (h for h in holders if not _is_a_worker(h, commands)), key=_start_order
        )
        self.members = list(holders)
        self._commands = {commands[leader.pid] for leader in self.leaders}
        self._summed_bytes = 0

    def is_alive(self, *, thoroughly: bool) -> bool:
        """Whether a leader still runs. A thorough check costs more, but notices a reused ID."""
        for leader in self.leaders:
            with suppress(psutil.Error):
                is_the_same = not thoroughly or leader.is_running()
                if is_the_same and leader.status() != psutil.STATUS_ZOMBIE:
                    return True
        return False

    def cpu_seconds(self) -> float:
        seconds = 0.0
        for process in self.members:
            with suppress(psutil.Error):
                times = process.cpu_times()
                seconds += times.user + times.system
        return seconds

    def could_have_started(self, other: ProcessFamily) -> bool:
        """Whether all the leaders of the other family look like workers of this one."""
        return all(command in self._commands or _is_spawned(command) for command in other._commands)

    def find_members(self, children: Children) -> None:
        members, unvisited = {}, list(self.leaders)
        while unvisited:
            process = unvisited.pop()
            if process.pid not in members:
                members[process.pid] = process
                unvisited += children.get(process.pid, ())
        self.members = list(members.values())

    def sum_memory(self) -> None:
        """Adds up the members' PSS, in which Linux divides a shared page among its processes.

        The kernel walks the page tables for this, which takes milliseconds for each gigabyte.
        """
        total = 0
        for process in self.members if len(self.members) > 1 else ():
            with suppress(psutil.Error):
                total += getattr(process.memory_full_info(), "pss", 0)
        self._summed_bytes = total

    def resident(self) -> int:
        """Returns the latest sum, or the largest leader's current memory if that is more."""
        sizes = [self._summed_bytes]
        for leader in self.leaders:
            with suppress(psutil.Error):
                sizes.append(leader.memory_info().rss)
        return max(sizes)


def _is_a_worker(process: psutil.Process, commands: Mapping[int, str]) -> bool:
    """Whether another holder has started it. A forked worker has its parent's command line."""
    try:
        own, of_the_parent = commands[process.pid], commands.get(process.ppid())
    except psutil.Error:
        return False
    return of_the_parent is not None and (own == of_the_parent or _is_spawned(own))


def _is_spawned(command: str) -> bool:
    """Whether Python's multiprocessing has started this command, when it does not fork."""
    return " -c from multiprocessing." in command


def _command(process: psutil.Process) -> str:
    try:
        return " ".join(process.cmdline())
    except psutil.Error:
        return ""


def _start_order(process: psutil.Process) -> tuple[float, int]:
    try:
        return process.create_time(), process.pid
    except psutil.Error:
        return float("inf"), process.pid

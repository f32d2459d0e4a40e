"""Finds the processes whose output goes into a log, directly or through pipes."""

from __future__ import annotations

import os
import stat
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import NamedTuple

import psutil

#: These programs pass on what they read, so the trainer is whatever writes to their input.
_RELAYS = frozenset(
    (
        *("tee", "ts", "cat", "grep", "rg", "sed", "awk", "gawk", "mawk", "tr", "cut", "uniq"),
        *("pv", "gzip", "pigz", "rotatelogs"),
    )
)
#: These programs copy a log from elsewhere. When one of them exits, the trainer has not died.
_COPIERS = frozenset(
    (
        *("rsync", "cp", "scp", "sftp-server", "ssh", "sshd", "sshd-session"),
        *("kubectl", "docker", "tail"),
    )
)
_SHELLS = frozenset(("sh", "bash", "dash", "ash", "zsh", "ksh", "csh", "tcsh", "fish"))
_PROC = "/proc"
_STANDARD_OUTPUTS = ("1", "2")


class _Descriptor(NamedTuple):
    pid: int
    number: str

    @property
    def link(self) -> str:
        return f"{_PROC}/{self.pid}/fd/{self.number}"

    @property
    def writes(self) -> bool:
        """Whether it is open for writing, which the permissions of its link in /proc show."""
        return bool(os.lstat(self.link).st_mode & stat.S_IWUSR)


def holders_of(paths: Collection[str]) -> dict[str, set[psutil.Process]]:
    """Returns the user's own processes that write to each log. Logs with none are left out."""
    real_paths = {path: os.path.realpath(path) for path in paths}
    if os.path.isdir(f"{_PROC}/self/fd"):
        descriptors = _open_descriptors()
        found = {path: set(_writers_of(real, descriptors)) for path, real in real_paths.items()}
    else:
        holders = _holders_without_proc(set(real_paths.values()))
        found = {path: holders[real] for path, real in real_paths.items()}
    return {path: processes for path, processes in found.items() if processes}


def _open_descriptors() -> dict[str, list[_Descriptor]]:
    """Groups the descriptors by what they lead to: a path, or a name such as `pipe:[4711]`."""
    descriptors = defaultdict(list)
    for pid in set(psutil.pids()) - {os.getpid()}:
        with suppress(OSError):
            if os.stat(f"{_PROC}/{pid}").st_uid != os.getuid():
                continue
            for number in os.listdir(f"{_PROC}/{pid}/fd"):
                with suppress(OSError):
                    descriptor = _Descriptor(pid, number)
                    descriptors[os.readlink(descriptor.link)].append(descriptor)
    return descriptors


def _writers_of(
    target: str, descriptors: dict[str, list[_Descriptor]], relays: frozenset[int] = frozenset()
) -> Iterator[psutil.Process]:
    """Yields the processes that write to `target`, and follows pipes back through relays.

    `relays` has the IDs of the relays that were passed on the way from the log, to avoid a loop.
    """
    for descriptor in descriptors.get(target, ()):
        with suppress(psutil.Error, OSError):
            if descriptor.pid in relays or not descriptor.writes:
                continue
            process = psutil.Process(descriptor.pid)
            name = process.name()
            # A shell keeps open the pipe that it has made for a command, as in `> >(tee log)`. It
            # outlives that command, so taking it for a writer would hide the trainer's death.
            is_idle_shell = (
                relays and name in _SHELLS and descriptor.number not in _STANDARD_OUTPUTS
            )
            if name in _RELAYS:
                source = _Descriptor(process.pid, "0").link
                if stat.S_ISFIFO(os.stat(source).st_mode):
                    yield from _writers_of(os.readlink(source), descriptors, relays | {process.pid})
            elif name not in _COPIERS and not is_idle_shell:
                yield process


def _holders_without_proc(paths: Collection[str]) -> dict[str, set[psutil.Process]]:
    """Finds the holders on a system such as macOS, where psutil shows open files but no pipes."""
    holders = defaultdict(set)
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.pid == os.getpid() or process.uids().real != os.getuid():
                continue
            for file in process.open_files():
                if file.path in paths and getattr(file, "mode", "w") != "r":
                    holders[file.path].update(_start_of_the_pipeline(process))
    return holders


def _start_of_the_pipeline(holder: psutil.Process) -> list[psutil.Process]:
    """Returns the holder itself, or for a relay the one process that can be feeding it.

    The list is empty if several processes could be meant.
    """
    if holder.name() not in _RELAYS:
        return [] if holder.name() in _COPIERS else [holder]
    parent, group = holder.parent(), os.getpgid(holder.pid)
    if parent is None or parent.name() not in _SHELLS:
        return []
    others = [
        sibling
        for sibling in parent.children()
        if sibling.pid != os.getpid()
        and os.getpgid(sibling.pid) == group
        and sibling.name() not in _RELAYS
    ]
    return others if len(others) == 1 and others[0].name() not in _COPIERS else []

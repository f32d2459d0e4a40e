"""Turns the sources that the user typed into the files to read.

A source is a file, a folder, a glob, `-`, `@LIST`, `NAME=SOURCE` or `HOST:PATH`. A path that exists
is always taken as a path, even if it looks like one of the others.
"""

from __future__ import annotations

import glob
import math
import os
import posixpath
import re
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

from trainwatch.core.discovery.companions import find_companions
from trainwatch.core.discovery.file_kinds import could_be_log, is_settings, natural_order
from trainwatch.core.discovery.walking import Bounds, Found, Gap, Walk, Walker
from trainwatch.core.errors import DisconnectedError, MissingError, TrainwatchError
from trainwatch.core.sources.files import LOCAL, Files, file_error
from trainwatch.core.sources.location import Location
from trainwatch.core.sources.pipe import STDIN

_NAMED = re.compile(r"([^/=:]+)=(.+)", re.DOTALL)
_REMOTE = re.compile(r"((?:[^/@:\s]+@)?(?:\[[0-9A-Fa-f:.]+\]|[^/@:\s\[\]]+)):(.*)", re.DOTALL)
_MAX_LIST_BYTES = 1 << 20
#: A named file's folder is searched for its companions no more often than this.
_COMPANION_SECONDS = 10.0

#: How a file came to be read. A `named` file was given by the user, and is always a run or part of
#: one. A `found` file comes from a folder or a glob, and is dropped unless it belongs to a
#: training. A `consulted` file lies near a named one, and gives only its ending and its settings.
TargetOrigin = Literal["named", "found", "consulted"]
#: A file that is reached in two ways gets the later of these origins.
_PRECEDENCE: tuple[TargetOrigin, ...] = ("consulted", "found", "named")


@dataclass(frozen=True)
class Target:
    """One file to read."""

    #: Identifies the file, however its path was typed.
    key: str
    location: Location | None
    origin: TargetOrigin = "named"
    #: The name that the user, or Slurm, gave to its run.
    name: str | None = None
    holds_settings: bool = False
    #: It is consulted in a folder of several jobs, so only its content can show whose it is.
    among_other_jobs: bool = False
    slurm_id: str | None = None
    #: Why there is nothing to read yet.
    problem: TrainwatchError | None = None


@dataclass
class Search:
    targets: list[Target] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    #: Sentences about files that were seen and deliberately not read.
    left_out: list[str] = field(default_factory=list)


def _combine(searches: Iterable[Search]) -> Search:
    """Joins searches. Each file is listed once, in the position where it first came."""
    whole, targets = Search(), dict[str, Target]()
    for search in searches:
        whole.gaps += search.gaps
        whole.left_out += search.left_out
        for target in search.targets:
            known = targets.setdefault(target.key, target)
            if _PRECEDENCE.index(target.origin) > _PRECEDENCE.index(known.origin):
                targets[target.key] = target
    whole.targets = list(targets.values())
    return whole


def named_file(location: Location) -> Target:
    return Target(location.key, location)


def _target(files: Files, found: Found, origin: TargetOrigin) -> Target:
    key = Location(files, found.stable_path or found.path).key
    holds_settings = is_settings(posixpath.basename(found.path))
    return Target(key, Location(files, found.path), origin, holds_settings=holds_settings)


class Resolver:
    """Resolves sources anew on each call, so that new logs and changed lists are noticed."""

    def __init__(
        self, sources: Sequence[str], connect: Callable[[str], Files], *, consult: bool = True
    ) -> None:
        self._sources = sources
        self._connect = connect
        self._consult = consult
        self._walkers: dict[Files, Walker] = {}
        self._walked: dict[tuple[Files, str, Bounds], Walk] = {}
        self._last_known: dict[str, Search] = {}
        self._companions: dict[str, tuple[float, Search]] = {}

    def search(self) -> Search:
        self._walked.clear()
        search = _combine(
            self._resolve_or_last_known(source, listed=False) for source in self._sources
        )
        # A shell may have expanded `run/*`, which names the settings files too.
        if len(search.targets) > 1:
            search.targets = [
                _marked_if_settings(t) if t.origin == "named" else t for t in search.targets
            ]
        if not self._consult:
            return search
        named = [target for target in search.targets if target.origin == "named"]
        consulted = (self._companions_of(target) for target in named)
        return _combine([search, *consulted])

    def _companions_of(self, target: Target) -> Search:
        location = target.location
        if location is None or location.is_pipe or target.holds_settings:
            return Search()
        searched_at, known = self._companions.get(target.key, (-math.inf, Search()))
        if time.monotonic() - searched_at < _COMPANION_SECONDS:
            return known
        try:
            near = find_companions(partial(self._walk_once, location.files), location)
            consulted = (_target(location.files, one, "consulted") for one in near.found)
            targets = [replace(one, among_other_jobs=near.has_other_jobs) for one in consulted]
            known = Search(targets, left_out=near.left_out)
        except TrainwatchError:
            pass  # The machine is out of reach. Reading the named file will report that.
        self._companions[target.key] = (time.monotonic(), known)
        return known

    def _walk_once(self, files: Files, folder: str, bounds: Bounds) -> Walk:
        """Walks a folder once in each search, however many of the named files lie in it."""
        if (files, folder, bounds) not in self._walked:
            self._walked[files, folder, bounds] = self._walker(files).walk(folder, bounds)
        return self._walked[files, folder, bounds]

    def _walker(self, files: Files) -> Walker:
        if files not in self._walkers:
            self._walkers[files] = Walker(files)
        return self._walkers[files]

    def _resolve_or_last_known(self, source: str, *, listed: bool) -> Search:
        try:
            self._last_known[source] = self._resolve(source, listed=listed)
        except TrainwatchError as error:
            # A dropped link, or a list that is being rewritten, must not make its runs vanish.
            if source not in self._last_known:
                return Search([Target(source, None, problem=error)])
        return self._last_known[source]

    def _resolve(self, source: str, *, listed: bool) -> Search:
        """`listed` says that the source is a line of an `@LIST` file."""
        if source == STDIN:
            return Search([named_file(Location(LOCAL, STDIN))])
        if os.path.lexists(source):
            return self._file_or_folder(LOCAL, source, listed=listed)
        if source.startswith("@") and not listed:
            lines = _read_list(source[1:])
            return _combine(self._resolve_or_last_known(line, listed=True) for line in lines)
        if named := _NAMED.fullmatch(source):
            search = self._resolve_or_last_known(named[2], listed=listed)
            return replace(search, targets=[replace(t, name=named[1]) for t in search.targets])
        if remote := _REMOTE.fullmatch(source):
            return self._resolve_pattern(self._connect(remote[1]), remote[2] or ".", listed=listed)
        return self._resolve_pattern(LOCAL, os.path.expanduser(source), listed=listed)

    def _resolve_pattern(self, files: Files, pattern: str, *, listed: bool) -> Search:
        if not glob.has_magic(pattern):
            return self._file_or_folder(files, pattern, listed=listed)
        paths = sorted(files.glob(pattern), key=natural_order)
        if not paths:
            raise MissingError(f"{files.address(pattern)}: no file matches. Check the pattern.")
        searches = []
        for path in paths:
            name = posixpath.basename(path)
            if files.is_folder(path):
                try:
                    searches.append(self._walk(files, path))
                except TrainwatchError as error:
                    if isinstance(error, DisconnectedError):
                        raise
                    searches.append(Search(gaps=[Gap(str(error), serious=True)]))
            elif could_be_log(name) or is_settings(name) or not pattern.endswith("*"):
                searches.append(Search([_target(files, Found(path, 0), "found")]))
        return _combine(searches)

    def _file_or_folder(self, files: Files, path: str, *, listed: bool) -> Search:
        """A folder is searched, but in an `@LIST` file it stands for its `train.log`."""
        if not files.is_folder(path):
            return Search([named_file(Location(files, path))])
        if listed:
            found = (one.path for one in self._walker(files).walk(path).found)
            logs = [log for log in found if posixpath.basename(log) == "train.log"]
            log = logs[0] if logs else posixpath.join(path, "train.log")
            return Search([named_file(Location(files, log))])
        search = self._walk(files, path)
        if search.gaps or not all(target.holds_settings for target in search.targets):
            return search
        raise MissingError(f"{files.address(path)}: no log in this folder. Name the log file.")

    def _walk(self, files: Files, folder: str) -> Search:
        walk = self._walker(files).walk(folder)
        found = sorted(walk.found, key=lambda one: natural_order(one.path))
        return Search([_target(files, one, "found") for one in found], walk.gaps, walk.left_out)


def _marked_if_settings(target: Target) -> Target:
    name = posixpath.basename(target.key)
    return replace(target, holds_settings=is_settings(name) and not name.endswith(".txt"))


def remote_host(source: str) -> str | None:
    if os.path.lexists(source) or source.startswith("@"):
        return None
    if named := _NAMED.fullmatch(source):
        return remote_host(named[2])
    remote = _REMOTE.fullmatch(source)
    return remote[1] if remote else None


def _read_list(path: str) -> list[str]:
    """Returns the sources in a list file.

    A relative path is tried from the current folder first, and then from the folder of the list.
    """
    try:
        with open(os.path.expanduser(path), "rb") as file:
            raw = file.read(_MAX_LIST_BYTES + 1)
    except OSError as error:
        raise file_error(error, path) from None
    if len(raw) > _MAX_LIST_BYTES:
        raise TrainwatchError(f"{path}: over 1 MiB, too large for a list of sources. Split it.")
    wide = raw.startswith((b"\xff\xfe", b"\xfe\xff"))
    text = raw.decode("utf-16", "replace") if wide else raw.decode("utf-8-sig", "surrogateescape")
    if "\0" in text:
        raise TrainwatchError(f"{path}: not a list of sources. Write one source a line.")
    lines = [line.strip() for line in text.splitlines()]
    sources = [line for line in lines if line and line != STDIN and not line.startswith("#")]
    beside = (os.path.join(os.path.dirname(path), source) for source in sources)
    return [
        there if not os.path.lexists(source) and os.path.lexists(there) else source
        for source, there in zip(sources, beside, strict=True)
    ]

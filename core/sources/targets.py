"""From what a user typed to the files that make up each run."""

from __future__ import annotations

import glob
import os
import posixpath
import re
import stat
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

from trainwatch.core.errors import MissingError, TrainwatchError
from trainwatch.core.sources.files import LOCAL, Files, explain
from trainwatch.core.sources.pipe import STDIN
from trainwatch.core.sources.walking import could_be_log, find_logs

if TYPE_CHECKING:
    from trainwatch.core.machines.slurm import Job

_NAMED = re.compile(r"([^/=:]+)=(.+)", re.DOTALL)
_REMOTE = re.compile(r"((?:[^/@:\s]+@)?(?:\[[0-9A-Fa-f:.]+\]|[^/@:\s\[\]]+)):(.*)", re.DOTALL)
_MAX_LIST_BYTES = 1 << 20


class Location(NamedTuple):
    files: Files
    path: str

    @property
    def address(self) -> str:
        return self.files.address(self.path)

    @property
    def is_pipe(self) -> bool:
        if not self.files.local:
            return False
        try:
            return self.path == STDIN or stat.S_ISFIFO(os.stat(self.path).st_mode)
        except (OSError, ValueError):
            return False


@dataclass(frozen=True)
class Target:
    """One run's logs, in order of launch."""

    key: str
    locations: tuple[Location, ...]
    #: The name that the user gave it.
    name: str | None = None
    #: Found by searching, so it is dropped unless it turns out to be a training log.
    found: bool = False
    #: Why there is nothing to read yet.
    problem: TrainwatchError | None = None
    job: Job | None = None


def _target(location: Location, *, found: bool = False) -> Target:
    local = location.files.local and location.path != STDIN
    return Target(
        os.path.abspath(location.path) if local else location.address, (location,), found=found
    )


class Resolver:
    """Resolves sources anew on each call, so that new logs and changed lists are noticed."""

    def __init__(
        self, sources: Sequence[str], connect: Callable[[str], Files], *, join: bool = False
    ) -> None:
        self._sources = sources
        self._connect = connect
        self._join = join
        self._last_known: dict[str, list[Target]] = {}

    def targets(self) -> list[Target]:
        targets: dict[str, Target] = {}
        for source in self._sources:
            for target in self._resolve_safely(source, listed=False):
                if target.key not in targets or targets[target.key].found:
                    targets[target.key] = target
        return _joined(list(targets.values())) if self._join else list(targets.values())

    def _resolve_safely(self, source: str, *, listed: bool) -> list[Target]:
        try:
            self._last_known[source] = list(self._resolve(source, listed=listed))
            return self._last_known[source]
        except TrainwatchError as error:
            # A dropped link, or a list that is being rewritten, must not make its runs vanish.
            if source in self._last_known:
                return self._last_known[source]
            return [Target(source, (), problem=error)]

    def _resolve(self, source: str, *, listed: bool) -> Iterator[Target]:
        if source == STDIN:
            yield _target(Location(LOCAL, STDIN))
        elif os.path.lexists(source):
            yield from _at(LOCAL, source, listed=listed)
        elif source.startswith("@") and not listed:
            for line in _read_list(source[1:]):
                yield from self._resolve_safely(line, listed=True)
        elif named := _NAMED.fullmatch(source):
            targets = self._resolve_safely(named[2], listed=listed)
            yield from (replace(target, name=named[1]) for target in targets)
        elif remote := _REMOTE.fullmatch(source):
            yield from _matching(self._connect(remote[1]), remote[2] or ".", listed=listed)
        else:
            yield from _matching(LOCAL, os.path.expanduser(source), listed=listed)


def remote_host(source: str) -> str | None:
    if os.path.lexists(source) or source.startswith("@"):
        return None
    if named := _NAMED.fullmatch(source):
        return remote_host(named[2])
    remote = _REMOTE.fullmatch(source)
    return remote[1] if remote else None


def _matching(files: Files, pattern: str, *, listed: bool) -> Iterator[Target]:
    if not glob.has_magic(pattern):
        yield from _at(files, pattern, listed=listed)
        return
    paths = sorted(files.glob(pattern), key=_natural_order)
    if not paths:
        raise MissingError(f"{files.address(pattern)}: no file matches. Check the pattern.")
    for path in paths:
        if files.is_folder(path):
            yield from (_target(Location(files, log), found=True) for log in find_logs(files, path))
        elif could_be_log(posixpath.basename(path)) or not pattern.endswith("*"):
            yield _target(Location(files, path), found=True)


def _at(files: Files, path: str, *, listed: bool) -> Iterator[Target]:
    if not files.is_folder(path):
        yield _target(Location(files, path))
        return
    logs = find_logs(files, path)
    if listed:
        logs = [log for log in logs if posixpath.basename(log) == "train.log"][:1]
        yield _target(Location(files, logs[0] if logs else posixpath.join(path, "train.log")))
    elif logs:
        yield from (
            _target(Location(files, log), found=True) for log in sorted(logs, key=_natural_order)
        )
    elif files.local and not os.access(path, os.R_OK | os.X_OK):
        raise explain(PermissionError(), path)
    else:
        raise MissingError(f"{files.address(path)}: no log in this folder. Name the log file.")


def _read_list(path: str) -> list[str]:
    """A relative path is tried from the current folder, then from the list's."""
    try:
        with open(os.path.expanduser(path), "rb") as file:
            raw = file.read(_MAX_LIST_BYTES)
    except OSError as error:
        raise explain(error, path) from None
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


def _natural_order(path: str) -> list[str]:
    """`slurm-999.out` comes before `slurm-1000.out`."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", path)]


def _joined(targets: list[Target]) -> list[Target]:
    locations = tuple(location for target in targets for location in target.locations)
    if not locations:
        return targets[:1]
    name = next((target.name for target in targets if target.name), None)
    return [Target("joined", locations, name)]

"""Finds the files in a folder that could belong to a training job."""

from __future__ import annotations

import posixpath
import re
from collections import deque
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from trainwatch.core.discovery import file_kinds
from trainwatch.core.discovery.checkpoint_names import is_checkpoint_folder
from trainwatch.core.errors import DisconnectedError, MissingError, TrainwatchError
from trainwatch.core.sources.files import Entry, Files
from trainwatch.core.sources.trackers import is_tracker_database

TRAINER_STATE = "trainer_state.json"
#: A folder with one of these is a Python environment, and is not searched.
_ENVIRONMENT_SIGNS = frozenset({"pyvenv.cfg", "conda-meta"})
_MLFLOW_RUN = "meta.yaml"
#: The names of the event files that trainwatch itself exports end with this.
_EXPORTED_EVENTS = ".trainwatch"
_WANDB_RUN = re.compile(file_kinds.WANDB_RUN)
#: Over ssh, a link looks the same as its target, so a name such as `latest` is taken for a link.
_LINK_NAME = re.compile(r"(?:latest|last|current|newest)(?:[-_.].*)?")
#: If more files than this are named like those of a data set, such as `0001.txt`, each is read only
#: if its first bytes have a `_TRAINING_WORD`.
_MANY_DATA_FILES = 100
_HEAD_BYTES = 4096
_TRAINING_WORD = re.compile(rb"(?i)loss|epoch|step|iter|train|acc|reward|\blr\b")
#: A checkpoint's trainer state is written last, so the newest ones may not have it yet. This many
#: are tried.
_NEWEST_CHECKPOINTS = 3


class Bounds(NamedTuple):
    """The limits of one walk. `entries` is the limit for each folder."""

    depth: int = 12
    folders: int = 50_000
    entries: int = 200_000
    #: Whether to enter a folder, given its name and depth.
    enters: Callable[[str, int], bool] = lambda name, depth: True


class Found(NamedTuple):
    path: str
    size: int
    #: Identifies a file whose path changes as the job goes on: `checkpoint-*/trainer_state.json`.
    stable_path: str | None = None


class Gap(NamedTuple):
    """A place that the search could not look into."""

    message: str
    #: Runs are likely to be missing, so the exit status should say so.
    serious: bool


@dataclass
class Walk:
    found: list[Found] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    #: Sentences about files that were seen and deliberately not read.
    left_out: list[str] = field(default_factory=list)
    #: The walk hit its limit on folders, or on the entries of one folder.
    is_cut_short: bool = False


class Walker:
    """Remembers what it has learnt about the contents of files, so that walking again is cheap."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self._tracker_databases: set[str] = set()
        #: By the path of a file, and the size of its first bytes when they were looked at.
        self._is_worth_reading: dict[tuple[str, int], bool] = {}

    def walk(self, root: str, bounds: Bounds | None = None) -> Walk:
        """Finds the nearest files first. A link or a `latest` copy of a found file is left out.

        Raises `TrainwatchError` if the root itself cannot be listed.
        """
        walk = Walk()
        seen: set[Hashable] = set()
        linked: list[tuple[Found, Entry]] = []
        for folder, entries in self._folders(root, bounds or Bounds(), walk):
            in_a_link = any(map(_LINK_NAME.fullmatch, _below(root, folder)))
            for found, entry in self._files_in(folder, entries):
                if in_a_link or entry.is_link or _LINK_NAME.fullmatch(entry.name):
                    linked.append((found, entry))
                else:
                    walk.found.append(found)
                    seen |= {entry.identity, (entry.name, entry.size)}
        for found, entry in sorted(linked, key=lambda pair: pair[1].is_link):
            is_copy = not entry.is_link and (entry.name, entry.size) in seen
            if entry.identity not in seen and not is_copy:
                walk.found.append(found)
            seen.add(entry.identity)
        self._leave_out_data(walk)
        _leave_out_exports(walk)
        return walk

    def _folders(self, root: str, bounds: Bounds, walk: Walk) -> Iterator[tuple[str, list[Entry]]]:
        """Yields each folder once. Links come last, so a folder is found by its own name."""
        queue: deque[tuple[str, int, Hashable]] = deque([(root, 0, None)])
        links: deque[tuple[str, int, Hashable]] = deque()
        entered: set[Hashable] = set()
        too_deep = []
        while (queue or links) and len(entered) < bounds.folders:
            folder, depth, identity = (queue or links).popleft()
            if identity in entered:
                continue
            entered.add(identity)
            entries = self._list(folder, bounds, walk, is_root=not depth)
            yield folder, entries
            for entry in _folders_to_enter(folder, entries):
                path = _join(folder, entry.name)
                if depth == bounds.depth:
                    too_deep.append(path)
                elif bounds.enters(entry.name, depth + 1):
                    is_link = entry.is_link or _LINK_NAME.fullmatch(entry.name)
                    (links if is_link else queue).append((path, depth + 1, entry.identity or path))
        if unseen := queue or links:
            walk.is_cut_short = True
            text = f"the search stopped after {bounds.folders:,} folders, before {unseen[0][0]}"
            walk.gaps.append(
                Gap(f"{self._files.address(root)}: {text}. Name a folder below.", serious=True)
            )
        if too_deep:
            text = f"not searched, as it is over {bounds.depth} folders deep. Name it"
            walk.gaps.append(Gap(f"{self._files.address(too_deep[0])}: {text}.", serious=False))

    def _list(self, folder: str, bounds: Bounds, walk: Walk, *, is_root: bool) -> list[Entry]:
        try:
            entries, complete = self._files.listing(folder, bounds.entries, _is_of_interest)
        except TrainwatchError as error:
            if is_root or isinstance(error, DisconnectedError):
                raise
            if not isinstance(error, MissingError):  # A missing folder was deleted just now.
                walk.gaps.append(Gap(str(error), serious=True))
            return []
        if not complete:
            walk.is_cut_short = True
            text = f"only {bounds.entries:,} of its entries were searched. Name any log in it"
            walk.gaps.append(Gap(f"{self._files.address(folder)}: {text}.", serious=False))
        return [] if any(entry.name in _ENVIRONMENT_SIGNS for entry in entries) else entries

    def _files_in(self, folder: str, entries: list[Entry]) -> Iterator[tuple[Found, Entry]]:
        is_mlflow_run = _is_mlflow_run(entries)
        in_wandb = any(entry.is_folder and _WANDB_RUN.fullmatch(entry.name) for entry in entries)
        prefix = _join(folder, "_").removesuffix("_")
        for entry in entries:
            name = entry.name
            if entry.is_folder:
                if name == ".hydra":
                    yield from self._file(_join(folder, name), "config.yaml")
            elif (
                (file_kinds.could_be_log(name) and not (in_wandb and name == "debug.log"))
                or file_kinds.is_settings(name)
                or (is_mlflow_run and name == _MLFLOW_RUN)
                or (file_kinds.could_be_database(name) and self._is_tracker(folder, entry))
            ):
                yield Found(prefix + name, entry.size), entry
        yield from self._latest_state(folder, entries)

    def _latest_state(self, folder: str, entries: list[Entry]) -> Iterator[tuple[Found, Entry]]:
        """Each Hugging Face checkpoint holds the whole history, so only the latest is read."""
        names = [
            e.name for e in entries if e.is_folder and re.match(r"checkpoint-[0-9]{1,15}$", e.name)
        ]
        names.sort(key=lambda name: int(name.removeprefix("checkpoint-")), reverse=True)
        for name in names[:_NEWEST_CHECKPOINTS]:
            for found, entry in self._file(_join(folder, name), TRAINER_STATE):
                yield (
                    found._replace(stable_path=_join(folder, "checkpoint-*", TRAINER_STATE)),
                    entry,
                )
                return

    def _file(self, folder: str, name: str) -> Iterator[tuple[Found, Entry]]:
        for entry in self._files.entries(folder):
            if entry.name == name and entry.size:
                yield Found(_join(folder, name), entry.size), entry

    def _is_tracker(self, folder: str, entry: Entry) -> bool:
        """Only a yes is remembered, because a database that was just made has no tables yet."""
        path = _join(folder, entry.name)
        if path not in self._tracker_databases:
            try:
                if is_tracker_database(self._files, path):
                    self._tracker_databases.add(path)
            except TrainwatchError:
                return True  # It is kept, so that reading it reports the error.
        return path in self._tracker_databases

    def _leave_out_data(self, walk: Walk) -> None:
        """Drops the files of a data set, as reading each label file as a log would take minutes."""
        maybe_data = [
            (found.path, min(found.size, _HEAD_BYTES))
            for found in walk.found
            if file_kinds.could_be_data(found.path.rpartition("/")[2])
        ]
        if len(maybe_data) <= _MANY_DATA_FILES:
            return
        new = [key for key in maybe_data if key not in self._is_worth_reading]
        heads = self._files.heads([path for path, size in new if size], _HEAD_BYTES)
        for path, size in new:
            # A file that cannot be read is kept, so that reading it reports the error.
            head = heads.get(path)
            worth = bool(size) if head is None else bool(_TRAINING_WORD.search(head))
            self._is_worth_reading[path, size] = worth
        data = {path for path, size in maybe_data if not self._is_worth_reading[path, size]}
        walk.found = [found for found in walk.found if found.path not in data]
        if data:
            example = self._files.address(min(data))
            walk.left_out.append(f"{len(data):,} files that begin like data, such as {example}")


def _leave_out_exports(walk: Walk) -> None:
    """Drops trainwatch's own exports, which repeat the logs, unless nothing else was found."""
    exports = [found for found in walk.found if found.path.endswith(_EXPORTED_EVENTS)]
    if 0 < len(exports) < len(walk.found):
        walk.found = [found for found in walk.found if not found.path.endswith(_EXPORTED_EVENTS)]
        walk.left_out.append(f"trainwatch's own export, such as {exports[0].path}")


def _is_of_interest(name: str) -> bool:
    return (
        file_kinds.could_be_log(name)
        or file_kinds.is_settings(name)
        or file_kinds.could_be_database(name)
        or name == _MLFLOW_RUN
        or name in _ENVIRONMENT_SIGNS
    )


def _is_mlflow_run(entries: list[Entry]) -> bool:
    names = {entry.name for entry in entries}
    return _MLFLOW_RUN in names and not names.isdisjoint({"metrics", "params"})


def _folders_to_enter(folder: str, entries: list[Entry]) -> list[Entry]:
    if _is_mlflow_run(entries):
        return []
    folders = [entry for entry in entries if entry.is_folder]
    above, name = posixpath.split(folder)
    if _WANDB_RUN.fullmatch(name):
        return [entry for entry in folders if entry.name == "files"]
    if _WANDB_RUN.fullmatch(posixpath.basename(above)):
        return []
    has_wandb_runs = any(_WANDB_RUN.fullmatch(entry.name) for entry in folders)
    return [
        entry
        for entry in folders
        if not (file_kinds.is_ignored_folder(entry.name) or is_checkpoint_folder(entry.name))
        and not (has_wandb_runs and entry.name == "latest-run")
    ]


def _below(root: str, path: str) -> list[str]:
    return path.removeprefix(_join(root)).split("/")


def _join(*parts: str) -> str:
    return posixpath.normpath(posixpath.join(*parts))

"""Finds the folder in which a run's checkpoints are now, which need not be where its log says.

The *homes* of a job are the folders that could be its own: the folder of each of its files, and
those above folders that a trainer makes. For `job/lightning_logs/version_0/metrics.csv` they are
`version_0`, `lightning_logs` and `job`. The main home is the folder of the job's main file.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import PurePosixPath

from trainwatch.core.discovery import file_kinds
from trainwatch.core.discovery.checkpoint_names import is_checkpoint_folder, parse_name
from trainwatch.core.discovery.layout import without_rank
from trainwatch.core.sources.files import MAX_ENTRIES, Entry, Files

_SEARCH_DEPTH = 3
_MAX_FOLDERS = 200
#: An event file with no points has at most this many bytes.
_EMPTY_EVENT_FILE_BYTES = 200
#: Above the log's folder, only sub-folders with such names are searched.
_CHECKPOINT_FOLDER = re.compile(
    r"(?i)(?:(?:saved|best)[_-]?)?(?:ck|ckpts?|checkpoints?|weights|models?|snapshots?)|best|saves?"
)
#: A trainer makes a new folder of such a name for each run: `version_3`, `PPO_2`, a date or an id.
_RUN_FOLDER = re.compile(
    rf"version_\d+|(?:{file_kinds.STAMP})(?:_.*)?|{file_kinds.WANDB_RUN}|[0-9a-f]{{32}}|[A-Z0-9]+_\d+"
)
#: MLflow's ids do not tell which run came later.
_UNORDERED = re.compile(r"[0-9a-f]{32}")
#: The end of a logged path is tried in the folder above the main home only if it has this many
#: parts. A single part, such as `checkpoints`, could be any run's.
_MIN_PARTS_BESIDE_HOME = 2


class JobFolders:
    """The folders around a job's files, each listed at most once. `paths[0]` is the main file."""

    def __init__(self, files: Files, paths: Sequence[str]) -> None:
        self.files = files
        self._paths = {_join(path) for path in paths}
        self._main_path = _join(paths[0])
        self._log_name = posixpath.basename(paths[0])
        self.log_stem = self._log_name.partition(".")[0]
        self._listings: dict[str, dict[str, Entry]] = {}
        self._had_too_many_folders = False
        chains = [file_kinds.possible_job_folders(_as_job_file(path)) for path in paths]
        self._home = chains[0][0]
        self._homes = list(dict.fromkeys(home for chain in chains for home in chain))
        self._own_folders = {folder for path in self._paths for folder in _folders_above(path)}

    def listing(self, folder: str) -> dict[str, Entry]:
        if folder not in self._listings:
            self._listings[folder] = {entry.name: entry for entry in self.files.entries(folder)}
        return self._listings[folder]

    def gaps(self, holders: Collection[str]) -> Iterator[str]:
        """Yields a sentence for each limit of the search that may have hidden a checkpoint.

        `holders` are the folders in which checkpoints were found.
        """
        for folder, entries in self._listings.items():
            is_likely = folder in self._homes or _is_for_checkpoints(folder)
            if len(entries) >= MAX_ENTRIES and (folder in holders or (is_likely and not holders)):
                yield (
                    f"only {MAX_ENTRIES:,} entries of {self.files.address(folder) or '.'} were "
                    "looked at, so a better or later checkpoint may have been missed"
                )
        if self._had_too_many_folders and not holders:
            yield (
                f"only {_MAX_FOLDERS} folders were searched for checkpoints; "
                "let the log name the path of each save"
            )

    def folder_for(self, logged: str, names: Collection[str]) -> str | None:
        """Returns the folder that the log calls `logged`. It must hold one of `names`.

        If the log gives bare names, so that `logged` is empty, the folder is searched for.
        """

        def holds(folder: str) -> bool:
            return not self.listing(folder).keys().isdisjoint(names)

        in_another_run = None
        for folder in filter(holds, self._candidates(logged)):
            if not self.lies_in_a_namesakes_folder(folder):
                return folder
            in_another_run = folder if in_another_run is None else in_another_run
        return in_another_run if in_another_run is not None or logged else self.find(holds)

    def lies_in_a_namesakes_folder(self, folder: str) -> bool:
        """Whether another file with the name of this job's log is in this folder or just above.

        After `mv run old` and a new training in `run`, the old log still says `run/ckpt`.
        """
        own = self.listing(posixpath.dirname(self._main_path)).get(self._log_name)
        for outer in {folder, posixpath.dirname(folder)} - self._own_folders:
            namesake = self.listing(outer).get(self._log_name)
            if own and namesake and not _is_same_file(own, namesake):
                return True
        return False

    def find(self, holds: Callable[[str], bool]) -> str | None:
        """Returns this job's folder for which `holds` is true, or None if there is no clear one.

        It searches below the main home first, and then in the other homes.
        """
        if holders := [folder for folder in self._nearby() if holds(folder)]:
            return self._likeliest(holders)
        for home in self._homes:
            if self._has_a_later_run(home):
                return None
            below = (_join(home, e.name) for e in self.listing(home).values() if e.is_folder)
            folders = [home, *filter(_is_for_checkpoints, below)]
            if holders := [folder for folder in folders if holds(folder)]:
                return holders[0] if len(holders) == 1 else None
        return None

    def is_shared(self, folder: str) -> bool:
        """Whether other runs lie as near to a folder as this one, and so may have saved into it."""
        common = next((f for f in (folder, *_folders_above(folder)) if f in self._own_folders), "")
        if any(self._siblings(own) for own in self._own_below(common)):
            return True
        on_the_way = (f for f in (folder, *_folders_above(folder)) if f not in self._own_folders)
        return any(
            self._is_similar_log(entry) and _join(place, name) not in self._paths
            for place in (self._home, *(f for f in on_the_way if f in self._listings))
            for name, entry in self.listing(place).items()
            # A tokenizer's `vocab.txt` beside the checkpoints is no other run's log.
            if place == self._home or not file_kinds.could_be_data(name)
        )

    def _is_similar_log(self, entry: Entry) -> bool:
        """Whether a file is a log, or an event file, of the kind that this job has written."""
        if file_kinds.is_event_file(entry.name):
            has_events = any(map(file_kinds.is_event_file, self._paths))
            return has_events and entry.size > _EMPTY_EVENT_FILE_BYTES
        ending = posixpath.splitext(self._log_name)[1] or self._log_name
        return entry.name.endswith(ending) and file_kinds.is_text_log(entry.name) and entry.size > 0

    def _candidates(self, logged: str) -> Iterator[str]:
        """Yields the folders that a logged path may mean, with the likeliest first.

        The trainer's working folder is unknown, so several are tried. The run may also have been
        moved, so `/old/run/ckpt` is then tried as `old/run/ckpt`, `run/ckpt` and `ckpt`.
        """
        parts = PurePosixPath(logged.replace("\\", "/")).parts
        above = _join(self._home, "..")
        yield _join(self._home, *parts)
        if parts and not logged.startswith("/"):
            yield from (_join(base, *parts) for base in (*self._homes[1:], above, ""))
        for start in range(1, len(parts) + 1):
            yield _join(self._home, *parts[start:])
            if len(parts) - start >= _MIN_PARTS_BESIDE_HOME:
                yield _join(above, *parts[start:])
            for home in self._homes[1:] if start < len(parts) else ():
                if not self._has_a_later_run(home):
                    yield _join(home, *parts[start:])

    def _nearby(self) -> list[str]:
        """Returns the log's folder, or the parent of a `logs/`, and those below, nearest first."""
        in_log_folder = file_kinds.is_log_folder(posixpath.basename(self._home))
        found = [_join(self._home, "..") if in_log_folder else self._home]
        level = list(found)
        for _ in range(_SEARCH_DEPTH):
            level = [
                _join(folder, entry.name)
                for folder in level
                for entry in self.listing(folder).values()
                if entry.is_folder and _is_worth_entering(entry.name)
            ]
            room = _MAX_FOLDERS - len(found)
            self._had_too_many_folders |= len(level) > room
            level = level[:room]
            found += level
        return found

    def _likeliest(self, folders: list[str]) -> str | None:
        """Tries several rules in order, and returns the folder of the first that fits only one."""
        own = [folder for folder in folders if not self._is_another_runs(folder)]
        named = [folder for folder in own if self.log_stem in PurePosixPath(folder).parts]
        beside = [folder for folder in own if folder == self._home]
        with_files = [f for f in own if {f, posixpath.dirname(f)} & set(self._homes) - {self._home}]
        # OpenRLHF keeps the policy's checkpoints beside those of its critic.
        policy = [f for f in own if posixpath.basename(f).strip("_") == "actor"]
        choices = (named, beside, with_files, policy, own)
        return next((choice[0] for choice in choices if len(choice) == 1), None)

    def _is_another_runs(self, folder: str) -> bool:
        """Whether the way down to a folder passes another run's log or another run's folder."""
        while (
            folder not in self._own_folders and folder in self._listings and folder not in ("", "/")
        ):
            if self._log_name in self._listings[folder]:
                return True
            if any(folder in self._siblings(own) for own in self._own_folders):
                return True
            folder = posixpath.dirname(folder)
        return False

    def _siblings(self, folder: str) -> list[str]:
        """Returns the other runs' folders beside one such as `version_3`."""
        above, name = posixpath.split(folder)
        if not _RUN_FOLDER.fullmatch(name) or above not in self._homes:
            return []
        others = (e.name for e in self.listing(above).values() if e.is_folder)
        paths = (_join(above, other) for other in others if _RUN_FOLDER.fullmatch(other))
        return [path for path in paths if path not in self._own_folders]

    def _own_below(self, folder: str) -> list[str]:
        return [own for own in self._own_folders if folder in _folders_above(own)]

    def _has_a_later_run(self, home: str) -> bool:
        """Whether a later run shares this home, and so may have overwritten its checkpoints."""
        order = file_kinds.natural_order
        latest = {posixpath.dirname(f): f for f in sorted(self._own_below(home), key=order)}
        return any(
            order(other) > order(own) or _UNORDERED.fullmatch(posixpath.basename(own))
            for own in latest.values()
            for other in self._siblings(own)
        )


def _as_job_file(path: str) -> str:
    """Returns the path that a file would have if it lay in its job's own folder.

    Both `job/rank_0/train.log` and `job/checkpoint-500/trainer_state.json` belong in `job`.
    """
    whole = without_rank(path if path.startswith("/") else f"./{path}")
    return _join(re.sub(r"checkpoint-\d+/(?=[^/]*$)", "", whole))


def _is_same_file(one: Entry, other: Entry) -> bool:
    return (one.identity, one.size) == (other.identity, other.size)


def _is_for_checkpoints(folder: str) -> bool:
    return _CHECKPOINT_FOLDER.fullmatch(posixpath.basename(folder)) is not None


def _is_worth_entering(name: str) -> bool:
    is_checkpoint = is_checkpoint_folder(name) or parse_name(name, is_folder=True)
    return not (file_kinds.is_ignored_folder(name) or name in ("wandb", "mlruns") or is_checkpoint)


def _folders_above(path: str) -> Iterator[str]:
    while path != (path := posixpath.dirname(path)):
        yield path


def _join(*parts: str) -> str:
    """Joins and normalises a path. The current folder is the empty string."""
    path = posixpath.normpath(posixpath.join("", *parts))
    return "" if path == "." else path

"""Detects checkpoints that were not completely saved.

A checkpoint is called incomplete only on positive evidence, so one that cannot be read passes.
"""

from __future__ import annotations

import posixpath
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace
from statistics import median

from trainwatch.core.analysis.checkpoints.checkpoint import Checkpoint
from trainwatch.core.analysis.checkpoints.contents import is_whole
from trainwatch.core.analysis.checkpoints.locating import JobFolders
from trainwatch.core.discovery.checkpoint_names import could_hold_weights
from trainwatch.core.errors import DisconnectedError, TrainwatchError

#: Hugging Face and PyTorch's distributed checkpoints write these last, when all else is saved.
_MARKERS = ("trainer_state.json", ".metadata")
_LATEST_ITERATION = "latest_checkpointed_iteration.txt"
#: Files that are saved along with weights, but hold none.
_NO_WEIGHTS = re.compile(
    r".*\.(?:json|txt|ya?ml|md|jinja|py)|training_args\.bin|rng_state.*|scheduler\..*|tokenizer.*"
    r"|\.tmp.*|.*\.tmp|\.metadata"
)
#: A folder with one of these was written by Hugging Face's `save_pretrained`.
_MODEL_SETTINGS = frozenset({"config.json", "adapter_config.json"})
#: This matches `model-00001-of-00004.safetensors`.
_SHARD = re.compile(r"(.*)-\d{5}-of-(\d{5})(\.\w+)")
#: These bound the listings and reads for one checkpoint.
_MAX_SUB_FOLDERS = 8
_MAX_FILES_OPENED = 8
#: A checkpoint that has less than this share of the usual size is taken to be cut short.
_FAR_SMALLER = 0.5
#: The usual size of a file is the median of this many before it.
_SIZES_COMPARED = 5
_MAX_ITERATION_BYTES = 32
_NEVER_CONFIRMED = "its save began, and was never confirmed"

#: The result of `is_whole` for each file, by its path, size and identity.
WholenessCache = dict[tuple[str, int, object], bool | None]


class Inspector:
    """Looks into checkpoints.

    `marker` is the file that this run's trainer writes last into a checkpoint's folder. `cache`
    outlives the inspector, so that a whole file is read only once while a run is followed.
    """

    def __init__(self, job_folders: JobFolders, marker: str | None, cache: WholenessCache) -> None:
        self._job_folders = job_folders
        self._marker = marker
        self._cache = cache

    def inspect(self, checkpoint: Checkpoint, earlier: Sequence[Checkpoint]) -> Checkpoint:
        """Returns the checkpoint with its size, and marked as incomplete if it is.

        `earlier` are the complete checkpoints before it in the same folder.
        """
        if checkpoint.is_folder:
            sizes = self._sizes_in(checkpoint.path)
            is_measured = not any(path.endswith("/") for path in sizes)
            checkpoint = replace(checkpoint, size=sum(sizes.values()) if is_measured else None)
            fault = self._fault_in_folder(checkpoint, sizes, earlier)
        else:
            fault = self._fault_in_file(checkpoint, earlier)
        return replace(checkpoint, presence="incomplete", caveat=fault) if fault else checkpoint

    def _fault_in_file(self, checkpoint: Checkpoint, earlier: Sequence[Checkpoint]) -> str | None:
        whole = self._is_whole(checkpoint.path)
        if whole is not None:
            # The content outweighs the log, whose confirmation of the save may still be buffered.
            return None if whole else "the file ends early"
        if checkpoint.unconfirmed:
            return _NEVER_CONFIRMED
        ending = posixpath.splitext(checkpoint.path)[1]
        recent = earlier[-_SIZES_COMPARED:]
        sizes = [c.size for c in recent if c.size and c.numbered and c.path.endswith(ending)]
        if checkpoint.numbered and sizes and (checkpoint.size or 0) < _FAR_SMALLER * median(sizes):
            return "it is far smaller than those before it"
        return None

    def _fault_in_folder(
        self, checkpoint: Checkpoint, sizes: dict[str, int], earlier: Sequence[Checkpoint]
    ) -> str | None:
        before = next((self._sizes_in(c.path) for c in reversed(earlier) if c.is_folder), {})
        fault = self._fault_in_content(checkpoint.path, sizes, before)
        return fault or self._sign_of_unfinished_save(checkpoint, sizes, before)

    def _fault_in_content(
        self, path: str, sizes: dict[str, int], before: dict[str, int]
    ) -> str | None:
        """`sizes` lists the files of the checkpoint, and `before` those of the one before it."""
        folder, name = posixpath.split(path)
        # NeMo keeps this marker beside a checkpoint while it writes it.
        if f"{name}-unfinished" in self._job_folders.listing(folder):
            return "its trainer has marked it as unfinished"
        if all(_NO_WEIGHTS.fullmatch(posixpath.basename(file)) for file in sizes):
            return "the folder holds no weights"
        if lacking := self._lacking_marker(sizes, before) or _lacking_shard(sizes):
            return f"it lacks {lacking}"
        weights = sorted(filter(could_hold_weights, sizes), key=sizes.__getitem__, reverse=True)
        # The largest files take longest to write, and the smallest may have only just been begun.
        for file in weights[:_MAX_FILES_OPENED] + weights[_MAX_FILES_OPENED:][-1:]:
            if self._is_whole(posixpath.join(path, file)) is False:
                return f"{file} ends early"
        return None

    def _sign_of_unfinished_save(
        self, checkpoint: Checkpoint, sizes: dict[str, int], before: dict[str, int]
    ) -> str | None:
        is_marked = any(sizes.get(marker) for marker in _MARKERS)
        latest = self._latest_iteration(posixpath.dirname(checkpoint.path))
        if latest is not None and checkpoint.step > latest:
            return f"{_LATEST_ITERATION} names an earlier one"
        if checkpoint.unconfirmed and not is_marked and latest is None:
            return _NEVER_CONFIRMED
        if not is_marked and sum(sizes.values()) < _FAR_SMALLER * sum(before.values()):
            return "it is far smaller than the one before it"
        return None

    def _lacking_marker(self, sizes: dict[str, int], before: dict[str, int]) -> str | None:
        """Returns a file that the trainer writes last, if it is missing or empty."""
        wanted = [path for path in before if posixpath.basename(path) in _MARKERS]
        if self._marker and not _MODEL_SETTINGS.isdisjoint(sizes):
            wanted.append(self._marker)
        if any(path.endswith(".distcp") and "/" not in path for path in sizes):
            wanted.append(".metadata")
        return next((path for path in wanted if not sizes.get(path)), None)

    def _sizes_in(self, folder: str) -> dict[str, int]:
        """Returns the sizes of a folder's files, and of those one level down, by relative path.

        A sub-folder that was not listed appears as `name/`.
        """
        entries = list(self._job_folders.listing(folder).values())
        sizes = {entry.name: entry.size for entry in entries if not entry.is_folder}
        folders = [entry for entry in entries if entry.is_folder]
        sizes |= {f"{inner.name}/": 0 for inner in folders[_MAX_SUB_FOLDERS:]}
        for inner in folders[:_MAX_SUB_FOLDERS]:
            for entry in self._job_folders.listing(posixpath.join(folder, inner.name)).values():
                sizes[f"{inner.name}/{entry.name}"] = 0 if entry.is_folder else entry.size
        return sizes

    def _is_whole(self, path: str) -> bool | None:
        folder, name = posixpath.split(path)
        entry = self._job_folders.listing(folder).get(name)
        if entry is None or entry.is_folder:
            return None
        key = (path, entry.size, entry.identity)
        # An incomplete file is read again, because it may have been finished without growing.
        if self._cache.get(key, False) is False:
            try:
                self._cache[key] = is_whole(self._job_folders.files, path)
            except DisconnectedError:
                raise
            except TrainwatchError:
                return None  # A file that we may not read can well be whole.
        return self._cache[key]

    def _latest_iteration(self, folder: str) -> int | None:
        """Returns the step that Megatron and verl write down when a save is complete."""
        if _LATEST_ITERATION in self._job_folders.listing(folder):
            path = posixpath.join(folder, _LATEST_ITERATION)
            with (
                suppress(TrainwatchError, ValueError),
                closing(self._job_folders.files.open(path)) as file,
            ):
                return int(file.read(0, _MAX_ITERATION_BYTES))
        return None


def _lacking_shard(sizes: dict[str, int]) -> str | None:
    """A folder may hold several sets of shards, such as one for each part of a diffusion model."""
    sets = Counter(shard.groups() for shard in map(_SHARD.fullmatch, sizes) if shard)
    for (_, total, _), count in sets.items():
        if count < int(total):
            return f"some of its {int(total)} shards"
    return None

"""What a file's path says about its part in a job: its stream, rank, attempt or split."""

from __future__ import annotations

import posixpath
import re
from functools import lru_cache
from typing import NamedTuple

from trainwatch.core.discovery.file_kinds import STAMP, WANDB_RUN

#: A word must not be part of a longer one. Unlike with `\b`, it may touch a digit or an underscore.
_START, _END = r"(?<![A-Za-z])", r"(?![A-Za-z])"
#: `logs/ID/attempt_0/3/stderr.log` is the error stream of rank 3.
_TORCHRUN = re.compile(r"(.*)/attempt_(\d{1,6})/(\d{1,6})/std(out|err)\.log")
#: torchrun names each node's folder by the job's id and eight random characters.
_TORCHRUN_NODE = re.compile(r"(.*/(?!none_)[^/]+)_([a-z0-9_]{8})")
#: `812_3_log.err` is the error stream of rank 3 of job 812.
_SUBMITIT = re.compile(r"(.*/\d+(?:_\d+)?)_(\d{1,6})_log\.(out|err)")
_WANDB = re.compile(rf"(.*/{WANDB_RUN})/.*")
_RANK = re.compile(
    rf"(?i){_START}(?:(?:(?:global|local)[_-]?)?rank[_-]?|workerlog\.)(\d{{1,6}})(?!\d)"
)
#: `node-gpu01`, `task3`, `worker_2`.
_WORKER = re.compile(
    rf"(?i){_START}(?:(?:node|host)(?:[_-][A-Za-z][\w-]*?)?|task|worker|proc(?:ess)?)[_-]?\d+"
)
_ATTEMPT = re.compile(rf"(?i){_START}(?:attempt|retry)[_-]?(\d{{1,6}})(?!\d)")
_ERROR_STREAM = re.compile(rf"(?i){_START}(?:std)?err(?:ors?)?{_END}|(?<=\.)e(?=\d+(?:[-.]\d+)?$)")
_OUTPUT_STREAM = re.compile(
    rf"(?i){_START}(?:std)?out(?:puts?)?{_END}|(?<=\.)o(?=\d+(?:[-.]\d+)?$)"
)
_DEBUG = re.compile(rf"(?i)[._-]debug{_END}")
_VALIDATION = re.compile(rf"(?i){_START}val(?:id(?:ation)?)?{_END}")
_TRAINING = re.compile(rf"(?i){_START}train(?:ing)?{_END}")
_TEXT_ENDING = re.compile(r"(?i)\.(?:log|txt|gz)(?![A-Za-z])")
_SEPARATORS = re.compile(r"[._-]+")
#: The parts of a path that differ between the launches of one run: dates, job ids, and words such
#: as `resume` or `version_1`. A number of five digits or more is taken for a job id.
_LAUNCH_MARK = re.compile(
    rf"(?i)(?-i:{WANDB_RUN}|(?:{STAMP})(?:_[^/.]*(?=/))?)|tfevents.*|/(?:none|[0-9a-f-]{{36}})[^/]*"
    rf"|{_START}(?:version|part|launch|try|job|slurm|train(?:ing)?|log|out(?:put)?|nohup)[._-]?\d+"
    rf"|{_START}(?:resum(?:ed?|ing)|restart(?:ed)?|cont(?:inued?)?)(?:[._-]?\d+)?{_END}"
    rf"|{_START}(?:version|part|job|slurm|train(?:ing)?|log|out(?:put)?|nohup){_END}"
    r"|(?<![a-z=\d])(?<!seed[_-])(?<!size[_-])\d{5,}|(?<=\.[oe])\d+|(?<=\.log)\.\d+$"
)
#: In `lora_rank_8.log` and `qlora_rank_8.log`, the rank is the size of an adapter.
_ADAPTER = re.compile(r"(?i)(?<!exp)lora")


class PathLayout(NamedTuple):
    #: The path without its rank, worker, attempt and stream. Files that share it may be one job's.
    job: str
    rank: int | None = None
    #: The name of a node, task or worker. Unrelated jobs can have such names too.
    worker: str | None = None
    attempt: int | None = None
    is_error_stream: bool = False
    is_debug_copy: bool = False
    #: torchrun, submitit or W&B chose this path, so its meaning is certain.
    is_known_layout: bool = False


# A live sweep is grouped again and again, and each stage asks about every path.
@lru_cache(maxsize=1 << 14)
def layout_of(path: str) -> PathLayout:
    if match := _TORCHRUN.fullmatch(path):
        node = _TORCHRUN_NODE.fullmatch(match[1])
        job, worker = (node[1], node[2]) if node else (match[1], None)
        return PathLayout(
            job, int(match[3]), worker, int(match[2]), match[4] == "err", is_known_layout=True
        )
    if match := _SUBMITIT.fullmatch(path):
        return PathLayout(
            match[1], int(match[2]), is_error_stream=match[3] == "err", is_known_layout=True
        )
    if match := _WANDB.fullmatch(path):
        return PathLayout(match[1], is_known_layout=True)
    job, rank = _remove_mark(_RANK, path)
    job, worker = _remove_mark(_WORKER, job)
    job, attempt = _remove_mark(_ATTEMPT, job)
    # Streams may have a folder each: `out/7.out` and `err/7.err`.
    above, *parts = job.rsplit("/", 2)
    bare, name = "/".join(parts), posixpath.basename(path)
    for mark in (_ERROR_STREAM, _OUTPUT_STREAM, _DEBUG, _TEXT_ENDING):
        bare = mark.sub("", bare)
    if rank and _ADAPTER.search(rank.string):
        return PathLayout(path)
    return PathLayout(
        f"{above}/{_normalized(bare)}",
        int(rank[1]) if rank else None,
        worker[0] if worker else None,
        int(attempt[1]) if attempt else None,
        bool(_ERROR_STREAM.search(name)),
        bool(_DEBUG.search(name)),
    )


def _remove_mark(mark: re.Pattern[str], path: str) -> tuple[str, re.Match[str] | None]:
    """Removes a mark from the file's name, or from the end of one of the two folders above it.

    Returns the new path and the match, or the same path and None.
    """
    parts = path.split("/")
    for index in range(len(parts) - 1, max(0, len(parts) - 4), -1):
        match = mark.search(parts[index])
        if match and (index == len(parts) - 1 or match.end() == len(parts[index])):
            parts[index] = match.string[: match.start()].rstrip("._-") + match.string[match.end() :]
            return "/".join(parts), match
    return path, None


def without_rank(path: str) -> str:
    """Returns the path from which to name the whole job, given the file of one of its ranks."""
    if match := _TORCHRUN.fullmatch(path):
        return f"{posixpath.dirname(match[1])}/log"
    if match := _SUBMITIT.fullmatch(path):
        return match[1]
    for mark in (_RANK, _WORKER, _ATTEMPT):
        path = posixpath.normpath(_remove_mark(mark, path)[0])
    folder, name = posixpath.split(path)
    return f"{folder}/log{name}" if name.startswith(".") else path


def validation_pattern(path: str) -> str | None:
    """Returns `run/*.log` for `run/valid.log`, and None if the name does not mention validation."""
    folder, name = posixpath.split(path)
    return f"{folder}/{_VALIDATION.sub('*', name)}" if _VALIDATION.search(name) else None


def training_pattern(path: str) -> str:
    """Returns `run/*.log` for `run/train.log`."""
    folder, name = posixpath.split(path)
    return f"{folder}/{_TRAINING.sub('*', name)}"


# Each possible resume is compared with every run of a sweep, by this form of their paths.
@lru_cache(maxsize=1 << 14)
def without_launch_marks(path: str) -> str:
    """Returns what the paths of a run's launches share. Seeds and array tasks stay in it."""
    job = layout_of(path).job if layout_of(path).is_known_layout else path
    bare = _LAUNCH_MARK.sub("", job)
    for mark in (_RANK, _ERROR_STREAM, _OUTPUT_STREAM, _TEXT_ENDING):
        bare = mark.sub("", bare)
    return _normalized(bare)


def _normalized(path: str) -> str:
    parts = (_SEPARATORS.sub("_", part).strip("_") for part in path.split("/"))
    return "/".join(filter(None, parts))

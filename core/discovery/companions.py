"""Finds the companions of a file that the user named alone.

`trainwatch train.out` should still show the error in `train.err` and the settings in `config.yaml`.
The folder may hold a whole sweep, so only a bounded part of it is searched and read.
"""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Callable
from typing import Literal, NamedTuple

from trainwatch.core.discovery import file_kinds
from trainwatch.core.discovery.layout import PathLayout, layout_of
from trainwatch.core.discovery.walking import TRAINER_STATE, Bounds, Found, Walk
from trainwatch.core.errors import DisconnectedError, TrainwatchError
from trainwatch.core.sources.location import Location

#: Below the first level, only folders that a trainer makes are entered, such as `lightning_logs/`.
_NEARBY = Bounds(
    depth=4,
    folders=60,
    entries=5000,
    enters=lambda name, depth: depth == 1 or file_kinds.is_trainers_subfolder(name),
)
#: More or larger files than this probably belong to other runs, and would be slow to read.
_MAX_RECORDS = 12
_MAX_BYTES = 8 << 20
#: A job has at most two trainer states: its final one, and the one in its last checkpoint.
_MAX_TRAINER_STATES = 2

#: A sibling is another stream or rank of the same launch. A record is a standard metrics file.
_Relation = Literal["sibling", "settings", "log", "record"]


class Companions(NamedTuple):
    found: list[Found]
    #: Other jobs' logs lie in the folder too, so being there does not make a file this job's.
    has_other_jobs: bool
    #: A sentence for each limit that kept files from being read.
    left_out: list[str]


def find_companions(walk: Callable[[str, Bounds], Walk], named: Location) -> Companions:
    own = layout_of(named.key)
    folder, name = posixpath.split(named.path)
    # The other ranks of `rank_1/train.log` are found from one folder up.
    in_rank_folder = own.rank is not None and layout_of(f"/{name}").rank is None
    root = posixpath.normpath(posixpath.join(folder, ".." if in_rank_folder else "."))
    try:
        nearby = walk(root, Bounds(depth=1) if in_rank_folder else _NEARBY)
    except DisconnectedError:
        raise
    except TrainwatchError:
        nearby = Walk()  # Reading the named file will report what is wrong with its folder.
    related: dict[_Relation, list[Found]] = defaultdict(list)
    for found in nearby.found:
        key = Location(named.files, found.path).key
        if key != named.key and (relation := _relation(key, own)):
            related[relation].append(found)
    logs = [log for log in related["log"] if posixpath.dirname(log.path) in (root, "")]
    job_logs = sum(not _is_bare_stream(log.path) for log in logs) + file_kinds.is_text_log(name)
    has_other_jobs = job_logs > 1
    optional = related["record"] if has_other_jobs else related["record"] + logs
    kept = _within_limits(optional)
    settings = [] if has_other_jobs else related["settings"]
    left_out = _what_was_left_out(named, len(optional) - len(kept), nearby)
    return Companions(related["sibling"] + kept + settings, has_other_jobs, left_out)


def _relation(path: str, named: PathLayout) -> _Relation | None:
    layout, name = layout_of(path), posixpath.basename(path)
    if file_kinds.is_settings(name):
        return "settings"
    if layout.job == named.job and layout._replace(is_debug_copy=False) != named:
        return "sibling" if layout.attempt == named.attempt else None
    if file_kinds.is_text_log(name) and not layout.is_known_layout:
        return "log"
    return "record" if file_kinds.is_standard_record(name) else None


def _is_bare_stream(path: str) -> bool:
    """Whether its name says only which stream it is, like `error.log`, and not which job."""
    return layout_of(f"/{posixpath.basename(path)}").job == "/"


def _what_was_left_out(named: Location, unread: int, nearby: Walk) -> list[str]:
    left_out = []
    if unread:
        left_out.append(f"{unread:,} files near {named.address}, as too many or too large")
    if nearby.is_cut_short:
        left_out.append(f"the farther parts of the folder of {named.address}")
    return [f"{sentence}. Name the folder to have all of it read" for sentence in left_out]


def _within_limits(optional: list[Found]) -> list[Found]:
    if len(optional) <= _MAX_RECORDS and sum(found.size for found in optional) <= _MAX_BYTES:
        return optional
    states = [found for found in optional if found.path.endswith(TRAINER_STATE)]
    return states[:_MAX_TRAINER_STATES]

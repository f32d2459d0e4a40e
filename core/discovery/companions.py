"""Finds the files to consult about one that was named alone, without reading its whole folder."""

from __future__ import annotations

import posixpath
from collections.abc import Callable
from typing import NamedTuple

from trainwatch.core.discovery import file_kinds
from trainwatch.core.discovery.layout import layout_of
from trainwatch.core.discovery.walking import TRAINER_STATE, Bounds, Found, Walk
from trainwatch.core.errors import DisconnectedError, TrainwatchError
from trainwatch.core.sources.location import Location

_NEARBY = Bounds(
    depth=4,
    folders=60,
    entries=5000,
    enters=lambda name, depth: depth == 1 or file_kinds.is_container(name),
)
#: More or larger metrics files than this are those of other runs, or too slow to be worth it.
_MOST_RECORDS = 12
_MOST_BYTES = 8 << 20


class Companions(NamedTuple):
    found: list[Found]
    #: Other jobs' logs lie beside it, so a file's place alone does not show whose it is.
    crowded: bool
    #: Sentences about what was not consulted, for passing a limit.
    left_out: list[str]


def find_companions(walk: Callable[[str, Bounds], Walk], named: Location) -> Companions:
    own = layout_of(named.key)
    folder, name = posixpath.split(named.path)
    # A folder for each rank has its siblings one folder up.
    in_rank_folder = own.rank is not None and layout_of(f"/{name}").rank is None
    root = posixpath.normpath(posixpath.join(folder, ".." if in_rank_folder else "."))
    nearby = Walk()
    try:
        bounds = Bounds(depth=1) if in_rank_folder else _NEARBY
        nearby = walk(root, bounds)
    except DisconnectedError:
        raise
    except TrainwatchError:
        pass  # the file's own error says what is wrong with its folder
    siblings, settings, logs, records = [], [], [], []
    for found in nearby.found:
        key = Location(named.files, found.path).key
        layout, other_name = layout_of(key), posixpath.basename(found.path)
        if key == named.key:
            continue
        if file_kinds.is_settings(other_name):
            settings.append(found)
        elif layout.job == own.job and layout._replace(is_debug_copy=False) != own:
            siblings += [found] * (layout.attempt == own.attempt)
        elif file_kinds.is_text_log(other_name) and not layout.is_known_layout:
            logs.append(found)
        elif file_kinds.is_standard_record(other_name):
            records.append(found)
    beside = [log for log in logs if posixpath.dirname(log.path) in (root, "")]
    errors = [log for log in beside if layout_of(f"/{posixpath.basename(log.path)}").job == "/"]
    crowded = len(beside) - len(errors) + file_kinds.is_text_log(name) > 1
    optional = records if crowded else records + beside
    affordable, left_out = _affordable(optional), []
    if count := len(optional) - len(affordable):
        left_out.append(f"{count:,} files near {named.address}, as too many or too large")
    left_out += [f"the farther parts of the folder of {named.address}"] * nearby.is_cut_short
    told = [f"{sentence}. Name the folder to have all of it read" for sentence in left_out]
    return Companions(siblings + affordable + ([] if crowded else settings), crowded, told)


def _affordable(optional: list[Found]) -> list[Found]:
    if len(optional) <= _MOST_RECORDS and sum(found.size for found in optional) <= _MOST_BYTES:
        return optional
    return [found for found in optional if found.path.endswith(TRAINER_STATE)][:2]

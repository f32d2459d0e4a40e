"""Makes names for runs from their paths: the shortest parts that tell the runs apart."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Sequence

_SUFFIX = re.compile(r"(?:\.(?:log|out|txt|jsonl?|csv|tsv))?(?:\.gz)?$")
#: Parts of a path that say nothing about which run it is.
_GENERIC = re.compile(
    r"train(?:ing)?(?:[_-]log)?|logs?|logging|out(?:put)?|stdout|nohup|main|metrics|results"
    r"|progress|scalars|vis_data|trainer_(?:state|log)|events\.out\.tfevents.*|lightning_logs"
    r"|checkpoint-\*|history"
)


def is_generic(file_name: str) -> bool:
    return bool(_GENERIC.fullmatch(_SUFFIX.sub("", file_name)))


def _parts(address: str) -> list[str]:
    host, colon, path = address.partition(":")
    if not colon or "/" in host or os.path.exists(address):
        host, path = "", os.path.abspath(address)
    return [part for part in (host, *path.split("/")) if part]


def _without_suffix(parts: list[str]) -> list[str]:
    return [*parts[:-1], _SUFFIX.sub("", parts[-1]) or parts[-1]] if parts else ["run"]


def _without_generic_parts(parts: list[str]) -> list[str]:
    parts = _without_suffix(parts)
    return [part for part in parts if not _GENERIC.fullmatch(part)] or parts


def run_names(addresses: Sequence[str]) -> list[str]:
    """Returns a name for each path: `a` and `b` for `a/logs/out.txt` and `b/logs/out.txt`.

    Paths that would get the same name are tried again with their generic parts, and then with their
    suffixes too.
    """
    whole = [_parts(address) for address in addresses]
    names = list(addresses)
    undecided = list(range(len(addresses)))
    for simplify in (_without_generic_parts, _without_suffix, list):
        paths = [simplify(whole[index]) for index in undecided]
        taken = {names[index] for index in range(len(names)) if index not in undecided}
        shortest = _shortest_distinct(paths)
        counts = Counter(shortest)
        clashing = []
        for index, name in zip(undecided, shortest, strict=True):
            names[index] = name
            if counts[name] > 1 or name in taken:
                clashing.append(index)
        undecided = clashing
    return names


def _shortest_distinct(paths: list[list[str]]) -> list[str]:
    """Drops what all paths share at either end, and keeps as few of the other parts as will do."""
    if len(paths) < 2:
        return [path[-1] for path in paths]
    for end in (-1, 0):
        while min(map(len, paths)) > 1 and len({path[end] for path in paths}) == 1:
            paths = [path[:-1] if end else path[1:] for path in paths]
    distinct = len({tuple(path) for path in paths})
    for count in range(1, max(map(len, paths)) + 1):
        for cut in (slice(-count, None), slice(count)):
            names = ["/".join(path[cut]) for path in paths]
            if len(set(names)) == distinct:
                return names
    return ["/".join(path) for path in paths]

"""Reads a run's name: its seed or fold, and settings such as `lr3e-3`."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import pairwise

from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.parsers.lines.text import printable

#: The live leaderboard parses the same names at every ranking, so the results are cached.
_CACHED_NAMES = 8192
_SEED_WORD = r"(?:(?:random|rand|data)[_-]?)?seed|k?fold|rep(?:eat|licate)?"
#: This matches `seed1`, `fold_2`, `rep3`, `1seed` and a final `_s1`.
_SEED = re.compile(
    rf"(?<![a-z])(?:{_SEED_WORD})[_=: -]?(\d+)(?!\.?\d)|(?<![a-z\d.])(\d+)seed(?![a-z\d])"
    r"|(?<=[_-])s(\d+)$"
    r"|(?<=_)_(\d+)_(?=_1[5-9]\d{8}(?!\d)|$)",  # CleanRL's ENV__ALGORITHM__SEED__TIME
    re.I,
)
#: This matches `2026-01-02_11-30-00`, PyTorch's `Jan02_11-30-00_host`, `11:30:00` and Unix times.
_TIME = re.compile(
    r"(?<!\d)20\d\d([_.-]?)[01]\d\1[0-3]\d"
    r"(?:[T_ /-]{0,2}[0-2]\d([_:.-]?)[0-5]\d(?:\2[0-5]\d)?)?(?!\d)"
    r"|(?<![a-z\d])[A-Z][a-z]{2}\d\d_\d\d-\d\d-\d\d[^/]*"  # PyTorch adds the host's name
    r"|(?<![\d-])[0-2]\d([:-])[0-5]\d\3[0-5]\d(?!\d)"
    r"|(?<![\d.])1[5-9]\d{8}(?![\d])"
)
#: This matches job ids such as `4711001` and `slurm-77_1`, hashes, and Lightning's `version_3`.
_ID = re.compile(
    r"(?<![a-z\d])(?<![^a-z\d]\d\.)(?<![a-z]0\.)(?<!^\d\.)"  # not the digits of a fraction
    r"(?:\d{5,}(?:_\d+)?|(?=[a-f]*\d)[\da-f]{7,}|version_\d+|slurm-[\d_]*\d)(?![a-z\d])"
)
_NUMBER = r"\d+(?:\.\d+)?(?:e[+-]?\d+)?"
#: These three match `opt=adam`, `lr3e-3` or `depth_6`, and `16shots`.
_NAMED_VALUE = re.compile(r"([a-z][\w.]*)=([^,/=]+?)(?=[,/]|[_-][a-z][\w.]*=|$)", re.I)
_WORD_THEN_NUMBER = re.compile(rf"(?<![a-z\d])([a-z]+)[_-]?({_NUMBER})(?![a-z\d])", re.I)
_NUMBER_THEN_WORD = re.compile(rf"(?<![a-z\d.-])({_NUMBER})([a-z]{{2,}})(?![a-z\d])", re.I)
_PLACEHOLDER = "\0"


def long_names(runs: Sequence[Snapshot]) -> dict[str, str]:
    """Returns each run's name with the folders above it that not all runs share, by key.

    A run's own name is as short as possible. `small/seed1` and `large/seed2` are called `seed1` and
    `seed2`, which would hide that they are different experiments.
    """
    above = {run.key: _folders_above(run.key, run.name) for run in runs}
    shared = len(posixpath.commonprefix([folders for folders in above.values() if folders]))
    return {run.key: "/".join((*above[run.key][shared:], run.name)) for run in runs}


@lru_cache(maxsize=_CACHED_NAMES)
def _folders_above(path: str, name: str) -> tuple[str, ...]:
    """Returns the path's folders before the run's name, or none if the name is not in the path."""
    parts, first = printable(path).split("/"), name.partition("/")[0]
    indices = [n for n, part in enumerate(parts) if first in (part, part.rpartition(".")[0])]
    return tuple(parts[: indices[0]]) if indices else ()


def _remove_matches(pattern: re.Pattern[str], text: str) -> str:
    """Removes each match, together with one of the separators beside it."""
    marked = pattern.sub(_PLACEHOLDER, text)
    return re.sub(rf"[_,.-]{_PLACEHOLDER}|{_PLACEHOLDER}[_,./-]?", "", marked).strip("/")


@lru_cache(maxsize=_CACHED_NAMES)
def seeds_in(name: str) -> tuple[int, ...]:
    return tuple(int("".join(groups)) for groups in _SEED.findall(name))


@lru_cache(maxsize=_CACHED_NAMES)
def stem(name: str) -> str:
    """Returns the name without seeds, folds and times: `lr3e-3` for `lr3e-3_seed1`."""
    return _remove_matches(_SEED, _remove_matches(_TIME, name))


@lru_cache(maxsize=_CACHED_NAMES)
def stem_without_ids(name: str) -> str:
    """Returns the stem without job ids and hashes.

    This can remove too much, since a long number may also be a setting, as in `steps_100000`.
    """
    return _remove_matches(_ID, stem(name))


def without_repeated_folders(name: str) -> str:
    """Drops a folder whose name is repeated in the next part: `a/a_metrics` becomes `a_metrics`."""
    parts = name.split("/")
    return "/".join([*(one for one, after in pairwise(parts) if one not in after), parts[-1]])


def without_number(name: str, number: str) -> str:
    """Removes a seed that only the settings identify: with seed 3, `a_s3` and `a-3` become `a`."""
    return _remove_matches(re.compile(rf"(?<=[_/-])s?0*{re.escape(number)}(?=[_/-]|$)"), name)


@lru_cache(maxsize=_CACHED_NAMES)
def settings_in(name: str) -> Mapping[str, str]:
    """Returns the settings in a name like `lr=0.1,opt=adam`, `lr3e-3`, `depth_6` or `16shots`."""
    name = _remove_matches(_TIME, name)
    found = {word: number for number, word in _NUMBER_THEN_WORD.findall(name)}
    found |= dict(_WORD_THEN_NUMBER.findall(name))
    for label, value in _NAMED_VALUE.findall(name):
        number = re.match(rf"{_NUMBER}(?=[_-]|$)", value)
        found[label] = number[0] if number else value
    return found

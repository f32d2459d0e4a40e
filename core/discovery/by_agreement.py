"""Joins records of different types that hold the same values, such as a log and its CSV file."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

from trainwatch.core.discovery.file_kinds import is_console_output, possible_job_folders
from trainwatch.core.discovery.group import FileGroup, bucket_by, join_side_by_side
from trainwatch.core.discovery.layout import without_launch_marks
from trainwatch.core.runs.agreement import agreement, contradict
from trainwatch.core.runs.record import Record
from trainwatch.core.runs.start_up import is_clearly_starting

#: A record is compared with at most this many of each other type: those with the most similar
#: paths. Comparing every pair in a large sweep would take too long.
_MAX_COMPARED = 64
#: A record with up to this many rows is compared again after every new row.
_FEW_ROWS = 32
#: One process writes a line to the console and to its log file within this time.
_SAME_LINE_SECONDS = 1


class _Match(NamedTuple):
    """Two groups that agree."""

    one: FileGroup
    other: FileGroup
    why: str
    #: Sorts first the likelier of two matches that compete for one group.
    priority: tuple[int, float]


def grouping_fingerprint(record: Record) -> tuple[object, ...]:
    """Returns a value that changes whenever the record may have to be grouped differently.

    In a young run it changes with every row, and later only when the number of rows has doubled.
    """
    return (
        len(record.stored.names),
        min(record.rows, _FEW_ROWS),
        record.rows.bit_length(),
        record.launches,
        record.outcome,
        record.clues.name,
        record.clues.loaded,
        record.clues.tracker_ids,
        bool(record.settings),
        is_clearly_starting(record),
    )


class AgreementGrouper:
    """Keeps the result of each comparison for the next call, as a live run is grouped often."""

    def __init__(self) -> None:
        self._results: dict[object, str | None] = {}
        self._previous_results: dict[object, str | None] = {}

    def group(self, groups: Sequence[FileGroup]) -> list[FileGroup]:
        """Works from the deepest folders upwards, so that of equal records the nearest is taken."""
        self._previous_results, self._results = self._results, {}
        if len({group.types for group in groups}) < 2:
            return list(groups)
        pending = bucket_by(groups, lambda group: posixpath.dirname(group.main.path))
        done: list[FileGroup] = []
        for depth in reversed(range(max(map(_depth, pending)) + 1)):
            for folder in [folder for folder in pending if _depth(folder) == depth]:
                joined = self._join_matches(pending.pop(folder))
                if depth:
                    pending.setdefault(posixpath.dirname(folder), []).extend(joined)
                else:
                    done += joined
        return done

    def _join_matches(self, groups: list[FileGroup]) -> list[FileGroup]:
        """Takes the likeliest matches first, and skips those that would put two runs in one job."""
        job_of = {group: [group] for group in groups}
        reasons: dict[FileGroup, str] = {}
        for match in sorted(self._matches(groups), key=lambda match: match.priority):
            ours, theirs = job_of[match.one], job_of[match.other]
            if ours is not theirs and all(
                a.may_join(b) and not a.is_same_type_as(b) for a in ours for b in theirs
            ):
                ours += theirs
                job_of |= dict.fromkeys(theirs, ours)
                reasons[ours[0]] = match.why
        jobs = {job[0]: job for job in job_of.values()}
        return [
            join_side_by_side(job, reasons[first]) if len(job) > 1 else first
            for first, job in jobs.items()
        ]

    def _matches(self, groups: list[FileGroup]) -> Iterator[_Match]:
        for ones, others in combinations(bucket_by(groups, lambda g: g.types).values(), 2):
            if ones[0].types.isdisjoint(others[0].types):
                for one in ones:
                    yield from self._nearest_matches(one, others)

    def _nearest_matches(self, one: FileGroup, others: list[FileGroup]) -> Iterator[_Match]:
        """Of the groups that agree with `one`, yields those with the most similar path."""
        nearest = sorted(others, key=lambda other: -_path_similarity(one, other))
        similarity_of_match = 0
        for other in nearest[:_MAX_COMPARED]:
            similarity = _path_similarity(one, other)
            if similarity < similarity_of_match:
                break
            if one.may_join(other) and (why := self._compare(one, other)):
                similarity_of_match = similarity
                steps_apart = abs((one.record.last_step or 0) - (other.record.last_step or 0))
                yield _Match(one, other, why, priority=(-similarity, steps_apart))

    def _compare(self, one: FileGroup, other: FileGroup) -> str | None:
        key = tuple((group.tree, grouping_fingerprint(group.record)) for group in (one, other))
        if key not in self._results:
            known = self._previous_results
            self._results[key] = known[key] if key in known else _reason_to_join(one, other)
        return self._results[key]


def _reason_to_join(ours: FileGroup, theirs: FileGroup) -> str | None:
    """Returns why the two are records of one job, or None if nothing shows that they are."""
    one, other = ours.record, theirs.record
    if ours.main.format.name == theirs.main.format.name and not _are_from_one_process(ours, theirs):
        return None
    # A launcher's log that names the ids of several trainings belongs to none of them.
    if len(ids := one.clues.tracker_ids) == 1 and ids == other.clues.tracker_ids:
        return "the log names the tracker's run"
    agreed = agreement(one, other)
    if agreed is None or contradict(one, other, agreed.steps):
        return None
    return f"it holds the same values of {agreed.series}"


def _are_from_one_process(one: FileGroup, other: FileGroup) -> bool:
    """Whether two records of one format can come from one process.

    A script may log both to the console and to a file. But a repeat with the same seed gives
    equal values too, so something besides the values must connect the two.
    """
    if one.splits != other.splits:
        return True
    # A script's own log file often has fewer fields than what it prints.
    fields = [set(g.record.stored.starting_with(("train/", "speed/"))) for g in (one, other)]
    if fields[0] != fields[1] and not set(possible_job_folders(one.main.path)).isdisjoint(
        possible_job_folders(other.main.path)
    ):
        return True
    ours, theirs = one.record.first, other.record.first
    if ours and theirs and one.record.stamped and other.record.stamped:
        return abs(ours.stamp - theirs.stamp) <= _SAME_LINE_SECONDS
    console, log = sorted((one.main.path, other.main.path), key=is_console_output, reverse=True)
    return _is_named_as_console_of(console, log)


def _is_named_as_console_of(console: str, log: str) -> bool:
    """Whether the path of the console output connects it with the log file."""
    if posixpath.splitext(console)[0] == posixpath.splitext(log)[0]:
        return True
    if is_console_output(console) and _has_the_number_of(console, posixpath.dirname(log)):
        return True
    # A name such as `slurm-12.out` is not the name of a run, so it fits any log in the project.
    is_anonymous = not without_launch_marks(posixpath.basename(console)).strip("_0123456789")
    return is_anonymous and any(
        log.startswith(f"{home}/") for home in possible_job_folders(console)
    )


def _has_the_number_of(console: str, folder: str) -> bool:
    """A loop or a job array gives both the same number, as in `output_seed3.out` beside `3/`."""
    ours, theirs = (re.findall(r"\d+", posixpath.basename(path))[-1:] for path in (console, folder))
    is_elsewhere = not console.startswith(f"{folder}/")
    return is_elsewhere and bool(ours) and ours == theirs


def _path_similarity(one: FileGroup, other: FileGroup) -> int:
    """Returns how many words the two paths share."""
    return len(_path_words(one.main.path) & _path_words(other.main.path))


# Each path is compared with that of every record of another type, which adds up in a large sweep.
@lru_cache(maxsize=1 << 14)
def _path_words(path: str) -> frozenset[str]:
    parts = path.split("/")
    return frozenset({*parts, parts[-1].rpartition(".")[0], *re.split(r"[/_.-]", path)})


def _depth(folder: str) -> int:
    return 0 if posixpath.dirname(folder) == folder else 1 + _depth(posixpath.dirname(folder))

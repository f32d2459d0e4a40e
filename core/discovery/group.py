"""A group is a set of files that are known to belong to one job.

Grouping starts with one group for each file. Its stages join groups with the two functions here,
`join_side_by_side` and `join_as_launches`. A group never changes: joining makes a new one.
"""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple, TypeVar

from trainwatch.core.discovery.file_kinds import in_wandb_run, is_console_output, without_numbers
from trainwatch.core.discovery.job import Chain, FileRecord, Job, JobFiles, Member, Node, Overlay
from trainwatch.core.runs.agreement import agreement
from trainwatch.core.runs.alignment import align
from trainwatch.core.runs.record import Record
from trainwatch.core.runs.step_map import SAME_STEPS

K = TypeVar("K", bound=Hashable)
Split = Literal["train", "val"]


class RecordType(NamedTuple):
    """The sort of file that a record comes from.

    The logs of two seeds are of the same type, while a log and its metrics file are of two. A job
    writes one record of each type. So two records of one type that both start from the beginning
    are two runs, even if their numbers are equal.
    """

    format: str
    #: Whether it is captured console output, such as `slurm-7.out`.
    is_console: bool
    #: `val` for a file that holds only validation or test results.
    split: Split


@dataclass(frozen=True, eq=False)
class FileGroup:
    #: How the records of its files are merged.
    tree: Node
    #: Every file that is being grouped, by its key, including those of other groups.
    all_files: JobFiles
    #: The leading file of its first launch.
    first: FileRecord
    #: The leading file of its latest launch that has metrics.
    main: FileRecord
    #: The path from which the run's name is taken.
    name_path: str
    #: The types of its records. A file without metrics has none.
    types: frozenset[RecordType]
    #: Why each file was joined, by the file's key. `explain` prints these.
    reasons: Mapping[str, str] = field(default_factory=dict)
    doubts: tuple[str, ...] = ()

    @classmethod
    def of(cls, file: FileRecord, all_files: JobFiles) -> FileGroup:
        return cls(Member(file.key), all_files, file, file, file.path, _types_of(file))

    @cached_property
    def record(self) -> Record:
        return self.tree.record(self.all_files)

    @cached_property
    def files(self) -> list[FileRecord]:
        return [self.all_files[member.key] for member in self.tree.members()]

    @cached_property
    def consulted(self) -> bool:
        """Whether all of its files were only found near a file that the user named."""
        return all(file.target.origin == "consulted" for file in self.files)

    @cached_property
    def given_names(self) -> set[str | None]:
        """The names that the user or Slurm gave to its files' runs, with None for no name."""
        return {file.target.name for file in self.files if file.target.origin != "consulted"}

    @property
    def has_metrics(self) -> bool:
        return bool(self.types)

    @property
    def splits(self) -> set[Split]:
        return {record_type.split for record_type in self.types}

    def may_join(self, other: FileGroup) -> bool:
        """Whether the given names allow it. `a=x.out b=x.err` keeps those two files apart."""
        names = self.given_names
        return len(names | other.given_names) < 2 or other.given_names <= names

    def is_same_type_as(self, other: FileGroup) -> bool:
        """Whether both have a record of one type, and so cannot be side by side in one job."""
        return not self.types.isdisjoint(other.types) and not (
            len(self.types & other.types) == 1
            and all(
                _are_tables_of_one_job(ours, theirs)
                for ours in self.files
                for theirs in other.files
                if ours.format.name == theirs.format.name and ours.record.has_metrics
            )
        )

    def with_rank(self, rank: int | None) -> FileGroup:
        """Marks the only file of this group as the file of one rank."""
        return replace(self, tree=Member(self.main.key, rank))

    def with_series_renamed(self, new_names: Mapping[str, str]) -> FileGroup:
        """Renames series of the only file of this group."""
        pairs = tuple((old, new) for old, new in new_names.items() if old != new)
        return replace(self, tree=Member(self.main.key, renamed=pairs))

    def with_split(self, split: Split) -> FileGroup:
        return replace(self, types=frozenset(own._replace(split=split) for own in self.types))

    def job(self) -> Job:
        return Job(
            self.tree,
            main=self.main.key,
            key=self.first.key,
            name_path=self.name_path,
            reasons=self.reasons,
            doubts=self.doubts,
        )


def _types_of(file: FileRecord) -> frozenset[RecordType]:
    if not file.record.has_metrics:
        return frozenset()
    splits = {name.partition("/")[0] for name in file.record.stored.names}
    is_console = file.role == "log" and is_console_output(file.path)
    trains = file.format.binary or not splits <= {"val", "test"}
    return frozenset({RecordType(file.format.name, is_console, "train" if trains else "val")})


def _are_tables_of_one_job(one: FileRecord, other: FileRecord) -> bool:
    """Whether they are like `steps.csv` and `epochs.csv`, which one script may keep.

    The tables of two runs have the same columns, or names that differ only in a number.
    """
    return (
        one.role == "metrics"
        and not one.format.binary
        and posixpath.dirname(one.path) == posixpath.dirname(other.path)
        and without_numbers(one.path) != without_numbers(other.path)
        and one.record.stored.names.keys() != other.record.stored.names.keys()
    )


def bucket_by(
    groups: Iterable[FileGroup], key: Callable[[FileGroup], K]
) -> dict[K, list[FileGroup]]:
    buckets: dict[K, list[FileGroup]] = defaultdict(list)
    for group in groups:
        buckets[key(group)].append(group)
    return buckets


def join_side_by_side(
    groups: Sequence[FileGroup], why: str, *, same_counter: bool = False
) -> FileGroup:
    """Joins files that were written at the same time, such as a log and its metrics file.

    `why` is the reason that `explain` prints. `same_counter` says that one program wrote all of the
    files, so their steps mean the same.
    """
    if len(groups) == 1:
        return groups[0]
    lead, *others = ordered = sorted(groups, key=_precedence)
    base = _group_that_gives_the_steps(ordered)
    rest = [group for group in ordered if group is not base]
    maps = [align(base.record, group.record, same_counter=same_counter) for group in rest]
    tree = Overlay((base.tree, *(group.tree for group in rest)), (SAME_STEPS, *maps))
    return replace(_combine(lead, others, why), tree=tree)


def join_as_launches(groups: Sequence[FileGroup], why: str) -> FileGroup:
    """Joins groups that are launches of one run, in the order given."""
    if len(groups) == 1:
        return groups[0]
    first, *later = groups
    trained = [group for group in groups if group.has_metrics]
    # Chains are not nested, or a run with very many launches would pass the recursion limit.
    parts = (p for g in groups for p in (g.tree.parts if isinstance(g.tree, Chain) else [g.tree]))
    main = (trained or groups)[-1].main
    return replace(_combine(first, later, why), tree=Chain(tuple(parts)), main=main)


def _combine(lead: FileGroup, others: Sequence[FileGroup], why: str) -> FileGroup:
    """Returns the leading group with the types, reasons and doubts of the others added."""
    reasons = dict(lead.reasons)
    for other in others:
        reasons |= {other.first.key: why, **other.reasons}
    return replace(
        lead,
        types=lead.types.union(*(other.types for other in others)),
        reasons=reasons,
        doubts=tuple(dict.fromkeys(d for group in (lead, *others) for d in group.doubts)),
    )


def _precedence(group: FileGroup) -> tuple[object, ...]:
    """Sorts first the group that should lead. Each test only breaks a tie in those before it.

    The job's own log is preferred, because it also tells of launches, saves and errors.
    """
    file, record = group.main, group.record
    # A tracker's files, and a checkpoint's copy of the history, lag behind the job's own log.
    lags = in_wandb_run(file.path) or file.format.tracker or "/checkpoint-*/" in file.path
    is_one_minor_series = len(record.stored.names) < 2 and not record.stored.starting_with(
        ("train/loss",)
    )
    is_error_stream = file.path.endswith("err") or "stderr" in file.path
    return (
        group.consulted,
        not group.has_metrics,
        file.role == "settings",
        "train" not in group.splits,
        record.step is None,
        lags,
        is_one_minor_series,
        file.role != "log",
        next(group.tree.members()).rank or 0,
        is_console_output(file.path) and group.has_metrics,
        is_error_stream,
        file.format.reader is not None,
        not file.path.endswith(".csv"),
        -len(record.stored.names),
    )


def _group_that_gives_the_steps(ordered: Sequence[FileGroup]) -> FileGroup:
    """Returns the leading group, unless it counts epochs or lines and another has true steps.

    True steps are preferred because checkpoints are named by step.
    """
    lead = ordered[0]
    if lead.record.axis == "step":
        return lead
    for group in ordered[1:]:
        if group.record.axis == "step" and group.record.step is not None and not group.consulted:
            agreed = agreement(group.record, lead.record)
            if agreed and agreed.steps.scale > 1:
                return group
    return lead

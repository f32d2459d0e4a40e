"""A job says which files make one run, and how their records are merged.

It is a tree. A leaf is a `Member`, which is one file. A `Chain` holds launches that followed one
another, and an `Overlay` holds files that were written side by side. The tree holds only the keys
of the files, so the same job can be merged again whenever one of them has grown.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from trainwatch.core.discovery.targets import Target
from trainwatch.core.runs.chain import merge_launches
from trainwatch.core.runs.overlay import Part, merge_side_by_side
from trainwatch.core.runs.record import Record
from trainwatch.core.runs.settings_total import with_total_from
from trainwatch.core.runs.step_map import StepMap
from trainwatch.parsers.format import Format

FileRole = Literal["log", "metrics", "settings"]


@dataclass(frozen=True, eq=False)
class FileRecord:
    """What one file holds of one run."""

    target: Target
    format: Format
    record: Record
    #: Tells apart the runs of one file. It is a tracker's id, or the number of a training in a log.
    label: str = ""

    @property
    def key(self) -> str:
        return f"{self.target.key}#{self.label}" if self.label else self.target.key

    @property
    def path(self) -> str:
        """The absolute path, with the host in front if the file is on another machine."""
        return self.target.key

    @property
    def address(self) -> str:
        """The path as it is shown to the user."""
        return self.target.location.address if self.target.location else self.target.key

    @property
    def role(self) -> FileRole:
        if self.target.holds_settings:
            return "settings"
        return "log" if self.format.is_text_log else "metrics"


JobFiles = Mapping[str, FileRecord]


@dataclass(frozen=True)
class Member:
    """One file of a job."""

    key: str
    rank: int | None = None
    #: Pairs of an old and a new name, for series that the file's path renames. The loss in Keras'
    #: `validation/` folder is `val/loss`.
    renamed: tuple[tuple[str, str], ...] = ()
    #: Its numbers only repeat another file's, so only its text is used.
    is_copy: bool = False

    def members(self) -> Iterator[Member]:
        yield self

    def record(self, files: JobFiles) -> Record:
        record = files[self.key].record
        if not self.renamed:
            return record
        names = dict(self.renamed)
        record = replace(record, stored=record.stored.renamed(lambda name: names.get(name, name)))
        if any(name.startswith("train/") for name in names.values()):
            return record
        # The reader took these validations for training, so their steps must not be the run's step.
        launch = record.launch._replace(first_step=None, step=None)
        return replace(record, step=None, first=None, launch=launch, restarts=(), launches=1)


@dataclass(frozen=True)
class Chain:
    """Launches of one run, from the earliest to the latest."""

    parts: tuple[Node, ...]

    def members(self) -> Iterator[Member]:
        for part in self.parts:
            yield from part.members()

    def record(self, files: JobFiles) -> Record:
        return merge_launches([part.record(files) for part in self.parts])


@dataclass(frozen=True)
class Overlay:
    """Records that were written side by side. The run counts its steps as the first one does."""

    parts: tuple[Node, ...]
    #: For each part, the map from its steps to the first part's, or None if none was found.
    maps: tuple[StepMap | None, ...]

    def members(self) -> Iterator[Member]:
        for part in self.parts:
            yield from part.members()

    def record(self, files: JobFiles) -> Record:
        records = [part.record(files) for part in self.parts]
        return merge_side_by_side(
            [
                _overlay_part(node, record, steps, records[0], files)
                for node, record, steps in zip(self.parts, records, self.maps, strict=True)
            ]
        )


Node = Member | Chain | Overlay


def _overlay_part(
    node: Node, record: Record, steps: StepMap | None, main: Record, files: JobFiles
) -> Part:
    """Puts the node's record on the main record's steps, or adds a doubt if that cannot be done."""
    members = list(node.members())
    own = [files[member.key] for member in members]
    ranks = {member.rank for member in members}
    is_consulted = all(file.target.origin == "consulted" for file in own)
    gives_no_series = is_consulted or all(member.is_copy for member in members)
    if steps is None and not gives_no_series and record.stored.keys() - main.stored.keys():
        doubt = (
            f"the steps of {own[0].address} could not be matched with the run's, so its "
            "series keep their own; --separate shows each file by itself"
        )
        record = replace(record, doubts=(*record.doubts, doubt))
    return Part(
        steps.record(record, main.axis) if steps and record.has_metrics else record,
        is_text=any(file.role == "log" for file in own) and not is_consulted,
        rank=ranks.pop() if len(ranks) == 1 else None,
        aligned=steps is not None,
        consulted=gives_no_series,
    )


@dataclass(frozen=True)
class Job:
    tree: Node
    #: The key of the file that stands for the run: the log of its latest launch that trained.
    main: str
    #: The key of the leading file of its first launch. It identifies the run, also after a resume.
    key: str
    #: The path from which the run's name is taken.
    name_path: str
    name: str = ""
    #: Why each file but the first belongs to the job, by the file's key.
    reasons: Mapping[str, str] = field(default_factory=dict)
    doubts: tuple[str, ...] = ()

    def record(self, files: JobFiles) -> Record:
        record = self.tree.record(files)
        if self.doubts:
            record = replace(record, doubts=record.doubts + self.doubts)
        if record.total is not None and record.total_is_sure:
            return record
        # A log's own settings are left out, because its reader has already judged them.
        others = (files[member.key] for member in self.tree.members())
        return with_total_from(record, [f.record.settings for f in others if f.role != "log"])

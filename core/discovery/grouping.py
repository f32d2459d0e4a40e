"""Groups files into jobs, by running the stages of grouping in order.

Each stage takes groups and returns the same files in fewer groups. The strongest evidence comes
first:

1. `event_folders` and `by_layout` go by paths, such as `a.out` and `a.err`.
2. `by_continuation` joins a resume to the run that it resumes.
3. `by_agreement` joins records of different types that hold the same values.
4. `by_folder` joins what else lies in the folder of a single job.

Groups that are not a training run, such as a lone settings file, are then dropped.
"""

from __future__ import annotations

import posixpath
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from trainwatch.core.discovery.by_agreement import AgreementGrouper
from trainwatch.core.discovery.by_continuation import (
    first_step,
    group_by_continuation,
    in_launch_order,
)
from trainwatch.core.discovery.by_folder import attach_files_without_metrics, group_by_folder
from trainwatch.core.discovery.by_layout import group_by_layout
from trainwatch.core.discovery.event_folders import group_event_files, is_event_file
from trainwatch.core.discovery.file_kinds import could_be_data, is_console_output
from trainwatch.core.discovery.group import FileGroup, join_as_launches
from trainwatch.core.discovery.job import FileRecord, Job
from trainwatch.core.discovery.job_names import with_names
from trainwatch.core.discovery.layout import without_launch_marks
from trainwatch.core.runs.start_up import is_clearly_starting
from trainwatch.parsers import metrics

#: The key of the one job that `--join` makes. It stays the same when files are added.
_JOINED_KEY = "joined"


class Grouping(NamedTuple):
    jobs: list[Job]
    #: The keys of found files that are part of no run.
    unused: list[str]


class Grouper:
    def __init__(self, *, join: bool = False, separate: bool = False) -> None:
        self._join = join
        self._separate = separate
        self._by_agreement = AgreementGrouper()

    def group(self, files: Sequence[FileRecord]) -> Grouping:
        """Returns the jobs in the order of their first files."""
        by_key = {file.key: file for file in files}
        groups = [FileGroup.of(file, by_key) for file in files]
        if not self._separate and len(groups) > 1:
            groups = self._run_stages(groups)
        order = {key: index for index, key in enumerate(by_key)}
        runs = sorted(filter(_is_a_run, groups), key=lambda group: order[group.first.key])
        if self._join and runs:
            joined = join_as_launches(_in_order_for_join(runs), "--join makes it a later launch")
            jobs = [replace(joined.job(), key=_JOINED_KEY)]
        else:
            jobs = [run.job() for run in runs]
        jobs = with_names(jobs, by_key)
        used = {file.key for run in runs for file in run.files}
        unused = [f.key for f in files if f.key not in used and f.target.origin == "found"]
        return Grouping(jobs, unused)

    def _run_stages(self, groups: list[FileGroup]) -> list[FileGroup]:
        files = [group for group in groups if _has_its_own_path(group.main)]
        apart = [group for group in groups if not _has_its_own_path(group.main)]
        groups = [
            *group_event_files([group for group in files if is_event_file(group)]),
            *group_by_layout([group for group in files if not is_event_file(group)]),
            *apart,
        ]
        if not self._join:
            groups = group_by_continuation(groups)
        jobs = self._by_agreement.group([group for group in groups if group.has_metrics])
        loose = [group for group in groups if not group.has_metrics]
        if self._join:
            # A log that died before its first step is a launch too, and not another's error stream.
            launches = [group for group in loose if _is_a_run(group)]
            return (
                attach_files_without_metrics(jobs, [g for g in loose if g not in launches])
                + launches
            )
        return attach_files_without_metrics(group_by_folder(jobs), loose)


def _has_its_own_path(file: FileRecord) -> bool:
    """False for one of several runs in a file or a database, and for a source that is missing."""
    return not file.label and file.target.location is not None


def _in_order_for_join(runs: list[FileGroup]) -> list[FileGroup]:
    """Keeps the order that the user gave, unless timestamps, names or steps show another."""
    stamped = all(run.record.stamped for run in runs)
    numbered = len({without_launch_marks(run.first.path) for run in runs}) == 1
    if stamped or numbered:
        return in_launch_order(runs)
    starts = {first_step(run) for run in runs if run.record.first}
    return sorted(runs, key=first_step) if len(starts) == len(runs) else runs


def _is_a_run(group: FileGroup) -> bool:
    """Whether the group is a training job.

    A job that died or hangs while starting has no metrics, but it is the one most worth showing.
    """
    if group.consulted:
        return False
    if any(file.target.origin == "named" for file in group.files):
        return True
    if group.has_metrics:
        return not all(map(_is_a_table_of_results, group.files))
    outcome = group.record.outcome
    if any(file.format.tracker for file in group.files):
        return outcome != "finished"
    if any(file.format.announces_finish for file in group.files):
        return True
    if not any(map(_is_job_output, group.files)):
        return False
    return outcome in ("failed", "stopped") or is_clearly_starting(group.record)


def _is_a_table_of_results(file: FileRecord) -> bool:
    """Whether it is like `per_class.csv`: no step, loss or validation, and not named as a log."""
    record = file.record
    if file.role != "metrics" or record.axis != "record":
        return False
    names = list(record.stored.names)
    if (
        any(map(metrics.main_word_is_loss, names))
        or metrics.held_out(names)
        or record.series.rewards
    ):
        return False
    return could_be_data(posixpath.basename(file.path))


def _is_job_output(file: FileRecord) -> bool:
    name = posixpath.basename(file.path)
    is_rank_file = "/attempt_" in file.path or "rank" in name
    is_console = is_console_output(name) and not name.endswith((".log", ".txt"))
    return is_console or is_rank_file or (name.endswith(".log") and "train" in name)

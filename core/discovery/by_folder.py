"""Joins files to a job because they lie in its folder, and no other job does.

This is the weakest evidence, so it comes last. `group_by_folder` handles metrics files, and
`attach_files_without_metrics` handles settings files and console output.
"""

from __future__ import annotations

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations

from trainwatch.core.discovery import file_kinds
from trainwatch.core.discovery.file_kinds import in_wandb_run, without_numbers
from trainwatch.core.discovery.group import FileGroup, join_side_by_side
from trainwatch.core.discovery.layout import layout_of
from trainwatch.core.discovery.naming import is_generic
from trainwatch.core.runs.agreement import contradict
from trainwatch.core.runs.alignment import align
from trainwatch.core.runs.record import Record
from trainwatch.parsers import names

#: A log's timestamps are in an unknown time zone and a tracker's are in UTC, so the times of one
#: job can be this far apart.
_TIME_ZONE_SECONDS = 15 * 3600
#: Two trackers of one job may report this far apart, in addition to the length of the run.
_TRACKER_SECONDS = 120
#: 1 January 2001. A timestamp without a year is read as a time before this, so it cannot be
#: compared with a real date.
_END_OF_YEARLESS_TIMES = 978_307_200
#: A loss with fewer points than this is too short to show that two files differ.
_ENOUGH_POINTS = 3


def group_by_folder(groups: Sequence[FileGroup]) -> list[FileGroup]:
    """Joins a log and its trainer's metrics files, even though they have no value in common.

    The groups in a folder are joined only if every pair of them can be one job. Deeper folders are
    tried first.
    """
    owners = {group: group for group in groups}

    def owner(group: FileGroup) -> FileGroup:
        while owners[group] is not group:
            group = owners[group]
        return group

    at_home: dict[str, list[FileGroup]] = defaultdict(list)
    for group in groups:
        for home in _job_folders(group):
            at_home[home].append(group)
    for home in sorted(at_home, key=len, reverse=True):
        here = list(dict.fromkeys(map(owner, at_home[home])))
        if len(here) > 1 and all(
            _can_be_one_job(one, other) for one, other in combinations(here, 2)
        ):
            merged = join_side_by_side(here, "it lies in the job's folder, where no other job does")
            owners |= dict.fromkeys([*here, merged], merged)
    return list(dict.fromkeys(map(owner, groups)))


def _job_folders(group: FileGroup) -> set[str]:
    paths = (group.name_path, *(file.path for file in group.files))
    return {home for path in paths for home in file_kinds.possible_job_folders(path)}


def _can_be_one_job(one: FileGroup, other: FileGroup) -> bool:
    if one.is_same_type_as(other) or not one.may_join(other):
        return False
    if any(file.target.among_other_jobs for file in (one.main, other.main)):
        return False
    if one.main.role == other.main.role == "metrics" and _have_unrelated_losses(
        one.record, other.record
    ):
        return False
    same_stem = len({posixpath.splitext(group.main.path)[0] for group in (one, other)}) == 1
    standard = any(_is_standard_record(group) for group in (one, other))
    return (same_stem or standard) and not (
        contradict(one.record, other.record) or _ran_at_different_times(one, other)
    )


def _have_unrelated_losses(one: Record, other: Record) -> bool:
    """Whether both have a loss, and neither their values nor their steps can be matched."""
    if not all(len(record.series.get(names.LOSS, ())) >= _ENOUGH_POINTS for record in (one, other)):
        return False
    return align(one, other, same_counter=False) is None


def _is_standard_record(group: FileGroup) -> bool:
    """Whether its files have names that every run of a trainer uses, such as `metrics.csv`."""
    return all(
        (file.role != "log" and file_kinds.is_standard_record(file.path)) or in_wandb_run(file.path)
        for file in group.files
    )


def _ran_at_different_times(one: FileGroup, other: FileGroup) -> bool:
    ours, theirs = _time_span(one.record), _time_span(other.record)
    if ours is None or theirs is None:
        return False
    apart = max(ours[0], theirs[0]) - min(ours[1], theirs[1])
    both_in_utc = one.main.format.binary and other.main.format.binary
    if not both_in_utc:
        return apart > _TIME_ZONE_SECONDS
    return apart > _TRACKER_SECONDS + max(stop - start for start, stop in (ours, theirs))


def _time_span(record: Record) -> tuple[float, float] | None:
    """Returns its first and last timestamp, if it has timestamps with a year."""
    if not record.stamped:
        return None
    stamps = record.timeline.stamps
    return (stamps[0], stamps[-1]) if len(stamps) and stamps[0] > _END_OF_YEARLESS_TIMES else None


def attach_files_without_metrics(
    jobs: Sequence[FileGroup], loose: Sequence[FileGroup]
) -> list[FileGroup]:
    """Adds each loose file to its job, as it may hold that job's settings or its error.

    Returns the jobs, followed by the loose files that belong to none.
    """
    jobs_under: dict[str, list[FileGroup]] = defaultdict(list)
    for job in jobs:
        for folder in {folder for file in job.files for folder in _folders_above(file.path)}:
            jobs_under[folder].append(job)
    by_tracker_id = {id: job for job in jobs for id in job.record.clues.tracker_ids}
    name_counts = Counter(
        without_numbers(g.main.path) for g in (*jobs, *loose) if g.main.role == "log"
    )
    attached: dict[FileGroup, list[tuple[FileGroup, str]]] = defaultdict(list)
    unattached = []
    for group in loose:
        ids = group.record.clues.tracker_ids
        named = by_tracker_id.get(min(ids)) if len(ids) == 1 else None
        nearby = next(
            (jobs_under[folder] for folder in _folders_to_look_in(group) if jobs_under[folder]), []
        )
        nearby = [job for job in nearby if not job.consulted] or nearby
        if named and named.may_join(group) and group.main.role == "log":
            attached[named].append((group, "it names the tracker's run"))
        elif len(nearby) == 1 and (why := _reason_to_attach(nearby[0], group, name_counts)):
            attached[nearby[0]].append((group, why))
        else:
            unattached.append(group)
    return [*(_with_attached(job, attached[job]) for job in jobs), *unattached]


def _with_attached(job: FileGroup, attached: list[tuple[FileGroup, str]]) -> FileGroup:
    for why in dict.fromkeys(why for _, why in attached):
        job = join_side_by_side([job, *(group for group, own in attached if own == why)], why)
    return job


def _folders_above(path: str) -> Iterator[str]:
    while path != (path := posixpath.dirname(path)):
        yield path


def _folders_to_look_in(group: FileGroup) -> list[str]:
    """Returns the file's folder, and also the one above if the file is in `logs/` or `.hydra/`."""
    folder = posixpath.dirname(group.name_path)
    above, name = posixpath.split(folder)
    return [folder, above] if name == ".hydra" or file_kinds.is_log_folder(name) else [folder]


def _reason_to_attach(job: FileGroup, group: FileGroup, name_counts: Counter[str]) -> str | None:
    """Returns why a loose file belongs to the only job near it, or None if it does not.

    `name_counts` counts the logs by their paths without numbers. A log such as `slurm-7.out` beside
    `slurm-6.out` is one of a series, and so is a job of its own.
    """
    file = group.main
    # A file that Slurm named has already been grouped with its own job.
    if not job.may_join(group) or file.target.among_other_jobs or file.target.slurm_id:
        return None
    if file.role == "settings":
        # Settings further up than the job's own folder are only the project's defaults.
        beside = not _job_folders(job).isdisjoint(_folders_to_look_in(group))
        return "it holds the settings of the only job in its folder" if beside else None
    if file.role != "log" or name_counts[without_numbers(file.path)] > 1:
        return None
    failed = group.record.outcome in ("failed", "stopped")
    if failed and job.record.outcome == "finished" and not layout_of(file.path).is_error_stream:
        return None  # This is a later job, which died as it started.
    has_a_log = any(f.role == "log" and not in_wandb_run(f.path) for f in job.files)
    has_hydra = f"{posixpath.dirname(file.path)}/.hydra/config.yaml" in job.all_files
    name = posixpath.basename(file.path)
    if file_kinds.is_console_output(name) or (not has_a_log and (is_generic(name) or has_hydra)):
        return "it is the output of the only job in its folder"
    return None

"""Corrects a grouping of logs with what Slurm knows about when each job ran.

Logs alone can make two jobs look like one run. Examples are a branch from a checkpoint of a job
that is still running, and a rerun with the same seed. That run would hide the state of one job.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise

from trainwatch.core.discovery.grouping import Grouping
from trainwatch.core.discovery.job import Job
from trainwatch.core.discovery.job_names import with_names
from trainwatch.core.ingest.reading import FileRun
from trainwatch.core.machines.slurm import SlurmJob
from trainwatch.core.machines.slurm_history import resubmission_key

GroupFiles = Callable[[Sequence[FileRun]], Grouping]


def group_by_job_times(
    files: Sequence[FileRun], jobs: Mapping[str, SlurmJob], group: GroupFiles
) -> Grouping:
    """Groups the files. Jobs whose times do not fit their run are grouped again by themselves."""
    by_key = {file.key: file for file in files}
    runs: list[Job] = []
    unused: list[str] = []
    batches = [files]
    while batches:
        batch = batches.pop()
        grouping = group(batch)
        apart = {id for run in grouping.jobs for id in _jobs_to_split_off(run, by_key, jobs)}
        staying = [file for file in batch if file.target.slurm_id not in apart]
        if apart and staying:
            batches += [staying, [file for file in batch if file.target.slurm_id in apart]]
        elif batch is files:
            return grouping
        else:
            runs += grouping.jobs
            unused += grouping.unused
    order = {key: index for index, key in enumerate(by_key)}
    return Grouping(with_names(sorted(runs, key=lambda run: order[run.key]), by_key), unused)


def _jobs_to_split_off(
    run: Job, files: Mapping[str, FileRun], jobs: Mapping[str, SlurmJob]
) -> set[str]:
    """Finds two jobs of a run that cannot have followed each other.

    Returns the IDs of the newer one and of its later resubmissions, or nothing if all jobs fit.
    """
    members = [files[member.key] for member in run.tree.members()]
    written = {file.target.slurm_id for file in members if file.reading.end}
    ids = dict.fromkeys(file.target.slurm_id for file in members)
    for earlier, later in pairwise(jobs[id] for id in ids if id and id in jobs):
        if not _may_follow(earlier, later, has_written=later.id in written):
            newer = max(earlier, later, key=_start_order)
            namesakes = (
                job for job in jobs.values() if resubmission_key(job) == resubmission_key(newer)
            )
            return {job.id for job in namesakes if _start_order(job) >= _start_order(newer)}
    return set()


def _may_follow(earlier: SlurmJob, later: SlurmJob, *, has_written: bool) -> bool:
    if later.queued:
        return has_written  # Then it was requeued, or has started since Slurm's last answer.
    if earlier.ended is None or later.started is None:
        return earlier.over or earlier.state == "COMPLETING"
    return later.started >= earlier.ended


def _start_order(job: SlurmJob) -> tuple[bool, float, str]:
    return job.queued, job.started or 0, job.id

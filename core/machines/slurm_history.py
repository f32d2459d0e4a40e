"""Decides which of the jobs that ended before the watch began are shown, and which are excused."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from trainwatch.core.machines.slurm import SlurmJob

#: At most this many ended jobs are shown. Each has a log to read, and an array can have thousands.
MAX_ENDED_JOBS = 100
#: These endings are normal in a chain of jobs, in which the next job is already waiting.
_PLANNED_ENDINGS = ("TIMEOUT", "PREEMPTED")
#: A busy scheduler may take this long to release a job that has waited for another's end. It is
#: also how long before its time limit a script may be warned, and submit itself again.
_HANDOVER_SECONDS = 900.0
_SEED = re.compile(r"(?i)(?<![a-z])(?:seed|fold)[-_= ]?(\d+)")
_AWAITED_JOB = re.compile(r":(\d+(?:_\d+)?)")


def is_worth_showing(job: SlurmJob) -> bool:
    """False for jobs without a log: interactive ones, and those cancelled in the queue."""
    return job.is_batch and (job.has_run or job.state != "CANCELLED")


def by_importance(ended: Sequence[SlurmJob]) -> list[SlurmJob]:
    """Sorts failed jobs first, then those that may have resumed them, then the rest.

    Within each of these groups, the job that ended last comes first.
    """
    failed = {
        job.id: resubmission_key(job)
        for job in ended
        if not job.excused and job.state != "COMPLETED"
    }
    failed_keys = set(failed.values())
    return sorted(
        ended,
        key=lambda job: (
            job.id not in failed,
            resubmission_key(job) not in failed_keys,
            -(job.ended or 0),
        ),
    )


def with_excuse(
    job: SlurmJob, namesakes: Sequence[SlurmJob], submit_lines: Mapping[int, str]
) -> SlurmJob:
    """Marks the job as excused if its owner cancelled it, or if a later job takes over from it.

    `namesakes` are the jobs with the same `resubmission_key`. `submit_lines` has the `sbatch`
    command of each job number.
    """
    if job.state == "CANCELLED" and not job.cancelled_by_another:
        return replace(job, excused=True)
    successors = (
        other
        for other in namesakes
        if _takes_over(other, job) and not _is_another_seed(other, job, submit_lines)
    )
    successor = min(successors, key=lambda other: other.submitted or 0, default=None)
    if successor is None:
        return job
    has_waited = (successor.submitted or 0) < (job.ended or 0)
    return replace(
        job,
        excused=True,
        awaited_by=successor.id if has_waited else None,
        remarks=(*job.remarks, _followed_by(successor.id)),
    )


def without_excuse(job: SlurmJob) -> SlurmJob:
    """Withdraws the excuse, for when the next job turns out to be another training."""
    remarks = tuple(text for text in job.remarks if text != _followed_by(job.awaited_by or ""))
    return replace(job, excused=False, awaited_by=None, remarks=remarks)


def resubmission_key(job: SlurmJob) -> tuple[str, str, str]:
    """Returns what stays the same when a job is submitted again: name, folder and array index."""
    return job.name, job.folder, job.id.partition("_")[2]


def _takes_over(later: SlurmJob, job: SlurmJob) -> bool:
    """Whether `later` was submitted after the job's end, or was lined up to continue it.

    A shared name is not enough, because the jobs of a sweep may have one name too.
    """
    if later.number <= job.number or job.ended is None or later.submitted is None:
        return False
    if later.reason == "DependencyNeverSatisfied" or not (later.queued or later.has_run):
        return False
    if later.submitted >= job.ended:
        return True
    comes_after = later.queued or (later.started or 0) >= job.ended
    is_linked = (
        _depends_on(later, job) or _was_released_by(later, job) or _is_self_resubmission(later, job)
    )
    return job.state in _PLANNED_ENDINGS and comes_after and is_linked


def _depends_on(later: SlurmJob, job: SlurmJob) -> bool:
    awaited = _AWAITED_JOB.findall(later.dependency)
    return "singleton" in later.dependency or job.id in awaited or str(job.number) in awaited


def _was_released_by(later: SlurmJob, job: SlurmJob) -> bool:
    """Whether `later` became eligible as the job ended, which suggests a dependency.

    Slurm forgets a dependency once it is fulfilled, so this time is the only trace of it.
    """
    if later.eligible is None or job.ended is None or later.eligible < job.ended:
        return False
    # The next array of a chain waits for the last task of this one, however late that is.
    return "_" in job.id or later.eligible - job.ended <= _HANDOVER_SECONDS


def _is_self_resubmission(later: SlurmJob, job: SlurmJob) -> bool:
    """Whether `later` was submitted just before the end, as by a script that resubmits itself."""
    if later.submitted is None or job.started is None or job.ended is None:
        return False
    return job.ended - later.submitted <= min(_HANDOVER_SECONDS, (job.ended - job.started) / 2)


def _is_another_seed(later: SlurmJob, job: SlurmJob, submit_lines: Mapping[int, str]) -> bool:
    own, others = (_SEED.findall(submit_lines.get(one.number, "")) for one in (job, later))
    return bool(own and others) and own != others


def _followed_by(id: str) -> str:
    return f"followed by job {id}"

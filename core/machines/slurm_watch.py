"""Keeps track of the user's Slurm jobs. It queries seldom, because many people share a cluster."""

from __future__ import annotations

import math
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from trainwatch.core import wording
from trainwatch.core.errors import TrainwatchError
from trainwatch.core.machines import slurm_history
from trainwatch.core.machines.slurm import GONE, SlurmJob
from trainwatch.core.machines.slurm_commands import Commands
from trainwatch.core.machines.slurm_sacct import Sacct
from trainwatch.core.machines.slurm_squeue import Squeue
from trainwatch.core.sources.files import Files

#: The controller is queried at most this often.
ASK_EVERY_SECONDS = 30.0
#: The accounting database is asked only when there is a reason, and then no more often than this.
ACCOUNTING_EVERY_SECONDS = 120.0
#: By default the controller forgets a job five minutes after its end. After this long without an
#: answer, a job may have come and gone unseen.
_BLIND_SECONDS = 240.0


class SlurmWatch:
    """Watches the jobs with the given IDs, or all of the user's jobs if there are no IDs."""

    def __init__(
        self, commands: Commands, files: Files, job_ids: Sequence[str], *, history: bool = True
    ) -> None:
        #: The error of the last query to the controller, if it failed.
        self.problem: TrainwatchError | None = None
        self._job_ids = [id.partition("+")[0] for id in job_ids]
        #: Whether the jobs that had ended before the watch began are listed too.
        self.history = history
        self._squeue = Squeue(commands, self._job_ids)
        self._sacct = Sacct(commands, files, self._job_ids)
        self._jobs: dict[str, SlurmJob] = {}
        #: The IDs of the jobs that ended before the watch began, whether they are shown or not.
        self._past: set[str] = set()
        self._omitted_count = 0
        self._began_at = time.time()
        self._asked_at = self._accounting_asked_at = -math.inf
        self._answered_at: float | None = None
        self._needs_accounting = False
        self._accounting_problem: TrainwatchError | None = None

    def jobs(self) -> list[SlurmJob]:
        """Returns every job seen so far. While the controller fails, its last answer stands."""
        if time.monotonic() - self._asked_at >= ASK_EVERY_SECONDS:
            self._asked_at = time.monotonic()
            try:
                self._update()
                self.problem = None
            except TrainwatchError as error:
                self.problem = error
        return list(self._jobs.values())

    def is_past(self, job: SlurmJob) -> bool:
        """Whether the job ended before the watch began, and was not asked for by its ID."""
        return job.id in self._past

    def omissions(self) -> list[str]:
        """Returns a sentence for each reason why jobs may be missing."""
        sentences = []
        if self._accounting_problem:
            sentences.append(f"jobs that have ended may be missing: {self._accounting_problem}")
        if self._omitted_count:
            more = wording.counted(self._omitted_count, "more job")
            sentences.append(f"{more} ended in the last day. Give a job's ID to see it.")
        known = {*self._jobs, *(id.partition("_")[0] for id in self._jobs)}
        if known and (unknown := [id for id in self._job_ids if id not in known]):
            sentences.append(f"Slurm lists no job {', '.join(unknown)}.")
        return sentences

    def _update(self) -> None:
        listed = {job.id: job for job in self._squeue.jobs()}
        is_first, now = self._answered_at is None, time.time()
        self._needs_accounting |= self._accounting_knows_more(listed, now)
        self._answered_at = now
        self._add_from_accounting(listed)
        for job in list(self._jobs.values()):
            if job.id not in listed and not job.over:
                self._jobs[job.id] = replace(job, state=GONE, deadline=None)
        past = [job for job in listed.values() if self._is_newly_past(job, is_first=is_first)]
        self._past |= {job.id for job in past}
        for job in listed.values():
            if not job.over:  # A job that has ended can be requeued.
                self._past.discard(job.id)
            if job.id not in self._past:
                self._store(job)
        if self.history:
            self._store_past_jobs(past, list(listed.values()))

    def _add_from_accounting(self, listed: dict[str, SlurmJob]) -> None:
        for job in self._query_accounting_if_due():
            if known := listed.get(job.id):
                listed[job.id] = _with_details_of(known, job)
            elif job.id not in self._jobs or self._jobs[job.id].ending is None:
                listed[job.id] = job

    def _accounting_knows_more(self, listed: dict[str, SlurmJob], now: float) -> bool:
        """Whether sacct can add a job that squeue has forgotten, or the name of a failed node."""
        unfinished = {job.id for job in self._jobs.values() if not job.over}
        seen_ending = self._past | (self._jobs.keys() - unfinished)
        if any(job.state == "NODE_FAIL" and job.id not in seen_ending for job in listed.values()):
            return True
        if self._answered_at is not None:
            return now - self._answered_at > _BLIND_SECONDS or not unfinished <= listed.keys()
        # The ID of a whole array is never listed, and some of its tasks may have ended long ago.
        return any(id not in listed for id in self._job_ids) if self._job_ids else self.history

    def _query_accounting_if_due(self) -> list[SlurmJob]:
        is_due = time.monotonic() - self._accounting_asked_at >= ACCOUNTING_EVERY_SECONDS
        if not (self._needs_accounting and is_due):
            return []
        self._accounting_asked_at = time.monotonic()
        try:
            jobs = self._sacct.ended_jobs()
        except TrainwatchError as error:
            self._accounting_problem = error
            return []
        self._needs_accounting, self._accounting_problem = False, None
        return jobs

    def _is_newly_past(self, job: SlurmJob, *, is_first: bool) -> bool:
        if self._job_ids or not job.over or job.id in self._jobs or job.id in self._past:
            return False
        return is_first or (job.ended or 0) < self._began_at

    def _store(self, job: SlurmJob) -> None:
        if known := self._jobs.get(job.id):
            job = _with_details_of(job, known)
            # The files that squeue named are certain, while those from sacct may be a guess.
            if known.output and (job.over or not job.output):
                job = replace(job, output=known.output, errors=known.errors, remarks=())
        self._jobs[job.id] = job

    def _store_past_jobs(self, past: Sequence[SlurmJob], everything: Sequence[SlurmJob]) -> None:
        namesakes = defaultdict(list)
        for job in everything:
            namesakes[slurm_history.resubmission_key(job)].append(job)
        with_excuses = [
            slurm_history.with_excuse(
                job, namesakes[slurm_history.resubmission_key(job)], self._sacct.submit_lines
            )
            for job in filter(slurm_history.is_worth_showing, past)
        ]
        shown = slurm_history.by_importance(with_excuses)
        self._omitted_count += len(shown[slurm_history.MAX_ENDED_JOBS :])
        self._jobs |= {job.id: job for job in shown[: slurm_history.MAX_ENDED_JOBS]}


def _with_details_of(job: SlurmJob, other: SlurmJob) -> SlurmJob:
    """Adds the details of an ending that only the accounting database has."""
    if job.state != other.state:
        return job
    return replace(
        job,
        failed_node=job.failed_node or other.failed_node,
        cancelled_by_another=job.cancelled_by_another or other.cancelled_by_another,
    )

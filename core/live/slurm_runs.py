"""Turns Slurm's jobs into files to read, and finds the job of each run in those files."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from trainwatch.core.discovery.grouping import Grouping
from trainwatch.core.discovery.job import Job
from trainwatch.core.discovery.targets import Search, Target
from trainwatch.core.discovery.walking import Gap
from trainwatch.core.errors import MissingError
from trainwatch.core.ingest.reading import FileRun
from trainwatch.core.live.slurm_grouping import GroupFiles, group_by_job_times
from trainwatch.core.machines.slurm import SlurmJob
from trainwatch.core.machines.slurm_commands import LocalCommands, RemoteCommands
from trainwatch.core.machines.slurm_history import without_excuse
from trainwatch.core.machines.slurm_watch import SlurmWatch
from trainwatch.core.sources.files import LOCAL, Files
from trainwatch.core.sources.location import Location
from trainwatch.core.sources.remote_files import RemoteFiles
from trainwatch.parsers.lines.text import printable

#: A job's last lines, and those of a site's epilog script, are written this soon after its end.
_LAST_WRITE_SECONDS = 600.0


class SlurmRuns:
    def __init__(
        self, job_ids: Sequence[str], login_node: RemoteFiles | None, *, history: bool
    ) -> None:
        self._login_node = login_node
        self._files: Files = login_node or LOCAL
        commands = RemoteCommands(login_node.shell) if login_node else LocalCommands()
        self._watch = SlurmWatch(commands, self._files, job_ids, history=history)
        self._jobs: dict[str, SlurmJob] = {}
        #: The keys of the files that requeued jobs wrote in their earlier launches.
        self._earlier_launch_keys: set[str] = set()
        #: The IDs of the jobs whose successor has begun a new training, and has not resumed theirs.
        self._not_continued: set[str] = set()

    def add_to(self, search: Search) -> Search:
        """Returns the search's result with the files of Slurm's jobs added."""
        jobs = self._watch.jobs()
        self._jobs = {job.id: job for job in jobs}
        problem = self._watch.problem
        gaps = [Gap(sentence, serious=False) for sentence in self._watch.omissions()]
        if jobs:
            targets = self._targets(jobs)
            if problem:
                # `check --follow` has no history, and judges the runs that it has by their logs.
                text = f"{problem} Slurm's last answer stands."
                gaps.append(Gap(text, serious=self._watch.history))
        else:
            problem = problem or MissingError("Slurm lists no such jobs of yours.")
            targets = [Target("slurm", None, name="slurm", problem=problem)]
        self._earlier_launch_keys = {t.key for t in targets if t.location and not t.slurm_id}
        if self._login_node:
            self._login_node.resting = _resting_paths(targets, self._jobs)
        taken = {target.key for target in targets}
        return Search(
            [target for target in search.targets if target.key not in taken] + targets,
            search.gaps + gaps,
            search.left_out,
        )

    def group(self, files: Sequence[FileRun], group: GroupFiles) -> Grouping:
        self._not_continued = _not_continued(files, self._jobs)
        runs, unused = group_by_job_times(files, self._jobs, group)
        # An earlier launch that the requeued job has not resumed is not shown as a run of its own.
        runs = [
            r for r in runs if any(m.key not in self._earlier_launch_keys for m in r.tree.members())
        ]
        return Grouping(self._with_short_names(runs, {file.key: file for file in files}), unused)

    def job_of(self, run: Job, files: Mapping[str, FileRun]) -> SlurmJob | None:
        """Returns the job of the run's latest launch, with remarks about the state of its log."""
        job = self._latest_job(run, files)
        if job and job.id in self._not_continued:
            job = without_excuse(job)
        if job is None or job.ended is None:
            return job
        members = [files[member.key] for member in run.tree.members()]
        logs = [file for file in members if file.target.slurm_id == job.id and file.target.location]
        missing = [log.address for log in logs if isinstance(log.reading.problem, MissingError)]
        if missing:
            return replace(job, remarks=(*job.remarks, f"{missing[0]} is missing"))
        written = [log.reading.modified for log in logs if log.reading.modified]
        if written and max(written) > job.ended + _LAST_WRITE_SECONDS:
            job = replace(job, remarks=(*job.remarks, "its log has changed since"))
        is_no_training = bool(written) and not any(file.record.has_metrics for file in members)
        # A notebook or a server usually runs until its time limit, so that is no failure.
        if is_no_training and job.state == "TIMEOUT" and self._watch.is_past(job):
            return replace(job, excused=True)
        return job

    def _with_short_names(self, runs: Sequence[Job], files: Mapping[str, FileRun]) -> list[Job]:
        """Calls a run `llama` and not `llama/8`, if all other jobs of that name ended earlier."""
        jobs = [self._latest_job(run, files) for run in runs]
        names = [printable(j.name) if j and not self._watch.is_past(j) else "" for j in jobs]
        name_counts = Counter([*names, *(run.name for run in runs)])
        return [
            replace(run, name=name)
            if name_counts[name] == 1 and run.name.startswith(f"{name}/")
            else run
            for run, name in zip(runs, names, strict=True)
        ]

    def _latest_job(self, run: Job, files: Mapping[str, FileRun]) -> SlurmJob | None:
        ids = [files[member.key].target.slurm_id for member in run.tree.members()]
        return next((self._jobs.get(id) for id in reversed(ids) if id), None)

    def _targets(self, jobs: Sequence[SlurmJob]) -> list[Target]:
        """If several jobs name one file, it belongs to the job that started last."""
        owners: dict[str, SlurmJob] = {}
        for job in sorted(jobs, key=_ownership_rank, reverse=True):
            for path in filter(None, (job.output, job.errors)):
                owners.setdefault(path, job)
        return [target for job in jobs for target in self._targets_of(job, owners)]

    def _targets_of(self, job: SlurmJob, owners: Mapping[str, SlurmJob]) -> Iterator[Target]:
        if job.output and _is_a_later_launch(owners[job.output], job):
            return
        for earlier in job.earlier_outputs:
            location = Location(self._files, earlier)
            yield Target(location.key, location, "found", name=job.name)
        targets = []
        for stream, path in (("", job.output), (" errors", job.errors)):
            if path and _writes_to(job, owners[path]):
                location = Location(self._files, path)
                # Jobs that write to one file at the same time are separate runs, so each needs a
                # key.
                key = location.key if owners[path] is job else f"job {job.id}{stream}"
                targets.append(Target(key, location, name=job.name, slurm_id=job.id))
        yield from targets or [Target(f"job {job.id}", None, name=job.name, slurm_id=job.id)]


def _not_continued(files: Sequence[FileRun], jobs: Mapping[str, SlurmJob]) -> set[str]:
    """Returns the IDs of the jobs whose waiting successor did not resume them.

    A dependency may just run seeds one after another. The next job then loads no checkpoint, and
    its first step is no later than the first step of the job before.
    """
    starts = {
        file.target.slurm_id: start
        for file in files
        if (start := file.record.training_start) is not None
    }
    resuming = {file.target.slurm_id for file in files if file.record.clues.loaded}
    return {
        job.id
        for job in jobs.values()
        if job.awaited_by and job.awaited_by not in resuming
        if (own := starts.get(job.id)) and (later := starts.get(job.awaited_by))
        if later.resumed_from is None and later.step <= own.step
    }


def _resting_paths(targets: Sequence[Target], jobs: Mapping[str, SlurmJob]) -> set[str]:
    """Returns the files of the jobs that ended so long ago that they should no longer change."""
    a_while_ago = time.time() - _LAST_WRITE_SECONDS
    resting = {job.id for job in jobs.values() if job.ended and job.ended < a_while_ago}
    return {t.location.path for t in targets if t.location and t.slurm_id in resting}


def _writes_to(job: SlurmJob, owner: SlurmJob) -> bool:
    """Whether the file that belongs to `owner` holds this job's output too, or is about to."""
    if owner is job:
        return job.has_run or job.restarts > 0 or not job.over
    return job.has_run and not _is_a_later_launch(owner, job)


def _ownership_rank(job: SlurmJob) -> tuple[bool, bool, float]:
    """Ranks the jobs that name one file. The highest owns it.

    A job that has written comes first, then one that is not over, then the one that started last.
    Among jobs that have not written, the one that has waited longest comes first.
    """
    has_written = job.has_run or job.restarts > 0
    if has_written:
        return True, not job.over, job.started or 0
    return False, not job.over, -(job.submitted or 0)


def _is_a_later_launch(owner: SlurmJob, job: SlurmJob) -> bool:
    """Whether `owner` came after the job, so that their file's end describes `owner`."""
    if owner is job or job.ended is None or not job.has_run:
        return False
    return owner.queued or (owner.started or 0) >= job.ended

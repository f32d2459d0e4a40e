"""What is being watched: the files that sources and Slurm give, and the jobs that they make."""

from __future__ import annotations

import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress

from trainwatch.core.discovery.grouping import Grouper, Grouping
from trainwatch.core.discovery.job import Job
from trainwatch.core.discovery.targets import Resolver, Search, Target, remote_host
from trainwatch.core.discovery.walking import Gap
from trainwatch.core.errors import DisconnectedError, MissingError, TrainwatchError
from trainwatch.core.ingest.reading import FileRun
from trainwatch.core.machines.slurm import Slurm, SlurmJob
from trainwatch.core.runs.agreement import agreement
from trainwatch.core.sources.files import LOCAL
from trainwatch.core.sources.location import Location
from trainwatch.core.sources.remote_files import RemoteFiles

_SECONDS_FOR_A_QUICK_LOGIN = 3.0


class Watchlist:
    """`slurm_jobs` is None without Slurm, and empty for all of the user's jobs."""

    def __init__(
        self,
        sources: Sequence[str],
        *,
        join: bool = False,
        separate: bool = False,
        slurm_jobs: Sequence[str] | None = None,
    ) -> None:
        self.sources = sources
        #: The path of an export that is being kept up to date, which repeats the run's own files.
        self.own_export: str | None = None
        self._hosts: dict[str, RemoteFiles] = {}
        self._resolver = Resolver(sources, self._connect, consult=not separate)
        self._grouper = Grouper(join=join, separate=separate)
        self._slurm = None if slurm_jobs is None else Slurm(slurm_jobs)
        self._slurm_jobs: dict[str, SlurmJob] = {}

    def search(self) -> Search:
        """Lists folders and may ask other machines, so it can take its time."""
        search = self._resolver.search()
        from_slurm = self._slurm_targets()
        taken = {target.key for target in from_slurm}
        others = [target for target in search.targets if target.key not in taken]
        return Search(others + from_slurm, list(search.gaps), search.left_out)

    def group(self, files: Sequence[FileRun]) -> Grouping:
        export = next((file for file in files if file.key == self.own_export), None)
        if export is None or export.target.origin == "named":
            return self._grouper.group(files)
        others = [file for file in files if file is not export]
        # An export of several runs reads as one that keeps starting over.
        repeats = export.record.launches > 1 or not export.record.has_metrics
        repeats = repeats or any(agreement(file.record, export.record) for file in others)
        return self._grouper.group(others if repeats else files)

    def slurm_job(self, job: Job, files: Mapping[str, FileRun]) -> SlurmJob | None:
        """That of the run's latest launch."""
        if not self._slurm_jobs:
            return None
        ids = (files[member.key].target.slurm_id for member in job.tree.members())
        return next((self._slurm_jobs.get(id) for id in reversed(list(ids)) if id), None)

    def log_in(self) -> None:
        """Let ssh ask for passwords now, while the terminal is still free."""

        def try_quietly(files: RemoteFiles) -> None:
            with suppress(TrainwatchError):
                files.shell.run(":")

        for host in filter(None, map(remote_host, self.sources)):
            with suppress(TrainwatchError):
                self._connect(host)
        tries = [
            threading.Thread(target=try_quietly, args=(f,), daemon=True)
            for f in self._hosts.values()
        ]
        deadline = time.monotonic() + _SECONDS_FOR_A_QUICK_LOGIN
        for thread in tries:
            thread.start()
        for thread in tries:
            thread.join(max(0, deadline - time.monotonic()))
        for files in self._hosts.values():
            if files.shell.needs_a_person:
                files.shell.log_in()

    def close(self) -> None:
        for files in list(self._hosts.values()):
            files.shell.close()

    def _connect(self, host: str) -> RemoteFiles:
        if host not in self._hosts:
            self._hosts[host] = RemoteFiles(host)
        return self._hosts[host]

    def _slurm_targets(self) -> list[Target]:
        if self._slurm is None:
            return []
        self._slurm_jobs = {job.id: job for job in self._slurm.jobs()}
        if not self._slurm_jobs:
            problem = self._slurm.problem or MissingError("Slurm lists no such jobs of yours.")
            return [Target("slurm", None, name="slurm", problem=problem)]
        targets: dict[str, Target] = {}
        for job in self._slurm_jobs.values():
            for path in [job.output, *([job.errors] if job.errors else [])]:
                location = Location(LOCAL, path) if path else None
                # Jobs may share a file, and each is still a run.
                key = location.key if location and location.key not in targets else None
                key = key or f"job {job.id}" + " errors" * (path != job.output)
                targets[key] = Target(key, location, name=job.name, slurm_id=job.id)
        return list(targets.values())


def gap_from(file: FileRun) -> Gap | None:
    """A found file that is no log is passed over. One that may be a run's is worth a word."""
    problem = file.reading.problem
    if problem is None or file.target.origin != "found" or isinstance(problem, MissingError):
        return None
    is_store = file.path.endswith((".db", ".sqlite", ".sqlite3", ".wandb", "/meta.yaml"))
    if is_store or isinstance(problem, DisconnectedError) or "permission denied" in str(problem):
        return Gap(str(problem), serious=True)
    return Gap(str(problem), serious=False) if file.role == "metrics" else None

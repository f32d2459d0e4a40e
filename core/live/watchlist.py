"""Knows what is being watched. It finds the files of the sources, and groups them into jobs."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from trainwatch.core.discovery.grouping import Grouper, Grouping
from trainwatch.core.discovery.job import Job
from trainwatch.core.discovery.targets import Resolver, Search, Target, remote_host
from trainwatch.core.discovery.walking import Gap
from trainwatch.core.errors import DisconnectedError, MissingError, TrainwatchError
from trainwatch.core.ingest.reading import FileRun
from trainwatch.core.live.slurm_runs import SlurmRuns
from trainwatch.core.machines.slurm import SlurmJob
from trainwatch.core.runs.agreement import agreement
from trainwatch.core.sources.remote_files import RemoteFiles
from trainwatch.core.sources.remote_login import log_in


class Watchlist:
    """The sources and Slurm jobs that one command watches.

    `slurm_jobs` is None to leave Slurm out, and empty to watch all of the user's jobs.
    """

    def __init__(
        self,
        sources: Sequence[str],
        *,
        join: bool = False,
        separate: bool = False,
        slurm_jobs: Sequence[str] | None = None,
        slurm_host: str | None = None,
        slurm_history: bool = True,
    ) -> None:
        self.sources = sources
        #: The path of an export that this command keeps up to date. It must not be read back as a
        #: run.
        self.own_export: str | None = None
        #: Tells whether this command writes a file, which then must not be read.
        self.is_own_output: Callable[[Target], bool] = lambda target: False
        self._hosts: dict[str, RemoteFiles] = {}
        self._resolver = Resolver(sources, self._files_on, consult=not separate)
        self._join = join
        self._grouper = Grouper(join=join, separate=separate)
        self._slurm: SlurmRuns | None = None
        if slurm_jobs is not None:
            login_node = self._files_on(slurm_host) if slurm_host else None
            self._slurm = SlurmRuns(slurm_jobs, login_node, history=slurm_history)

    def search(self) -> Search:
        """Finds the files to read. This lists folders, maybe over ssh, so it can be slow."""
        found = self._resolver.search()
        targets = [target for target in found.targets if not self.is_own_output(target)]
        search = Search(targets, found.gaps, found.left_out)
        return self._slurm.add_to(search) if self._slurm else search

    def group(self, files: Sequence[FileRun]) -> Grouping:
        files = self._without_own_export([f for f in files if not self.is_own_output(f.target)])
        if self._slurm is None or self._join:
            return self._grouper.group(files)
        return self._slurm.group(files, self._grouper.group)

    def slurm_job(self, job: Job, files: Mapping[str, FileRun]) -> SlurmJob | None:
        """Returns the Slurm job of the run's latest launch."""
        return self._slurm.job_of(job, files) if self._slurm else None

    def log_in(self) -> None:
        """Lets ssh ask for passwords now, before the screen takes over the terminal."""
        for host in filter(None, map(remote_host, self.sources)):
            with suppress(TrainwatchError):
                self._files_on(host)
        log_in([files.shell for files in self._hosts.values()])

    def close(self) -> None:
        for files in list(self._hosts.values()):
            files.shell.close()

    def _without_own_export(self, files: Sequence[FileRun]) -> Sequence[FileRun]:
        """Drops the export's file if it only repeats the other files."""
        export = next((file for file in files if file.key == self.own_export), None)
        if export is None or export.target.origin == "named":
            return files
        others = [file for file in files if file is not export]
        # An export of several runs reads as one that keeps starting over.
        repeats = export.record.launches > 1 or not export.record.has_metrics
        repeats = repeats or any(agreement(file.record, export.record) for file in others)
        return others if repeats else files

    def _files_on(self, host: str) -> RemoteFiles:
        if host not in self._hosts:
            self._hosts[host] = RemoteFiles(host)
        return self._hosts[host]


def gap_from(file: FileRun) -> Gap | None:
    """Returns the message, if one is due, for a file that was found and cannot be read.

    A file that is simply not a log gives no message.
    """
    problem = file.reading.problem
    if problem is None or file.target.origin != "found" or isinstance(problem, MissingError):
        return None
    is_store = file.path.endswith((".db", ".sqlite", ".sqlite3", ".wandb", "/meta.yaml"))
    is_out_of_reach = isinstance(problem, DisconnectedError) or "permission denied" in str(problem)
    if is_store or is_out_of_reach or file.reading.is_users_mistake:
        return Gap(str(problem), serious=True)
    return Gap(str(problem), serious=False) if file.role == "metrics" else None

"""What is being watched: the targets that sources and Slurm give, and the runs worth showing."""

from __future__ import annotations

import threading
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from trainwatch.core.errors import MissingError, TrainwatchError
from trainwatch.core.following.twins import Twins
from trainwatch.core.machines.remote_files import RemoteFiles
from trainwatch.core.machines.slurm import Slurm
from trainwatch.core.runs.snapshot import Snapshot
from trainwatch.core.sources.files import LOCAL
from trainwatch.core.sources.naming import run_names
from trainwatch.core.sources.pipe import STDIN
from trainwatch.core.sources.targets import Location, Resolver, Target, remote_host
from trainwatch.parsers.formats import FORMATS
from trainwatch.parsers.lines.text import printable

_TRAINERS = frozenset(format.name for format in FORMATS if format.announces_finish)
_SECONDS_FOR_A_QUICK_LOGIN = 3.0


class Watchlist:
    """`slurm_jobs` is None without Slurm, and empty for all of the user's jobs."""

    def __init__(
        self,
        sources: Sequence[str],
        *,
        join: bool = False,
        slurm_jobs: Sequence[str] | None = None,
    ) -> None:
        self.sources = sources
        self._hosts: dict[str, RemoteFiles] = {}
        self._resolver = Resolver(sources, self._connect, join=join)
        self._slurm = None if slurm_jobs is None else Slurm(slurm_jobs)
        self._twins = Twins()
        self._named: dict[Snapshot, Snapshot] = {}
        self._names: tuple[tuple[str, ...], list[str]] = ((), [])

    def targets(self) -> list[Target]:
        """Lists folders and may ask other machines, so it can take its time."""
        return self._resolver.targets() + self._job_targets()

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

    def present(
        self, targets: Sequence[Target], snapshots: Mapping[str, Sequence[Snapshot]]
    ) -> list[Snapshot]:
        """Each run once, under its name. Found files that are no training logs are left out."""
        pairs = [
            (target, run)
            for target in targets
            for run in snapshots.get(target.key, ())
            if not target.found or _is_training(run)
        ]
        hidden = self._twins.lesser([run for target, run in pairs if target.found])
        pairs = [(target, run) for target, run in pairs if run.key not in hidden]
        names = self._name(pairs)
        # A run that has not changed stays the same object, for those who cache by it.
        earlier, self._named = self._named, {}
        for name, (target, run) in zip(names, pairs, strict=True):
            named = earlier.get(run, run)
            stale = (named.name, named.job) != (name, target.job)
            self._named[run] = replace(run, name=name, job=target.job) if stale else named
        return list(self._named.values())

    def _name(self, pairs: list[tuple[Target, Snapshot]]) -> list[str]:
        addresses = tuple(_address(target) for target, _ in pairs)
        if addresses != self._names[0]:
            distinct = list(dict.fromkeys(addresses))
            by_address = dict(zip(distinct, run_names(distinct), strict=True))
            self._names = (addresses, [by_address[address] for address in addresses])
        given = Counter(target.name for target, _ in pairs)
        names = []
        for (target, run), automatic in zip(pairs, self._names[1], strict=True):
            own = run.key.removeprefix(target.key).removeprefix("#")
            if target.name and given[target.name] > 1:
                names.append(f"{target.name}/{own or (target.job.id if target.job else automatic)}")
            else:
                names.append(target.name or own or automatic)
        return [printable(name) or "?" for name in names]

    def _connect(self, host: str) -> RemoteFiles:
        if host not in self._hosts:
            self._hosts[host] = RemoteFiles(host)
        return self._hosts[host]

    def _job_targets(self) -> list[Target]:
        if self._slurm is None:
            return []
        jobs = self._slurm.jobs()
        if not jobs:
            problem = self._slurm.problem or MissingError("Slurm lists no such jobs of yours.")
            return [Target("slurm", (), "slurm", problem=problem)]
        return [
            Target(
                f"job {job.id}",
                (Location(LOCAL, job.output),) if job.output else (),
                job.name,
                job=job,
            )
            for job in jobs
        ]


def _address(target: Target) -> str:
    if not target.locations:
        return target.key
    return "/stdin" if target.locations[0].path == STDIN else target.locations[0].address


def _is_training(run: Snapshot) -> bool:
    """A job that died while starting has no metrics, and is the one most worth showing."""
    if run.now_showing.record.store.series_count or run.reading.format.name in _TRAINERS:
        return True
    end = run.record.launch.end
    return bool(end and end.ending.state != "finished" and _is_job_output(run.reading.address))


def _is_job_output(address: str) -> bool:
    name = address.rpartition("/")[2]
    return name.endswith(".out") or (name.endswith(".log") and "train" in name)

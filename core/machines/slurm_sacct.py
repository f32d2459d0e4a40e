"""Gets the jobs that have ended from Slurm's accounting database, through `sacct`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from trainwatch.core.errors import TrainwatchError
from trainwatch.core.machines.slurm import SlurmJob
from trainwatch.core.machines.slurm_commands import Commands, NotInstalledError
from trainwatch.core.machines.slurm_fields import (
    SEPARATOR,
    FileNames,
    Row,
    as_whole_jobs,
    parse_rows,
    parse_time,
    with_ending,
)
from trainwatch.core.machines.slurm_submission import Submission, is_interactive, with_likely_files
from trainwatch.core.sources.files import Files

_FIELDS = (
    *("JobID", "JobIDRaw", "State", "ExitCode", "Submit", "Eligible", "Start", "End"),
    *("UID", "User", "NodeList", "WorkDir", "JobName"),
)
#: Old releases reject these fields. `SubmitLine` must come last, as it may have line breaks.
_NEWER_FIELDS = ("FailedNode", "Restarts", "SLUID", "StdOut", "StdErr", "SubmitLine")
#: Old releases cut a time to its column's width, even when they print no columns.
_WIDTHS = dict.fromkeys(("Submit", "Eligible", "Start", "End"), "%30")
_SINCE = "now-24hours"


class Sacct:
    def __init__(self, commands: Commands, files: Files, job_ids: Sequence[str]) -> None:
        self._commands = commands
        self._files = files
        self._job_ids = job_ids
        self._fields: tuple[str, ...] | None = None
        self._is_absent = False
        #: The `sbatch` command of each job number in the last answer, ended or not.
        self.submit_lines: dict[int, str] = {}

    def ended_jobs(self) -> list[SlurmJob]:
        """Returns the named jobs, or else the last day's. A site without accounting has none."""
        listed = [(row, _parse_job(row)) for row in self._query()]
        self.submit_lines = {job.number: row.get("SubmitLine", "") for row, job in listed}
        jobs, unnamed = [], []
        for row, job in listed:
            if job.ending is None:
                continue
            node = _first_node(job.nodes)
            names = FileNames(job, row["JobIDRaw"], row["User"], node, row.get("SLUID"))
            if not (job.is_batch and job.has_run):
                jobs.append(job)
            elif row.get("StdOut"):
                jobs.append(names.job_with_files(row["StdOut"], row.get("StdErr", "")))
            else:
                unnamed.append(Submission(names, row.get("SubmitLine", "")))
        return as_whole_jobs(jobs + with_likely_files(unnamed, self._files))

    def _query(self) -> list[Row]:
        if self._is_absent:
            return []
        ids = ",".join(self._job_ids)
        which = [f"--jobs={ids}"] if ids else [f"--user={self._commands.user}", f"-S{_SINCE}"]
        try:
            fields = self._fields = self._fields or self._offered_fields()
            answer = self._commands.run(
                *("sacct", "--noheader", "--allocations", "--parsable2", *which),
                f"--delimiter={SEPARATOR}",
                "--format=" + ",".join(field + _WIDTHS.get(field, "") for field in fields),
            )
        except TrainwatchError as error:
            if isinstance(error, NotInstalledError) or "storage is disabled" in str(error):
                self._is_absent = True
                return []
            raise
        return list(parse_rows(answer, fields))

    def _offered_fields(self) -> tuple[str, ...]:
        """Returns the fields that this release has. `--helpformat` does not query the database."""
        offered = self._commands.run("sacct", "--helpformat").split()
        return (*_FIELDS, *(field for field in _NEWER_FIELDS if field in offered))


def _parse_job(row: Row) -> SlurmJob:
    state, _, canceller = row["State"].partition(" by ")
    job = SlurmJob(
        row["JobID"],
        row["JobName"],
        state,
        output=None,
        nodes="" if row["NodeList"] == "None assigned" else row["NodeList"],
        restarts=int(row["Restarts"]) if row.get("Restarts", "").isdecimal() else 0,
        folder=row["WorkDir"],
        is_batch=not is_interactive(row.get("SubmitLine", ""), row["JobName"]),
        cancelled_by_another=canceller not in ("", row["UID"]),
        submitted=parse_time(row["Submit"]),
        eligible=parse_time(row["Eligible"]),
        started=parse_time(row["Start"]),
    )
    if state == "NODE_FAIL":  # In any other state, the failed node is an earlier launch's.
        job = replace(job, failed_node=row.get("FailedNode") or None)
    return with_ending(job, row["End"], row["ExitCode"])


def _first_node(nodes: str) -> str | None:
    """Returns the node on which the script runs, such as `gpu017` for `gpu[017-020],cpu3`."""
    return re.sub(r"\[(\d+)[^\]]*\]", r"\1", nodes).partition(",")[0] or None

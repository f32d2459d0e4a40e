"""Gets the queued, running and just ended jobs from Slurm's controller, through `squeue`."""

from __future__ import annotations

import time
from collections.abc import Sequence
from contextlib import suppress

from trainwatch.core.errors import TrainwatchError
from trainwatch.core.machines.slurm import SlurmJob
from trainwatch.core.machines.slurm_commands import Commands
from trainwatch.core.machines.slurm_fields import (
    SEPARATOR,
    FileNames,
    Row,
    as_whole_jobs,
    parse_duration,
    parse_rows,
    parse_time,
    with_ending,
)

FIELDS = (
    *("JobID", "ArrayJobID", "ArrayTaskID", "HetJobID", "HetJobOffset", "State", "Reason"),
    *("TimeLeft", "SubmitTime", "StartTime", "EndTime", "exit_code", "RestartCnt", "BatchFlag"),
    *("UserName", "NodeList", "BatchHost", "WorkDir", "STDOUT", "STDERR"),
    *("EligibleTime", "Dependency", "Name"),
)
_UNSET = ("", "N/A", "n/a", "(null)", "None")


class Squeue:
    def __init__(self, commands: Commands, job_ids: Sequence[str]) -> None:
        self._commands = commands
        self._job_ids = job_ids
        self._fields: tuple[str, ...] = FIELDS
        self._has_tried_sluids = False

    def jobs(self) -> list[SlurmJob]:
        listed = self._query(self._fields)
        # Only new releases have this field, so it is asked for only when a file's name needs it.
        if not self._has_tried_sluids and any("%S" in r["STDOUT"] + r["STDERR"] for r in listed):
            self._has_tried_sluids = True
            with suppress(TrainwatchError):
                if fuller := self._query((*FIELDS, "SLUID")):
                    listed, self._fields = fuller, (*FIELDS, "SLUID")
        now = time.time()
        return as_whole_jobs([_parse_job(row, now) for row in listed if row["State"] != "REVOKED"])

    def _query(self, fields: Sequence[str]) -> list[Row]:
        ids = ",".join(self._job_ids)
        try:
            answer = self._commands.run(
                *("squeue", "--noheader", "--all", "--array", "--states=all"),
                f"--jobs={ids}" if ids else f"--user={self._commands.user}",
                "--Format=" + ",".join(f"{field}:{SEPARATOR}" for field in fields),
            )
        except TrainwatchError as error:
            if ids and "Invalid job id" in str(error):  # The controller has forgotten the job.
                return []
            raise
        return list(parse_rows(answer, fields))


def _parse_job(row: Row, now: float) -> SlurmJob:
    left = parse_duration(row["TimeLeft"]) if row["State"] == "RUNNING" else None
    job = SlurmJob(
        _id(row),
        row["Name"],
        row["State"],
        output=None,
        deadline=None if left is None else now + left,
        reason=_value_or_empty(row["Reason"]),
        nodes=_value_or_empty(row["NodeList"]),
        restarts=int(row["RestartCnt"]) if row["RestartCnt"].isdecimal() else 0,
        folder=row["WorkDir"],
        is_batch=row["BatchFlag"] != "0",
        submitted=parse_time(row["SubmitTime"]),
        eligible=parse_time(row["EligibleTime"]),
        dependency=_value_or_empty(row["Dependency"]),
        started=parse_time(row["StartTime"]),
    )
    job = with_ending(job, row["EndTime"], row["exit_code"])
    if not job.is_batch:
        return job
    names = FileNames(
        job,
        number=None if job.queued and "_" in job.id else row["JobID"],
        user=row["UserName"],
        first_node=None if job.queued else _value_or_empty(row["BatchHost"]) or None,
        sluid=row.get("SLUID"),
    )
    return names.job_with_files(_pattern(row, "STDOUT"), _pattern(row, "STDERR"))


def _id(row: Row) -> str:
    if row["ArrayTaskID"].isdecimal():
        return f"{row['ArrayJobID']}_{row['ArrayTaskID']}"
    if row["HetJobOffset"].isdecimal():
        return f"{row['HetJobID']}+{row['HetJobOffset']}"
    return row["JobID"]


def _pattern(row: Row, field: str) -> str:
    """Returns the file's pattern, or "" if the job names none.

    Old releases then make up a name, which is wrong for the task of an array.
    """
    is_made_up = row[field] == f"{row['WorkDir']}/slurm-{row['JobID']}.out"
    return "" if is_made_up else _value_or_empty(row[field])


def _value_or_empty(value: str) -> str:
    return "" if value in _UNSET else value

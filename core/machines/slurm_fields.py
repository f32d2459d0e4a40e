"""Parses what `squeue` and `sacct` both print: rows, times, exit codes and file name patterns."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from trainwatch.core.machines.slurm import SlurmJob
from trainwatch.core.machines.slurm_commands import TIME_FORMAT

#: Separates the fields. Slurm's usual `|` would not do, as a name or a path can contain it.
SEPARATOR = "\x1f"
#: sbatch fills in this number for `%a` if the job is not a task of an array.
_NOT_IN_AN_ARRAY = 4294967294
#: A pattern such as `%4j` pads a number with zeros, but to no more digits than this.
_WIDEST_PADDING = 10
#: These symbols stand for text, which is not padded.
_TEXT_SYMBOLS = "NSsux"
_SYMBOL = re.compile(r"%(?:%|(\d*)([A-Za-z]))")

Row = dict[str, str]


def parse_rows(answer: str, fields: Sequence[str]) -> Iterator[Row]:
    """Skips lines with too few fields: banners, or the rest of a field that has line breaks."""
    for line in answer.split("\n"):
        values = [value.strip() for value in line.split(SEPARATOR)]
        if len(values) >= len(fields):
            yield dict(zip(fields, values, strict=False))


def parse_time(text: str) -> float | None:
    try:
        return datetime.strptime(text, TIME_FORMAT).timestamp()
    except ValueError:
        return None


def parse_duration(text: str) -> int | None:
    """Returns the seconds in `1-02:03:04` or `9:59`, and None for a word such as `UNLIMITED`."""
    match = re.fullmatch(r"(?:(?:(\d+)-)?(\d+):)?(\d+):(\d+)", text)
    if match is None:
        return None
    days, hours, minutes, rest = (int(part or 0) for part in match.groups())
    return ((days * 24 + hours) * 60 + minutes) * 60 + rest


def with_ending(job: SlurmJob, end: str, exit_code: str) -> SlurmJob:
    """Adds the time and the exit code of the job's end, if it has ended.

    For any other job, Slurm's fields hold a forecast or the values of an earlier launch.
    """
    if job.ending is None:
        return job
    code = signal = None
    if pair := re.fullmatch(r"(\d+):(\d+)", exit_code):
        code, signal = int(pair[1]), int(pair[2])
    elif exit_code.isdecimal():  # Older releases of squeue print the raw status of wait(2).
        code, signal = int(exit_code) >> 8 & 0xFF, int(exit_code) & 0x7F
    ended = parse_time(end)
    return replace(
        job,
        ended=ended,
        ended_at=None if ended is None else end[: len("2026-01-02T03:04:05")],
        # In other states the code is Slurm's own, such as 125 for a job that ran out of memory.
        exit_code=code if job.state in ("COMPLETED", "FAILED") and not signal else None,
        signal=signal if job.state == "FAILED" and signal else None,
    )


@dataclass(frozen=True)
class FileNames:
    """Expands patterns such as `%x-%j.out`, which Slurm lists as they were given to sbatch.

    A field is None while its value is not known, and so is every path that needs it.
    """

    job: SlurmJob
    #: The value of `%j`. Each task of an array gets a number of its own when it starts.
    number: str | None
    user: str
    first_node: str | None
    sluid: str | None = None

    @property
    def default(self) -> str:
        return "slurm-%A_%a.out" if "_" in self.job.id else "slurm-%j.out"

    def job_with_files(self, output: str, errors: str) -> SlurmJob:
        """Returns the job with the files that these patterns give. Either may be empty."""
        launches = range(self.job.restarts + 1)
        paths = [self.path(output or self.default, launch) for launch in launches]
        errors_path = self.path(errors, launches[-1]) if errors else None
        return replace(
            self.job,
            output=paths[-1],
            errors=None if errors_path == paths[-1] else errors_path,
            earlier_outputs=tuple(path for path in paths if path and path != paths[-1]),
        )

    def path(self, pattern: str, launch: int) -> str | None:
        if pattern == "/dev/null":
            return None
        if "\\" in pattern:  # A backslash makes sbatch expand nothing.
            return posixpath.join(self.job.folder, pattern.replace("\\", ""))
        values = self._symbol_values(launch)
        if any(values.get(match[2], "") is None for match in _SYMBOL.finditer(pattern)):
            return None

        def fill(match: re.Match[str]) -> str:
            width, symbol = match.groups()
            if symbol not in values:
                return match[0].replace("%%", "%")
            value = values[symbol] or ""
            digits = min(int(width or 0), _WIDEST_PADDING)
            return value if symbol in _TEXT_SYMBOLS else value.zfill(digits)

        return posixpath.join(self.job.folder, _SYMBOL.sub(fill, pattern))

    def _symbol_values(self, launch: int) -> dict[str, str | None]:
        array, _, task = self.job.id.partition("_")
        index = int(task) if task.isdecimal() else _NOT_IN_AN_ARRAY
        return {
            **dict.fromkeys("jJ", self.number),
            **dict.fromkeys("nt", "0"),
            "A": array,
            "a": str(index),
            "b": str(index % 10),
            "N": self.first_node,
            "r": str(launch),
            "S": self.sluid,
            "s": "batch",
            "u": self.user,
            "x": self.job.name,
        }


def as_whole_jobs(jobs: Sequence[SlurmJob]) -> list[SlurmJob]:
    """Merges the components of a heterogeneous job, such as `15+0` and `15+1`, into job 15.

    It has the nodes of all the components, and everything else from the first.
    """
    whole: dict[str, SlurmJob] = {}
    for job in sorted(jobs, key=lambda job: "+" in job.id and not job.id.endswith("+0")):
        leader, is_component, _ = job.id.partition("+")
        if is_component and (first := whole.get(leader)):
            whole[leader] = replace(
                first,
                nodes=",".join(dict.fromkeys(filter(None, (first.nodes, job.nodes)))),
                failed_node=first.failed_node or job.failed_node,
            )
        else:
            whole[leader] = replace(job, id=leader)
    return list(whole.values())

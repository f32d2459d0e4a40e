"""Who wrote a line about a failure, and when, as far as its prefixes tell."""

from __future__ import annotations

import re
from typing import NamedTuple

#: A rank or a time is looked for in this many characters before a message.
_LONGEST_PREFIX = 400
#: The labels of a rank, from the most to the least reliable. NCCL's own "Rank" comes last, because
#: in a sub-group of processes it counts within that group.
_RANKS = [
    re.compile(pattern)
    for pattern in (
        r"\[rank(\d{1,6})\]:",
        r"\[(?i:rank)[ :=]{0,2}(\d{1,6})(?:/\d{1,6})?\]",
        r"\[PG [^\]]{0,80}Rank (\d{1,6})\]",
    )
]
#: The prefix that `torchrun --tee` adds.
_LOCAL_RANK = re.compile(r"\[default(\d{1,6})\]:")
#: The prefixes that `srun --label` and `mpirun --tag-output` add.
_TASK = re.compile(r" {0,5}(\d{1,6}): |\[\d+,(\d{1,6})\]<std(?:out|err)>:")
_HOST = r"([A-Za-z][\w.-]{0,80})"
_NODES = [
    re.compile(pattern)
    for pattern in (
        rf"(?<![\w.-]){_HOST}:\d+:\d+ \[\d+\] ",  # NCCL
        rf"^\[{_HOST}:\d+ *(?::\d+:\d+)?\] ",  # Open MPI and UCX
        rf"slurmstepd-{_HOST}:",
        r"^\(\w+ pid=\d+, ip=([\d.]{7,15})\)",  # Ray
        rf"^(?=[\w.-]*\d){_HOST}: (?=\[rank\d|Traceback|[\w.]*(?:Error|Exception)\b)",  # pdsh
    )
]
_DATE_AND_TIME = re.compile(
    r"(\d{4})[-/](\d\d)[-/](\d\d)[ T_,](\d\d:\d\d:\d\d)(?:[.,]\d+)?(Z\b|[+-]\d\d:?\d\d\b)?"
)
_MONTH_FIRST = re.compile(r"(?<![\d/])(\d\d)/(\d\d)(?:/(\d{4}))? (\d\d:\d\d:\d\d)")
#: As in `E1225 11:39:20`. PyTorch's C++ side writes the month without its leading zero.
_GLOG = re.compile(r"(?<!\w)[IWEF](\d?\d)(\d\d) (\d\d:\d\d:\d\d)")
#: A progress bar leaves its line open, so a message may stand right after one.
_BAR_END = re.compile(r".*(?:it/s|s/it|/step)[^\]]{0,400}\]")
#: Source code is indented, or has a keyword or a comment sign before the name of the error.
_SOURCE = re.compile(r"(?:^|[:\])] ?) {4,}[^\s|+]|\b(?:raise |except |import |assert |print\()|# ")


#: The labels of a line: its rank, its task and its local rank.
Writer = tuple[int | None, int | None, int | None]


class Origin(NamedTuple):
    rank: int | None = None
    #: The launcher's number for the process. It is the rank, unless the task is itself a launcher.
    task: int | None = None
    #: The rank within the node.
    local_rank: int | None = None
    node: str | None = None
    #: The time in ISO 8601. Without a year, it begins with `--`, as in `--12-25T11:39:20`.
    time: str | None = None
    #: The line is indented, as a launcher does with a traceback that it quotes.
    is_quoted: bool = False

    @property
    def writer(self) -> Writer:
        """Lines with the same writer are from one process, or from several without labels."""
        return self.rank, self.task, self.local_rank


def origin_of(line: str, start: int) -> Origin:
    """Reads the prefixes of a line whose message begins at the index `start`."""
    prefix = line[max(0, start - _LONGEST_PREFIX) : start]
    task = _TASK.match(line, 0, start)
    nodes = (pattern.search(line, 0, start + 1) for pattern in _NODES)
    return Origin(
        rank_in(prefix),
        _number(task),
        _number(_LOCAL_RANK.search(prefix)),
        next((match[1] for match in nodes if match), None),
        time_in(prefix),
        prefix.endswith(("  ", "traceback : ")),
    )


def rank_in(text: str) -> int | None:
    return _number(next(filter(None, (pattern.search(text) for pattern in _RANKS)), None))


def _number(match: re.Match[str] | None) -> int | None:
    return int(match[match.lastindex or 0]) if match else None


def time_in(text: str) -> str | None:
    """Returns the first timestamp in a text, in the form of `Origin.time`."""
    if match := _DATE_AND_TIME.search(text):
        year, month, day, clock, zone = match.groups("")
        zone = "+00:00" if zone == "Z" else zone and f"{zone[:3]}:{zone[-2:]}"
        return f"{year}-{month}-{day}T{clock}{zone}"
    if match := _MONTH_FIRST.search(text):
        return f"{match[3] or '-'}-{match[1]}-{match[2]}T{match[4]}"
    if match := _GLOG.search(text):
        return f"--{match[1]:0>2}-{match[2]}T{match[3]}"
    return None


def is_in_source_code(line: str, start: int) -> bool:
    """Whether the text at `start` is code. A traceback quotes code, which may name any error."""
    prefix = line[max(0, start - _LONGEST_PREFIX) : start]
    if bar := _BAR_END.match(prefix):
        prefix = prefix[bar.end() :]
    elif task := _TASK.match(prefix):
        prefix = prefix[task.end() :]
    return _SOURCE.search(prefix) is not None

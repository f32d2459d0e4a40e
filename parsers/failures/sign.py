"""What one line of a log says about a failure."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import IntEnum
from typing import Literal

from trainwatch.parsers.failures.origin import Origin
from trainwatch.parsers.notes import Ending, Note

#: Each kind of incident that leaves a run `failed`, with the cause that is reported for it.
FAILURES = {
    "gpu-memory": "out-of-memory",
    "host-memory": "out-of-memory",
    "disk-full": "disk-full",
    "gpu-fault": "exception",
    "network": "exception",
    "hang": "collective-timeout",
    "killed": "killed",
    "crash": "killed",
    "exception": "exception",
}


class Role(IntEnum):
    """The part that a line plays in a failure. A lower role tells more about the reason."""

    #: It says what went wrong.
    CAUSE = 0
    #: It may be the cause, or only the launcher cleaning up, as with a SIGTERM.
    SUSPECT = 1
    #: Something has failed, and the line does not say why.
    UNEXPLAINED = 2
    #: A process has failed because another one did.
    CONSEQUENCE = 3
    #: A launcher or a shell reports that a process is gone.
    EXIT = 4
    #: Training may survive it. If training does not, it may be the reason.
    WARNING = 5
    #: It only helps to read the other lines.
    CONTEXT = 6


@dataclass(frozen=True)
class Sign(Note):
    role: Role
    #: A key of `FAILURES`, or else the reason for a stop, such as `time-limit`.
    kind: str
    text: str
    origin: Origin = field(default_factory=Origin)
    #: The name of the signal that ended the process.
    signal: str = ""
    #: It names a Python exception, as the last line of a traceback does.
    is_exception: bool = False
    #: Its traceback starts at the top of the program, so nothing has caught the exception.
    is_uncaught: bool = False
    #: A launcher names this process as the first one that it saw fail.
    is_first_exit: bool = False
    #: The process group and the number of the collective that timed out.
    collective: tuple[str, int] | None = None
    #: The line names this rank as the one that the others waited for.
    blames: int | None = None
    #: It ends the launch only if it is the last line: a script goes on after an unknown command.
    only_if_last: bool = False

    @property
    def is_stop(self) -> bool:
        """Whether the job was stopped from outside, as by Ctrl-C or a time limit."""
        return self.kind not in FAILURES

    @property
    def ends_the_launch(self) -> bool:
        return self.role < Role.WARNING

    @property
    def starts_a_traceback(self) -> bool:
        return self.text.startswith("Traceback")

    @property
    def process_has_died(self) -> bool:
        """Whether the line shows that a process is gone, and has not only logged an error."""
        is_reported = bool(self.signal) or self.is_first_exit or self.role == Role.EXIT
        return self.ends_the_launch and (self.is_uncaught or is_reported)

    @property
    def ending(self) -> Ending:
        # Whoever kills or cancels a job has a reason, which the scheduler may know.
        is_vague = self.role != Role.CAUSE or self.kind in ("killed", "cancelled")
        if self.is_stop:
            return Ending("stopped", self.kind, self.text, vague=is_vague)
        cause = "exception" if self.signal == "SIGABRT" else FAILURES[self.kind]
        return Ending("failed", cause, self.text, vague=is_vague)


def kind_of_cause(cause: str | None) -> str:
    """Returns the likeliest kind of incident for an ending that states only its cause."""
    kinds = {"out-of-memory": "gpu-memory", "collective-timeout": "hang", None: "interrupted"}
    return kinds.get(cause) or str(cause)


MarkKind = Literal[
    # "Traceback (most recent call last):"
    "traceback",
    # A frame at the top of the program, such as `File "train.py", line 9, in <module>`
    "top frame",
    # "During handling of the above exception, another exception occurred:"
    "chained",
    # The next traceback does not end the program, as after "Exception ignored in"
    "survivable",
    # The heading "Root Cause" in torchrun's report, and a field of that report such as `rank : 2`
    "root cause",
    "field",
    # The end of a report that LSF has put above the job's output
    "output follows",
]


@dataclass(frozen=True)
class Mark(Note):
    """A line that gives structure to the signs around it. `Evidence` says how each is used."""

    what: MarkKind
    origin: Origin = field(default_factory=Origin)
    #: The name and the value of a field in torchrun's report.
    name: str = ""
    value: str = ""

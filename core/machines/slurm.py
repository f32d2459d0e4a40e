"""A Slurm job: its state, its files, its nodes and the time that it has left."""

from __future__ import annotations

import re
import time
from dataclasses import dataclass

from trainwatch.core import wording
from trainwatch.parsers.notes import EndState

_QUEUED = (
    *("PENDING", "CONFIGURING", "EXPEDITING", "REQUEUED", "REQUEUE_FED", "REQUEUE_HOLD"),
    *("RESV_DEL_HOLD", "SPECIAL_EXIT"),
)
_PAUSED = ("SUSPENDED", "STOPPED", "RESIZING", "STAGE_OUT")
#: This state is not one of Slurm's. It marks a job that left the queue without a known ending.
GONE = "GONE"
#: For each of Slurm's final states, the state and the cause that a run gets.
_ENDINGS: dict[str, tuple[EndState, str | None]] = {
    "COMPLETED": ("finished", None),
    "FAILED": ("failed", "exception"),
    "OUT_OF_MEMORY": ("failed", "out-of-memory"),
    "TIMEOUT": ("stopped", "time-limit"),
    "DEADLINE": ("stopped", "time-limit"),
    "CANCELLED": ("stopped", "cancelled"),
    "PREEMPTED": ("stopped", "preempted"),
    "NODE_FAIL": ("stopped", "node-failure"),
    "BOOT_FAIL": ("stopped", "node-failure"),
}
_WORDS = {
    "TIMEOUT": "timed out",
    "DEADLINE": "missed its deadline",
    "OUT_OF_MEMORY": "ran out of memory",
    "NODE_FAIL": "lost a node",
    "BOOT_FAIL": "could not boot",
}


@dataclass(frozen=True)
class SlurmJob:
    id: str
    name: str
    state: str
    #: The path of its standard output. It is None if it has none, or if that is not known yet.
    output: str | None
    #: When its time limit runs out, in seconds since 1970.
    deadline: float | None = None
    #: Why it is waiting, in Slurm's words, such as `Priority`.
    reason: str = ""
    #: The path of its standard error, if that is a separate file.
    errors: str | None = None
    #: Its nodes as Slurm writes them, such as `gpu[017-020]`. It is empty until the job has some.
    nodes: str = ""
    #: When it ended, as an ISO time on the cluster's clock.
    ended_at: str | None = None
    #: The node whose failure ended it, where Slurm names one.
    failed_node: str | None = None
    #: How its script ended: with an exit status, or by a signal.
    exit_code: int | None = None
    signal: int | None = None
    #: How often it has been requeued.
    restarts: int = 0
    #: It ended before the watch began, in a way that calls for no action. It is shown, but raises
    #: no alert and does not make `check` fail.
    excused: bool = False
    #: Phrases that are added to its description, such as "log not found".
    remarks: tuple[str, ...] = ()
    #: The output files of its earlier launches, if the pattern (`%r`) gives each launch its own.
    earlier_outputs: tuple[str, ...] = ()
    #: Its working directory, which is usually where it was submitted.
    folder: str = ""
    #: It runs a script, unlike the jobs of `salloc` and `srun`.
    is_batch: bool = True
    #: Someone other than its owner cancelled it. Only the accounting database records this.
    cancelled_by_another: bool = False
    #: The jobs that it still waits for, as Slurm writes it: `afterany:4711(unfulfilled)`.
    dependency: str = ""
    #: The ID of the job that was waiting to continue it, if that is why it is excused.
    awaited_by: str | None = None
    #: These times are in seconds since 1970. A job is eligible once no dependency or hold is left.
    submitted: float | None = None
    eligible: float | None = None
    started: float | None = None
    ended: float | None = None

    @property
    def number(self) -> int:
        """The number that its ID starts with, such as 4711 for `4711_3`. It is 0 without one."""
        digits = re.match(r"\d+", self.id)
        return int(digits[0]) if digits else 0

    @property
    def ending(self) -> tuple[EndState, str | None] | None:
        """The state and the cause that its run gets, or None until the job has ended."""
        return _ENDINGS.get(self.state)

    @property
    def queued(self) -> bool:
        return self.state in _QUEUED

    @property
    def paused(self) -> bool:
        """Whether Slurm has paused it, so that a silent log does not mean a stall."""
        return self.state in _PAUSED

    @property
    def over(self) -> bool:
        return self.ending is not None or self.state == GONE

    @property
    def has_run(self) -> bool:
        """Whether its latest launch has begun, so that its files hold its own output."""
        return not self.queued and bool(self.nodes)

    def describe(self, now: float, *, with_ending: bool = True) -> str:
        """Returns a phrase such as `job 4711 running on gpu[017-020], 2h 05m left`."""
        text = f"job {self.id} {_WORDS.get(self.state) or self.state.lower().replace('_', ' ')}"
        if self.queued:
            return f"{text} ({self.reason})" if self.reason else text
        if self.nodes:
            text += f" on {self.nodes}"
        if self.deadline is not None:
            text += f", {wording.duration(max(0, self.deadline - now))} left"
        if self.ended is not None and with_ending:
            text += f" at {_time_of_day(self.ended, self.ended_at or '', now)}"
        return ", ".join([text, *self.remarks])


def _time_of_day(ended: float, stamp: str, now: float) -> str:
    """Gives the time on the cluster's clock, so that it matches the job's log."""
    day, _, clock = stamp.partition("T")
    is_today = time.localtime(ended)[:3] == time.localtime(now)[:3]
    to_the_minute = clock[: len("03:04")]
    return to_the_minute if is_today else f"{to_the_minute} on {day}"

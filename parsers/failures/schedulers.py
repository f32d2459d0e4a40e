"""What Slurm, PBS and LSF write into a job's output when it ends."""

from __future__ import annotations

import re
from dataclasses import replace

from trainwatch.parsers.failures.builders import always, exit_sign, make_sign
from trainwatch.parsers.failures.messages import SIGNAL_WORDS
from trainwatch.parsers.failures.sign import Mark, Role, Sign
from trainwatch.parsers.notes import Ending
from trainwatch.parsers.rule import Rule

_HOST = r"(?P<node>[\w.-]{1,80})"
_SLURM_REASONS = {
    "TIME LIMIT": "time-limit",
    "PREEMPTION": "preempted",
    "JOB REQUEUE": "requeued",
    "NODE FAILURE": "node-failure",
}
_PBS_REASONS = {"walltime": "time-limit", "cput": "time-limit", "node": "node-failure"}
_LSF_SUCCESS = "Successfully completed."
_LSF_REASONS = {
    "RUNLIMIT": "time-limit",
    "CPULIMIT": "time-limit",
    "DEADLINE": "time-limit",
    "MEMLIMIT": "host-memory",
    "SWAP": "host-memory",
    "PREEMPT": "preempted",
    "REQUEUE": "requeued",
    "ZOMBIE": "node-failure",
}


def _slurm_cancel(match: re.Match[str]) -> Sign | None:
    reason = match["reason"] or ""
    kind = next((kind for words, kind in _SLURM_REASONS.items() if reason.startswith(words)), None)
    if reason.startswith("TASK FAILURE"):
        sign = make_sign(match, Role.EXIT, "exception")
    elif kind or match["what"] == "JOB":
        sign = make_sign(match, Role.CAUSE, kind or "cancelled")
    else:
        # Slurm cancels a step without a reason when one of its tasks has died, or just before it
        # gives the job's reason.
        sign = make_sign(match, Role.SUSPECT, "cancelled")
    # This line names the job's first node and task, which need not be the ones at fault.
    return sign and replace(sign, origin=sign.origin._replace(task=None, node=None))


def _task_ended(match: re.Match[str]) -> Sign | None:
    if match["memory"]:
        return make_sign(match, Role.CAUSE, "host-memory")
    return exit_sign(match)


def _killed_by_scheduler(reasons: dict[str, str], match: re.Match[str]) -> Sign | None:
    words = match[1]
    otherwise = "host-memory" if words.endswith("mem") else "cancelled"
    kind = next((kind for name, kind in reasons.items() if words.startswith(name)), otherwise)
    return make_sign(match, Role.CAUSE, kind)


SLURM = (
    Rule(
        r"\*\*\* (?P<what>JOB|STEP) \S+ (?:ON \S+ )?CANCELLED AT (?P<time>\S+)"
        r"(?: DUE TO (?P<reason>[A-Z ]+))?",
        _slurm_cancel,
    ),
    Rule(
        rf"srun: error: {_HOST}: (?:task (?P<task>\d+)|tasks [\d,-]+): (?:(?P<memory>Out Of Memory)"
        rf"|Exited with exit code (?P<code>\d+)|(?P<signal>{'|'.join(SIGNAL_WORDS)}))",
        _task_ended,
    ),
    Rule(r"Detected \d+ oom[-_]kill event", always("host-memory"), cue="kill event"),
    Rule(
        r"(?:Job|Step|StepId=) ?\S+ exceeded (?:virtual )?memory limit \("
        r"|Exceeded job memory limit\s*$",
        always("host-memory"),
        cue="memory limit",
    ),
    Rule(rf"Node failure on {_HOST}", always("node-failure")),
    Rule(r"has exceeded its time limit and its allocation", always("time-limit")),
    Rule(r"srun: forcing job termination", always("cancelled", Role.SUSPECT)),
    Rule(
        r"srun: error: Unable to (?:allocate resources|create step)",
        always("exception", Role.UNEXPLAINED),
    ),
    Rule(r"execve\(\): \S+: (?:No such file|Permission denied)", always("exception")),
)
PBS = (
    Rule(r"PBS: job killed: (\w+)", lambda match: _killed_by_scheduler(_PBS_REASONS, match)),
    Rule(
        r"Job \S+ has exceeded memory allocation(?: on node (?P<node>[\w.-]+\w))?",
        always("host-memory"),
        cue="exceeded memory alloc",
    ),
    Rule(r"Cgroup mem(?:sw)? limit exceeded", always("host-memory")),
)
LSF = (
    Rule(r"^TERM_([A-Z_]+): job ", lambda match: _killed_by_scheduler(_LSF_REASONS, match)),
    Rule(r"^Exited with exit code (?P<code>\d+)\.", exit_sign),
    Rule(r"^Exited with signal termination: (?P<signal>[\w ]+)", exit_sign),
    Rule(r"^Successfully completed\.\s*$", Ending("finished", text=_LSF_SUCCESS, vague=True)),
    # LSF may put its report above the job's output.
    Rule(r"^The output \(if any\) follows", Mark("output follows")),
)

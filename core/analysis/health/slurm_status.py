"""Combines the status that a run's log gives with the state that Slurm reports for its job."""

from __future__ import annotations

import signal

from trainwatch.core.analysis.health.status import Status
from trainwatch.core.machines.slurm import GONE, SlurmJob

#: With these causes, a log shows that a signal arrived, but not who sent it or why.
_CAUSES_BY_SIGNAL = ("cancelled", "killed")
#: A shell exits with this status when its last command was killed.
_KILLED_EXIT_CODE = 128 + signal.SIGKILL


def combine_with_slurm(status: Status, job: SlurmJob) -> Status:
    """Slurm's state overrules a vague line in the log, such as `Killed`, but no precise one."""
    if job.queued:
        # Before a job's first launch, whatever its file holds is an earlier job's.
        return status if status.state == "finished" and job.restarts else Status("waiting")
    if job.paused:
        return status if status.over else Status("waiting")
    if job.state == GONE and status.state in ("waiting", "stalled"):
        return Status("stopped", why=f"job {job.id} has left the queue, and Slurm does not say how")
    if job.ending and (not status.over or _outranks_the_log(job, status)):
        state, cause = job.ending
        if job.state == "FAILED" and (job.signal or job.exit_code == _KILLED_EXIT_CODE):
            cause = "killed"
        return Status(state, cause, why=f"Slurm reports job {job.id} as {job.state}{_detail(job)}")
    return status


def _outranks_the_log(job: SlurmJob, status: Status) -> bool:
    # A script may exit with 0 after its trainer died, and people cancel jobs that have crashed.
    if job.state in ("COMPLETED", "CANCELLED"):
        return False
    is_vague = status.end is not None and status.end.ending.vague
    if status.state == "finished":
        # A finish that needs a `why` was only inferred from silence.
        return is_vague or bool(status.why)
    if job.ending == (status.state, status.cause):
        return False
    if job.state == "FAILED":
        return status.state != "failed" and is_vague
    # The nodes that outlive a failed one report errors of their own, which are only its effects.
    return is_vague or status.cause in _CAUSES_BY_SIGNAL or job.state == "NODE_FAIL"


def _detail(job: SlurmJob) -> str:
    if job.failed_node:
        return f": {job.failed_node} failed"
    if job.state != "FAILED":
        return ""
    if job.signal:
        return f", by signal {job.signal}"
    return f", with exit code {job.exit_code}" if job.exit_code else ""

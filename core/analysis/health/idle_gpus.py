"""Says which of a stalled run's GPUs are idle.

A busy GPU is never taken for a sign of health: a rank that waits for another one keeps it at 100%.
"""

from __future__ import annotations

from trainwatch.core import wording
from trainwatch.core.machines.gpu_history import idle_seconds
from trainwatch.core.machines.writer import WriterUse


def describe_idle_gpus(writer: WriterUse | None, now: float) -> str:
    """Returns a sentence, or an empty string if no GPU is known to be idle."""
    history = writer.gpu_history if writer else {}
    idle = {
        number: seconds
        for number, samples in history.items()
        if (seconds := idle_seconds(samples, now)) is not None
    }
    if not idle:
        return ""
    use = f"0% use in the last {wording.duration(min(idle.values()))}"
    if len(idle) == len(history):
        return f"GPU idle: {use}." if len(idle) == 1 else f"GPU idle: {use}, on all {len(idle)}."
    which = f"GPU{'s' * (len(idle) > 1)} {', '.join(map(str, sorted(idle)))}"
    return f"GPU idle: {use}, on {which} of the {len(history)} that it uses."

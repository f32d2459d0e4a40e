"""Advises what to do about an incident."""

from __future__ import annotations

from trainwatch.core.analysis.incidents.incident import Incident

#: After this many launches that ended alike, another try is not worth its time.
_HOPELESS_REPEATS = 3
_SCHEDULER_SIGNAL = "Schedulers send this signal as the time limit nears."
_BY_SIGNAL = {
    "SIGHUP": "Its terminal was closed: start it under tmux or nohup.",
    "SIGUSR1": _SCHEDULER_SIGNAL,
    "SIGUSR2": _SCHEDULER_SIGNAL,
}
_BY_KIND = {
    "gpu-memory": "Use a smaller batch or shorter sequences, or recompute activations.",
    "host-memory": "Ask for more memory, or use fewer data loader workers.",
    "disk-full": "Check the free space and your quota before you resume.",
    "gpu-fault": "This is the hardware: resume on another node{exclusion}, and report this one.",
    "network": "Retry, and if it happens again, use other nodes{exclusion} and report it.",
    "killed": "Often the host ran out of memory: check dmesg{on_node}.",
}


def remedy(incident: Incident) -> str:
    """Returns a sentence or two, or an empty string if the incident calls for no known action."""
    return " ".join(filter(None, (_advice_on_repeats(incident), _advice_on_the_cause(incident))))


def _advice_on_repeats(incident: Incident) -> str:
    if incident.repeats == 1:
        return ""
    count = f"It has ended this way {incident.repeats} times in a row without getting further"
    if incident.kind in ("time-limit", "preempted", "requeued"):
        return f"{count}: save more often, or ask for more time."
    was_stopped_on_purpose = incident.kind in ("interrupted", "cancelled")
    if incident.repeats >= _HOPELESS_REPEATS and not was_stopped_on_purpose:
        return f"{count}, so a plain retry will not help."
    return f"{count}."


def _advice_on_the_cause(incident: Incident) -> str:
    kind, node = incident.kind, incident.node
    on_node = f" on {node}" if node else ""
    if incident.has_lost_a_peer:
        return "The cause is not in these files: look in the other ranks' logs."
    if kind == "hang" and incident.rank is not None:
        return f"Find what rank {incident.rank} waits for, as with py-spy dump{on_node}."
    if kind == "hang" or not incident.is_explained:
        return ""
    exclusion = f" (exclude {node})" if node else ""
    general = _BY_KIND.get(kind, "").format(exclusion=exclusion, on_node=on_node)
    return _specific_advice(incident) or general


def _specific_advice(incident: Incident) -> str | None:
    """Returns advice for a message or a signal that tells more than the kind does."""
    kind, text = incident.kind, incident.text
    if "address already in use" in text.lower() or "EADDRINUSE" in text:
        return "Another process has the port: choose another one."
    if kind == "host-memory" and ("shared memory" in text or "Bus error" in text):
        return "Give /dev/shm more room, or use fewer data loader workers."
    if (kind == "network" and incident.repeats >= _HOPELESS_REPEATS) or "NET plugin" in text:
        return "Check the network and NCCL's settings."
    return _BY_SIGNAL.get(incident.signal)

"""Decides when a condition raises an alert.

A condition is a fault or a warning that holds while the run goes on, such as a NaN loss or a nearly
full disk. It raises an alert when it begins, and again only after it has clearly been over or the
run has been launched again. So a loss that is NaN on every other step does not page on each of
them.
"""

from __future__ import annotations

from trainwatch.core.alerts import kinds, sentences
from trainwatch.core.alerts.alert import Alert
from trainwatch.core.alerts.memory import RECOVERY_SECONDS, STEADY_SECONDS, Condition, RunMemory
from trainwatch.core.analysis.health.events import Event, Level
from trainwatch.core.analysis.snapshot import Snapshot

#: A fault is over after this many reports of the log without it.
_HEALTHY_REPORTS = 3
#: A warning is over when it has been absent for this long. The time is long because free disk space
#: dips at each save and then comes back.
_WARNING_ABSENT_SECONDS = 6 * 3600.0
_SLOWDOWN_ABSENT_SECONDS = 1800.0


def condition_alerts(run: Snapshot, memory: RunMemory, now: float) -> list[Alert]:
    """Returns an alert for each condition that has begun, and updates `memory.conditions`."""
    present = _current_conditions(run, now)
    for name, condition in list(memory.conditions.items()):
        if name not in present and _is_over(name, condition, run, now):
            del memory.conditions[name]
    alerts, step = [], run.step or 0
    for name, event in present.items():
        known = memory.conditions.get(name)
        if known and not _was_relaunched(known, run):
            known.step, known.seen = step, now
            continue
        is_flapping = memory.count_recent(name, now) > 1
        restarts = len(run.record.restarts)
        memory.conditions[name] = Condition(restarts, event.step or 0, step, now, is_flapping)
        if not (known and memory.is_looping):
            describe = sentences.fault if name in kinds.FAULTS else sentences.warning
            alerts.append(Alert(run, event.kind, describe(run, event), event))
    return alerts


def _current_conditions(run: Snapshot, now: float) -> dict[str, Event]:
    """Returns the event of each condition that holds now, by the condition's name.

    A divergence is filed under `nan`, because a loss that climbs and then overflows is one fault.
    """
    present: dict[str, Event] = {}
    for event in run.notable_events(now):
        is_fault = event.kind in kinds.FAULTS and event.level == Level.TROUBLE
        is_slow = event.kind == kinds.SLOWDOWN and event.ongoing and not run.status(now).over
        if is_fault or is_slow or event.kind in kinds.WARNINGS:
            present.setdefault("nan" if event.kind == "divergence" else event.kind, event)
    return present


def _was_relaunched(condition: Condition, run: Snapshot) -> bool:
    """Says whether the run has been launched again since the condition was noticed.

    A log that was overwritten between two checks shows no restart, only a lower step.
    """
    return len(run.record.restarts) != condition.restarts or (run.step or 0) < condition.step


def _is_over(name: str, condition: Condition, run: Snapshot, now: float) -> bool:
    """Says whether a condition that does not hold at this poll can be forgotten."""
    absent_seconds, step = now - condition.seen, run.step or 0
    if name not in kinds.FAULTS:
        enough = _SLOWDOWN_ABSENT_SECONDS if name == kinds.SLOWDOWN else _WARNING_ABSENT_SECONDS
        return absent_seconds >= enough
    state = run.status(now).state
    if state != "running" or (condition.is_flapping and absent_seconds < STEADY_SECONDS):
        return state == "finished"
    margin = _HEALTHY_REPORTS * run.record.stride
    if _was_relaunched(condition, run):
        # The new launch repeats old steps, so it must get past the one where the fault began.
        return step >= condition.onset + margin or absent_seconds >= RECOVERY_SECONDS
    return step >= condition.step + margin

"""Puts an incident into the words that the dashboard, reports, JSON and alerts all use."""

from __future__ import annotations

import re
from typing import NamedTuple

from trainwatch.core import wording
from trainwatch.core.analysis.advice import steps_lost
from trainwatch.core.analysis.health.idle_gpus import describe_idle_gpus
from trainwatch.core.analysis.incidents.incident import Incident
from trainwatch.core.analysis.incidents.remedies import remedy
from trainwatch.core.analysis.snapshot import BUFFERING_HINT, Snapshot
from trainwatch.core.analysis.times import format_log_time

_VERBS = {
    "gpu-memory": "ran out of GPU memory",
    "host-memory": "ran out of host memory",
    "disk-full": "could not write to the disk",
    "gpu-fault": "had a GPU fault",
    "network": "had a network error",
    "hang": "hung",
    "killed": "was killed",
    "crash": "crashed",
    "exception": "failed",
    "time-limit": "reached its time limit",
    "preempted": "was preempted",
    "requeued": "was requeued",
    "node-failure": "lost a node",
    "cancelled": "was cancelled",
    "interrupted": "was interrupted",
}
#: The log's line is quoted only for these kinds. For the others, it adds nothing to the verb.
_QUOTED_KINDS = ("exception", "network", "gpu-fault", "disk-full", "gpu-memory", "host-memory")
_LONGEST_QUOTE = 160
#: A longer quote is cut at the end of a sentence, if that leaves more than this many characters.
_SHORTEST_CUT_QUOTE = _LONGEST_QUOTE // 3
_LEADING_TIMESTAMP = re.compile(r"^\[?\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d[.,\d]*\]? (?:[-|] )?")
_MAX_NAMED_RANKS = 3
#: A stalled job still prints if its silence is under this share of its time without a step.
_STILL_PRINTS_SHARE = 0.5


class IncidentText(NamedTuple):
    """The description of an incident. Each part consists of whole sentences, or is empty."""

    #: What happened, when and where.
    what: str
    #: What to do about this kind of incident.
    advice: str = ""
    #: Which checkpoint to go on from, and what that costs.
    resume: str = ""

    @property
    def text(self) -> str:
        return " ".join(filter(None, self))


def describe_incident(run: Snapshot, now: float) -> IncidentText | None:
    """Describes the incident of the latest launch. Returns None if there is none."""
    incident = run.incident(now)
    if incident is None:
        return None
    if not incident.is_stall:
        return IncidentText(
            _describe_ending(run, incident, now), remedy(incident), _resume_advice(run, incident)
        )
    advice = BUFFERING_HINT if run.may_be_buffering(now) else remedy(incident)
    return IncidentText(_describe_stall(run, incident, now), advice, _resume_advice(run, incident))


def describe_past_incident(
    run: Snapshot, incident: Incident, now: float | None = None
) -> IncidentText:
    """Describes an earlier launch's incident. The run has gone on, so no checkpoint is named."""
    return IncidentText(_describe_ending(run, incident, now), remedy(incident))


def _describe_ending(run: Snapshot, incident: Incident, now: float | None) -> str:
    clauses = _step_clause(run, incident) + _other_ranks_clause(incident)
    sentence = f"{_subject(incident)} {_verb(incident)}{clauses}."
    return " ".join(filter(None, (_with_time(sentence, incident, now), _evidence(incident))))


def _with_time(sentence: str, incident: Incident, now: float | None) -> str:
    """Opens a sentence with the incident's time, or else with a capital letter."""
    time = format_log_time(incident.time, now)
    return f"{time} {sentence}" if time else sentence[0].upper() + sentence[1:]


def _subject(incident: Incident) -> str:
    alike, who = incident.alike, "the job"
    if incident.rank is not None:
        who = f"rank {incident.rank}"
    elif len(alike) > _MAX_NAMED_RANKS or (alike and not incident.followed):
        who = f"{len(alike)} ranks"
    elif alike:
        who = f"ranks {', '.join(map(str, alike[:-1]))} and {alike[-1]}"
    if "DataLoader worker" in incident.text and incident.kind in ("killed", "crash"):
        who = f"a data loader worker of {who}"
    elif incident.text.startswith("A worker died"):
        who = "a Ray worker"
    return f"{who} on {incident.node}" if incident.node and incident.kind != "node-failure" else who


def _verb(incident: Incident) -> str:
    if incident.has_lost_a_peer:
        return "lost contact with one of its processes" if incident.rank is None else "went silent"
    if incident.kind == "node-failure" and incident.node:
        return f"lost the node {incident.node}"
    if not (incident.is_explained or incident.place or incident.kind == "exception"):
        return "ended"
    verb = _VERBS[incident.kind]
    is_plural = bool(incident.alike) and "DataLoader worker" not in incident.text
    verb = verb.replace("was ", "were ") if is_plural else verb
    return f"{verb} ({incident.signal})" if incident.signal else verb


def _step_clause(run: Snapshot, incident: Incident) -> str:
    if incident.step is None:
        return " before any step was logged" if incident.is_at_start else ""
    step = f"{run.record.axis} {wording.step(incident.step)}"
    return f" while starting again after {step}" if incident.is_at_start else f" at {step}"


def _other_ranks_clause(incident: Incident) -> str:
    count, is_named = len(incident.followed), incident.rank is not None or incident.alike
    ranks = wording.counted(count, "other rank" if is_named else "rank")
    if incident.kind == "hang" and incident.rank is None:
        who = f"rank {incident.followed[0]}" if count == 1 else ranks if count else "it"
        return f"; {who} timed out, and no line shows which rank was late"
    if not count or (incident.has_lost_a_peer and not is_named):
        return ""
    return f"; {ranks} " + ("timed out waiting for it" if incident.kind == "hang" else "followed")


def _evidence(incident: Incident) -> str:
    """Quotes the line of the root cause. If there is none, gives our reason and the last line."""
    text, lines = incident.text, incident.last_lines
    if incident.place is None:
        before = f" The last line is: {_as_sentence(lines[-1].text)}" if lines else ""
        return _as_sentence(text[:1].upper() + text[1:]) + ("" if incident.is_explained else before)
    return _as_sentence(text) if incident.kind in _QUOTED_KINDS else ""


def _as_sentence(text: str) -> str:
    """Makes one short sentence of a log's line, without its timestamp."""
    text = _LEADING_TIMESTAMP.sub("", " ".join(text.split()))
    if len(text) > _LONGEST_QUOTE:
        sentences = text[:_LONGEST_QUOTE].rpartition(". ")[0]
        is_enough = len(sentences) > _SHORTEST_CUT_QUOTE
        return f"{sentences}." if is_enough else f"{text[:_LONGEST_QUOTE]}…"
    return text if text.endswith((".", "!", "?", "…")) or not text else f"{text.rstrip(':')}."


def _describe_stall(run: Snapshot, incident: Incident, now: float) -> str:
    idle = wording.duration(run.idle(now) or 0)
    if incident.is_at_start or incident.step is None:
        sentence = f"the job started up, and has made no step in {idle}"
    else:
        step = f"{run.record.axis} {wording.step(incident.step)}"
        sentence = f"the job got to {step}, and has made no step in {idle}"
    if incident.rank is not None:
        sentence += f"; rank {incident.rank} is behind the others"
    sentence = (
        f"{_with_time(sentence, incident, now)}. {describe_idle_gpus(run.writer, now)}".rstrip()
    )
    if not incident.last_lines:
        if run.writer and run.writer.gone_at is None:
            return f"{sentence} The log just ends, but its process is still there."
        return f"{sentence} The log just ends: the job hangs, or was killed without a word."
    still_prints = (run.silence(now) or 0) < _STILL_PRINTS_SHARE * (run.idle(now) or 0)
    lead_in = "It still prints" if still_prints else "Its last line is"
    return f"{sentence} {lead_in}: {_as_sentence(incident.text)}"


def _resume_advice(run: Snapshot, incident: Incident) -> str:
    checkpoint, lost = run.verdict.resume, steps_lost(run)
    if checkpoint is None:
        return "No checkpoint was found to resume from." if incident.step else ""
    sentence = f"Resume from {checkpoint.path}"
    if incident.is_stall:
        sentence = f"If you restart it, resume from {checkpoint.path}"
    if run.findings.went_wrong_at is not None:
        sentence += ", which is from before the run went wrong"
    if lost is not None:
        sentence += f"; {wording.counted(lost, run.record.axis) if lost else 'nothing'} lost"
    return f"{sentence}."

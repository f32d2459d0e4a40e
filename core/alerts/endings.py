"""Decides which bad endings of a run raise an alert: one for an incident, one for a crash loop.

An ending is a launch that failed, was stopped or stalls. The endings between which the run gets no
further make one `Episode`. Within an episode, the first ending with each cause raises an alert. The
first repeat of a cause raises `crash-loop`, and later repeats raise nothing. The episode is closed
when the run recovers, which lets `watch.py` send the all-clear.

An incident's line, rank and kind change as more of the log arrives. So an incident is identified by
its launch and its step.
"""

from __future__ import annotations

import re
from collections import Counter

from trainwatch.core.alerts import kinds
from trainwatch.core.alerts.alert import Alert
from trainwatch.core.alerts.memory import RECOVERY_SECONDS, STEADY_SECONDS, Episode, RunMemory
from trainwatch.core.analysis.health.events import Event, Level
from trainwatch.core.analysis.incident_text import describe_incident, describe_past_incident
from trainwatch.core.analysis.incidents.incident import Incident
from trainwatch.core.analysis.snapshot import Snapshot

#: Other ranks may still print steps after an ending. If the incident's step moves by at most this
#: many reports within this many seconds, it is still the same incident.
_LATE_REPORTS, _LATE_SECONDS = 3, 60.0
#: A run that was dead for this long was probably launched again by a person, and not by a loop.
_MANUAL_RELAUNCH_SECONDS = 3600.0
#: This many recent endings with one cause are a crash loop, even if the run gets further each time.
_FLAPPING_ENDINGS = 3
#: A stall ends in one of these ways, by a timeout or because somebody kills the job.
_STALL_ENDING_INCIDENTS = ("hang", "killed", "cancelled", "interrupted")
#: An earlier launch that ended in one of these ways raises `stop`, and any other raises `error`.
_STOP_INCIDENTS = (
    "time-limit",
    "preempted",
    "requeued",
    "node-failure",
    "cancelled",
    "interrupted",
)
_ALERT_KIND_BY_STATE = {"failed": "error", "stopped": "stop", "stalled": "stall"}
_EXCEPTION_NAME = re.compile(r"\w*(?:Error|Exception)\b")


class EndingWatch:
    """Compares one run's endings with its memory at one poll, and updates that memory."""

    def __init__(self, run: Snapshot, memory: RunMemory, now: float) -> None:
        self._run = run
        self._memory = memory
        self._now = now

    def mark_as_known(self, *, including_current: bool) -> None:
        """Records the endings of earlier launches, so that they raise no alert."""
        self._take_new_past_incidents()
        if including_current and (incident := self._run.incident(self._now)):
            launch, step = self._run.record.launches, incident.step
            self._memory.episode = Episode(
                self._alert_kind(), launch, step, self._now, furthest=step
            )
            self._count_current_ending(incident, is_new=True)

    def alerts(self, *, hold_back: bool) -> list[Alert]:
        """Returns the new alerts. `hold_back` leaves the latest launch's for a later poll."""
        past, incident = self._past_alerts(), self._run.incident(self._now)
        if incident is None:
            self._note_progress()
        if incident is None or hold_back:
            return past
        current = self._alerts_for_current(incident)
        if past and not current and past[-1].kind == kinds.CRASH_LOOP:
            # The crash-loop alert is the last that the user gets. So it must describe the current
            # ending and its checkpoint, and not say that the run was launched again.
            past[-1] = _as_crash_loop(self._current_alert(incident))
        return past + current

    def _past_alerts(self) -> list[Alert]:
        """Returns alerts for launches that ended and were relaunched between two polls."""
        alerts = []
        for incident in self._take_new_past_incidents():
            kind = "stop" if incident.kind in _STOP_INCIDENTS else "error"
            event = Event(kind, incident.step, incident.place, incident.text, Level.TROUBLE)
            past = describe_past_incident(self._run, incident, self._now)
            text = f"{past.text} It has been launched again since."
            alerts += self._add_ending(Alert(self._run, kind, text, event, incident), launch=None)
        return alerts

    def _alerts_for_current(self, incident: Incident) -> list[Alert]:
        """Returns the alert for the latest launch's incident, if it needs one."""
        run, episode, kind = self._run, self._memory.episode, self._alert_kind()
        is_new = episode is None or not self._is_latest_ending(episode, incident)
        self._count_current_ending(incident, is_new=is_new)
        if episode is None or is_new:
            return self._add_ending(self._current_alert(incident), run.record.launches)
        # The incident is known. A better diagnosis raises no alert, but the end of a stall does.
        was_stalled = episode.kind == "stall" and kind != "stall"
        episode.kind, episode.step, episode.training_since = kind, incident.step, None
        episode.furthest = _max_step(episode.furthest, incident.step)
        episode.has_rested |= self._now - episode.noticed > _MANUAL_RELAUNCH_SECONDS
        if episode.causes and _cause(incident) not in episode.causes:
            episode.causes.append(_cause(incident))
        if not was_stalled or episode.loop_was_told:
            return []
        is_follow_up = (
            "stall" in self._memory.uncleared and incident.kind in _STALL_ENDING_INCIDENTS
        )
        return [self._current_alert(incident)._replace(follows=("stall",) if is_follow_up else ())]

    def _note_progress(self) -> None:
        """Closes the episode if the run, which has no incident now, has recovered."""
        episode, run = self._memory.episode, self._run
        if episode is None:
            return
        if episode.step is not None and (run.step is None or run.step < episode.step):
            # An overwritten log counts its launches from 1 again, so the number means nothing.
            episode.launch = None
        state = run.status(self._now).state
        if state == "finished" or (state == "running" and self._has_recovered(episode)):
            self._memory.episode = None

    def _has_recovered(self, episode: Episode) -> bool:
        """Says whether the run has passed the step where it failed, or has trained for long."""
        launch = self._run.record.launch
        # A single report shows only that the launch has started. Doubted reports may be buffered
        # output of the process that died.
        if launch.step is None or launch.step == launch.first_step or launch.possible_end:
            return False
        episode.training_since = episode.training_since or self._now
        if episode.is_flapping and self._now - episode.noticed < STEADY_SECONDS:
            return False
        has_lasted = (
            self._now - episode.training_since >= RECOVERY_SECONDS and not episode.is_repeated
        )
        return has_lasted or episode.furthest is None or launch.step > episode.furthest

    def _is_latest_ending(self, episode: Episode, incident: Incident) -> bool:
        """Says whether the incident is the one that the episode has recorded last."""
        if episode.launch != self._run.record.launches:
            return False
        if episode.step is None or incident.step is None or episode.step == incident.step:
            return episode.step == incident.step
        is_near = abs(incident.step - episode.step) <= _LATE_REPORTS * self._run.record.stride
        return is_near and episode.kind != "stall" and self._now - episode.noticed < _LATE_SECONDS

    def _add_ending(self, alert: Alert, launch: int | None) -> list[Alert]:
        """Adds a new ending to its episode, and returns the alert that it raises, if any."""
        assert alert.incident
        incident, cause = alert.incident, _cause(alert.incident)
        # A launch can get over a stall by itself, so stalls do not count towards flapping.
        recent_count = 0 if alert.kind == "stall" else self._memory.count_recent(cause, self._now)
        was_looping, episode = self._memory.is_looping, self._episode_for(alert.kind, incident)
        if not episode.causes and recent_count >= _FLAPPING_ENDINGS:
            # The run got further, so this is a new episode. Its cause is listed beforehand, so
            # that the ending counts as a repeat and raises `crash-loop` at most once.
            episode.is_flapping, episode.causes, episode.loop_was_told = True, [cause], was_looping
        episode.kind, episode.launch, episode.step = alert.kind, launch, incident.step
        episode.noticed, episode.training_since = self._now, None
        episode.furthest = _max_step(episode.furthest, incident.step)
        episode.is_repeated |= incident.repeats > 1 or cause in episode.causes
        if cause not in episode.causes:
            episode.causes.append(cause)
            return [alert]
        if episode.loop_was_told:
            return []
        episode.loop_was_told = True
        return [_as_crash_loop(alert)]

    def _episode_for(self, kind: str, incident: Incident) -> Episode:
        """Returns the open episode if the ending continues it, and otherwise opens a new one."""
        episode, step = self._memory.episode, incident.step
        if episode and not episode.has_rested:
            got_further = _max_step(episode.furthest, step) != episode.furthest
            is_frequent = episode.is_flapping and self._now - episode.noticed < STEADY_SECONDS
            if is_frequent or incident.repeats > 1 or not got_further:
                return episode
        self._memory.episode = Episode(kind, None, step, self._now)
        return self._memory.episode

    def _alert_kind(self) -> str:
        return _ALERT_KIND_BY_STATE[self._run.status(self._now).state]

    def _current_alert(self, incident: Incident) -> Alert:
        kind = self._alert_kind()
        events = reversed(self._run.notable_events(self._now))
        fallback = Event(kind, incident.step, incident.place, incident.text, Level.TROUBLE)
        event = next((e for e in events if e.kind == kind and e.level == Level.TROUBLE), fallback)
        description = describe_incident(self._run, self._now)
        return Alert(
            self._run, kind, description.text if description else event.text, event, incident
        )

    def _take_new_past_incidents(self) -> list[Incident]:
        """Returns the earlier launches' incidents that are not yet handled, and marks them so."""
        counts, handled, unseen = Counter[str](), self._memory.endings, []
        for incident in self._run.past_incidents:
            counts[key := _step_key(incident)] += 1
            if counts[key] > handled.get(key, 0):
                handled[key] = counts[key]
                unseen.append(incident)
        return unseen

    def _count_current_ending(self, current: Incident, *, is_new: bool) -> None:
        """Marks the incident as handled, so that it raises no alert once it is a past one.

        The count is also raised for a new ending that `past_incidents` does not explain: a launch
        that died without a message is listed there only after a later launch has trained.
        """
        key, handled = _step_key(current), self._memory.endings
        count = 1 + sum(_step_key(past) == key for past in self._run.past_incidents)
        handled[key] = max(count, handled.get(key, 0) + is_new)


def _as_crash_loop(alert: Alert) -> Alert:
    text = f"Crash loop. {alert.text} Further endings of this kind will raise no alert."
    return alert._replace(kind=kinds.CRASH_LOOP, text=text, follows=(alert.kind,))


def _step_key(incident: Incident) -> str:
    return "start" if incident.step is None else f"{incident.step:.15g}"


def _cause(incident: Incident) -> str:
    """Returns a key that is equal for two endings of one sort, whatever their ranks and times.

    It is the exception's class, such as `ValueError`, or else the incident's kind.
    """
    name = _EXCEPTION_NAME.search(incident.text) if incident.kind == "exception" else None
    return name[0] if name else incident.kind


def _max_step(one: float | None, other: float | None) -> float | None:
    return max((step for step in (one, other) if step is not None), default=None)

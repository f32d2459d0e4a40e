"""Compares each poll's runs with what is remembered of them, and returns each alert once."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence

from trainwatch.core.alerts import kinds, sentences
from trainwatch.core.alerts.alert import Alert
from trainwatch.core.alerts.conditions import condition_alerts
from trainwatch.core.alerts.endings import EndingWatch
from trainwatch.core.alerts.memory import Memory, RunMemory
from trainwatch.core.alerts.progress import progress_of
from trainwatch.core.alerts.settling import LONGEST_WAIT_SECONDS, is_settling
from trainwatch.core.analysis.health.events import Event, Level
from trainwatch.core.analysis.snapshot import Snapshot

#: A run that appears within this time after watching began counts as there from the start.
_START_SECONDS = 1.0
#: If no run has appeared after this long, watching begins without any.
_FIRST_SEARCH_SECONDS = 30.0
#: A run that has not been seen for this long is forgotten.
_FORGET_SECONDS = 30 * 86_400.0
_NEEDS_AN_ALL_CLEAR = (*kinds.ENDINGS, kinds.CRASH_LOOP, *kinds.FAULTS)


class AlertWatch:
    """Finds the new alerts of all runs, and keeps `memory` up to date.

    Trouble that a run already has when watching begins raises an alert only if its log changed
    within the last `look_back` seconds. The endings of that run's earlier launches never do.
    """

    def __init__(self, memory: Memory, *, look_back: float = 0) -> None:
        #: This holds a sentence for each run whose alerts raised an exception, by the run's key.
        self.internal_errors: dict[str, str] = {}
        self._memory = memory
        self._look_back = look_back
        self._first_poll = math.inf
        self._files_at_start: set[str] = set()
        self._settling_since: dict[str, float] = {}

    def is_waiting(self, now: float) -> bool:
        """Says whether an ending has been seen whose alert is still being held back."""
        return any(now - since < LONGEST_WAIT_SECONDS for since in self._settling_since.values())

    def new_alerts(
        self, runs: Sequence[Snapshot], now: float, *, final: bool = False
    ) -> list[Alert]:
        """Returns the new alerts. `final` says that no later call will come, so none may wait."""
        self._note_the_start(runs, now, final=final)
        keys, alerts = {run.key for run in runs}, []
        self._settling_since = {k: t for k, t in self._settling_since.items() if k in keys}
        for run in filter(can_be_judged, runs):
            try:
                alerts += self._alerts_for(run, keys, now, final=final)
            except Exception as error:  # noqa: BLE001 - the other runs must still be watched
                self.internal_errors[run.key] = f"{run.name}: its alerts have failed ({error!r})."
        known = self._memory.runs
        for key in [key for key, run in known.items() if now - run.seen > _FORGET_SECONDS]:
            del known[key]
        return alerts

    def _note_the_start(self, runs: Sequence[Snapshot], now: float, *, final: bool) -> None:
        """Records which files exist when watching begins, and the time at which it does."""
        since, self._first_poll = self._memory.watching_since, min(self._first_poll, now)
        if since is None or now <= since + _START_SECONDS:
            self._files_at_start.update(
                k for run in runs if run.reading.end for k in _file_keys(run)
            )
        has_searched = runs or final or now - self._first_poll > _FIRST_SEARCH_SECONDS
        if since is None and has_searched and not any(map(_is_not_up_to_date, runs)):
            self._memory.watching_since = now

    def _alerts_for(
        self, run: Snapshot, current_keys: Collection[str], now: float, *, final: bool
    ) -> list[Alert]:
        memory = self._find_memory(run, current_keys)
        if memory is None:
            memory = self._memory.runs[run.key] = RunMemory()
            self._mark_old_trouble(run, memory, now)
        memory.files, memory.address, memory.seen = _file_keys(run), run.reading.address, now
        memory.progress = progress_of(run)
        hold_back = self._is_held_back(run, now) and not final
        alerts = condition_alerts(run, memory, now)
        alerts += EndingWatch(run, memory, now).alerts(hold_back=hold_back)
        raised = (a.kind for a in alerts if a.kind in _NEEDS_AN_ALL_CLEAR)
        causes = (kind for a in alerts if a.kind == kinds.CRASH_LOOP for kind in a.follows)
        memory.uncleared = list(dict.fromkeys((*memory.uncleared, *causes, *raised)))
        alerts += _all_clear(run, memory, now) + _finish(run, memory, now)
        return [] if run.job and run.job.excused else alerts

    def _find_memory(self, run: Snapshot, current_keys: Collection[str]) -> RunMemory | None:
        """Returns what is remembered of the run, or None if it is new.

        A run's key can change when files join it, and two runs can turn out to be one. So the
        memories of vanished runs that share a file with this one are merged and moved to its key.
        """
        known, files = self._memory.runs, _file_keys(run)
        if run.key in known and known[run.key].files == files:
            return known[run.key]
        own = set(files)
        keys = [
            key
            for key, memory in known.items()
            if key == run.key or (key not in current_keys and not own.isdisjoint(memory.files))
        ]
        if not keys:
            return None
        *others, latest = sorted(map(known.pop, keys), key=_last_ending_time)
        for other in others:
            latest.uncleared = list(dict.fromkeys(other.uncleared + latest.uncleared))
            latest.conditions = other.conditions | latest.conditions
            for step_key, count in other.endings.items():
                latest.endings[step_key] = latest.endings.get(step_key, 0) + count
        known[run.key] = latest
        return latest

    def _mark_old_trouble(self, run: Snapshot, memory: RunMemory, now: float) -> None:
        """Records trouble from before watching began, so that it raises no alert."""
        since, changed = self._memory.watching_since, run.reading.modified or now
        if (
            since is not None
            and changed > since
            and self._files_at_start.isdisjoint(_file_keys(run))
        ):
            return
        is_old = max(0, now - changed) >= self._look_back
        EndingWatch(run, memory, now).mark_as_known(including_current=is_old)
        if is_old:
            condition_alerts(run, memory, now)
            _finish(run, memory, now)

    def _is_held_back(self, run: Snapshot, now: float) -> bool:
        if not is_settling(run, now):
            self._settling_since.pop(run.key, None)
            return False
        return now - self._settling_since.setdefault(run.key, now) < LONGEST_WAIT_SECONDS


def _is_not_up_to_date(run: Snapshot) -> bool:
    """Says whether the snapshot lags behind the log, which is loading or out of reach."""
    return run.reading.loaded_share is not None or run.reading.catching_up or run.disconnected


def can_be_judged(run: Snapshot) -> bool:
    """Says whether the snapshot shows the run as it is now.

    A file that is missing or unreadable has an empty snapshot, which says nothing about the run.
    """
    is_placeholder = run.reading.problem is not None and not (run.reading.end or run.job)
    return not (_is_not_up_to_date(run) or is_placeholder)


def _file_keys(run: Snapshot) -> list[str]:
    own = [file.key for file in run.files if not file.consulted and file.role != "settings"]
    return own or [run.key]


def _last_ending_time(memory: RunMemory) -> float:
    return memory.episode.noticed if memory.episode else -math.inf


def _all_clear(run: Snapshot, memory: RunMemory, now: float) -> list[Alert]:
    """Returns the `recovered` alert once all trouble that raised an alert is over."""
    if not memory.uncleared or memory.episode or set(memory.conditions) & set(kinds.FAULTS):
        return []
    state = run.status(now).state
    if state not in ("running", "finished"):
        return []
    cleared, memory.uncleared = tuple(memory.uncleared), []
    named = [kinds.CRASH_LOOP] if kinds.CRASH_LOOP in cleared else cleared
    text = sentences.all_clear(run, named, has_finished=state == "finished")
    return [_good_news(run, kinds.RECOVERED, text)._replace(follows=cleared)]


def _finish(run: Snapshot, memory: RunMemory, now: float) -> list[Alert]:
    """Returns the `finish` alert if this launch's finish is new, and records it."""
    launch = run.record.launches if run.status(now).state == "finished" else None
    is_new, memory.finished = launch not in (None, memory.finished), launch
    return [_good_news(run, kinds.FINISH, sentences.finish(run))] if is_new else []


def _good_news(run: Snapshot, kind: str, text: str) -> Alert:
    return Alert(run, kind, text, Event(kind, run.step, None, text, Level.ROUTINE))

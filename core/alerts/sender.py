"""Delivers messages to one destination in the background, and keeps those that did not arrive."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol

from trainwatch.core import wording
from trainwatch.core.alerts import kinds
from trainwatch.core.alerts.message import Message

#: These are the pauses after the first failures in a row. The next failure is reported.
QUICK_RETRY_SECONDS = (1.0, 2.0, 4.0)
#: This is the pause between all later attempts.
_SLOW_RETRY_SECONDS = 60.0
#: A message that is sent this long after its alert was raised says how late it is.
_LATE_SECONDS = 120.0
_GIVE_UP_SECONDS = 86_400.0


class Failure(NamedTuple):
    """Why a message did not arrive."""

    reason: str
    #: This is true if the destination is down or busy, so that it is worth trying again.
    is_temporary: bool = False
    #: The destination has asked for a pause of this many seconds.
    retry_after: float = 0.0


class Destination(Protocol):
    #: Error messages use this name. It is also the key of the outbox in the state file, so it must
    #: not change.
    name: str
    max_concurrency: int

    def deliver(self, message: Message) -> Failure | None: ...


@dataclass
class Outbox:
    """The messages that have not arrived yet. The field names are keys in the state file."""

    #: The oldest message comes first.
    messages: list[Message] = field(default_factory=list)
    #: The destination has asked, with `Retry-After`, that nothing be sent before this time.
    not_before: float = 0.0


class AlertSender:
    """Sends messages from worker threads, and retries after temporary failures.

    A message that the destination refuses for good is not tried again by this sender. It stays in
    the outbox, so that the next `check --state` tries it.

    `report` is called with a sentence about each failure, possibly from a worker thread.
    """

    def __init__(
        self, destination: Destination, outbox: Outbox, report: Callable[[str], None]
    ) -> None:
        self.destination = destination
        self._report = report
        self._changed = threading.Condition()
        self._messages = list(outbox.messages)
        self._not_before = self._paused_until = outbox.not_before
        #: These sets hold the `id()` of messages, because two messages can be equal: those being
        #: sent, those refused for good, and those whose failure has been reported.
        self._sending: set[int] = set()
        self._refused: set[int] = set()
        self._reported: set[int] = set()
        self._failures = self._workers = 0
        #: If nothing is attempted, the reason is a `Retry-After` that an earlier check received.
        self._last_failure = "it has asked for a pause"
        self._closed = False
        with self._changed:
            self._start_workers()

    @property
    def outbox(self) -> Outbox:
        with self._changed:
            return Outbox(list(self._messages), self._not_before)

    def send(self, message: Message) -> None:
        with self._changed:
            self._drop_expired()
            self._messages.append(message)
            self._start_workers()

    def close(self, seconds: float, *, once_all_started: float | None = None) -> None:
        """Waits up to `seconds` for deliveries and quick retries, and reports what is left.

        With `once_all_started`, it waits only that many seconds after the last delivery has
        started.
        """
        deadline = time.time() + seconds

        def nothing_left_to_start() -> bool:
            is_down = self._paused_until > deadline or self._failures > len(QUICK_RETRY_SECONDS)
            return is_down or not self._waiting()

        with self._changed:
            if once_all_started is not None:
                self._changed.wait_for(nothing_left_to_start, seconds)
                seconds = min(once_all_started, deadline - time.time())
            self._changed.wait_for(lambda: nothing_left_to_start() and not self._sending, seconds)
            self._closed = True
            for message in self._messages:
                if id(message) in self._sending:
                    self._report_once(
                        message, "it had not finished when trainwatch exited", "is slow with"
                    )
                else:
                    self._report_once(message, self._last_failure)
            self._changed.notify_all()

    def _start_workers(self) -> None:
        while self._workers < min(self.destination.max_concurrency, len(self._messages)):
            self._workers += 1
            threading.Thread(target=self._work, name="alert sender", daemon=True).start()
        self._changed.notify_all()

    def _work(self) -> None:
        while message := self._next_message():
            try:
                failure = self.destination.deliver(_with_lateness_note(message))
            except Exception as error:  # noqa: BLE001 - the worker must outlive any error
                # The error's text may hold the webhook's URL, so only its type is reported.
                failure = Failure(f"trainwatch failed with {type(error).__name__}")
            with self._changed:
                self._sending.remove(id(message))
                if failure:
                    self._note_failure(message, failure)
                else:
                    self._note_arrival(message)
                self._changed.notify_all()

    def _next_message(self) -> Message | None:
        """Waits until a message may be sent, and returns it. Returns None after `close`."""
        with self._changed:
            while not self._closed:
                self._drop_expired()
                pause = self._paused_until - time.time()
                message = next(filter(self._may_be_sent, self._waiting()), None)
                if message and pause <= 0:
                    self._sending.add(id(message))
                    self._changed.notify_all()
                    return message
                self._changed.wait(min(pause, _SLOW_RETRY_SECONDS) if message else None)
        return None

    def _waiting(self) -> list[Message]:
        busy = self._sending | self._refused
        return [message for message in self._messages if id(message) not in busy]

    def _may_be_sent(self, message: Message) -> bool:
        """Says whether the message may start while earlier ones about its run are unsent.

        Bad news may be sent in parallel. Good news and bad news must not overtake each other, or
        the reader would end with the wrong idea of the run.
        """
        ahead = [
            other for other in self._earlier_of_same_run(message) if id(other) not in self._refused
        ]
        return not ahead or all(one.kind not in kinds.GOOD_NEWS for one in (*ahead, message))

    def _earlier_of_same_run(self, message: Message) -> list[Message]:
        index = next(n for n, other in enumerate(self._messages) if other is message)
        run = (message.source, message.run)
        return [other for other in self._messages[:index] if (other.source, other.run) == run]

    def _note_arrival(self, message: Message) -> None:
        # An all-clear makes the run's refused alerts obsolete. If they were tried again later, the
        # run would seem to be in trouble still.
        outdated = self._earlier_of_same_run(message) if message.kind == kinds.RECOVERED else []
        self._remove([message, *outdated])
        self._failures = 0

    def _note_failure(self, message: Message, failure: Failure) -> None:
        self._last_failure = failure.reason
        if not failure.is_temporary:
            self._refused.add(id(message))
            self._report_once(message, failure.reason)
            return
        pause = (*QUICK_RETRY_SECONDS, _SLOW_RETRY_SECONDS)[
            min(self._failures, len(QUICK_RETRY_SECONDS))
        ]
        self._failures += 1
        self._not_before = time.time() + failure.retry_after
        self._paused_until = max(self._not_before, time.time() + pause)
        if max(pause, failure.retry_after) >= _SLOW_RETRY_SECONDS:
            self._report_once(message, failure.reason)

    def _drop_expired(self) -> None:
        oldest = time.time() - _GIVE_UP_SECONDS
        expired = [m for m in self._messages if m.raised < oldest and id(m) not in self._sending]
        for message in expired:
            self._reported.discard(id(message))
            self._report_once(message, "it has been given up after a day")
        self._remove(expired)

    def _remove(self, messages: list[Message]) -> None:
        ids = set(map(id, messages))
        self._messages = [message for message in self._messages if id(message) not in ids]
        self._refused -= ids
        self._reported -= ids

    def _report_once(self, message: Message, reason: str, verb: str = "failed on") -> None:
        if id(message) not in self._reported:
            self._reported.add(id(message))
            alert = f"the {message.kind} alert for {message.run}"
            self._report(f"{self.destination.name} {verb} {alert}: {reason}.")


def _with_lateness_note(message: Message) -> Message:
    age = time.time() - message.raised
    if age < _LATE_SECONDS:
        return message
    return replace(message, verdict=f"{message.verdict} (Sent {wording.duration(age)} late.)")

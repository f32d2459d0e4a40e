"""The entry point of alerting: it takes snapshots of the runs, and sends each new alert."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from trainwatch.core.alerts.alert import TROUBLE_ONLY, AlertFilter
from trainwatch.core.alerts.alert import Alert as Alert
from trainwatch.core.alerts.command import COMMAND_TIMEOUT_SECONDS, AlertCommand
from trainwatch.core.alerts.message import message_of
from trainwatch.core.alerts.outages import UNREACHABLE_SECONDS, Outages
from trainwatch.core.alerts.progress import with_remembered_progress
from trainwatch.core.alerts.sender import AlertSender, Destination, Outbox
from trainwatch.core.alerts.state_file import AlertState, StateFile
from trainwatch.core.alerts.watch import AlertWatch, can_be_judged
from trainwatch.core.alerts.webhook_url import WebhookUrl
from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.errors import TrainwatchError

if TYPE_CHECKING:
    from trainwatch.core.alerts.prometheus import PrometheusFile

#: At exit, commands that take longer than this are left to finish by themselves. With a state file
#: they are waited for, because their outcome has to be stored.
_COMMAND_WAIT_AT_EXIT_SECONDS = 3.0
_WEBHOOK_WAIT_AT_EXIT_SECONDS = 30.0
#: The state file is saved this often even if there has been no alert.
_SAVE_INTERVAL_SECONDS = 60.0


class Alerter:
    """Finds new alerts at each `update`, and hands them to background senders."""

    def __init__(
        self,
        command: str | None = None,
        *,
        webhook: WebhookUrl | None = None,
        wanted: Collection[str] | None = None,
        prometheus: str | None = None,
        state: str | None = None,
        watched: str = "",
        look_back: float = 0,
        unreachable_after: float | None = None,
        problems: Callable[[], Sequence[TrainwatchError]] = tuple,
    ) -> None:
        """Opens the state file, which may mean waiting for another check that holds it.

        - `wanted` lists kinds of alert. Without it, the command gets only trouble, and the webhook
          gets the default kinds.
        - `prometheus` and `state` are the paths of the metrics file and the state file.
        - `watched` is described at `Outages`, and `look_back` at `AlertWatch`.
        - `problems` returns the errors of sources that cannot be read and so have no snapshot.
        """
        self._webhook = webhook
        self._problems = problems
        self._reports: deque[str] = deque()
        self._reported_errors: set[str] = set()
        self._prometheus = (
            _prometheus_file(prometheus, self._reports.append) if prometheus else None
        )
        self._state_file = StateFile(state, self._reports.append) if state else None
        self._state = self._state_file.open() if self._state_file else AlertState()
        self._watch = AlertWatch(self._state.memory, look_back=look_back)
        self._outages = Outages(
            self._state.memory, watched, unreachable_after or UNREACHABLE_SECONDS
        )
        self._filter = AlertFilter() if wanted is None else AlertFilter(wanted)
        self._senders: dict[AlertSender, AlertFilter] = {}
        if command:
            self._add_destination(
                AlertCommand(command), TROUBLE_ONLY if wanted is None else self._filter
            )
        if webhook:
            from trainwatch.core.alerts.webhook import Webhook

            self._add_destination(Webhook(webhook), self._filter)
        self._save_at = 0.0
        self._last_poll: tuple[Sequence[Snapshot], float] | None = None

    @property
    def has_destinations(self) -> bool:
        return bool(self._senders)

    @property
    def files_have_failed(self) -> bool:
        return any(file and file.has_failed for file in (self._state_file, self._prometheus))

    def is_waiting(self, now: float) -> bool:
        """Says whether an alert is being held back until its run's files stop changing."""
        return self._watch.is_waiting(now)

    def with_remembered_progress(self, runs: Sequence[Snapshot]) -> list[Snapshot]:
        """Returns the runs, with the time of each one's last step as the state file knows it."""
        if self._state_file is None:
            return list(runs)
        return [with_remembered_progress(run, self._state.memory) for run in runs]

    def update(self, runs: Sequence[Snapshot], now: float, *, final: bool = False) -> list[Alert]:
        """Queues the new alerts for sending, and returns those of the wanted kinds.

        `final` says that no later call will come, so that no alert may be held back.
        """
        alerts = self._outages.alerts(runs, self._problems(), now)
        alerts += self._watch.new_alerts(runs, now, final=final)
        alerts = [self._redact_alert(alert) for alert in alerts]
        for sender, alert_filter in self._senders.items():
            for alert in filter(alert_filter.accepts, alerts):
                sender.send(message_of(alert, now))
        self._save(now, has_changed=bool(alerts))
        if self._prometheus:
            self._last_poll = (runs, now)
            if alerts or self._prometheus.is_due(now):
                self._write_metrics(final=False)
        return list(filter(self._filter.accepts, alerts))

    def new_problems(self) -> list[str]:
        """Returns a sentence for each delivery, file or run that failed since the last call."""
        internal_errors = [
            text
            for key, text in self._watch.internal_errors.items()
            if key not in self._reported_errors
        ]
        self._reported_errors.update(self._watch.internal_errors)
        reports = [self._reports.popleft() for _ in range(len(self._reports))]
        return [self.redact(text) for text in internal_errors + reports]

    def redact(self, text: str) -> str:
        """Returns the text with the webhook's URL replaced by `(hidden)`."""
        return self._webhook.redact(text) if self._webhook else text

    def close(self, timeout: float = COMMAND_TIMEOUT_SECONDS + 1) -> None:
        """Waits for the deliveries. Those that do not arrive are reported by `new_problems`."""
        try:
            for sender in self._senders:
                if isinstance(sender.destination, AlertCommand):
                    brief_wait = None if self._state_file else _COMMAND_WAIT_AT_EXIT_SECONDS
                    sender.close(timeout, once_all_started=brief_wait)
                else:
                    sender.close(min(timeout, _WEBHOOK_WAIT_AT_EXIT_SECONDS))
        finally:
            self._save(0, has_changed=True)
            if self._state_file:
                self._state_file.close()
        self._write_metrics(final=True)

    def _add_destination(self, destination: Destination, alert_filter: AlertFilter) -> None:
        outbox = self._state.unsent.get(destination.name, Outbox())
        self._senders[AlertSender(destination, outbox, self._reports.append)] = alert_filter

    def _redact_alert(self, alert: Alert) -> Alert:
        hide, incident = self.redact, alert.incident
        if incident:
            lines = tuple(line._replace(text=hide(line.text)) for line in incident.last_lines)
            incident = replace(incident, text=hide(incident.text), last_lines=lines)
        event = replace(alert.event, text=hide(alert.event.text))
        return alert._replace(text=hide(alert.text), event=event, incident=incident)

    def _save(self, now: float, *, has_changed: bool) -> None:
        """Stores the memory together with the unsent messages, so that a kill loses no alert."""
        if self._state_file is None:
            return
        unsent = self._state.unsent | {c.destination.name: c.outbox for c in self._senders}
        if has_changed or unsent != self._state.unsent or now >= self._save_at:
            self._state.unsent, self._save_at = unsent, now + _SAVE_INTERVAL_SECONDS
            self._state_file.save(self._state)

    def _write_metrics(self, *, final: bool) -> None:
        if self._prometheus is None or self._last_poll is None:
            return
        from trainwatch.core.alerts.prometheus import Measurements

        runs, now = self._last_poll
        unsent = {c.destination.name: len(c.outbox.messages) for c in self._senders}
        readable = list(filter(can_be_judged, runs))
        self._prometheus.write(
            Measurements(readable, now, self._outages.failing, unsent), final=final
        )


def _prometheus_file(path: str, report: Callable[[str], None]) -> PrometheusFile:
    from trainwatch.core.alerts.prometheus import PrometheusFile

    return PrometheusFile(path, report)

"""The options that say which alerts go where."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import click

from trainwatch.cli.durations import Duration
from trainwatch.cli.options import Command
from trainwatch.core.alerts import kinds
from trainwatch.core.alerts.webhook_url import URL_VARIABLE, WebhookUrl
from trainwatch.core.errors import TrainwatchError

if TYPE_CHECKING:
    from trainwatch.core.alerts.alerter import Alerter


def _chosen_kinds(_: click.Context, __: click.Parameter, lists: Sequence[str]) -> list[str] | None:
    words = [word.strip().lower() for text in lists for word in text.split(",")]
    for word in words:
        if word not in kinds.ALL and word not in kinds.GROUPS:
            known = ", ".join((*kinds.ALL, *kinds.GROUPS))
            raise click.BadParameter(f"{word!r} is no kind of alert. Choose from {known}.")
    return [kind for word in words for kind in kinds.GROUPS.get(word, [word])] or None


_OPTIONS = (
    click.option(
        "--on-alert",
        metavar="COMMAND",
        help="Run this shell command once per alert, with the details in TRAINWATCH_* variables.",
    ),
    click.option(
        "--webhook",
        metavar="URL",
        envvar=URL_VARIABLE,
        type=WebhookUrl,
        help=f"Post each alert to this URL, as JSON that Slack accepts. Or set {URL_VARIABLE}.",
    ),
    click.option(
        "--alert-on",
        metavar="KIND,...",
        multiple=True,
        callback=_chosen_kinds,
        help=f"Alert only on these: {', '.join(kinds.ALL)}. `default` is all but the last two.",
    ),
    click.option(
        "--unreachable-after",
        type=Duration(),
        help="Alert when a source has been out of reach for this long. The default is 10m.",
    ),
    click.option(
        "--prometheus",
        metavar="FILE",
        type=click.Path(dir_okay=False, readable=False),
        help="Keep this file of metrics up to date, for node_exporter.",
    ),
)


@dataclass(frozen=True)
class AlertOptions:
    """The values of the alert options. None means that the option was not given."""

    command: str | None
    webhook: WebhookUrl | None
    wanted: Sequence[str] | None
    unreachable_after: float | None
    prometheus: str | None

    def alerter(
        self,
        *,
        problems: Callable[[], Sequence[TrainwatchError]],
        state: str | None = None,
        watched: str = "",
        look_back: float = 0,
    ) -> Alerter:
        from trainwatch.core.alerts.alerter import Alerter

        return Alerter(
            self.command,
            webhook=self.webhook,
            wanted=self.wanted,
            unreachable_after=self.unreachable_after,
            prometheus=self.prometheus,
            problems=problems,
            state=state,
            watched=watched,
            look_back=look_back,
        )


def takes_alert_options(command: Command) -> Command:
    """Adds the alert options to a command, which receives them as its argument `alerts`."""

    @functools.wraps(command)
    def with_alerts(**values: Any) -> int:
        names = ("on_alert", "webhook", "alert_on", "unreachable_after", "prometheus")
        alerts = AlertOptions(*map(values.pop, names))
        return command(alerts=alerts, **values)

    decorated: Command = with_alerts
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated

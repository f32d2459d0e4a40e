"""A log that is watched for alerts, and messages to deliver."""

import math
import os
import time
from pathlib import Path

from support.following import Follower
from support.logs import (
    TRACEBACK,
    append,
    mlx_line,
    runs_in,
    write,
)
from support.receiver import SECRET
from trainwatch.core.alerts import kinds
from trainwatch.core.alerts.alerter import Alerter
from trainwatch.core.alerts.message import Message
from trainwatch.core.alerts.sender import AlertSender, Outbox
from trainwatch.core.alerts.webhook import Webhook
from trainwatch.core.alerts.webhook_url import WebhookUrl

LOG = Path("train.log")


START = "Starting training..., iters: 1000\n"


CRASH = TRACEBACK + "ValueError: corrupt sample\n"


CANCELLED = "slurmstepd: error: *** JOB 81 ON n1 CANCELLED AT 2024-01-01T12:00:00 ***\n"


MINUTE, HOUR = 60, 3600


def steps(first, last, loss=None):
    return "".join(mlx_line(step, loss) for step in range(first, last + 1, 10))


class Pager:
    """Writes to a log and polls it for alerts, on a clock of its own.

    `manner` is "following" for one alerter that stays, or "cron" for a new one at each poll that
    has only the state file. The log's modification time follows the clock.
    """

    def __init__(self, manner, wanted=kinds.DEFAULT, text=None):
        self.now, self.wanted, self.alerts = time.time(), wanted, []
        self.follower = Follower(LOG) if manner == "following" else None
        self.alerter = Alerter(wanted=wanted)
        assert self.after(text or START + steps(10, 100)) == []

    def after(self, text="", seconds=25, *, anew=False):
        """Writes the text, lets the seconds pass, polls, and returns the kinds of the alerts."""
        if text:
            (write if anew else append)(LOG, text)
            os.utime(LOG, (self.now, self.now))
        self.now += seconds
        if self.follower:
            self.follower.settle()
            self.alerts = self.alerter.update([self.follower.run], self.now)
        else:
            alerter = Alerter(wanted=self.wanted, state="state.json", look_back=math.inf)
            self.alerts = alerter.update(
                alerter.with_remembered_progress(runs_in(LOG)), self.now, final=True
            )
            alerter.close()
            assert alerter.new_problems() == []
        return [alert.kind for alert in self.alerts]


def message(kind="error", age=0, **details):
    return Message(
        kind, "sft", "sft.log", time.time() - age, "It died.", "boom", "failed", **details
    )


def deliver(destination, *messages, seconds=30):
    """Sends the messages. Returns the failure reports, and the kinds of the unsent messages."""
    reports = []
    alert_sender = AlertSender(destination, Outbox(list(messages)), reports.append)
    alert_sender.close(seconds)
    assert not any(part in report for report in reports for part in SECRET.split("/"))
    return reports, [left.kind for left in alert_sender.outbox.messages]


def webhook_at(url):
    return Webhook(WebhookUrl(url))

"""Retries, order and giving up."""

import threading
from dataclasses import replace

import pytest

from support.alerts import deliver, message, webhook_at
from support.logs import eventually
from trainwatch.core.alerts import sender
from trainwatch.core.alerts.sender import AlertSender, Outbox


class HeldDestination:
    """Records each delivery as it starts, and finishes none until `release` is set."""

    name = "the destination"

    def __init__(self, max_concurrency):
        self.max_concurrency = max_concurrency
        self.started, self.release = [], threading.Event()

    def deliver(self, message):
        self.started.append((message.run, message.kind))
        self.release.wait()


def test_a_short_retry_after_is_waited_for(slack):
    slack.answers += [(429, {"Retry-After": 1})]
    assert deliver(webhook_at(slack.url), message()) == ([], [])
    refused_at, accepted_at = (request[0] for request in slack.requests)
    assert accepted_at >= refused_at + 1  # a slow machine only makes the pause longer


def test_a_busy_server_is_tried_again_and_gets_the_alerts_in_order(slack):
    slack.answers += [500, 503, (429, {"Retry-After": "soon"})]
    assert deliver(webhook_at(slack.url), message(), message("recovered")) == ([], [])
    assert (slack.kinds, slack.accepted[0]["text"]) == (["error", "recovered"], "sft: It died.")
    assert slack.requests[0][2]["Content-Type"] == "application/json"


def test_a_long_retry_after_is_not_waited_for_and_outlasts_the_process(slack):
    slack.answers += [(429, {"Retry-After": 600})]
    reports, outbox = [], Outbox([message()])
    for _ in range(2):
        alert_sender = AlertSender(webhook_at(slack.url), outbox, reports.append)
        alert_sender.close(30)
        outbox = alert_sender.outbox
    assert (len(slack.requests), len(outbox.messages), len(reports)) == (1, 1, 2)


def test_sending_does_not_wait_and_closing_reports_what_is_left():
    destination, reports = HeldDestination(max_concurrency=1), []
    alert_sender = AlertSender(destination, Outbox(), reports.append)
    alert_sender.send(message())
    eventually(lambda: destination.started)
    alert_sender.send(message("stall"))
    alert_sender.close(0)
    assert destination.started == [("sft", "error")]
    destination.release.set()
    assert "is slow with the error alert" in reports[0]
    assert "failed on the stall alert" in reports[1]


def test_an_outage_of_the_server_is_sat_out(slack, monkeypatch):
    monkeypatch.setattr(sender, "_SLOW_RETRY_SECONDS", 0.02)
    slack.answers += [503] * 8
    reports = []
    alert_sender = AlertSender(webhook_at(slack.url), Outbox([message()]), reports.append)
    eventually(lambda: slack.accepted)
    alert_sender.close(30)
    assert (len(reports), alert_sender.outbox.messages) == (1, [])


def test_late_alerts_say_so_and_very_late_ones_are_given_up(slack):
    (report,), left = deliver(
        webhook_at(slack.url), message("stall", age=90_000), message(age=7200)
    )
    assert ("given up after a day" in report, left) == (True, [])
    assert [body["text"] for body in slack.accepted] == ["sft: It died. (Sent 2h 00m late.)"]


def test_an_all_clear_waits_for_its_alert_while_other_runs_go_ahead():
    destination = HeldDestination(max_concurrency=8)
    messages = [message(), message("recovered"), message("stall"), replace(message(), run="dpo")]
    alert_sender = AlertSender(destination, Outbox(messages), pytest.fail)
    eventually(lambda: len(destination.started) >= 2)
    assert sorted(destination.started) == [("dpo", "error"), ("sft", "error")]
    destination.release.set()
    alert_sender.close(30)
    assert destination.started[2:] == [("sft", "recovered"), ("sft", "stall")]

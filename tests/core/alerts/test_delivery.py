"""Commands, and webhooks on a real server."""

import html
import time
from email.utils import formatdate
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.logs import eventually
from support.receiver import SECRET
from support.servers import free_port
from trainwatch.core.alerts import command, sender, webhook
from trainwatch.core.alerts.command import AlertCommand
from trainwatch.core.alerts.message import Message
from trainwatch.core.alerts.sender import AlertSender, Outbox
from trainwatch.core.alerts.slack import as_plain_text
from trainwatch.core.alerts.webhook import Webhook
from trainwatch.core.alerts.webhook_url import WebhookUrl


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(sender, "QUICK_RETRY_SECONDS", (0.01, 0.01, 0.01))


def message(kind="error", age=0, **details):
    return Message(
        kind, "sft", "sft.log", time.time() - age, "It died.", "boom", "failed", **details
    )


def deliver(destination, *messages, seconds=30):
    """The reports, and the kinds of the messages that are left."""
    reports = []
    alert_sender = AlertSender(destination, Outbox(list(messages)), reports.append)
    alert_sender.close(seconds)
    assert not any(part in report for report in reports for part in SECRET.split("/"))
    return reports, [left.kind for left in alert_sender.outbox.messages]


def to(url):
    return Webhook(WebhookUrl(url))


def test_a_busy_server_is_tried_again_and_gets_the_alerts_in_order(slack):
    slack.answers += [500, 503, (429, {"Retry-After": "soon"})]
    assert deliver(to(slack.url), message(), message("recovered")) == ([], [])
    assert (slack.kinds, slack.accepted[0]["text"]) == (["error", "recovered"], "sft: It died.")
    assert slack.requests[0][2]["Content-Type"] == "application/json"


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_respected(slack, as_date):
    start = time.time()
    slack.answers += [(429, {"Retry-After": formatdate(start + 2, usegmt=True) if as_date else 1})]
    assert deliver(to(slack.url), message()) == ([], [])
    assert slack.requests[1][0] >= start + 1


def test_a_long_retry_after_is_not_waited_for_and_outlasts_the_process(slack):
    slack.answers += [(429, {"Retry-After": 600})]
    reports, outbox = [], Outbox([message()])
    for _ in range(2):
        alert_sender = AlertSender(to(slack.url), outbox, reports.append)
        alert_sender.close(30)
        outbox = alert_sender.outbox
    assert (len(slack.requests), len(outbox.messages), len(reports)) == (1, 1, 2)


@pytest.mark.parametrize(
    ("answers", "reason"),
    [
        ([500] * 4, "it answered 500 Internal Server Error"),
        ([404], "it answered 404 Not Found. Check its URL"),
        ([(302, {"Location": "/elsewhere"})], "it answered 302 Found. Check its URL"),
    ],
)
def test_a_failure_is_reported_and_its_alert_is_kept(slack, answers, reason):
    slack.answers += answers
    report = f"the webhook failed on the error alert for sft: {reason}."
    assert deliver(to(slack.url), message()) == ([report], ["error"])
    assert len(slack.requests) == len(answers)


def test_servers_that_are_silent_absent_or_not_secure(slack, monkeypatch):
    (report,), _ = deliver(to(slack.url.replace("http:", "https:")), message())
    assert "the secure connection failed" in report
    (report,), _ = deliver(to(f"http://127.0.0.1:{free_port()}/{SECRET}"), message())
    assert "no connection could be made" in report
    monkeypatch.setattr(webhook, "TIMEOUT_SECONDS", 0.05)
    slack.answers += [None] * 4
    (report,), _ = deliver(to(slack.url), message())
    assert "did not answer in time" in report


def test_sending_does_not_wait_for_the_server(slack):
    slack.answers += [None]
    reports = []
    alert_sender = AlertSender(to(slack.url), Outbox(), reports.append)
    alert_sender.send(message())
    eventually(lambda: slack.requests)
    alert_sender.send(message("stall"))
    alert_sender.close(0)
    assert (len(slack.requests), len(reports)) == (1, 2)


def test_an_outage_of_the_server_is_sat_out(slack, monkeypatch):
    monkeypatch.setattr(sender, "_SLOW_RETRY_SECONDS", 0.02)
    slack.answers += [503] * 8
    reports = []
    alert_sender = AlertSender(to(slack.url), Outbox([message()]), reports.append)
    eventually(lambda: slack.accepted)
    alert_sender.close(30)
    assert (len(reports), alert_sender.outbox.messages) == (1, [])


def test_late_alerts_say_so_and_very_late_ones_are_given_up(slack):
    (report,), left = deliver(to(slack.url), message("stall", age=90_000), message(age=7200))
    assert ("given up after a day" in report, left) == (True, [])
    assert [body["text"] for body in slack.accepted] == ["sft: It died. (Sent 2h 00m late.)"]


def test_a_proxy_and_a_login_are_used(slack, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://you:pw@127.0.0.1:{slack.server_port}")
    far = f"127.0.0.1:{free_port()}/hook"
    assert deliver(to(f"http://me:p%40w@{far}"), message()) == ([], [])
    ((_, path, headers),) = slack.requests
    assert path.endswith(far)
    logins = headers["Authorization"], headers["Proxy-Authorization"]
    assert logins == ("Basic bWU6cEB3", "Basic eW91OnB3")


@given(
    st.lists(
        st.sampled_from([*"<>&@#:/.]( \x1b\nx", "!channel", "here", "https", "://", "www", "lt;"])
    ).map("".join)
)
def test_log_text_makes_no_mention_and_no_link(text):
    shown = as_plain_text(text)
    assert not any(piece in shown for piece in ("<", ">", "://", "](", "@here", " www.", "\n"))


def test_ordinary_text_and_paths_stay_as_they_are():
    text = "a < b && c in <module>, #3. Resume from me@gpu1:runs/a_b/step_80.pt"
    assert html.unescape(as_plain_text(text)) == text
    long = as_plain_text("<" * 5000 + text)
    assert (len(long) <= 3000, long.endswith("step_80.pt")) == (True, True)


def test_a_url_that_a_quote_cuts_short_is_hidden_too():
    url = f"https://chat.test/services/{SECRET}"
    text = f"in /services/a, {url[:-1]}… and {url[17:-3]}…"
    assert WebhookUrl(url).hidden_in(text) == "in /services/a, (hidden) and (hidden)"


def test_the_commands_variables(monkeypatch):
    monkeypatch.setenv("TRAINWATCH_WEBHOOK", SECRET)
    details = {"rank": 0, "node": "n2", "time": "2026-01-02T03:12:09", "resume": "a b.pt"}
    alert = message(step=94.0, incident={"kind": "killed"}, **details)
    assert deliver(AlertCommand("env | grep ^TRAINWATCH_ > seen"), alert) == ([], [])
    lines = Path("seen").read_text().replace("TRAINWATCH_", "").splitlines()
    assert dict(line.split("=", 1) for line in lines) == {
        "RUN": "sft",
        "SOURCE": "sft.log",
        "KIND": "error",
        "STATE": "failed",
        "CAUSE": "",
        "STEP": "94",
        "FILE": "",
        "LINE": "",
        "TEXT": "boom",
        "VERDICT": "It died.",
        "INCIDENT": "killed",
        "RANK": "0",
        "NODE": "n2",
        "TIME": "2026-01-02T03:12:09",
        "RESUME": "a b.pt",
    }


def test_a_command_that_fails_or_hangs_is_reported_and_not_run_again(monkeypatch):
    (report,), left = deliver(AlertCommand("echo >> calls; echo no mail >&2; exit 3"), message())
    assert report.endswith("it exited with status 3 (no mail).")
    assert (left, Path("calls").read_text()) == (["error"], "\n")
    monkeypatch.setattr(command, "COMMAND_TIMEOUT_SECONDS", 0.1)
    (report,), _ = deliver(AlertCommand("sleep 50"), message())
    assert report.endswith("it was ended after 0.1 s.")


def test_an_all_clear_does_not_overtake_its_alert():
    slow = AlertCommand("[ $TRAINWATCH_KIND = error ] && sleep 0.2; echo $TRAINWATCH_KIND >> seen")
    assert deliver(slow, message(), message("recovered"), message("stall")) == ([], [])
    assert Path("seen").read_text().split() == ["error", "recovered", "stall"]

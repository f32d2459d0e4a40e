"""Posting to a real server on loopback."""

import pytest

from support.alerts import deliver, message, webhook_at
from support.receiver import SECRET
from support.servers import free_port
from trainwatch.core.alerts import webhook


@pytest.mark.parametrize(
    ("header", "seconds"),
    [("120", 120), ("90000", 3600), ("Fri, 01 Jan 2100 00:00:00 GMT", 3600), ("soon", 0)],
)
def test_retry_after_is_read_as_seconds_or_a_date_up_to_an_hour(slack, header, seconds):
    slack.answers += [(429, {"Retry-After": header})]
    failure = webhook_at(slack.url).deliver(message())
    assert (failure.is_temporary, failure.retry_after) == (True, seconds)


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
    assert deliver(webhook_at(slack.url), message()) == ([report], ["error"])
    assert len(slack.requests) == len(answers)


def test_servers_that_are_silent_absent_or_not_secure(slack, monkeypatch):
    (report,), _ = deliver(webhook_at(slack.url.replace("http:", "https:")), message())
    assert "the secure connection failed" in report
    (report,), _ = deliver(webhook_at(f"http://127.0.0.1:{free_port()}/{SECRET}"), message())
    assert "no connection could be made" in report
    monkeypatch.setattr(webhook, "TIMEOUT_SECONDS", 0.05)
    slack.answers += [None] * 4
    (report,), _ = deliver(webhook_at(slack.url), message())
    assert "did not answer in time" in report


def test_a_proxy_and_a_login_are_used(slack, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://you:pw@127.0.0.1:{slack.server_port}")
    far = f"127.0.0.1:{free_port()}/hook"
    assert deliver(webhook_at(f"http://me:p%40w@{far}"), message()) == ([], [])
    ((_, path, headers),) = slack.requests
    assert path.endswith(far)
    logins = headers["Authorization"], headers["Proxy-Authorization"]
    assert logins == ("Basic bWU6cEB3", "Basic eW91OnB3")

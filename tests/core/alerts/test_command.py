from pathlib import Path

from support.alerts import deliver, message
from support.receiver import SECRET
from trainwatch.core.alerts import command
from trainwatch.core.alerts.command import AlertCommand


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

"""`trainwatch check` as its users start it: once, from cron, and to stay."""

import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from support import servers
from support.logs import TRACEBACK, append, eventually, mlx_line, mlx_log, trainwatch, write
from support.receiver import SECRET
from support.terminal import TRAINWATCH, Terminal

CRASH = TRACEBACK + "ValueError: corrupt sample\n"


def written_ago(seconds, path, text):
    os.utime(write(Path(path), text), (time.time() - seconds,) * 2)
    return path


def started(*arguments):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([TRAINWATCH, *arguments], **pipes)


def hook_calls():
    """Returns the kinds of alert that the tests' `--on-alert` command has written down."""
    return Path("seen").read_text().split() if os.path.exists("seen") else []


def gauges(path):
    families = text_string_to_metric_families(Path(path).read_text())
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


def test_forever_outlives_an_empty_folder_a_crash_and_a_finish(slack):
    Path("runs").mkdir()
    hook = "echo $TRAINWATCH_KIND >> seen"
    with started("check", "runs", "--forever", "--webhook", slack.url, "--on-alert", hook) as check:
        try:
            assert "Waiting for it" in check.stderr.readline()
            written_ago(3 * 86_400, "runs/old/train.log", mlx_log(30) + CRASH)
            log = written_ago(30, "runs/a/train.log", mlx_log() + CRASH)
            eventually(lambda: slack.accepted)
            append(log, mlx_log(1000, first=60))
            eventually(lambda: len(slack.accepted) == 2)
            written_ago(30, "runs/b/train.log", mlx_log(40) + mlx_line(50, float("nan")))
            eventually(lambda: len(slack.accepted) == len(hook_calls()) == 3)
        finally:
            check.terminate()
        output = check.communicate(timeout=60)[0]
    sent = [(body["run"], body["kind"]) for body in slack.accepted]
    assert sent == [("a", "error"), ("a", "recovered"), ("b", "nan")]
    assert hook_calls() == ["error", "recovered", "nan"]
    assert (check.returncode, "watching old: failed" in output) == (143, True)


def test_two_crons_at_once_send_one_alert_and_a_failed_one_is_sent_later(slack, monkeypatch):
    monkeypatch.setenv("TRAINWATCH_WEBHOOK", slack.url)
    written_ago(30, "train.log", mlx_log() + CRASH)
    call = ("check", ".", "--state", "state.json", "--on-alert", "echo >> calls")
    slack.answers += [403]
    done = trainwatch(*call)
    assert (done.returncode, "403 Forbidden" in done.stderr, slack.accepted) == (1, True, [])
    for check in [started(*call), started(*call)]:
        output, errors = check.communicate(timeout=60)
        assert (check.returncode, len(output.splitlines()), errors) == (1, 1, "")
    (body,) = slack.accepted
    assert (body["kind"], body["incident"]["kind"], body["step"]) == ("error", "exception", 100)
    assert Path("calls").read_text() == "\n"


def test_the_state_knows_when_the_last_step_came_in_a_log_without_timestamps():
    log = written_ago(600, "train.log", mlx_log())
    assert trainwatch("check", log, "--state", "s.json", "--stall-after", "1h").returncode == 0
    append(log, "WARNING: the data loader is slow\n" * 5)
    done = trainwatch("check", log, "--state", "s.json", "--stall-after", "5m")
    assert (done.returncode, ": stall: " in done.stdout, ": stalled" in done.stdout) == (
        1,
        True,
        True,
    )


def test_alerts_go_out_when_the_state_cannot_be_kept(slack):
    written_ago(30, "train.log", mlx_log() + CRASH)
    done = trainwatch("check", "train.log", "--state", "train.log/x", "--webhook", slack.url)
    assert (done.returncode, "cannot be used" in done.stderr, slack.kinds) == (2, True, ["error"])


def test_the_url_is_never_shown(slack):
    written_ago(30, "train.log", mlx_log() + TRACEBACK + f"OSError: no way to /services/{SECRET}\n")
    hook = f"echo cannot post to {slack.url} >&2; exit 1"
    done = trainwatch("check", "--webhook", slack.url, "--on-alert", hook, "--state", "state.json")
    assert "cannot post to (hidden)" in done.stderr
    wrong = trainwatch("check", "--webhook", slack.url.replace("http", "htp"))
    assert (wrong.returncode, "URL is not valid" in wrong.stderr) == (2, True)
    everything = (done, wrong.stdout, wrong.stderr, slack.accepted, Path("state.json").read_text())
    done.args = None
    assert "s3cr3t" not in repr(everything)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--alert-on", "error,crashes"], "'crashes' is no kind of alert"),
        (["--state", "train.log"], "that is one of the sources"),
        (["--prometheus", "train.log"], "that is some other file"),
    ],
)
def test_a_wrong_option_exits_with_2_and_leaves_the_log_alone(options, words):
    log = write(Path("train.log"), mlx_log())
    done = trainwatch("check", log, *options)
    assert (done.returncode, words in done.stderr, log.read_text()) == (2, True, mlx_log())


def test_the_warning_before_the_disk_fills(slack):
    write(Path("train.log"), mlx_log(saves=(100,)))
    sparse = write(Path("adapters/0000100_adapters.safetensors"), "weights")
    os.truncate(sparse, int(0.7 * shutil.disk_usage(".").free))
    assert trainwatch("check", "train.log", "--webhook", slack.url).returncode == 0
    sparse.unlink()
    (body,) = slack.accepted
    assert (body["kind"], "room for only one more checkpoint" in body["text"]) == (
        "disk-space",
        True,
    )


def test_the_metrics_file_holds_a_failed_run_under_its_escaped_name():
    name = 'a "b"\\'
    written_ago(30, "a.log", mlx_log(90) + mlx_line(100, 1.5) + CRASH)
    assert trainwatch("check", f"{name}=a.log", "--prometheus", "out/tw.prom").returncode == 1
    values = gauges("out/tw.prom")
    for gauge, value in {"trouble": 1, "step": 100, "total_steps": 1000, "loss": 1.5}.items():
        assert values[f"trainwatch_run_{gauge}", name, "a.log"] == value
    states = [key[-1] for key, value in values.items() if key[0].endswith("state") and value]
    assert (states, os.listdir("out")) == (["failed"], ["tw.prom"])


@pytest.mark.skipif(not servers.SSHD, reason="needs sshd (Debian: openssh-server)")
def test_cron_tells_of_a_host_that_is_down_and_that_is_back(slack, tmp_path, monkeypatch):
    log = write(tmp_path / "run/train.log", mlx_log())
    call = ("check", f"gpu1:{log}", "--state", "s.json", "--unreachable-after", "0.000001s")
    monkeypatch.setenv("TRAINWATCH_WEBHOOK", slack.url)
    with servers.sshd(tmp_path) as (_, ssh):
        monkeypatch.setenv("TRAINWATCH_SSH", f"{ssh} -p {servers.free_port()}")
        assert [trainwatch(*call).returncode for _ in range(2)] == [2, 2]
        monkeypatch.setenv("TRAINWATCH_SSH", ssh)
        assert trainwatch(*call).returncode == 0
    sent = [(body["run"], body["kind"]) for body in slack.accepted]
    assert sent == [("gpu1", "unreachable"), ("gpu1", "recovered")]


def test_the_monitor_posts_too_and_gives_its_command_no_all_clear(slack):
    log = write(Path("train.log"), mlx_log())
    hook = "echo $TRAINWATCH_KIND >> seen"
    options = ("--webhook", slack.url, "--on-alert", hook, "--prometheus", "tw.prom")
    with Terminal(TRAINWATCH, log, *options) as terminal:
        terminal.wait_for(lambda _: os.path.exists("tw.prom") and len(gauges("tw.prom")) > 5)
        append(log, CRASH + mlx_log(200, first=60))
        terminal.wait_for(lambda _: len(slack.accepted) == 2 and hook_calls())
    assert (slack.kinds, hook_calls()) == (["error", "recovered"], ["error"])

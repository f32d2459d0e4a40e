"""`export --follow` as a process: how it starts, keeps up and stops."""

import json
import signal
import subprocess
import threading
import time
from pathlib import Path

import pytest

from support import jobs
from support.exports import followed_export, written_steps
from support.logs import append, eventually, mlx_line, mlx_log, trainwatch, write
from trainwatch.cli.main import trainwatch as cli


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_an_export_that_is_stopped_and_run_again_neither_loses_nor_doubles(log, how):
    write(log, mlx_log(30) + mlx_line(40)[:50])
    with followed_export(log, "--to", "tensorboard", "-o", "tb") as first:
        eventually(lambda: written_steps("tb") == [10, 20, 30])
        append(log, mlx_line(40)[50:] + mlx_line(50))
        eventually(lambda: written_steps("tb") == [10, 20, 30, 40, 50])
        assert (
            "another trainwatch"
            in trainwatch("export", log, "--to", "tensorboard", "-o", "tb").stderr
        )
        first.send_signal(how)
        first.wait()
    (events,) = Path("tb").glob("events*")
    events.write_bytes(events.read_bytes()[:-9])  # as if it had died in mid-write
    append(log, mlx_line(60))
    with followed_export(log, "--to", "tensorboard", "-o", "tb"):
        eventually(lambda: written_steps("tb") == [10, 20, 30, 40, 50, 60])


def test_a_list_of_sources_is_followed_and_runs_keep_their_folders():
    write(Path("a/x/train.log"), mlx_log(10))
    listed = write(Path("jobs"), "a/x\nb/x/train.log\n")
    with followed_export(
        "@jobs", "--to", "tensorboard", "-o", "tb", stderr=subprocess.PIPE, text=True
    ) as process:
        assert "Waiting for it" in process.stderr.readline()
        write(Path("b/x/train.log"), mlx_log(20))
        eventually(lambda: (written_steps("tb/a"), written_steps("tb/b")) == ([10], [10, 20]))
        write(listed, "a/x\n")
        eventually(
            lambda: append("a/x/train.log", mlx_line(20)) or written_steps("tb/a") == [10, 20]
        )
    assert json.loads(Path("tb/trainwatch-export.json").read_text())["version"] == 1


def test_json_lines_stream_to_stdout(log):
    write(log, mlx_log(10))
    with followed_export(log, "--to", "jsonl", stdout=subprocess.PIPE) as process:
        assert json.loads(process.stdout.readline())["step"] == 10
        append(log, mlx_line(20))
        assert json.loads(process.stdout.readline())["step"] == 20


def test_a_young_log_that_was_held_back_is_sent_when_its_input_ends():
    done = trainwatch("export", "-", "--to", "jsonl", "--follow", input=jobs.log_text(1, 2))
    assert [json.loads(line)["step"] for line in done.stdout.splitlines()] == [1, 2]


def test_a_young_log_that_was_held_back_is_sent_when_the_export_is_stopped(monkeypatch, capsys):
    jobs.files({"old.log": mlx_log(10), "young.log": jobs.log_text(1, 2)})
    jobs.age("young.log", -86_400)  # a log from the future never looks quiet
    real_sleep = time.sleep

    def stop_once_a_row_is_out(seconds):
        """Stands in for a SIGTERM that arrives in the pause between two updates."""
        if threading.current_thread() is threading.main_thread() and (rows := new_rows()):
            assert rows == [("old", 10)]
            raise SystemExit(143)
        real_sleep(seconds)

    def new_rows():
        rows = map(json.loads, capsys.readouterr().out.splitlines())
        return [(row["run"], row["step"]) for row in rows]

    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr(time, "sleep", stop_once_a_row_is_out)
    with pytest.raises(SystemExit):
        cli(["export", "old.log", "young.log", "--to", "jsonl", "--follow"])
    assert new_rows() == [("young", 1), ("young", 2)]

"""Among many runs, routine lines may wait, and nothing else does."""

import gzip
from pathlib import Path

import pytest

from support.jobs import log_text
from support.logs import TRACEBACK, append, eventually, write
from trainwatch.core.config.options import ReadOptions
from trainwatch.core.live import pacing
from trainwatch.core.live.monitor import Monitor
from trainwatch.core.live.once import read_once
from trainwatch.core.live.watchlist import Watchlist

START, NEXT = log_text(1, 40), log_text(41, 42)


def file_that_was_read(path, data):
    path.write_bytes(data)
    (file,) = read_once(Watchlist([str(path)]), ReadOptions()).files.values()
    return file


@pytest.mark.parametrize(
    ("now", "is_routine"),
    [
        (START, True),
        (START + NEXT, True),
        (START + NEXT[:-9], True),
        (START + NEXT + TRACEBACK, False),
        (START + NEXT.replace("loss ", "loss nan "), False),
        (START + log_text(41, 2000), False),
        (log_text(1, 10), False),
        ("another log\n" + START, False),
    ],
    ids=range(8),
)
def test_only_lines_with_known_words_are_routine(log, now, is_routine):
    file = file_that_was_read(log, START.encode())
    log.write_text(now)
    assert pacing.has_only_routine_lines(file) == is_routine


def test_a_packed_or_deleted_log_never_waits(log):
    assert not pacing.has_only_routine_lines(file_that_was_read(log, gzip.compress(START.encode())))
    file = file_that_was_read(log, START.encode())
    log.unlink()
    assert not pacing.has_only_routine_lines(file)


def test_the_wait_grows_with_the_files_and_stays_short_of_a_stall():
    waits = [pacing.longest_wait(files, None) for files in (50, 100, 5000)]
    assert waits == [0, 20, 30]
    assert pacing.longest_wait(5000, stall_after=8) == 2


def test_a_run_off_the_screen_waits_until_it_fails_or_is_shown_or_is_due(monkeypatch):
    wait = [3600]
    monkeypatch.setattr(pacing, "longest_wait", lambda files, stall_after: wait[0])
    names = ["shown", "scrolled-to", "failing", "other"]
    for name in names:
        write(Path(name, "train.log"), START)
    with Monitor(Watchlist(["."]), ReadOptions()) as monitor:

        def steps():
            runs = {run.name: run.step for run in monitor.snapshots()}
            return [runs[name] for name in names]

        eventually(lambda: monitor.caught_up)
        keys = {run.name: run.key for run in monitor.snapshots()}
        monitor.set_runs_on_screen([keys["shown"]])
        for name in reversed(names):
            append(Path(name, "train.log"), NEXT + TRACEBACK * (name == "failing"))
        eventually(lambda: steps() == [42, 40, 42, 40])
        monitor.set_runs_on_screen([keys["scrolled-to"]])
        eventually(lambda: steps() == [42, 42, 42, 40])
        wait[0] = 0
        eventually(lambda: steps() == [42, 42, 42, 42])

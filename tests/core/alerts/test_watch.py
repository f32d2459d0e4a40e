"""Trouble from before watching began, and runs that appear or change their key later."""

import math
import time
from dataclasses import replace
from pathlib import Path

from support import jobs
from support.alerts import CANCELLED, CRASH, LOG, MINUTE, START, Pager, steps
from support.following import Follower
from support.logs import (
    megatron_log,
    mlx_log,
    runs_in,
    write,
)
from trainwatch.core.alerts.alerter import Alerter


def test_old_trouble_is_history_however_slowly_it_is_read():
    follower = Follower(write(LOG, megatron_log([5.0] * 600) + CANCELLED))
    alerter, more = Alerter(), True
    while more:
        more = follower.file.advance()
        assert alerter.update([follower.snapshot()], time.time() + MINUTE) == []


def test_history_is_owed_no_all_clear_and_is_no_turn_of_a_loop():
    pager = Pager("following", text=mlx_log() + CRASH + START + steps(60, 100) + CRASH)
    assert pager.after(START + steps(60, 100) + CRASH) == ["error"]
    LOG.unlink()
    assert Pager("following", text=mlx_log() + CRASH).after(START + steps(60, 200)) == []


def test_a_job_that_is_dead_when_it_first_shows_is_news():
    alerter, now = Alerter(), time.time()
    write(Path("a/train.log"), mlx_log() + CRASH)
    assert alerter.update(runs_in("."), now - MINUTE) == []
    write(Path("b/train.log"), mlx_log(50) + CRASH)
    assert [alert.run.name for alert in alerter.update(runs_in("."), now + MINUTE)] == ["b"]


def test_the_first_job_in_an_empty_folder_has_no_history():
    alerter, now = Alerter(), time.time()
    alerter.update([], now - MINUTE, final=True)
    write(LOG, mlx_log() + CRASH + START + steps(60, 70))
    assert [alert.kind for alert in alerter.update(runs_in("."), now)] == ["error"]


def test_a_run_is_known_again_when_a_later_job_joins_it():
    alerter, now = Alerter(look_back=math.inf), time.time() + 30
    jobs.files({"slurm-1.out": jobs.log_text() + jobs.ERROR})
    assert [alert.kind for alert in alerter.update(runs_in("."), now)] == ["error"]
    jobs.files({"slurm-2.out": jobs.log_text(31, 60)})
    (run,) = runs_in(".")
    alerts = alerter.update([replace(run, key="another key")], now)
    assert [alert.kind for alert in alerts] == ["recovered"]

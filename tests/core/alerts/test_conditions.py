"""Faults and warnings raise an alert when they begin, and not at each poll."""

import math
from dataclasses import replace

from support.alerts import START, Pager, steps
from support.logs import (
    megatron_line,
    megatron_log,
)


def test_a_filling_disk_is_told_once_though_its_space_comes_and_goes():
    pager = Pager("following")
    low = replace(pager.follower.run, disk_warning="the disk has no room for a checkpoint")
    raised = [pager.alerter.update([run], pager.now) for run in [low, pager.follower.run] * 3]
    assert [alert.kind for alerts in raised for alert in alerts] == ["disk-space"]


def test_a_nan_that_comes_and_goes(manner):
    pager, raised = Pager(manner), []
    for step in range(110, 400, 50):
        raised += pager.after(steps(step, step, math.nan)) + pager.after(
            steps(step + 10, step + 40)
        )
    assert raised == ["nan", "recovered", "nan"]


def test_a_nan_that_a_relaunch_meets_again(manner):
    pager = Pager(manner)
    assert pager.after(steps(110, 130, math.nan)) == ["nan"]
    assert pager.alerts[0].text == "Diverged at step 110: loss is nan."
    assert pager.after(START) + pager.after(steps(60, 100)) == []
    assert pager.after(steps(110, 120, math.nan)) == ["nan"]


def test_a_slowdown_is_on_offer(manner):
    pager = Pager(manner, wanted=["slowdown"], text=megatron_log([5.0] * 100))
    slow = [megatron_line(step, ms=3000.0, total=10**6) for step in range(101, 200)]
    assert pager.after("".join(slow[:50])) + pager.after("".join(slow[50:])) == ["slowdown"]

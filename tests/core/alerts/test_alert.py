"""Which alerts a destination gets."""

import math

from support.alerts import CANCELLED, CRASH, HOUR, START, Pager, steps
from trainwatch.core.alerts.alert import TROUBLE_ONLY, AlertFilter
from trainwatch.core.alerts.memory import Memory
from trainwatch.core.alerts.watch import AlertWatch


def test_only_the_chosen_kinds_are_told_and_cleared(manner):
    pager = Pager(manner, wanted=["stall", "recovered", "finish"])
    assert pager.after(CRASH) + pager.after(START + steps(60, 200)) == []
    assert pager.after(seconds=3 * HOUR) == ["stall"]
    assert pager.after(steps(210, 1000)) == ["recovered", "finish"]
    assert pager.after(seconds=HOUR) == []


def test_the_end_of_a_stall_goes_to_whoever_needs_it():
    pager, watch = Pager("following", wanted=["stop"]), AlertWatch(Memory(), look_back=math.inf)
    assert pager.after(seconds=HOUR) == []
    watch.new_alerts([pager.follower.run], pager.now)
    assert pager.after(CANCELLED) == ["stop"]
    (sequel,) = watch.new_alerts([pager.follower.run], pager.now)
    assert (TROUBLE_ONLY.accepts(sequel), AlertFilter().accepts(sequel)) == (True, False)

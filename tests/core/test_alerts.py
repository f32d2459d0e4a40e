import time
from pathlib import Path

from support.logs import append, megatron_log, write
from trainwatch.core.following.options import ReadOptions
from trainwatch.core.following.tracker import Tracker
from trainwatch.core.following.watchlist import Watchlist
from trainwatch.core.health.alerts import AlertWatch

CANCELLED = "slurmstepd: error: *** JOB 81 ON n1 CANCELLED AT 2024-01-01T12:00:00 ***\n"


def alerts_while_reading(tracker, watch):
    """Looks after every chunk, as a busy machine's monitor may."""
    kinds, more = [], True
    while more:
        more = tracker.advance()
        kinds += [alert.event.kind for alert in watch.new_alerts(tracker.snapshots(), time.time())]
    return kinds


def following(text):
    (target,) = Watchlist([str(write(Path("train.log"), text))]).targets()
    return Tracker(target, ReadOptions(), live=True), AlertWatch()


def test_old_trouble_is_history_however_slowly_it_is_read():
    assert alerts_while_reading(*following(megatron_log([5.0] * 600) + CANCELLED)) == []


def test_new_trouble_is_told_once():
    tracker, watch = following(megatron_log([5.0] * 600))
    assert alerts_while_reading(tracker, watch) == []
    append("train.log", CANCELLED)
    assert alerts_while_reading(tracker, watch) == ["stop"]
    assert alerts_while_reading(tracker, watch) == []

import time
from dataclasses import replace
from pathlib import Path

from support.alerts import HOUR, MINUTE
from support.logs import (
    mlx_log,
    runs_in,
    write,
)
from trainwatch.core.alerts.alerter import Alerter
from trainwatch.core.errors import DisconnectedError, MissingError


def test_one_alert_for_a_host_that_stays_out_of_reach():
    for name in "ab":
        write(Path(name, "train.log"), mlx_log(1000))
    runs, alerter, now = runs_in("."), Alerter(), time.time()
    problem = DisconnectedError("gpu1: no answer.")
    cut_off = [replace(run, reading=replace(run.reading, problem=problem)) for run in runs]

    def raised(runs, minutes):
        return [(a.run.name, a.kind) for a in alerter.update(runs, now + minutes * MINUTE)]

    assert raised(cut_off, 0) + raised(runs, 9) + raised(cut_off, 10) + raised(cut_off, 19) == []
    assert raised(cut_off, 20) + raised(cut_off, 60) == [("gpu1", "unreachable")]
    assert raised(runs, 61) == [("gpu1", "recovered")]


def test_a_missing_source_is_out_of_reach_only_if_a_run_was_going_there():
    missing, now = [], time.time()
    alerter = Alerter(problems=lambda: missing)
    alerter.update(runs_in(write(Path("mount/a/train.log"), mlx_log())), now)
    missing += [MissingError("mount: no such file."), MissingError("later: no such file.")]
    alerter.update([], now)
    assert [alert.run.name for alert in alerter.update([], now + HOUR)] == ["mount"]

"""What a restart within one log does to its record."""

import pytest

from support.jobs import ERROR, files, log_text, the_run
from support.logs import megatron_line, points, run_of

RUNNING = "".join(megatron_line(step, at=step) for step in (10, 20, 30))


def test_going_back_supersedes_every_series_from_there_on():
    validation = " validation loss at iteration 30 | lm loss value: 1.0E+00 |\n"
    run = run_of(RUNNING + validation + megatron_line(20, 4.0, at=100))
    assert (points(run), run.step, run.best) == ([(10, 5.0), (20, 4.0)], 20, None)
    assert run.series.superseded("train/loss")[0].steps.tolist() == [20, 30]
    (restart,) = run.findings.events
    assert (restart.kind, restart.text) == ("restart", "resumed, 20 steps and 1m 20s lost")
    assert run.productive_share == pytest.approx(1 / 9)


def test_separate_leaves_a_resume_within_a_log_alone():
    files({"a.log": log_text() + ERROR + log_text(31, 60)})
    assert the_run("a.log", separate=True).record.launches == 2


def test_a_validation_that_opens_a_relaunch_is_not_superseded():
    training = "".join(f"step {n} train loss {1 / max(n, 1):.3f}\n" for n in (0, 2, 3, 4))
    launch = "step 0 val loss {}\n" + training + "step 4 val loss {}\n"
    run = run_of(launch.format(9.5, 8.5) + launch.format(7.5, 6.5))
    assert points(run, "val/loss") == [(0, 7.5), (4, 6.5)]

import math
import time

import pytest

from support import logs
from support.logs import last_values, points, run_of
from support.tables import LOSSES, json_lines


@pytest.mark.parametrize("other", [None, True, "text", [], [{"loss": 9}], {}, "loss: 9, step: 1"])
def test_values_that_are_no_numbers(other):
    run = run_of(json_lines(lambda step, loss: {"other": other, "step": step, "loss": loss}))
    assert (points(run), list(run.series)) == (LOSSES, ["train/loss"])


def test_nested_objects_keep_their_values_apart():
    run = run_of(json_lines(lambda n, x: {"step": n, "actor": {"kl": x}, "critic": {"kl": 2 * x}}))
    assert last_values(run) == {"train/kl": 1.25, "critic/kl": 2.5}


def test_pythons_nan_and_text_between_records():
    text = json_lines(lambda n, x: {"step": n, "loss": math.nan if n == 101 else x})
    run = run_of('{"max_steps": 500, "seed": 1}\n' + text + logs.OUT_OF_MEMORY)
    assert math.isnan(run.series["train/loss"].last)
    assert (run.total_steps, run.status(time.time()).cause) == (500, "out-of-memory")


def test_an_elapsed_time_gives_the_time_of_a_step():
    run = run_of(json_lines(lambda n, x: {"step": n, "loss": x, "elapsed_time": f"1:{n - 80}:00"}))
    assert points(run, "speed/step_time_s") == [(100, 60), (101, 60)]

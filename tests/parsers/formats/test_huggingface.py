import math

import pytest

from support.formats import captured
from support.logs import run_of


def test_the_zero_that_hugging_face_prints_for_nan_is_no_minimum():
    run = captured("huggingface-nan")
    losses = run.series["train/loss"]
    assert (losses.last, run.diverged) == (0, True)
    assert losses.values[losses.extreme(lowest=True)] > 0
    assert math.isnan(losses.true_values[-1])


@pytest.mark.parametrize(
    ("epochs", "axis", "steps"),
    [((0.2, 0.4), "epoch", [0.2, 0.4]), ((0.01, 0.01), "record", [1, 2])],
)
def test_hugging_face_without_a_bar(epochs, axis, steps):
    run = run_of("".join(f"{{'loss': 1.5, 'epoch': {epoch}}}\n" for epoch in epochs))
    assert (run.record.axis, run.series["train/loss"].steps.tolist()) == (axis, steps)

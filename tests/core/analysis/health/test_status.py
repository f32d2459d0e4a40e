"""The state that a run's files give."""

import pytest

from support import jobs
from support.health import FALLING, START_UP, log_of, state
from support.logs import write


@pytest.mark.parametrize(
    ("line", "is_the_end"),
    [
        ("Epoch 7: early stopping", True),
        ("Early stopping, best iteration is:", True),
        (
            "EarlyStopping: Training stopped early as no improvement observed in last 50 epochs.",
            True,
        ),
        ("early stop since valid performance hasn't improved for last 10 runs", True),
        ("EarlyStopping counter: 2 out of 7", False),
        ("Early stopping at step 3 due to reaching max kl: 0.02", False),
        ("early_stopping: True", False),
    ],
)
def test_early_stopping_is_named_when_it_is_the_ending(log, line, is_the_end):
    run = jobs.summary(write(log, f"{log_of(loss=FALLING)}{line}\n"))
    assert (run["state"] == "finished", run["stopped_early"]) == (is_the_end, is_the_end)


def test_a_log_with_only_its_test_results_is_no_hang_at_the_start():
    start_up = "GPU available: True, used: True\n" + START_UP
    assert state(start_up, after=7200) == "stalled"
    assert state(start_up + "│     test_acc     │    0.7699    │\nbye\n", after=7200) == "waiting"

import pytest

from support.trackers import observe
from support.wandb_files import exits, field, framed, printed, row

TRACEBACK = 'Traceback (most recent call last):\n  File "train.py", line 9\n'


@pytest.mark.parametrize(
    ("records", "state", "cause", "text"),
    [
        ([exits(0)], "finished", None, "W&B recorded exit code 0"),
        ([exits(255)], "stopped", "interrupted", "W&B recorded exit code 255"),
        ([exits(-9)], "failed", "exception", "W&B recorded exit code -9"),
        ([field(23, b""), exits(1)], "stopped", "preempted", "W&B recorded exit code 1"),
        (
            [printed(TRACEBACK + "Key"), exits(1), printed("Error: 'x'\n")],
            *("failed", "exception", "KeyError: 'x'"),
        ),
        (
            [printed(TRACEBACK + "KeyError: 'x'\n"), row(1, {}), row(2, {}), exits(1)],
            *("failed", "exception", "W&B recorded exit code 1"),
        ),
    ],
)
def test_the_exit_code_and_the_last_output_give_the_ending(records, state, cause, text):
    ending = observe(framed(*records)).run.ending
    assert (ending.state, ending.cause, ending.text) == (state, cause, text)
    assert ending.vague == (text.startswith("W&B") and cause != "preempted")

"""Endings that do not mean what they seem to."""

import pytest

from support.failures import caught, raised
from support.health import STAMPED, state
from support.jobs import age, files, log_text, summary
from support.logs import TRACEBACK


def test_a_silent_run_has_finished_if_its_only_test_came_last():
    def table(last_rows):
        rows = "".join(f"{step},{2 - step / 10},{2.1 - step / 10},\n" for step in range(1, 6))
        files({"metrics.csv": "step,train_loss,val_loss,test_acc\n" + rows + last_rows})
        age("metrics.csv", 7200)
        return summary("metrics.csv")["state"]

    assert table("6,,,0.8\n") == "finished"
    assert table("") == table("6,,,0.8\n7,1.2,1.3,\n") == table("6,,,0.8\n7,,,0.9\n") == "stalled"


@pytest.mark.parametrize(
    ("after", "now", "later"),
    [
        ("", "finished", "finished"),
        ("Fold 1/5: accuracy 0.91\n", "finished", "finished"),
        ("===== Fold 2/5 =====\nloading the data\n", "running", "finished"),
        ("Starting trial 7\n" + TRACEBACK, "failed", "failed"),
        ("Fold 1\naccuracy 0.91\nDone\n", "finished", "finished"),
    ],
)
def test_a_run_has_not_finished_while_its_next_fold_starts(after, now, later):
    text = log_text(1, 40, total=40) + after
    assert (state(text), state(text, after=7200)) == (now, later)


def test_a_run_that_keeps_printing_tracebacks_fails_only_when_it_falls_silent():
    error = raised(None, "NameError: name 'x' is not defined")
    text = "".join(log_text(step, step, at=0) + error for step in range(1, 9))
    assert (state(text), state(text, after=7200)) == ("running", "failed")
    assert state(text + log_text(9, 9, at=0) + raised(None, "MemoryError")) == "failed"
    assert state(log_text(1, 9, at=0) + error) == "failed"


@pytest.mark.parametrize(
    "text",
    [
        "ERROR could not load a sample, skipping\n" + caught("ValueError: bad image"),
        caught("ValueError: bad image") + log_text(50, 52, at=0) + caught("KeyError: 7"),
        "Sample:\n```\n" + raised(None, "ZeroDivisionError: division by zero") + "```\n",
    ],
)
def test_an_exception_that_seems_handled_counts_only_after_silence(text):
    assert (state(STAMPED + text), state(STAMPED + text, after=7200)) == ("running", "failed")


def test_a_scripts_closing_line_in_the_first_half_counts_only_after_silence():
    early, late = (log_text(1, last) + "Training complete\n" for last in (49, 50))
    assert (state(early), state(early, after=7200)) == ("running", "finished")
    assert state(late) == "finished"

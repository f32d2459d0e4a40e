"""The words in which an incident is told."""

import time

import pytest

from support.failures import BAD, LOST_PEER, STEPS, launches, raised, srun
from support.logs import run_of
from trainwatch.core.analysis.incident_text import describe_incident


def described(text, before=STEPS):
    return describe_incident(run_of(before + text), time.time() + 9999)


@pytest.mark.parametrize(
    ("text", "what"),
    [
        (raised(None, BAD), f"The job failed at step 94. {BAD}."),
        (srun("Killed", 2), "Rank 2 on n1 was killed (SIGKILL) at step 94."),
        (srun("Killed", 2) + srun("Killed", 3), "2 ranks on n1 were killed (SIGKILL) at step 94."),
        (
            raised(0, BAD) + raised(2, BAD) + raised(1, LOST_PEER),
            f"Ranks 0 and 2 failed at step 94; 1 other rank followed. {BAD}.",
        ),
        ("srun: error: Node failure on n2\n", "The job lost the node n2 at step 94."),
    ],
)
def test_a_failure_is_told_with_who_what_and_when(text, what):
    assert described(text).what == what


def test_a_long_error_is_cut_at_the_end_of_a_sentence():
    sentence = f"ValueError: the batch is {'very ' * 10}odd."
    assert described(raised(None, f"{sentence} {'More ' * 40}")).what.endswith(sentence)


def test_victims_alone_are_not_called_the_cause():
    text = described(raised(0, LOST_PEER) + raised(5, LOST_PEER))
    assert "lost contact" in text.what and "not in these files" in text.advice


def test_a_log_that_just_ends_says_so():
    assert "The log just ends" in described("").what


def test_a_crash_that_keeps_coming_is_not_worth_a_retry():
    assert "a plain retry will not help" in described(launches(44, 44, 44), before="").advice

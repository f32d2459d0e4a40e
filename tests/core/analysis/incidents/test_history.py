"""The incidents of earlier launches, and how often one has repeated itself."""

import pytest

from support.failures import BAD, OOM, caught, incident, job_incident, launches, raised
from support.jobs import log_text
from support.logs import mlx_log, run_of


def past(text):
    return [(one.kind, one.step, one.repeats) for one in run_of(text).past_incidents]


def repeats(text):
    return incident(text, before="").repeats


def test_the_same_crash_again_and_again_is_counted():
    text = launches(44, 44, 44, 44)
    assert past(text) == [("exception", 44, 1), ("exception", 44, 2), ("exception", 44, 3)]
    assert repeats(text) == 4


def test_another_error_starts_the_count_again():
    text = launches(44) + log_text(41, 44) + raised(None, OOM)
    assert repeats(text) == 1
    assert repeats(text + log_text(41, 44) + raised(None, OOM)) == 2
    assert repeats(text + log_text(41, 44) + raised(None, BAD)) == 1


@pytest.mark.parametrize(("reached", "count"), [(43, 3), (46, 3), (47, 1)])
def test_a_launch_that_gets_more_than_two_reports_further_starts_the_count_again(reached, count):
    assert repeats(launches(44, 44, reached)) == count


@pytest.mark.parametrize(("reached", "count"), [(70, 2), (80, 1)])
def test_further_is_measured_in_reports_and_not_in_steps(reached, count):
    first = log_text(10, 50, every=10) + raised(None, BAD)
    assert repeats(first + log_text(30, reached, every=10) + raised(None, BAD)) == count


@pytest.mark.parametrize(
    ("reached", "count"),
    [((50, 50, 50), 3), ((44, 50, 50), 2), ((44, 44, 50), 1), ((44, 50, 50, 50), 3)],
)
def test_repeats_in_an_error_stream_leave_out_the_launches_that_were_outdone(reached, count):
    logs = {"job.out": launches(*reached, error=""), "job.err": raised(None, BAD) * 3}
    assert job_incident(logs).repeats == count


def test_two_repeats_in_an_error_stream_are_one_if_the_last_launch_got_further():
    logs = {"job.out": launches(44, 50, error=""), "job.err": raised(None, BAD) * 2}
    assert job_incident(logs).repeats == 1


def test_a_launch_that_left_no_message_was_killed():
    (one,) = run_of(launches(44, 50, error="")).past_incidents
    assert (one.kind, one.text, one.step) == ("killed", "it left no message", 44)
    assert one.is_explained is False


def test_silent_and_logged_deaths_stay_in_their_order():
    text = log_text(36, 44) + log_text(41, 45) + "Killed\n" + log_text(41, 43) + log_text(41, 44)
    assert past(text) == [("killed", 44, 1), ("killed", 45, 2), ("killed", 43, 3)]


def test_a_resume_from_the_very_first_step_shows_a_silent_death_too():
    assert past(log_text(1, 9) + log_text(2, 5)) == [("killed", 9, 1)]


@pytest.mark.parametrize(
    "text",
    [
        log_text(1, 9) + log_text(1, 5),
        log_text(1, 9) + "Training complete\n" + log_text(5, 7),
        log_text(1, 9) + "Resuming from checkpoint step_9.pt\n" + log_text(10, 12),
        log_text(1, 9) + caught(BAD) + log_text(10, 12),
    ],
)
def test_no_death_is_assumed_for_a_new_training_a_clean_resume_or_a_survived_error(text):
    assert past(text) == []


def test_only_the_latest_hundred_launches_are_diagnosed():
    text = log_text(36, 44) + ("Killed\n" + log_text(41, 44)) * 102
    assert len(past(text)) == 100


def test_a_launch_that_died_before_its_first_step_is_counted():
    start_up = "Starting training..., iters: 1000\n"
    assert past(start_up + raised(None, OOM) + mlx_log(50)) == [("gpu-memory", None, 1)]

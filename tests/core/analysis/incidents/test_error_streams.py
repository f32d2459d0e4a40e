"""Which lines of a file without steps are about the latest failure."""

import time

import pytest

from support.failures import (
    BAD,
    IB_WARNING,
    LOST_PEER,
    OOM,
    STAMPED_STEPS,
    cancelled,
    caught,
    job_incident,
    labelled,
    launches,
    raised,
    srun,
)

OTHER = "KeyError: 'label'"
THREE_LAUNCHES = launches(44, 44, 44, error="")
EXITED = srun("Exited with exit code 1")
CRASHED = "['python'] exits with return code = -11\n"


def last_of_three_launches(error_stream):
    return job_incident({"job.out": THREE_LAUNCHES, "job.err": error_stream})


def time_limit(hour):
    return cancelled("TIME LIMIT", at=f"2026-03-01T{hour:02}:00:00")


@pytest.mark.parametrize(
    ("error_stream", "text", "repeats"),
    [
        (raised(None, BAD), BAD, 1),
        (raised(None, OOM) + raised(None, BAD), BAD, 1),
        (raised(None, OOM) + raised(None, BAD) * 2, BAD, 2),
        (raised(None, BAD) * 3, BAD, 3),
        (raised(None, BAD) * 5, BAD, 3),
        (raised(None, BAD) + raised(None, OOM) + raised(None, BAD), BAD, 1),
        (caught(OTHER) + EXITED + caught(BAD) + EXITED, BAD, 1),
        (time_limit(5) + raised(None, BAD), BAD, 1),
        ((raised(0, BAD) + raised(1, OTHER)) * 2, BAD, 2),
        (raised(None, OOM) + caught(BAD) + caught(OTHER), BAD, 1),
    ],
)
def test_only_the_last_launch_of_an_appended_stream_is_diagnosed(error_stream, text, repeats):
    found = last_of_three_launches(error_stream)
    assert (found.text, found.repeats) == (text, repeats)


@pytest.mark.parametrize(
    "error_stream",
    [
        raised(0, BAD) + raised(1, OTHER),
        caught(BAD) + raised(None, OTHER),
        raised(None, BAD) + raised(None, LOST_PEER),
        raised(None, BAD) + labelled("  ", raised(None, BAD)),
        raised(None, BAD) + CRASHED,
        raised(None, BAD) + "Fatal Python error: Segmentation fault\n",
    ],
)
def test_the_lines_of_one_death_are_not_taken_for_two_launches(error_stream):
    found = last_of_three_launches(error_stream)
    assert (found.text, found.repeats) == (BAD, 1)


def test_stops_are_of_two_launches_if_their_times_differ():
    assert last_of_three_launches(time_limit(5) + time_limit(9)).repeats == 2
    assert last_of_three_launches(time_limit(5) + time_limit(5)).repeats == 1


def test_a_launcher_names_one_first_exit_in_each_launch():
    assert last_of_three_launches((CRASHED + EXITED) * 2).repeats == 2
    assert last_of_three_launches(CRASHED + EXITED + srun("Segmentation fault")).repeats == 1


def error_before_the_last_step(seconds):
    stamp = time.strftime("%F %T ", time.gmtime(1.7e9 + 94 - seconds))
    return labelled(stamp, raised(None, OTHER))


def cause_in(error_stream):
    return job_incident({"job.out": STAMPED_STEPS, "job.err": error_stream}).text


@pytest.mark.parametrize(
    ("seconds", "was_survived"),
    [
        (-600, False),
        (120, False),
        (121, True),
        (1800 - 121, True),
        (1800 - 120, False),
        (3 * 3600 + 60, False),
        (15 * 3600, False),
        (16 * 3600, True),
    ],
)
def test_an_error_before_the_last_step_is_dropped_unless_time_zones_may_explain_it(
    seconds, was_survived
):
    stream = error_before_the_last_step(seconds) + raised(None, BAD)
    assert cause_in(stream) == (BAD if was_survived else OTHER)


def test_everything_up_to_the_last_old_line_is_dropped():
    old = raised(None, OOM) + error_before_the_last_step(900) + error_before_the_last_step(600)
    assert cause_in(old + "Killed\n") == "Killed"


def test_a_time_without_a_year_takes_that_of_the_last_step():
    def cause(glog_time):
        return cause_in(
            labelled(f"E1114 {glog_time}.5 7 a.py:3] ", raised(None, OTHER)) + "Killed\n"
        )

    assert (cause("22:05:00"), cause("22:15:00")) == ("Killed", OTHER)


def test_an_old_error_stays_if_nothing_else_ends_the_job():
    assert cause_in(error_before_the_last_step(600)) == OTHER
    assert cause_in(error_before_the_last_step(600) + IB_WARNING) == OTHER

"""The times of incidents, their events, and failures after the last step."""

import os
import time

import pytest

from support.failures import (
    BAD,
    LOST_PEER,
    OOM,
    STAMPED_STEPS,
    STEPS,
    cancelled,
    caught,
    incident,
    labelled,
    raised,
    timed_out,
)
from support.jobs import files, log_text, the_run
from support.logs import OUT_OF_MEMORY, TRACEBACK, run_of
from trainwatch.core.analysis.health.events import Level

LAST_STEP_TIME = "2023-11-14T22:14:54"


def endings(run, after=0):
    events = run.notable_events(time.time() + after)
    return [event for event in events if event.kind in ("error", "stop")]


def in_march_2026(text):
    files({"train.log": text})
    os.utime("train.log", (1_772_400_000,) * 2)
    return the_run("train.log")


def test_a_running_or_finished_run_has_no_incident():
    assert incident("") is None
    assert incident("Training complete\n") is None


def test_one_snapshot_gives_the_incident_that_fits_the_time():
    run, now = run_of(STEPS), time.time()
    assert run.incident(now) is None
    assert run.incident(now + 9999).is_stall


@pytest.mark.parametrize(
    ("prefix", "expected"),
    [
        ("2026-03-01 03:12:09,120 ERROR ", "2026-03-01T03:12:09"),
        ("2026-03-01T03:12:09Z ", "2026-03-01T03:12:09+00:00"),
        ("2026-03-01T03:12:09.5+0530 ", "2026-03-01T03:12:09+05:30"),
        ("E1230 03:12:09.5 77 a.py:3] ", "2025-12-30T03:12:09"),
        ("2026-13-45 03:12:09 ", None),
        ("", None),
    ],
)
def test_a_time_is_as_the_log_gives_it(prefix, expected):
    run = in_march_2026(STEPS + prefix + raised(None, BAD))
    assert run.incident(time.time()).time == expected


def test_an_error_without_a_time_has_that_of_the_last_step():
    assert incident(raised(None, BAD), STAMPED_STEPS).time == LAST_STEP_TIME
    assert incident(cancelled(), STAMPED_STEPS).time == "2026-03-01T05:00:00"


def test_a_hang_begins_at_the_last_step_and_not_at_its_timeout():
    assert incident(timed_out(0), STAMPED_STEPS).time == LAST_STEP_TIME
    assert in_march_2026(STEPS + timed_out(0)).incident(0).time == "2026-03-01T09:10:11"


def test_a_failure_at_the_start_has_the_last_time_before_it():
    start_up = "2026-03-01 03:00:00 loading the data\n2026-03-01 03:05:00 building the model\n"
    assert incident("Killed\n", start_up).time == "2026-03-01T03:05:00"
    assert incident(cancelled(), start_up).time == "2026-03-01T05:00:00"
    assert incident("Killed\n", "loading the data\n").time is None


def test_an_earlier_incident_gets_its_year_too():
    run = in_march_2026(log_text(36, 44) + timed_out(0) + log_text(41, 44))
    assert [one.time for one in run.past_incidents] == ["2026-03-01T09:10:11"]


def test_an_incident_is_an_event_with_its_line_rank_and_time():
    (event,) = endings(run_of(STEPS + labelled("2026-03-01 03:00:00 ", raised(2, BAD))))
    assert (event.kind, event.level, event.text) == ("error", Level.TROUBLE, BAD)
    assert (event.step, event.place.line, event.rank) == (94, 9, 2)
    assert event.time == "2026-03-01T03:00:00"


def test_earlier_stops_and_survived_errors_are_notable_events():
    text = log_text(36, 44) + cancelled() + log_text(41, 42) + caught(BAD) + log_text(43, 46)
    assert [(event.kind, event.step, event.level) for event in endings(run_of(text))] == [
        ("stop", 44, Level.NOTABLE),
        ("error", 42, Level.NOTABLE),
    ]


def test_an_earlier_finish_is_no_stop():
    assert endings(run_of(log_text(1, 9) + "Training complete\n" + log_text(1, 5))) == []


def test_a_death_after_the_finish_is_only_an_event():
    run = run_of(log_text(96, 100) + "Training complete\n" + raised(None, BAD))
    assert (run.status(time.time()).state, run.incident(time.time())) == ("finished", None)
    (event,) = endings(run)
    assert (event.kind, event.level) == ("error", Level.NOTABLE)
    assert event.text == f"training finished, and then: {BAD}"


def test_a_death_before_the_finish_is_not_one_after_it():
    assert run_of(STEPS + raised(None, BAD)).failure_after_finish(time.time()) is None


@pytest.mark.parametrize(
    ("code", "error", "state"),
    [
        ("write(results)", "OSError: [Errno 28] No space left on device", "failed"),
        ("trainer.save_model(out)", "RuntimeError: tensors share memory", "failed"),
        ("plot(history)", "KeyError: 'acc'", "finished"),
    ],
)
def test_a_job_whose_final_save_fails_has_not_finished(code, error, state):
    run = run_of(log_text(96, 100) + f"{TRACEBACK}    {code}\n{error}\n")
    assert run.status(time.time()).state == state


def test_a_save_that_failed_but_was_caught_leaves_the_run_finished():
    text = log_text(96, 100) + caught("OSError: [Errno 28] No space left on device")
    assert run_of(text).status(time.time()).state == "finished"


def test_a_failure_before_steps_that_may_be_flushed_output_is_diagnosed():
    found = incident(raised(0, LOST_PEER) + raised(2, OOM) + STEPS, before="")
    assert (found.kind, found.rank, found.step) == ("gpu-memory", 2, 94)


@pytest.mark.parametrize("seconds_later", [0, 7200])
def test_a_crash_after_a_closing_line_is_a_failure_only_in_the_first_half(seconds_later):
    now, ending = time.time() + seconds_later, "Training complete\n" + OUT_OF_MEMORY
    early, late = (run_of(log_text(1, last) + ending) for last in (30, 80))
    assert (early.status(now).state, early.incident(now).kind) == ("failed", "gpu-memory")
    assert (late.status(now).state, late.incident(now)) == ("finished", None)


def test_a_caught_error_after_a_closing_line_is_no_failure():
    run = run_of(log_text(1, 30) + "Training complete\n" + caught(BAD))
    assert run.status(time.time() + 7200).state == "finished"

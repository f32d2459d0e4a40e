"""A run is alive while it makes steps, whatever else it prints."""

import os
import time
from pathlib import Path

import pytest

from support.failures import caught, raised
from support.following import Follower
from support.jobs import age, files, log_text, summary
from support.logs import TRACEBACK, append, mlx_log, run_of, trainwatch, write
from trainwatch.core.analysis.story import story_of

STAMPED = log_text(1, 49, at=0)
START_UP = "initialized process group\nloading the dataset\nbuilding the model\n"


def stamped(seconds, text):
    return time.strftime("%F %T ", time.gmtime(1.7e9 + 49 + seconds)) + text + "\n"


def state(text, after=0):
    return run_of(text).status(time.time() + after).state


def every_20_s(until, text):
    return "".join(stamped(at, text.format(at // 20)) for at in range(20, until, 20))


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("WARNING NET/IB: port error; retrying", "stalled"),
        ("connecting to the data server, attempt {}/900", "stalled"),
        ("gpu 0: util 0%, 5{} W", "stalled"),
        ("alive", "stalled"),
        ("validation batch {}/900", "running"),
        ("generated sample {}", "running"),
    ],
)
def test_only_a_counter_that_moves_keeps_a_run_alive(line, expected):
    assert state(STAMPED + every_20_s(3000, line)) == expected


def test_a_chatty_hang_is_timed_from_its_last_step():
    run, now = run_of(STAMPED + every_20_s(800, "WARNING still no data")), time.time()
    assert (round(run.idle(now), -1), run.eta(now)) == (780, None)
    assert "no step in 13m 00s. It still prints: WARNING still no data." in story_of(run, now).what


def test_a_library_in_another_time_zone_is_no_sign_of_a_hang():
    assert state(STAMPED + "[W1115 06:14:09.1 a.cpp:3] Warning: an old option\n") == "running"


def test_without_timestamps_a_follower_remembers_when_the_step_came():
    log = write(Path("train.log"), log_text(1, 49))
    age(log, 900)
    follower = Follower(log)
    follower.poll()
    append(log, "WARNING still no data\n" * 5)
    follower.poll()
    assert follower.run.status(time.time()).state == "stalled"
    append(log, log_text(50, 50))
    follower.poll()
    assert follower.run.status(time.time()).state == "running"


@pytest.mark.parametrize("line", ["Running validation ...", "Saving checkpoint", "compiling it"])
def test_a_first_long_task_gets_more_patience(line):
    text = STAMPED + stamped(0, line)
    assert [state(text, after) for after in (1500, 2000)] == ["running", "stalled"]


def test_a_task_that_has_ended_or_has_been_timed_gets_none():
    assert state(STAMPED + stamped(0, "Saving it") + stamped(1, "Saved it"), 500) == "stalled"
    earlier = log_text(1, 20, at=0) + "step 20 | val_loss 3.1\n" + log_text(21, 49, at=0)
    assert state(earlier + stamped(0, "Running validation ..."), 500) == "stalled"


def test_a_start_up_has_half_an_hour():
    assert [state(START_UP, after) for after in (1700, 1900)] == ["waiting", "stalled"]
    assert state("some notes\nabout nothing\n", 9999) == "waiting"
    assert state(START_UP + "all done\n", 9999) == "waiting"
    noisy = stamped(0, "world size 8, loading the dataset") + every_20_s(2000, "waiting for rank 3")
    assert state(noisy) == "stalled"


def test_the_users_limit_overrides():
    age(write(Path("train.log"), log_text(1, 49)), 700)
    statuses = [
        trainwatch("check", "train.log", *options).returncode
        for options in ([], ["--stall-after", "1h"], ["--stall-after=11m"], ["--stall-after=soon"])
    ]
    assert statuses == [1, 0, 1, 2]


def test_a_log_that_just_ends_says_so_and_last_lines_are_shown():
    later = time.time() + 9999
    assert "The log just ends" in story_of(run_of(STAMPED), later).what
    run = run_of(STAMPED + "the mount is stale\nthe mount is stale\nFATAL: giving up\n")
    assert [(q.place.line, q.text) for q in run.incident(later).last_lines] == [
        (51, "the mount is stale"),
        (52, "FATAL: giving up"),
    ]


def test_buffering_is_blamed_only_on_evidence():
    def is_blamed(text):
        return "PYTHONUNBUFFERED" in story_of(run_of(text), time.time() + 9999).text

    whole = log_text(1, 49)
    in_blocks = "#" * (8191 - len(whole)) + "\n" + whole
    assert list(map(is_blamed, (whole, whole[:-9], in_blocks, mlx_log()[:-9]))) == [
        *(False, True, True, False)
    ]


def test_another_files_warnings_are_no_progress_but_its_steps_are():
    files({"job.out": log_text(1, 49), "job.err": "WARNING still no data\n" * 5})
    age("job.out", 900)
    assert summary()["state"] == "stalled"
    os.remove("job.err")
    files({"job.err": log_text(1, 60)})
    assert summary()["state"] == "running"


def test_a_job_that_hangs_while_starting_is_found_in_its_folder():
    files({"a/train.log": START_UP + "building the optimizer\n", "b/eval.out": START_UP})
    age("a/train.log", 3600)
    age("b/eval.out", 3600)
    assert (summary(".")["state"], len(summary(".")["files"])) == ("stalled", 1)


def test_a_silent_run_has_finished_if_its_only_test_came_last():
    def table(last_rows):
        rows = "".join(f"{step},{2 - step / 10},{2.1 - step / 10},\n" for step in range(1, 6))
        files({"metrics.csv": "step,train_loss,val_loss,test_acc\n" + rows + last_rows})
        age("metrics.csv", 7200)
        return summary("metrics.csv")["state"]

    assert table("6,,,0.8\n") == "finished"
    assert table("") == table("6,,,0.8\n7,1.2,1.3,\n") == table("6,,,0.8\n7,,,0.9\n") == "stalled"


def test_a_log_with_only_its_test_results_is_no_hang_at_the_start():
    start_up = "GPU available: True, used: True\n" + START_UP
    assert state(start_up, after=7200) == "stalled"
    assert state(start_up + "│     test_acc     │    0.7699    │\nbye\n", after=7200) == "waiting"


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


def test_a_report_at_step_0_leaves_time_for_a_compile():
    text = "compiling the model...\nstep 0: train loss 10.9885, val loss 10.9898\n"
    assert (state(text, after=1500), state(text, after=2000)) == ("running", "stalled")

"""How long a run may go without a step."""

import os
import time
from pathlib import Path

import pytest

from support.following import Follower
from support.health import STAMPED, START_UP, every_20_s, stamped, state
from support.jobs import age, files, log_text, summary
from support.logs import append, megatron_line, mlx_log, run_of, trainwatch, write
from trainwatch.core.analysis.incident_text import describe_incident


@pytest.mark.parametrize(
    ("gaps", "patience"),
    [
        pytest.param([1] * 20, 90, id="at least 90 seconds"),
        pytest.param([60] * 20, 300, id="five usual gaps"),
        pytest.param([1] * 10 + [400] + [1] * 9, 800, id="twice the longest gap"),
        pytest.param([1] * 10 + [9000] + [1] * 9, 7200, id="which counts as an hour at most"),
    ],
)
def test_the_patience_follows_the_rhythm_of_the_steps(gaps, patience):
    text = "".join(megatron_line(n + 1, at=sum(gaps[:n])) for n in range(len(gaps) + 1))
    assert [state(text, patience + late) for late in (-1, 1)] == ["running", "stalled"]


def test_without_any_times_the_patience_is_ten_minutes():
    assert [state(log_text(1, 9), after) for after in (599, 601)] == ["running", "stalled"]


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


def test_buffering_is_blamed_only_on_evidence():
    def is_blamed(text):
        return "PYTHONUNBUFFERED" in describe_incident(run_of(text), time.time() + 9999).text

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


def test_a_report_at_step_0_leaves_time_for_a_compile():
    text = "compiling the model...\nstep 0: train loss 10.9885, val loss 10.9898\n"
    assert (state(text, after=1500), state(text, after=2000)) == ("running", "stalled")

"""Which endings raise an alert, both for a check that follows and for one that cron starts."""

import pytest

from support import jobs
from support.alerts import CANCELLED, CRASH, HOUR, MINUTE, START, Pager, steps
from support.logs import (
    OUT_OF_MEMORY,
    TRACEBACK,
)


def test_one_alert_an_incident_and_an_all_clear_only_once_it_gets_further(manner):
    pager = Pager(manner)
    assert pager.after(CRASH) == ["error"]
    assert "corrupt sample" in pager.alerts[0].text
    assert pager.after(seconds=5 * MINUTE) == []
    assert pager.after(START) == []
    assert pager.after(steps(60, 100)) == []
    assert pager.after(steps(110, 120)) == ["recovered"]
    assert pager.alerts[0].text == "Recovered from the failure: training at step 120 of 1,000."
    assert pager.after(steps(130, 140)) == []
    assert pager.after(CRASH) == ["error"]


def test_a_refined_cause_does_not_page_again(manner):
    pager = Pager(manner)
    assert pager.after(TRACEBACK) == ["error"]
    assert pager.after("torch.OutOfMemoryError: CUDA out of memory.\n") == []
    assert pager.after(START + steps(60, 70)) == []


def test_a_crash_and_a_relaunch_between_two_looks(manner):
    pager = Pager(manner)
    assert pager.after(CRASH + START + steps(60, 70)) == ["error"]
    assert pager.alerts[0].text.endswith("It has been launched again since.")
    assert pager.after(steps(80, 110)) == ["recovered"]
    assert pager.after(OUT_OF_MEMORY + START + steps(100, 150)) == ["error", "recovered"]


@pytest.mark.parametrize("turns_a_look", [1, 3])
def test_a_crash_loop_is_told_once(manner, turns_a_look):
    pager = Pager(manner)
    raised = pager.after(CRASH)
    for _ in range(4):
        raised += pager.after((START + steps(60, 100) + CRASH) * turns_a_look)
    raised += pager.after(START + steps(60, 100)) + pager.after(seconds=MINUTE)
    assert raised == ["error", "crash-loop"]
    assert pager.after(steps(110, 120)) == ["recovered"]


def test_a_loop_that_is_over_by_the_next_look_is_not_said_to_go_on(manner):
    pager = Pager(manner)
    assert pager.after(CRASH + (START + steps(60, 100) + CRASH) * 3) == ["error", "crash-loop"]
    assert "launched again" not in pager.alerts[-1].text


def test_a_loop_that_creeps_forward_is_told_once_too(manner):
    pager, raised = Pager(manner), []
    for step in range(100, 400, 30):
        raised += pager.after(CRASH) + pager.after(START + steps(step - 10, step + 30))
    assert raised == ["error", "recovered", "error", "recovered", "crash-loop"]
    later = [pager.after(steps(step, step), MINUTE) for step in range(410, 530, 10)]
    assert [one for one in later if one] == [["recovered"]]


def test_another_cause_or_a_relaunch_after_a_long_rest_is_news(manner):
    pager = Pager(manner)
    assert pager.after(CRASH) == ["error"]
    assert pager.after(START + steps(60, 100) + CRASH) == ["crash-loop"]
    assert pager.after(START + steps(60, 70) + OUT_OF_MEMORY) == ["error"]
    assert pager.after(seconds=8 * HOUR) == []
    assert pager.after(START + steps(60, 100) + CRASH) == ["error"]


def test_a_run_that_starts_over_recovers_by_lasting(manner):
    pager = Pager(manner, text=START + steps(10, 900))
    assert pager.after(CRASH) + pager.after(START + steps(10, 20)) == ["error"]
    raised = [pager.after(steps(step, step), MINUTE) for step in range(30, 350, 10)]
    assert raised.index(["recovered"]) == 29


def test_a_log_that_each_launch_writes_anew(manner):
    pager = Pager(manner)
    assert pager.after(CRASH) == ["error"]
    assert pager.after(START + steps(60, 70), anew=True) == []
    assert pager.after(steps(80, 100) + CRASH) == ["crash-loop"]
    assert pager.after(START + steps(60, 200) + OUT_OF_MEMORY, anew=True) == ["error"]


def test_a_stall_and_its_end_are_one_incident(manner):
    pager = Pager(manner)
    assert pager.after(seconds=HOUR) == ["stall"]
    assert pager.after(steps(110, 110)) == ["recovered"]
    assert pager.after(seconds=3 * HOUR) == ["stall"]
    assert pager.after(CANCELLED) == []


def test_a_kill_that_left_no_word_is_told_once(manner):
    pager = Pager(manner, text=jobs.log_text(1, 40))
    assert pager.after(jobs.log_text(21, 30)) == ["error"]
    assert pager.after(jobs.log_text(31, 50)) == ["recovered"]
    assert pager.after(seconds=3 * HOUR) == ["stall"]
    assert pager.after(jobs.log_text(41, 60)) == ["recovered"]

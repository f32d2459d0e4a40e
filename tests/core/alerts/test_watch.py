"""Which alerts a run's life gives, to a pager that follows it and to one that cron starts."""

import math
import os
import time
from dataclasses import replace
from pathlib import Path

import pytest

from support import jobs
from support.following import Follower
from support.logs import (
    OUT_OF_MEMORY,
    TRACEBACK,
    append,
    megatron_line,
    megatron_log,
    mlx_line,
    mlx_log,
    runs_in,
    write,
)
from trainwatch.core.alerts import kinds
from trainwatch.core.alerts.alert import TROUBLE_ONLY, AlertFilter
from trainwatch.core.alerts.alerter import Alerter
from trainwatch.core.alerts.memory import Memory
from trainwatch.core.alerts.watch import AlertWatch
from trainwatch.core.analysis.story import story_of
from trainwatch.core.errors import DisconnectedError, MissingError

LOG = Path("train.log")
START = "Starting training..., iters: 1000\n"
CRASH = TRACEBACK + "ValueError: corrupt sample\n"
CANCELLED = "slurmstepd: error: *** JOB 81 ON n1 CANCELLED AT 2024-01-01T12:00:00 ***\n"
MINUTE, HOUR = 60, 3600


def steps(first, last, loss=None):
    return "".join(mlx_line(step, loss) for step in range(first, last + 1, 10))


class Pager:
    """Has a clock of its own, which the log's time of change follows."""

    def __init__(self, manner, wanted=kinds.DEFAULT, text=None):
        self.now, self.wanted, self.alerts = time.time(), wanted, []
        self.follower = Follower(LOG) if manner == "following" else None
        self.alerter = Alerter(wanted=wanted)
        assert self.after(text or START + steps(10, 100)) == []

    def after(self, text="", seconds=25, *, anew=False):
        """The kinds of the alerts that a look gives, so long after the text was written."""
        if text:
            (write if anew else append)(LOG, text)
            os.utime(LOG, (self.now, self.now))
        self.now += seconds
        if self.follower:
            self.follower.settle()
            self.alerts = self.alerter.update([self.follower.run], self.now)
        else:
            alerter = Alerter(wanted=self.wanted, state="state.json", look_back=math.inf)
            self.alerts = alerter.update(alerter.recalled(runs_in(LOG)), self.now, final=True)
            alerter.close()
            assert alerter.new_problems() == []
        return [alert.kind for alert in self.alerts]


@pytest.fixture(params=["following", "cron"])
def manner(request):
    return request.param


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
    told = pager.after(CRASH)
    for _ in range(4):
        told += pager.after((START + steps(60, 100) + CRASH) * turns_a_look)
    told += pager.after(START + steps(60, 100)) + pager.after(seconds=MINUTE)
    assert told == ["error", "crash-loop"]
    assert pager.after(steps(110, 120)) == ["recovered"]


def test_a_loop_that_is_over_by_the_next_look_is_not_said_to_go_on(manner):
    pager = Pager(manner)
    assert pager.after(CRASH + (START + steps(60, 100) + CRASH) * 3) == ["error", "crash-loop"]
    assert "launched again" not in pager.alerts[-1].text


def test_a_loop_that_creeps_forward_is_told_once_too(manner):
    pager, told = Pager(manner), []
    for step in range(100, 400, 30):
        told += pager.after(CRASH) + pager.after(START + steps(step - 10, step + 30))
    assert told == ["error", "recovered", "error", "recovered", "crash-loop"]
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
    told = [pager.after(steps(step, step), MINUTE) for step in range(30, 350, 10)]
    assert told.index(["recovered"]) == 29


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


def test_the_end_of_a_stall_goes_to_whoever_needs_it():
    pager, watch = Pager("following", wanted=["stop"]), AlertWatch(Memory(), look_back=math.inf)
    assert pager.after(seconds=HOUR) == []
    watch.new_alerts([pager.follower.run], pager.now)
    assert pager.after(CANCELLED) == ["stop"]
    (sequel,) = watch.new_alerts([pager.follower.run], pager.now)
    assert (TROUBLE_ONLY.accepts(sequel), AlertFilter().accepts(sequel)) == (True, False)


def test_warnings_without_steps_are_a_stall_and_no_recovery(manner):
    pager = Pager(manner)
    told = [pager.after("WARNING: the data loader is slow\n", MINUTE) for _ in range(12)]
    assert [one for one in told if one] == [["stall"]]


def test_a_kill_that_left_no_word_is_told_once(manner):
    pager = Pager(manner, text=jobs.log_text(1, 40))
    assert pager.after(jobs.log_text(21, 30)) == ["error"]
    assert pager.after(jobs.log_text(31, 50)) == ["recovered"]
    assert pager.after(seconds=3 * HOUR) == ["stall"]
    assert pager.after(jobs.log_text(41, 60)) == ["recovered"]


def test_the_alert_blames_the_rank_that_the_launcher_names_later():
    pager = Pager("following")
    victim = "".join(f"[rank0]: {line}\n" for line in jobs.VICTIM.splitlines())
    assert pager.after(victim, seconds=3) == []
    assert pager.after("srun: error: gpu018: task 2: Killed\n") == ["error"]
    (alert,) = pager.alerts
    assert (alert.incident.rank, alert.incident.node) == (2, "gpu018")
    assert alert.text == story_of(alert.run, pager.now).text


def test_a_filling_disk_is_told_once_though_its_space_comes_and_goes():
    pager = Pager("following")
    low = replace(pager.follower.run, disk_warning="the disk has no room for a checkpoint")
    told = [pager.alerter.update([run], pager.now) for run in [low, pager.follower.run] * 3]
    assert [alert.kind for alerts in told for alert in alerts] == ["disk-space"]


def test_a_nan_that_comes_and_goes(manner):
    pager, told = Pager(manner), []
    for step in range(110, 400, 50):
        told += pager.after(steps(step, step, math.nan)) + pager.after(steps(step + 10, step + 40))
    assert told == ["nan", "recovered", "nan"]


def test_a_nan_that_a_relaunch_meets_again(manner):
    pager = Pager(manner)
    assert pager.after(steps(110, 130, math.nan)) == ["nan"]
    assert pager.alerts[0].text == "Diverged at step 110: loss is nan."
    assert pager.after(START) + pager.after(steps(60, 100)) == []
    assert pager.after(steps(110, 120, math.nan)) == ["nan"]


def test_only_the_chosen_kinds_are_told_and_cleared(manner):
    pager = Pager(manner, wanted=["stall", "recovered", "finish"])
    assert pager.after(CRASH) + pager.after(START + steps(60, 200)) == []
    assert pager.after(seconds=3 * HOUR) == ["stall"]
    assert pager.after(steps(210, 1000)) == ["recovered", "finish"]
    assert pager.after(seconds=HOUR) == []


def test_a_slowdown_is_on_offer(manner):
    pager = Pager(manner, wanted=["slowdown"], text=megatron_log([5.0] * 100))
    slow = [megatron_line(step, ms=3000.0, total=10**6) for step in range(101, 200)]
    assert pager.after("".join(slow[:50])) + pager.after("".join(slow[50:])) == ["slowdown"]


def test_an_alert_waits_for_the_files_to_fall_quiet_but_not_for_ever():
    pager = Pager("following")
    assert pager.after(CANCELLED, seconds=1) == []
    told = [pager.after("cleaning up\n", seconds=4) for _ in range(10)]
    assert (told.index(["stop"]), told.count(["stop"])) == (7, 1)


def test_old_trouble_is_history_however_slowly_it_is_read():
    follower = Follower(write(LOG, megatron_log([5.0] * 600) + CANCELLED))
    alerter, more = Alerter(), True
    while more:
        more = follower.file.advance()
        assert alerter.update([follower.snapshot()], time.time() + MINUTE) == []


def test_history_is_owed_no_all_clear_and_is_no_turn_of_a_loop():
    pager = Pager("following", text=mlx_log() + CRASH + START + steps(60, 100) + CRASH)
    assert pager.after(START + steps(60, 100) + CRASH) == ["error"]
    LOG.unlink()
    assert Pager("following", text=mlx_log() + CRASH).after(START + steps(60, 200)) == []


def test_a_job_that_is_dead_when_it_first_shows_is_news():
    alerter, now = Alerter(), time.time()
    write(Path("a/train.log"), mlx_log() + CRASH)
    assert alerter.update(runs_in("."), now - MINUTE) == []
    write(Path("b/train.log"), mlx_log(50) + CRASH)
    assert [alert.run.name for alert in alerter.update(runs_in("."), now + MINUTE)] == ["b"]


def test_the_first_job_in_an_empty_folder_has_no_history():
    alerter, now = Alerter(), time.time()
    alerter.update([], now - MINUTE, final=True)
    write(LOG, mlx_log() + CRASH + START + steps(60, 70))
    assert [alert.kind for alert in alerter.update(runs_in("."), now)] == ["error"]


def test_a_run_is_known_again_when_a_later_job_joins_it():
    alerter, now = Alerter(look_back=math.inf), time.time() + 30
    jobs.files({"slurm-1.out": jobs.log_text() + jobs.ERROR})
    assert [alert.kind for alert in alerter.update(runs_in("."), now)] == ["error"]
    jobs.files({"slurm-2.out": jobs.log_text(31, 60)})
    (run,) = runs_in(".")
    alerts = alerter.update([replace(run, key="another key")], now)
    assert [alert.kind for alert in alerts] == ["recovered"]


def test_one_alert_for_a_host_that_stays_out_of_reach():
    for name in "ab":
        write(Path(name, "train.log"), mlx_log(1000))
    runs, alerter, now = runs_in("."), Alerter(), time.time()
    problem = DisconnectedError("gpu1: no answer.")
    cut_off = [replace(run, reading=replace(run.reading, problem=problem)) for run in runs]

    def told(runs, minutes):
        return [(a.run.name, a.kind) for a in alerter.update(runs, now + minutes * MINUTE)]

    assert told(cut_off, 0) + told(runs, 9) + told(cut_off, 10) + told(cut_off, 19) == []
    assert told(cut_off, 20) + told(cut_off, 60) == [("gpu1", "unreachable")]
    assert told(runs, 61) == [("gpu1", "recovered")]


def test_a_missing_source_is_out_of_reach_only_if_a_run_was_going_there():
    missing, now = [], time.time()
    alerter = Alerter(problems=lambda: missing)
    alerter.update(runs_in(write(Path("mount/a/train.log"), mlx_log())), now)
    missing += [MissingError("mount: no such file."), MissingError("later: no such file.")]
    alerter.update([], now)
    assert [alert.run.name for alert in alerter.update([], now + HOUR)] == ["mount"]

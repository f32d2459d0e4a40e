"""When Slurm is asked, and what stands when it does not answer."""

from pathlib import Path

import pytest

from support import jobs, slurm
from support.logs import trainwatch, write
from support.slurm import in_sacct, in_squeue, queue_the_recorded_jobs
from trainwatch.core.live.watchlist import Watchlist
from trainwatch.core.machines import slurm_watch

stand_in, watch = slurm.stand_in, slurm.watch


@pytest.fixture
def cluster(stand_in):
    return queue_the_recorded_jobs(stand_in)


def test_the_controller_is_asked_seldom_and_may_fall_silent(cluster, monkeypatch):
    watchlist = Watchlist([], slurm_jobs=[])
    search = watchlist.search()
    assert [watchlist.search() for _ in range(5)] == [search] * 5
    assert len(cluster.questions("squeue")) == 1
    cluster.fail("squeue", "Unable to contact slurm")
    monkeypatch.setattr(slurm_watch, "ASK_EVERY_SECONDS", 0)
    later = watchlist.search()
    assert later.targets == search.targets
    (gap,) = later.gaps
    assert (gap.message.startswith("squeue failed: Unable to contact"), gap.serious) == (True, True)


def test_accounting_is_asked_again_only_for_what_squeue_cannot_tell(stand_in, watch):
    stand_in.accounts()
    stand_in.queue(in_squeue(7, STDOUT="own.log"), in_squeue(8))
    for _ in range(3):
        watch.jobs()
    assert len(stand_in.questions("sacct")) == 1
    stand_in.queue()
    stand_in.accounts(in_sacct(7, state="TIMEOUT"))
    for _ in range(3):
        assert [(job.state, Path(job.output).name) for job in watch.jobs()] == [
            ("TIMEOUT", "own.log"),
            ("GONE", "slurm-8.out"),
        ]
    assert len(stand_in.questions("sacct")) == 2


def test_a_job_that_is_cancelled_under_watch_is_not_excused(stand_in, watch):
    stand_in.queue(in_squeue(7), in_squeue(6, "before", "CANCELLED"))
    watch.jobs()
    stand_in.queue(in_squeue(7, state="CANCELLED"), in_squeue(6, "before", "CANCELLED"))
    assert {job.id: job.excused for job in watch.jobs()} == {"7": False, "6": True}


def test_a_database_that_is_down_is_reported_and_the_queue_is_still_shown(stand_in):
    stand_in.queue(in_squeue(8))
    stand_in.fail("sacct", "sacct: error: Problem talking to the database: Connection refused")
    outcome = stand_in.read()
    assert (len(outcome.runs), outcome.is_partial) == (1, False)
    assert "Problem talking to the database" in outcome.gaps[0].message


def test_following_leaves_out_what_had_ended_before(stand_in):
    stand_in.accounts(in_sacct(6, "yesterday"))
    stand_in.queue(in_squeue(7, "earlier", "FAILED"), in_squeue(8))
    write(Path("slurm-8.out"), jobs.log_text(last=100))
    done = trainwatch("check", "--follow", "--slurm")
    assert (done.returncode, done.stdout.count("\n"), stand_in.questions("sacct")) == (0, 1, [])
    assert trainwatch("check", "--slurm").returncode == 1

"""The table of a job's ranks."""

import time

from support.failures import BAD, LOST_PEER, STEPS, raised, timed_out
from support.jobs import files, the_run
from support.logs import run_of
from trainwatch.core.analysis.ranks import rank_rows


def rows_of(run):
    return [(row.rank, row.state, row.oddity) for row in rank_rows(run, time.time())]


def test_the_culprit_comes_first_and_its_victims_have_followed():
    files({f"rank{n}.log": STEPS + raised(None, BAD if n == 2 else LOST_PEER) for n in range(3)})
    assert rows_of(the_run()) == [
        (2, "failed", "it began here"),
        (0, "followed", ""),
        (1, "followed", ""),
    ]


def test_the_ranks_that_timed_out_have_waited():
    run = run_of(STEPS + timed_out(1) + timed_out(2))
    assert rows_of(run) == [(0, "hung", "it began here"), (1, "waited", ""), (2, "waited", "")]


def test_a_job_of_one_process_has_no_table():
    assert rows_of(run_of(STEPS + raised(None, BAD))) == []

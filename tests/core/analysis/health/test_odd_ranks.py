"""The rank that is slow, behind, or has a loss that is not finite."""

import time

import pytest

from support.jobs import loss
from support.logs import run_of
from trainwatch.core.analysis.ranks import rank_rows


def ranks_log(last, figures):
    """`figures` gives the rest of a rank's line for a step."""
    return "".join(
        f"[rank {rank}] step {step}/900 | {figures(rank, step)}\n"
        for step in range(1, last + 1)
        for rank in range(4)
    )


def slow(label, own, others, since):
    def figures(rank, step):
        part = 0.1 if step < since else own if rank == 2 else others
        return f"loss {loss(step):.4f} | step_time {1 + 2 * (step >= since)}.0s | {label} {part}s"

    return run_of(ranks_log(160, figures))


def slowdowns(run):
    return [event.rank for event in run.findings.events if event.kind == "slowdown"]


@pytest.mark.parametrize("since", [0, 100])
@pytest.mark.parametrize("part", [("data_time", 2.1, 0.1), ("wait_time", 0.1, 2.1)])
def test_the_rank_that_the_others_wait_for(part, since):
    run = slow(*part, since)
    first = rank_rows(run, time.time())[0]
    assert (slowdowns(run), first.rank, first.oddity) == ([2], 2, "the others wait for it")


@pytest.mark.parametrize(("milliseconds", "blamed"), [(200, []), (400, [2])])
def test_a_time_in_milliseconds_is_weighed_against_the_step_in_seconds(milliseconds, blamed):
    def figures(rank, step):
        return (
            f"loss {loss(step):.4f} | step_time 1.0s | fwd_ms={milliseconds if rank == 2 else 50}"
        )

    assert slowdowns(run_of(ranks_log(40, figures))) == blamed


def test_no_rank_is_blamed_without_a_difference_that_matters():
    assert slowdowns(slow("data_time", 2.1, 2.1, 100)) == [None]
    assert slowdowns(slow("data_time", 0.02, 0.01, 100)) == [None]
    assert slowdowns(slow("data_time", 0.02, 0.01, 0)) == []


@pytest.mark.parametrize(("broken", "named"), [({1}, 1), ({0, 1, 2, 3}, None)])
def test_the_rank_whose_loss_is_nan(broken, named):
    def figures(rank, step):
        return "loss nan" if step >= 30 and rank in broken else f"loss {loss(step, rank):.4f}"

    event = run_of(ranks_log(40, figures)).findings.divergence
    assert (event.step, event.rank, event.text.startswith("rank 1's")) == (30, named, bool(named))


def test_in_a_stall_the_rank_that_is_behind():
    lines = ranks_log(40, lambda rank, step: f"loss {loss(step, rank):.4f}").splitlines(True)
    later = time.time() + 9999
    assert run_of("".join(lines)).incident(later).rank is None
    del lines[-3]
    assert run_of("".join(lines)).incident(later).rank == 1

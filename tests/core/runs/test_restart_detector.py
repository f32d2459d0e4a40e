"""Whether a step that goes back is a restart, or the line of a rank that lags."""

import pytest

from support.logs import ingested, megatron_line, mlx_line, run_of


def test_a_lagging_rank_or_a_late_validation_is_no_restart():
    lines = [f"[rank0]:{mlx_line(s)}" for s in range(10, 200, 10)] + [
        f"[rank1]:{mlx_line(s)}" for s in (10, 20)
    ]
    run = run_of("".join(lines) + "Iter 50: Val loss 1.000, Val took 1.0s\n")
    assert (run.step, run.record.restarts, len(run.series["train/loss"])) == (190, (), 19)


def restarts(lines, *, at_once):
    """Returns the step at which each restart begins."""
    chunks = ["".join(lines)] if at_once else lines
    record = ingested([chunk.encode() for chunk in chunks], format="megatron").runs[""].frozen(0)
    return [restart.first_step for restart in record.restarts]


def twice(steps):
    """The steps of two ranks whose lines do not say which rank they are."""
    return [step for step in steps for _ in range(2)]


@pytest.mark.parametrize("at_once", [True, False])
@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([*range(10, 101, 10), 90], [90]),
        ([10, 20, 30, 20], [20]),
        ([*twice(range(10, 101, 10)), 60, 110], []),
        ([*twice(range(10, 101, 10)), 50], [50]),
        ([*twice([10, 20, 30]), 10], [10]),
        ([10, 10, 20, 10, 20], []),
        ([10, *range(10, 71, 10), 60], []),
        ([10, *range(10, 81, 10), 70], [70]),
        ([*twice(range(10, 101, 10)), 20, 30, 40, 30], [20, 30]),
    ],
    ids=[
        "one rank goes back",
        "one rank goes back early on",
        "a rank lags by four reports",
        "five reports are too many",
        "back to the first step",
        "a rank that is slow to start",
        "one repeat in a young run shows ranks",
        "one repeat in a longer run does not",
        "a restart forgets the ranks before it",
    ],
)
def test_lines_without_a_rank(steps, expected, at_once):
    assert restarts([megatron_line(step) for step in steps], at_once=at_once) == expected


@pytest.mark.parametrize("at_once", [True, False])
@pytest.mark.parametrize(
    ("reports", "expected"),
    [
        ([(0, 10), (0, 20), (0, 900), (1, 10), (1, 20)], []),
        ([(0, 10), (0, 10), (0, 20), (0, 20), (0, 30), (0, 20)], [20]),
        ([(0, 30), (1, 30), (0, 40), (1, 40), (0, 20), (1, 20)], [20]),
    ],
    ids=["another rank may lag by any amount", "a rank never lags itself", "one restart for all"],
)
def test_lines_that_name_their_rank(reports, expected, at_once):
    lines = [f"[rank{rank}]:{megatron_line(step)}" for rank, step in reports]
    assert restarts(lines, at_once=at_once) == expected

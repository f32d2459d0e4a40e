"""Whether a run needs attention, and whether it is over for certain."""

import math

import pytest

from support.failures import BAD, STEPS, cancelled, raised
from support.logs import megatron_line, mlx_line, mlx_log, run_of
from trainwatch.core.analysis.trouble import has_ended, in_trouble


@pytest.mark.parametrize(
    ("last_lines", "expected"),
    [
        ("", False),
        ("Training complete\n", False),
        ("Killed\n", True),
        (cancelled(), True),
        (mlx_line(60, math.nan), True),
    ],
)
def test_a_run_is_in_trouble_if_it_ended_badly_or_is_broken(last_lines, expected):
    run = run_of(mlx_log(50) + last_lines)
    assert in_trouble(run, run.reading.modified) == expected


@pytest.mark.parametrize(("seconds_per_step", "wait"), [(2, 6), (60, 20)])
def test_an_exception_ends_a_run_after_three_steps_time_or_twenty_seconds(seconds_per_step, wait):
    steps = "".join(megatron_line(n, at=n * seconds_per_step) for n in range(1, 9))
    run = run_of(steps + raised(None, BAD))
    assert [has_ended(run, run.reading.modified + wait + late) for late in (-1, 1)] == [False, True]


def test_any_other_ending_counts_at_once():
    run = run_of(STEPS + "Killed\n")
    assert has_ended(run, run.reading.modified)

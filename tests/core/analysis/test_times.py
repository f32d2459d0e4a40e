from datetime import datetime, timezone

import pytest

from support.logs import megatron_line, run_of
from trainwatch.core.analysis.times import StepTimes, format_log_time, timestamp_of


def timestamp(*parts):
    return datetime(*parts, tzinfo=timezone.utc).timestamp()


@pytest.mark.parametrize(
    ("time", "near", "expected"),
    [
        ("2025-03-01T12:00:00", None, timestamp(2025, 3, 1, 12)),
        ("--03-01T12:00:00", timestamp(2025, 2, 27), timestamp(2025, 3, 1, 12)),
        # Steps without a year are recorded in 2000, and the time must be comparable with them.
        ("2025-03-01T12:00:00", timestamp(2000, 2, 27), timestamp(2000, 3, 1, 12)),
        ("2025-13-01T12:00:00", None, None),
    ],
)
def test_a_time_is_put_on_the_same_scale_as_the_steps(time, near, expected):
    assert timestamp_of(time, near=near) == expected


@pytest.mark.parametrize(
    ("time", "expected"),
    [
        ("--01-04T10:00:00", "2026-01-04T10:00:00"),
        ("--12-31T23:00:00", "2025-12-31T23:00:00"),
        ("--02-29T10:00:00", "2024-02-29T10:00:00"),
        ("2019-06-01T10:00:00", "2019-06-01T10:00:00"),
    ],
)
def test_a_missing_year_is_the_latest_that_is_not_after_the_file(time, expected):
    times = StepTimes(run_of(megatron_line(1)).record, (), written=timestamp(2026, 1, 5))
    assert times.with_year(time) == expected


def test_a_step_has_the_time_of_its_line_and_a_step_that_was_not_reached_has_none():
    record = run_of("".join(megatron_line(step, at=60 * step) for step in (1, 2, 3))).record
    times = StepTimes(record, (), written=None)
    assert (times.at(2), times.at(50)) == ("2023-11-14T22:15:20", None)


@pytest.mark.parametrize(
    ("time", "expected"),
    [
        ("2026-03-05T03:12:09+00:00", "03:12"),
        ("2026-01-02T03:12:09+00:00", "Jan 2 03:12"),
        ("2025-01-02T03:12:09+00:00", "Jan 2 2025 03:12"),
        (None, ""),
    ],
)
def test_the_date_and_the_year_are_shown_only_if_they_are_not_todays(time, expected):
    assert format_log_time(time, timestamp(2026, 3, 5, 12)) == expected

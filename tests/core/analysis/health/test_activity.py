"""Whether the lines since the last step are work or noise."""

import pytest

from support.health import STAMPED, every_20_s, state
from support.logs import run_of
from trainwatch.core.analysis.incident_text import describe_incident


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
    run = run_of(STAMPED + every_20_s(800, "WARNING still no data"))
    now = run.reading.modified
    assert (round(run.idle(now)), run.eta(now)) == (780, None)
    assert (
        "no step in 13m 00s. It still prints: WARNING still no data."
        in describe_incident(run, now).what
    )


def test_a_library_in_another_time_zone_is_no_sign_of_a_hang():
    assert state(STAMPED + "[W1115 06:14:09.1 a.cpp:3] Warning: an old option\n") == "running"

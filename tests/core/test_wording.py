import math

import pytest

from trainwatch.core import wording


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0, "0"),
        (math.nan, "nan"),
        (2.5e-10, "2.5e-10"),
        (0.00321, "3.21e-3"),
        (0.01, "0.010"),
        (1.23456, "1.235"),
        (-12.3456, "-12.35"),
        (128, "128"),
        (9999.4, "9,999"),
        (10_000, "10k"),
        (999_999, "1M"),
        (1e15, "1.0e15"),
    ],
)
def test_a_number_has_about_four_digits_and_at_most_eight_characters(value, text):
    assert wording.number(value) == text


@pytest.mark.parametrize(
    ("seconds", "text"),
    [(59.4, "59s"), (59.6, "1m 00s"), (7560, "2h 06m"), (90_000, "1d 01h"), (-1, "?")],
)
def test_a_duration_has_its_two_largest_units(seconds, text):
    assert wording.duration(seconds) == text


def test_a_value_is_written_as_suits_its_series():
    assert wording.value_of("memory/peak_bytes", 61 * 2**30) == "61.0 GiB"
    assert wording.value_of("train/lr", 0.0003) == "3.0e-4"


def test_a_count_takes_the_right_plural():
    counts = [
        wording.counted(1, "launch"),
        wording.counted(2, "launch"),
        wording.counted(2, "epoch"),
    ]
    assert counts == ["1 launch", "2 launches", "2 epochs"]

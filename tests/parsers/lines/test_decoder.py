"""Lines with equally wide numbers are decoded by arithmetic, which must round as float does."""

import random
from decimal import Decimal

import pytest

from support.reading import bits, decoded, observations, random_numbers
from trainwatch.parsers.lines.matrix import MANY_LINES
from trainwatch.parsers.record import MILLI


@pytest.mark.parametrize("lines", [70, MANY_LINES])
def test_every_value_is_the_float_of_its_text(lines):
    for seed in range(80):
        texts = random_numbers(seed, lines)
        assert [*map(bits, decoded(texts))] == [bits(float(text)) for text in texts], texts[0]


@pytest.mark.parametrize("exponent", ["e-04", "E+00", "e+25", "e-26", "e-27"])
def test_values_that_share_their_exponent_and_first_digits_are_exact(exponent):
    texts = [f"3.1{n:03}{exponent}" for n in range(MANY_LINES)]
    assert decoded(texts) == [float(text) for text in texts]


def test_a_value_almost_half_way_between_two_floats_is_rounded_rightly():
    half_ways = (Decimal(1 + n / 7919) + Decimal(2) ** -53 for n in range(3000))
    texts = [f"{value:.18f}" for value in half_ways]
    assert decoded(texts) == [float(text) for text in texts]


def test_milliseconds_become_seconds_without_a_rounding_error():
    assert set(decoded(["2152.2"] * MANY_LINES, MILLI)) == {2.1522}


def test_a_long_log_reads_the_same_as_it_does_line_by_line():
    rng = random.Random(0)
    data = "".join(
        f"step {step} loss {rng.uniform(1, 9):.16f} lr {3e-4 * rng.random():.3e}"
        f" acc 0.5{step % 10}\n"
        for step in range(10_000 - MANY_LINES, 10_070)
    ).encode()
    assert observations([data]) == observations([data], line_by_line=True)

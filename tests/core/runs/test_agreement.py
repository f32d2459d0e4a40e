"""When two records hold the same values, and when they contradict each other."""

import numpy as np
import pytest

from trainwatch.core.runs.agreement import agreement, contradict, equal_as_printed
from trainwatch.core.runs.record import Record
from trainwatch.core.runs.series import Series
from trainwatch.core.runs.series_set import SeriesSet

VALUES = [4.59976, 4.24377, 3.97273, 3.84801, 3.65982, 3.57771, 3.38394, 3.35183, 3.21972, 3.13341]


def record(values, *, name="train/loss", first=1, every=1):
    steps = first + every * np.arange(len(values), dtype=float)
    return Record(SeriesSet([name], lambda _: Series(name, steps, np.array(values, float))))


@pytest.mark.parametrize(
    ("one", "other", "equal"),
    [
        (2.35, 2.34871, True),
        (2.35, 2.344, False),
        (2, 2.04, True),
        (2, 2.4, False),
        (0, 0.01, False),
    ],
)
def test_values_are_equal_to_the_digits_printed(one, other, equal):
    assert equal_as_printed(one, other) == equal


def test_a_value_in_single_precision_equals_its_original():
    assert equal_as_printed(2.123456789, float(np.float32(2.123456789)))


@pytest.mark.parametrize(("first", "every"), [(1, 1), (0, 1), (2, 1), (100, 100)])
def test_equal_values_give_the_map_between_the_steps(first, every):
    rounded = record([round(value, 2) for value in VALUES], first=first, every=every)
    agreed = agreement(record(VALUES), rounded)
    assert (agreed.series, agreed.steps.step(first + 4 * every)) == ("train/loss", 5)


def test_the_series_may_have_another_name():
    assert agreement(record(VALUES), record(VALUES, name="train/nll_loss")).series == "train/loss"


@pytest.mark.parametrize("name", ["train/lr", "train/loss_scale", "speed/tokens_per_s"])
def test_equal_schedules_and_speeds_are_no_evidence(name):
    assert agreement(record(VALUES, name=name), record(VALUES, name=name)) is None


@pytest.mark.parametrize(("stale", "agrees"), [(1, True), (2, False)])
def test_one_value_in_ten_may_differ(stale, agrees):
    assert bool(agreement(record(VALUES), record([9.5] * stale + VALUES[stale:]))) == agrees


@pytest.mark.parametrize("values", [[0.693] * 10, [0.69, 0.68, 0.67] * 3, [1.25, 9.75] * 5])
def test_values_that_hardly_vary_are_equal_by_chance(values):
    assert agreement(record(values), record(values)) is None


@pytest.mark.parametrize(
    ("values", "name", "agrees"),
    [([2.345], "train/loss", True), ([2.34], "train/loss", False), ([2.345], "val/loss", False)],
)
def test_a_single_point_needs_four_digits_and_the_same_name(values, name, agrees):
    assert bool(agreement(record(values), record(values, name=name))) == agrees


@pytest.mark.parametrize(
    ("name", "factor", "contradicts"),
    [
        ("val/loss", 1, False),
        ("val/loss", 1.011, True),
        ("train/loss", 1.4, False),
        ("train/loss", 1.5, True),
        ("val/acc", 1.5, False),
    ],
)
def test_validation_losses_must_be_equal_and_training_losses_near(name, factor, contradicts):
    other = record([factor * value for value in VALUES], name=name)
    assert contradict(record(VALUES, name=name), other) == contradicts


def test_validation_losses_that_are_equal_one_step_apart_do_not_contradict():
    assert not contradict(record(VALUES, name="val/loss"), record(VALUES, name="val/loss", first=0))

"""Which checkpoint is the best, and which is the one to resume from."""

from itertools import permutations
from math import nan

import numpy as np
import pytest

from trainwatch.core.analysis.checkpoints.best import (
    Best,
    choose_best,
    latest_checkpoint,
    score_checkpoint,
)
from trainwatch.core.analysis.checkpoints.checkpoint import Checkpoint
from trainwatch.core.analysis.objective.choice import Objective
from trainwatch.core.runs.place import Place
from trainwatch.core.runs.series import Series

#: Lowest at step 200, highest at step 400.
SCORES = {100: 0.512, 200: 0.234, 300: 0.656, 400: 0.978, 500: 0.789}
GUESS = "the log does not say"


def series(points=SCORES):
    return Series("val/f1", np.array([*points], float), np.array([*points.values()], float))


def at(step, presence="saved", *, path=None, numbered=True, **fields):
    return Checkpoint(step, path or f"step_{step}.pt", presence, numbered=numbered, **fields)


def named(step, role, **fields):
    return at(step, path=f"{role}.pt", numbered=False, role=role, **fields)


def best_of(*checkpoints, direction="min", points=SCORES, went_wrong_at=None):
    objective = Objective(series(points), direction, "a test", ranks_checkpoints=True)
    return choose_best(objective, checkpoints, went_wrong_at)


def chosen(*checkpoints, **options):
    available = best_of(*checkpoints, **options).available
    return available and available.checkpoint


@pytest.mark.parametrize(("direction", "step", "since"), [("min", 200, 3), ("max", 400, 1)])
def test_the_best_is_the_lowest_or_the_highest_by_the_direction(direction, step, since):
    value, available = SCORES[step], (at(step), SCORES[step], step, True)
    expected = Best("val/f1", direction, step, value, since, "saved", at(step), available)
    assert best_of(*map(at, SCORES), direction=direction) == expected


@pytest.mark.parametrize(("direction", "step"), [("min", 100), ("max", 500)])
def test_the_best_that_is_left_goes_by_the_direction_too(direction, step):
    best = best_of(at(100), at(300), at(500), direction=direction)
    assert (best.checkpoint, best.available.checkpoint) == (None, at(step))


def test_scores_that_are_not_finite_give_no_best():
    assert best_of(at(100), points={100: nan}) is None


@pytest.mark.parametrize("presence", ["incomplete", "deleted", "overwritten", "abandoned"])
def test_only_a_saved_checkpoint_is_chosen(presence):
    checkpoints = [at(100), at(200, presence)]
    assert (
        chosen(*checkpoints)
        == latest_checkpoint(checkpoints)
        == latest_checkpoint(checkpoints, 300)
        == at(100)
    )


@pytest.mark.parametrize(
    ("step", "scored_at"),
    [(49, None), (50, 100), (140, 100), (160, 200), (600, 500), (601, None)],
)
def test_a_checkpoint_takes_the_nearest_score_up_to_one_interval_away(step, scored_at):
    assert score_checkpoint(at(step), series()) == (
        at(step),
        SCORES.get(scored_at),
        scored_at,
        False,
    )


@pytest.mark.parametrize(
    ("steps", "step", "scored_at"),
    [
        ((100,), 900, 100),
        ((100, 110, 500), 300, 110),
        ((100, 110, 500), 89, None),
        ((100, 500, 510), 310, 500),
        ((100, 500, 510), 521, None),
    ],
)
def test_the_interval_is_the_longer_one_beside_that_validation(steps, step, scored_at):
    assert score_checkpoint(at(step), series(dict.fromkeys(steps, 0.5))).scored_at == scored_at


def test_there_is_no_score_without_a_finite_validation():
    unscored = (at(200), None, None, False)
    assert (
        score_checkpoint(at(200), None)
        == score_checkpoint(at(200), series({100: 0.5, 200: nan}))
        == unscored
    )


@pytest.mark.parametrize(
    ("checkpoint", "expected"),
    [
        (at(201, path="step=201.ckpt"), (0.234, 200, True)),
        (at(201), (0.234, 200, False)),
        (named(200, "best", guessed=GUESS), (0.234, 200, False)),
        (at(210, scores={"val_f1": 0.23}), (0.234, 200, True)),
        (at(210, scores={"lr": 0.5, "val_f1": 0.31}), (0.31, 210, True)),
        (at(210, scores={"val_acc": 0.31}), (0.234, 200, False)),
    ],
)
def test_a_score_is_exact_if_the_step_or_the_name_shows_it(checkpoint, expected):
    assert score_checkpoint(checkpoint, series()) == (checkpoint, *expected)


@pytest.mark.parametrize(("direction", "value"), [("min", 0.111), ("max", 0.999)])
def test_a_better_score_in_a_name_is_the_runs_best(direction, value):
    unlogged = at(350, scores={"val_f1": value})
    best = best_of(at(200), unlogged, at(400), direction=direction)
    assert (best.step, best.value, best.checkpoint) == (350, value, unlogged)


def test_only_an_exact_score_makes_a_checkpoint_that_of_the_best_step():
    lightning = at(201, path="step=201.ckpt")
    assert (best_of(lightning).step, best_of(lightning).checkpoint) == (200, lightning)
    assert (best_of(at(201)).step, best_of(at(201)).checkpoint) == (200, None)
    guess = named(200, "best", guessed=GUESS)
    assert best_of(guess).checkpoint == guess


@pytest.mark.parametrize(
    ("winner", "loser"),
    [
        (at(210), at(100)),
        (at(200), at(199)),
        (named(200, "best"), at(200, guessed=GUESS)),
        (at(205), at(190)),
        (at(190), at(210)),
        (at(201, path="step=201.ckpt"), at(300)),
        (at(200), named(200, "best")),
        (named(200, "best"), named(200, "last")),
        (at(200, path="b.npz", best_of="val/f1"), at(200, path="a.npz", best_of="val/bleu")),
    ],
)
def test_equal_scores_go_to_the_exact_then_near_then_early_then_lasting_file(winner, loser):
    points = {**SCORES, 300: SCORES[200]}
    assert chosen(winner, loser, points=points) == chosen(loser, winner, points=points) == winner


@pytest.mark.parametrize(
    ("checkpoint", "is_offered"),
    [
        (at(209), True),
        (at(210), False),
        (at(220), False),
        (at(300), True),
        (named(200, "last", guessed=GUESS), False),
        (named(205, "last"), True),
        (named(200, "best", guessed=GUESS), True),
    ],
)
def test_weights_that_may_be_from_after_a_divergence_need_a_score_of_their_own(
    checkpoint, is_offered
):
    assert chosen(checkpoint) == checkpoint
    assert chosen(checkpoint, went_wrong_at=210) == (checkpoint if is_offered else None)


def test_a_checkpoint_that_is_passed_over_hides_no_later_one():
    assert chosen(at(1), at(220), at(300), went_wrong_at=210) == at(300)


@pytest.mark.parametrize(
    ("checkpoints", "status"),
    [
        ([], "unknown"),
        ([at(200, "unknown")], "unknown"),
        ([at(200, "incomplete"), at(200, "deleted")], "incomplete"),
        ([at(200, "deleted")], "deleted"),
        ([at(200, "overwritten")], "deleted"),
        ([at(100, "deleted"), at(500, "incomplete")], "never-saved"),
        # These were found on disk, so only their interval shows whether step 200 was saved.
        ([at(400), at(500)], "deleted"),
        ([at(400), at(500), named(430, "best")], "deleted"),
        ([at(50), at(100), at(250)], "deleted"),
        ([at(400)], "never-saved"),
        ([at(300), at(600)], "never-saved"),
        ([at(50), at(100)], "never-saved"),
        ([at(200, "abandoned"), at(300)], "never-saved"),
        ([at(400, place=Place("train.log", 0, 1)), at(500)], "never-saved"),
    ],
)
def test_why_the_checkpoint_of_the_best_step_is_missing(checkpoints, status):
    assert best_of(*checkpoints).status == status


def test_the_untrained_weights_are_not_taken_to_be_rotated_away():
    assert best_of(at(400), at(500), points={0: 0.1, **SCORES}).status == "never-saved"


@pytest.mark.parametrize(("before", "step"), [(None, 300), (301, 300), (300, 200), (100, None)])
def test_the_latest_is_from_strictly_before_the_run_went_wrong(before, step):
    assert latest_checkpoint([at(200), at(300), at(100)], before) == (step and at(step))


def test_a_guessed_step_is_never_one_from_before_a_divergence():
    last, best = named(200, "last", guessed=GUESS), named(250, "best", guessed=GUESS)
    assert latest_checkpoint([at(100), last, best], 300) == at(100)
    assert latest_checkpoint([last, best], 300) is None


def test_a_sound_run_resumes_from_its_last_file_and_from_a_guessed_best_only_if_it_must():
    last, best = named(200, "last", guessed=GUESS), named(250, "best", guessed=GUESS)
    assert [latest_checkpoint([*others, best]) for others in ([at(100), last], [at(100)], [])] == [
        last,
        at(100),
        best,
    ]


@pytest.mark.parametrize(
    "pair",
    [
        (named(200, "best"), named(200, "last", guessed=GUESS)),
        (at(200), named(200, "last")),
        (named(200, "last"), named(200, "best")),
        (at(200, path="model.npz"), at(200, path="best.npz", best_of="val/f1")),
    ],
)
def test_of_one_step_the_latest_is_the_sure_then_numbered_then_regular_file(pair):
    assert [latest_checkpoint(order) for order in permutations(pair)] == [pair[0]] * 2

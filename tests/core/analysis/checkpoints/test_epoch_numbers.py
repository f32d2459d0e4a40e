"""The names of files and the log may each count epochs from 0 or from 1."""

import pytest

from support.checkpoints import EPOCH_LOSSES, FINISHED, epoch_files, epoch_text, offered, record_of
from trainwatch.core.analysis.checkpoints.epoch_numbers import numbering_of

SAME, SAME_PERHAPS = (0, True), (0, False)
ONE_LESS, ONE_LESS_PERHAPS = (-1, True), (-1, False)
ONE_MORE, ONE_MORE_PERHAPS = (1, True), (1, False)


def numbering(text, numbers, file_name="epoch_1.pth"):
    return numbering_of(set(numbers), file_name, record_of(text))


def steps_table(first, validated=10, begun=10):
    """Each epoch has steps of its own, and is validated at its last."""
    rows = "step,epoch,loss,val_loss\n"
    for n in range(begun):
        rows += f"{100 * n + 50},{first + n},{1 / (n + 2)},\n"
        if n < validated:
            rows += f"{100 * n + 100},{first + n},{1 / (n + 2.5)},{EPOCH_LOSSES[n]}\n"
    return rows


@pytest.mark.parametrize("log", [epoch_text, steps_table])
@pytest.mark.parametrize(
    ("first", "numbers", "expected"),
    [
        # The log has epochs 1 to 10, and its best is 6.
        (1, (9, 10), SAME),
        (1, range(11), SAME),
        (1, (0, 1, 2), ONE_LESS),
        (1, (5, 6), SAME),
        (1, (4, 8), SAME),
        (1, (2, 4), SAME),
        (1, (2, 8), SAME),
        (1, range(2, 15), SAME_PERHAPS),
        (1, (4, 5), ONE_LESS_PERHAPS),
        (1, (3, 7), ONE_LESS_PERHAPS),
        (1, (3, 4), SAME_PERHAPS),
        (1, (4,), SAME_PERHAPS),
        (1, range(1, 15), SAME),
        (1, (10, 11), SAME_PERHAPS),
        # The log has epochs 0 to 9, and its best is 5.
        (0, (0, 1, 2), SAME),
        (0, (8, 9), SAME),
        (0, (4, 5), SAME),
        (0, (3, 7), SAME),
        (0, (2, 8), SAME),
        (0, (9, 10), ONE_MORE),
        (0, (5, 6), ONE_MORE_PERHAPS),
        (0, (4, 8), SAME_PERHAPS),
        (0, range(1, 15), ONE_MORE),
        (0, (13, 14), SAME_PERHAPS),
    ],
)
def test_what_the_numbers_in_the_names_show(log, first, numbers, expected):
    assert numbering(log(first), numbers) == expected


def test_a_last_file_that_is_one_short_may_be_under_way_until_the_run_has_finished():
    running = epoch_text(losses=EPOCH_LOSSES[:8])
    assert numbering(running, (6, 7)) == SAME_PERHAPS
    assert numbering(running + FINISHED, (6, 7)) == ONE_LESS_PERHAPS


@pytest.mark.parametrize(
    ("first", "numbers", "expected"),
    [(1, (0, 8), SAME), (1, (0, 9), SAME), (0, (6, 7), SAME), (0, (7, 8), SAME)],
)
def test_the_latest_file_may_be_of_an_epoch_that_is_not_validated_yet(first, numbers, expected):
    assert numbering(steps_table(first, validated=8, begun=9), numbers) == expected


def test_keras_always_counts_from_1():
    assert numbering(epoch_text(0), (8, 9), "model_9.keras") == ONE_MORE
    assert numbering(epoch_text(1), (8, 9), "model_9.keras") == SAME


def test_without_validation_the_last_epoch_that_was_begun_counts():
    text = steps_table(1, validated=0)
    assert [numbering(text, numbers) for numbers in ((0, 10), (5, 6))] == [SAME, SAME_PERHAPS]
    assert numbering(steps_table(0, validated=0), (8, 9)) == SAME


@pytest.mark.parametrize("log", [epoch_text(4, EPOCH_LOSSES[:5]), steps_table(2), steps_table(0.5)])
def test_names_are_taken_as_they_are_if_the_log_is_resumed_or_counts_fractions(log):
    assert numbering(log, (0, 3)) == numbering(log, (3, 4)) == SAME


@pytest.mark.parametrize(
    ("first", "numbers", "best", "is_sure"),
    [
        (1, range(1, 11), 6, True),
        (1, range(10), 5, True),
        (1, range(11), 6, True),
        (1, range(5, 10), 5, False),
        (1, range(1, 7), 6, True),
        (1, range(1, 6), 5, False),
        (1, (3, 6, 9), 6, True),
        (1, (2, 5, 8), 5, False),
        (0, range(10), 5, True),
        (0, range(4, 11), 6, True),
        (0, range(1, 7), 6, False),
    ],
)
def test_the_file_of_the_best_epoch_is_offered(first, numbers, best, is_sure):
    path, caveats = offered(epoch_text(first), epoch_files(numbers))
    assert (path, "from 0 or from 1" not in caveats) == (f"epoch_{best}.pth", is_sure)


def test_an_open_numbering_never_offers_the_first_broken_epoch():
    text = epoch_text(losses=(*EPOCH_LOSSES[:6], *[float("nan")] * 3))
    assert offered(text, epoch_files(range(4, 9)), resume=True)[0] == "epoch_5.pth"

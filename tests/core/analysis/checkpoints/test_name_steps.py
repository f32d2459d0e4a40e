"""Which step of the log a numbered name stands for."""

import pytest

from support.checkpoints import EPOCH_LOSSES, epoch_text, offered, record_of
from trainwatch.core.analysis.checkpoints.name_steps import steps_of
from trainwatch.core.discovery.checkpoint_names import parse_name


def table(epochs, every=50):
    rows = (f"{every * n},{epoch},{1 / n}\n" for n, epoch in enumerate(epochs, 1))
    return "step,epoch,loss\n" + "".join(rows)


#: Three epochs of 100 steps.
WHOLE, FRACTIONAL = table((1, 1, 2, 2, 3, 3)), table((0.5, 1, 1.5, 2, 2.5, 3))


def matched(text, *files):
    run = record_of(text)
    return steps_of({file: parse_name(file) for file in files}, run, run.last_step)


def steps(text, *files):
    found = matched(text, *files)
    return [found[file].step if file in found else None for file in files]


@pytest.mark.parametrize("text", [WHOLE, FRACTIONAL])
def test_an_epochs_file_holds_the_last_step_of_that_epoch(text):
    files = ("epoch_1.pt", "epoch_2.pt", "epoch_3.pt", "epoch_4.pt")
    assert steps(text, *files) == [100, 200, 300, None]


def test_a_fractional_epoch_ends_at_the_first_report_that_has_reached_it():
    assert steps(table((0.4, 0.8, 1.2, 1.6, 2.0)), "epoch_1.pt", "epoch_2.pt") == [150, 250]


def test_a_step_in_the_name_wins_over_the_epoch_unless_the_log_counts_epochs():
    assert steps(WHOLE, "epoch=2-step=170.ckpt", "epoch=3-step=270.ckpt") == [170, 270]
    assert steps(epoch_text(), "epoch=10-step=170.ckpt", "step_5.pt") == [10, None]


@pytest.mark.parametrize(
    ("text", "numbers", "expected"),
    [
        (WHOLE, (2, 3), [200, 300]),
        (WHOLE, (0, 2), [100, 300]),
        (WHOLE, (3, 4), [300, None]),
        (WHOLE, (3, 5), [3, 5]),
        (WHOLE, (100, 200), [100, 200]),
        (table((1, 1, 2, 2, 3, 3, 3, 3), every=1), (2, 3), [2, 3]),
        (table((1, 1, 1, 2, 2, 2, 3, 3, 3), every=1), (2, 3), [6, 9]),
        (epoch_text(), (0, 9), [1, 10]),
    ],
)
def test_bare_numbers_are_epochs_if_they_fit_the_epochs_and_not_the_steps(text, numbers, expected):
    assert steps(text, *(f"model_{number}.pt" for number in numbers)) == expected


def test_steps_in_names_do_not_decide_how_epochs_are_counted():
    assert steps(WHOLE, "model_0.pt", "model_250.pt", "epoch_3.pt") == [0, 250, 300]


@pytest.mark.parametrize(
    ("logged", "expected"), [((1, 2, 3), 3), ((1, 3, 5), None), ((1998, 1999, 2000), None)]
)
def test_a_short_log_with_a_row_for_every_step_may_count_epochs(logged, expected):
    text = "step,loss\n" + "".join(f"{step},{1 / step}\n" for step in logged)
    assert steps(text, "epoch_3.pt") == [expected]


@pytest.mark.parametrize(
    ("score", "expected"),
    [("val_f1=0.63", 20), ("val_f1=0.1", 10), ("val_mae=1200.0", 30), ("val_f1=0.81", None)],
)
def test_a_score_that_only_one_validation_has_gives_the_step(score, expected):
    rows = "10,0.104,2500.3\n20,0.634,1900.1\n30,0.812,1210.0\n40,0.808,1500.7\n"
    assert steps("step,val_f1,val_mae\n" + rows, f"epoch=7-{score}.ckpt") == [expected]


def test_a_caveat_names_the_epoch_that_an_open_numbering_was_taken_for():
    caveat = "its name may count epochs from 0 or from 1; it is taken to be the log's epoch 6"
    assert matched(epoch_text(), "epoch_5.pt") == {"epoch_5.pt": (6, caveat)}
    assert matched(epoch_text(), "epoch_6.pt") == {"epoch_6.pt": (6, None)}


def test_keras_files_count_from_1_beside_a_table_that_counts_from_0():
    assert steps(epoch_text(0), "model_3.keras") == [2]


def test_steps_in_names_may_begin_anew_with_each_epoch():
    files = ("epoch1_step50.pt", "epoch2_step50.pt", "epoch3_step50.pt", "step_120.pt")
    assert steps(WHOLE, *files) == [50, 150, 250, 120]


def test_such_a_file_of_an_epoch_that_the_log_has_not_reached_is_not_taken_for_the_first():
    files = ("epoch1_step50.pt", "epoch4_step50.pt", "epoch5_step50.pt")
    assert steps(WHOLE, *files) == [50, 350, None]


def test_the_best_of_such_files_is_offered():
    lines = (
        f"Epoch {n} Step 250/500 Loss {loss + 0.1:.3f}\nEpoch {n} Step 500/500 Loss {loss}\n"
        f"Epoch {n} validation MAE: {loss}\n"
        for n, loss in enumerate(EPOCH_LOSSES, 1)
    )
    files = [f"epoch{n}_step{step}.pt" for n in range(1, 11) for step in (250, 500)]
    assert offered("".join(lines), files) == ("epoch6_step500.pt", "")

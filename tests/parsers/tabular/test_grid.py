import pytest

from support.logs import last_values, points, run_of
from support.tables import LOSSES, table


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
@pytest.mark.parametrize(
    "note",
    [
        "2031-04-09 10:11:41",
        "a; b, c\td",
        'he said "loss: 9"',
        "two\nlines, 7,8\n",
        "10.0.0.1",
        "",
        "5' 11\" tall",
        "x" * 200_000,
    ],
    ids=lambda note: note[:20],
)
def test_a_cell_never_spills_into_the_next(delimiter, note):
    run = run_of(table(["note", "step", "loss"], lambda *pair: (note, *pair), delimiter))
    assert (points(run), list(run.series), run.record.skipped) == (LOSSES, ["train/loss"], {})


def test_the_decimal_sign_is_chosen_once():
    points_first = 'step,loss,tokens,gpus\n1,2.5,"1,234","0,1"\n2,1.125,"2,468","0,1"\n'
    assert last_values(run_of(points_first)) == {"train/loss": 1.125, "train/tokens": 2468}
    commas_first = "step;loss;tokens\n1;2,5;1.234\n2;1,125;2.468\n"
    assert last_values(run_of(commas_first)) == {"train/loss": 1.125, "train/tokens": 2468}


def test_thousands_before_the_decimal_sign_has_shown():
    run = run_of('step,loss,tokens\n750,1.000,"4,096"\n"1,000",1.000,"8,192"\n')
    assert points(run, "train/tokens") == [(750, 4096), (1000, 8192)]


def test_a_cell_with_a_word_before_its_number_is_counted():
    run = run_of("step,loss,note\n1,2.5,run 7\n2,2.4,\n3,about 2.3,\n4,2.2,\n")
    assert points(run) == [(1, 2.5), (2, 2.4), (4, 2.2)]
    assert run.record.skipped == {"cells with other text beside their number": 1}
